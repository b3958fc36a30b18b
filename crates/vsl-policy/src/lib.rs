//! The VSL policy file: TOML, with rules written in CEL.
//!
//! ```
//! use std::path::Path;
//! use vsl_policy::PolicyFile;
//!
//! let text = r#"
//!     [specification]
//!     name = "support"
//!     allow = ["send_refund"]
//!
//!     [[invariant]]
//!     name = "refund-cap"
//!     require = "args.amount <= 1000"
//!
//!     [[test]]
//!     name = "a large refund is denied"
//!     action = { agent = "support", tool = "send_refund", args = { amount = 5000 } }
//!     expect = "deny"
//! "#;
//! let file = PolicyFile::parse(text, Path::new("."))?;
//! assert_eq!(file.policy().name(), "support");
//! assert!(file.check().passed());
//!
//! let misspelt = PolicyFile::parse(&text.replace("args.amount", "arg.amount"), Path::new("."));
//! assert_eq!(misspelt.unwrap_err().message(), "unknown variable `arg`; did you mean `args`?");
//! # Ok::<(), vsl_policy::LoadError>(())
//! ```
//!
//! Hand [`PolicyFile::policy`] to a governor to enforce it, and [`TomlCompiler`] so that it can
//! follow a policy that another process activates.

mod check;
mod document;
mod duration;
mod error;
mod expression;
mod file;
mod lints;
mod server;
mod shell;
mod suggest;

pub use check::{CheckReport, DeadRule, TestFailure, TestResult};
pub use document::tools::tools;
pub use document::{Prices, Rates};
#[doc(hidden)]
pub use duration::parse_duration;
pub use error::LoadError;
pub use file::{PolicyFile, TomlCompiler, ledger_of};
pub use server::{FieldLookup, ServerReport};
