//! Members' signatures: who makes them, who checks them, and what they cover.

use std::fmt;
use std::sync::Arc;

use vsl_ledger::{Digest, Entry};
use vsl_limits::Timestamp;

use crate::state::from_seconds;

/// The member of a record that holds its signature, and that the signature does not cover.
const SIGNED: &str = "signed";

/// Signs with one person's private key. `vsl-proof` has one for OpenSSH keys.
pub trait Signer: Send + Sync {
    /// The signature over `statement`, as one line of text. The ledger is locked meanwhile, so
    /// ask for any passphrase beforehand.
    fn sign(&self, statement: &[u8]) -> Result<String, String>;
}

/// Checks signatures against the keys in a policy's `members`. `vsl-proof` has one for OpenSSH keys.
pub trait Verifier: Send + Sync {
    /// A text that is equal for two spellings of one key, or why `public_key` cannot be used.
    fn identify(&self, public_key: &str) -> Result<String, String>;

    /// Whether `public_key` made `signature` over `statement`. Nothing else may sway the answer:
    /// every process that reads the ledger must reach the same one.
    fn verify(&self, public_key: &str, statement: &[u8], signature: &str) -> bool;
}

/// Someone who approves, re-enables or changes something. A plain name converts to one.
///
/// Where the policy in force has members, the name must be a member's and come with that member's
/// signer. Elsewhere it is recorded as given, and proves nothing.
#[derive(Clone)]
#[must_use]
pub struct Person {
    pub(crate) name: String,
    pub(crate) signer: Option<Arc<dyn Signer>>,
}

impl Person {
    /// A person who signs nothing.
    pub fn named(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            signer: None,
        }
    }

    /// Signs this person's acts with `signer`.
    pub fn signing_with(self, signer: impl Signer + 'static) -> Self {
        Self {
            signer: Some(Arc::new(signer)),
            ..self
        }
    }
}

impl<T: AsRef<str> + ?Sized> From<&T> for Person {
    fn from(name: &T) -> Self {
        Self::named(name.as_ref())
    }
}

impl fmt::Debug for Person {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Person")
            .field("name", &self.name)
            .field("signs", &self.signer.is_some())
            .finish()
    }
}

/// The text that a member signs. `after` ties it to one ledger and to one place in it, and `body`
/// is the record, in the ledger's spelling, without its signature.
pub(crate) fn statement(after: Digest, time: Timestamp, kind: &str, body: &str) -> String {
    format!("vsl-act/1\n{after}\n{}\n{kind}\n{body}\n", time.as_micros())
}

/// The statement that `entry` makes, from the bytes on record.
pub(crate) fn statement_in(entry: &Entry, after: Digest) -> Option<String> {
    let vsl_ledger::Record::Current { kind, body } = entry.record()? else {
        return None;
    };
    let members: Vec<String> = body
        .members()
        .filter(|(key, _)| key != SIGNED)
        .map(|(key, value)| format!("\"{key}\":{value}"))
        .collect();
    let (time, body) = (from_seconds(entry.timestamp()), members.join(","));
    Some(statement(after, time, &kind, &format!("{{{body}}}")))
}
