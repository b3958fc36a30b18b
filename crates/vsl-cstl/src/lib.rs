//! Reads, checks, signs and writes CSTL, a text format in which agents pass on facts, obligations
//! and confidence.
//!
//! ```
//! use vsl_cstl::{Message, Mode, Record, SigningKey, check};
//!
//! let mut message = Message::new("delegate", "planner", "worker");
//! message.relations.push(Record::from_iter([
//!     ("modality", "MUST_NOT"),
//!     ("subject", "worker"),
//!     ("type", "PERFORM"),
//!     ("object", "wipe_db"),
//! ]));
//! let key = SigningKey::from_bytes(&[7; 32]);
//! message.sign(&key);
//! let text = message.to_text()?;
//!
//! assert_eq!(check(&text, Mode::Strict).signer(), Some(&key.verifying_key()));
//! assert!(!check(text.replace("MUST_NOT", "MAY"), Mode::Strict).is_valid());
//! # Ok::<(), vsl_cstl::Diagnostic>(())
//! ```
//!
//! This crate knows one message at a time. `vsl-handover` governs their passing.

mod canonical;
mod check;
mod diagnostic;
mod message;
mod parse;
mod record;
mod rules;
mod signing;
mod vocabulary;
mod write;

pub use canonical::digest;
pub use check::{Report, Stage, check};
pub use diagnostic::{Diagnostic, MAX_PER_CODE};
pub use ed25519_dalek::{Signer, SigningKey, VerifyingKey};
pub use message::Message;
pub use parse::Mode;
pub use record::Record;
pub use signing::parse_key;
#[doc(hidden)]
pub use {canonical::to_hex, diagnostic::Quoted, parse::is_invisible};

/// The largest message, in bytes.
pub const MAX_BYTES: usize = 1 << 20;
/// How many brackets may be open at once.
const MAX_DEPTH: usize = 32;
/// A message's last line.
pub const END_MARKER: &str = "---END---";
