//! The catalog of drift classes, stabilisation operators and heuristics.
//!
//! ```
//! use vsl_catalog::Catalog;
//!
//! let catalog = Catalog::builtin()?;
//! let class = catalog.class("dc-e1").ok_or("no such class")?;
//! assert_eq!((class.code(), class.name()), ("DC-E1", "Threshold Assault"));
//! assert_eq!(catalog.heuristics_for("Cluster-Handover").count(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The catalog is a reference: this crate runs no heuristic and decides nothing. Its facts come
//! from VSL-Core, © 2026 Super Semantics, under the MIT licence in `data/LICENSE`.

mod catalog;
mod class;
mod entry;
mod error;
mod format;
mod heuristic;
mod inconsistency;
mod load;
mod operator;
mod text;
mod vocabulary;

pub use catalog::Catalog;
pub use class::{DriftClass, Legion, Remedy};
pub use entry::CodeEntry;
pub use error::LoadError;
pub use heuristic::Heuristic;
pub use inconsistency::Inconsistency;
pub use operator::{Contraindication, StabilisationOperator};
pub use vocabulary::{Category, Confidence, Tier};
// For the crates above this one, so that all escape the same characters.
#[doc(hidden)]
pub use text::{Escaped, is_hazard};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/reference/catalog.md")]
struct Manual;
