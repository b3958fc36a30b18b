//! Conformance suites for VSL adapters and ledger stores.
//!
//! ```
//! use vsl_adapter_plain::PlainAdapter;
//!
//! // Any executor will do.
//! futures::executor::block_on(vsl_conformance::adapter::run(&PlainAdapter::new()))?;
//! # Ok::<(), vsl_conformance::ConformanceError>(())
//! ```

pub mod adapter;
mod report;
pub mod store;

pub use report::{ConformanceError, Failure};
