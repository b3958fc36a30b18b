//! Pre-nodes, invariants, terminal states and the other VSL constructs.
//!
//! A construct says what must hold before an action. An [`Adapter`] turns one into a [`Gate`], and
//! the governor runs a whole [`ActiveSpecification`]. Nothing here reads a clock or writes a record.
//!
//! ```
//! use vsl_constructs::{
//!     Binding, GammaEstimate, Invariant, PreNode, Proofing, Specification, TerminalState,
//! };
//!
//! struct Refund {
//!     amount: f64,
//!     order_total: f64,
//! }
//!
//! let cap = Invariant::new("refund-cap", "Refunds are at most 1000.", |refund: &Refund| {
//!     Ok(refund.amount <= 1000.0)
//! })?
//! .on_violation(TerminalState::new("over-cap", "A refund above the cap was tried.")?);
//!
//! let fits = PreNode::new("fits-order", "A refund fits its order.", |refund: &Refund| {
//!     Ok(GammaEstimate::new(1.2 * refund.order_total / refund.amount))
//! })?;
//!
//! let large = Refund { amount: 5000.0, order_total: 80.0 };
//! assert!(!futures::executor::block_on(cap.check(&large))?);
//!
//! let specification = Specification::new("support", "1")?
//!     .with_invariant(cap)?
//!     .with_pre_node(fits)?
//!     .bind(Binding::new(Proofing::new(true, "last month's refunds")?, "oncall@example.com")?)
//!     .activate();
//! assert_eq!(specification.invariants().len(), 1);
//! # Ok::<(), vsl_constructs::BoxError>(())
//! ```

mod adapter;
mod callback;
mod cluster;
mod denial;
mod error;
mod fallback;
mod governance;
mod identity;
mod invariant;
mod pre_node;
mod rules;
mod specification;
mod terminal;

pub use adapter::{Adapter, Gate};
pub use callback::{BoxError, BoxFuture};
pub use cluster::Cluster;
pub use denial::Denial;
pub use error::InvalidConstruct;
pub use fallback::Fallback;
pub use governance::{Binding, Evidence, Proofing};
pub use identity::{ClusterKey, IdentityKey};
pub use invariant::Invariant;
pub use pre_node::PreNode;
pub use specification::{ActiveSpecification, BoundSpecification, Specification};
pub use terminal::{HaltScope, TerminalState};
pub use vsl_metrics::{GammaEstimate, GammaThreshold};
