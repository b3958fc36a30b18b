//! A hash-chained ledger of decisions, with verification, audit and certificates.
//!
//! The file format, the hashes and the lock are vsl-core's, so each library verifies and extends
//! the other's ledgers.
//!
//! ```
//! use std::sync::Arc;
//! use vsl_ledger::store::MemoryStore;
//! use vsl_ledger::{Draft, Ledger, audit, verify};
//!
//! let store = Arc::new(MemoryStore::new());
//! let mut ledger = Ledger::new(store.clone());
//! ledger.append(Draft::gate("support", "refund-cap", true)?.decision("d1"))?;
//! ledger.append(Draft::action("support", "d1", "send_refund")?)?;
//! assert_eq!(verify(&*store)?.entries(), 2);
//! assert!(audit(&*store, None)?.certify().is_ok());
//!
//! // An action that no gate allowed leaves the chain sound, and fails the audit.
//! ledger.append(Draft::action("support", "d2", "send_refund")?)?;
//! assert!(verify(&*store)?.is_intact());
//! assert!(audit(&*store, None)?.certify().is_err());
//! # Ok::<(), vsl_ledger::Error>(())
//! ```

pub mod archive;
mod audit;
mod certificate;
mod chain;
mod checkpoint;
mod digest;
mod draft;
mod entry;
mod error;
pub mod json;
mod ledger;
mod line;
mod parts;
mod progress;
mod scope;
pub mod seal;
mod sealed;
mod signing;
mod spelling;
pub mod store;
pub mod values;
mod verify;

pub use audit::{Audit, Check, CheckName, Enforcement, EnforcementVerdict, audit, audit_visiting};
pub use certificate::{Certificate, NotCertified};
pub use chain::{Cursor, Torn};
pub use checkpoint::Checkpoint;
pub use digest::{Digest, ParseDigestError};
pub use draft::{Draft, VerificationResult};
pub use entry::{Entry, EntryType, Record};
pub use error::{Break, Error};
pub use ledger::{Ledger, Writer};
pub use scope::Scope;
pub use signing::{Signer, Verifier};
pub use spelling::Spelling;
pub use verify::{Verification, read, verify};

/// The longest line that is read or written, in bytes.
pub const MAX_LINE_BYTES: usize = 64 << 20;

/// The identity on entries that concern no one agent.
pub const GOVERNOR_IDENTITY: &str = "vsl:governor";

/// The byte order mark, which some editors put at the start of a UTF-8 file.
const BOM: &str = "\u{feff}";

/// `text` without the byte order marks at its start.
#[doc(hidden)]
pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches(BOM)
}
