//! Signed checkpoints, certificates and receipts for a VSL ledger.
//!
//! A hash chain shows neither a cut tail nor a rewrite. A checkpoint that is kept out of the
//! writer's reach shows both, to anyone who has the public key.
//!
//! ```
//! use std::sync::Arc;
//! use vsl_ledger::store::MemoryStore;
//! use vsl_ledger::{Draft, Ledger};
//! use vsl_proof::{PrivateKey, Receipt, SignedCheckpoint};
//!
//! let store = MemoryStore::new();
//! let mut ledger = Ledger::new(Arc::new(store.clone()));
//! ledger.append(Draft::gate("support", "refund-cap", true)?.decision("d1"))?;
//!
//! // A real key comes from a file: see `PrivateKey::read`.
//! let key = PrivateKey::from_seed(&[7; 32]);
//! let saved = SignedCheckpoint::issue(&store, &key, |_| {})?.to_string();
//! ledger.append(Draft::gate("support", "refund-cap", true)?.decision("d2"))?;
//!
//! // The auditor checks the signature, then the ledger, which may have grown.
//! let checkpoint = SignedCheckpoint::read(saved.as_bytes())?.verify(key.public())?;
//! assert_eq!(checkpoint.check(&store, |_| {})?.later_entries(), 1);
//! assert!(checkpoint.check(&MemoryStore::new(), |_| {}).is_err());
//!
//! // A receipt proves one decision without the ledger.
//! let saved = Receipt::issue("d2", &store, &key, |_| {})?.to_string();
//! let receipt = Receipt::read(saved.as_bytes())?.verify(key.public())?;
//! assert_eq!(receipt.entries()[0].sequence(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Whatever reads a whole ledger takes `visit`, which sees each entry as in [`vsl_ledger::read`].

mod attestation;
mod certificate;
mod checkpoint;
mod error;
mod key;
mod members;
pub mod merkle;
mod notary;
mod note;
mod receipt;
mod scan;
mod sshsig;
mod text;
mod webauthn;

pub use certificate::{SignedCertificate, VerifiedCertificate};
pub use checkpoint::{Coverage, SignedCheckpoint, VerifiedCheckpoint};
pub use error::{Document, Error};
pub use key::{KeyError, PrivateKey, PublicKey};
pub use members::{MemberKey, SshVerifier};
pub use notary::Notary;
pub use receipt::{Receipt, VerifiedReceipt};
pub use sshsig::{armour, unarmour};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/reference/proofs.md")]
struct Manual;
