//! One self-contained HTML page about a ledger, for an auditor.
//!
//! ```
//! use vsl_governor::{Action, Governor};
//! use vsl_ledger::store::MemoryStore;
//! use vsl_policy::{PolicyFile, TomlCompiler};
//! use vsl_proof::{PrivateKey, SignedCheckpoint, SshVerifier};
//! use vsl_report::Report;
//!
//! let store = MemoryStore::new();
//! let text = "specification = { name = 'support', allow = ['lookup_order'] }";
//! let policy = PolicyFile::parse(text, ".".as_ref())?.policy().clone();
//! let governor = Governor::builder(store.clone()).policy(policy).open()?;
//! assert!(governor.decide_blocking(Action::new("support", "delete_account")).is_err());
//! let key = PrivateKey::from_seed(&[7; 32]);
//! let checkpoint = SignedCheckpoint::issue(&store, &key, |_| {})?;
//!
//! let report = Report::builder(store)
//!     .checkpoint(checkpoint, key.public().clone())
//!     .build(|reader| reader.compiler(TomlCompiler).verifier(SshVerifier))?;
//! assert!(report.passed());
//! assert!(report.html().contains("delete_account"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The page runs no script and loads nothing. It stays under 2 MB, because every list and every
//! value has a cap; where one is reached, the page says how much is left out.

mod chart;
mod checks;
mod error;
mod findings;
mod list;
mod moment;
mod page;
mod pinned;
mod report;
mod survey;
mod text;
mod totals;

pub use checks::Conclusion;
pub use error::Error;
pub use report::{Report, ReportBuilder};
