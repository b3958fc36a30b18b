//! Why something could not be signed, or does not verify.

use std::{fmt, io};

use vsl_ledger::Break;
use vsl_ledger::store::StoreError;

/// Why something could not be signed, or does not verify.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The ledger could not be read or flushed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The document could not be read.
    #[error("cannot read the {0}: {1}")]
    Unreadable(Document, io::Error),
    /// The signature could not be made.
    #[error("cannot sign the {0}: {1}")]
    CannotSign(Document, String),
    /// The document is past its size limit.
    #[error("the {0} is larger than the limit of {limit} KiB", limit = .0.max_bytes() >> 10)]
    TooLarge(Document),
    /// The document is not well formed, or contradicts itself.
    #[error("the {0} is not valid: {1}")]
    Invalid(Document, String),
    /// The document has no signature from the key with this fingerprint.
    #[error("wrong key: the {0} is not signed by {1}")]
    WrongKey(Document, String),
    /// The key is right, but the document is not what it signed.
    #[error("the {0} does not match its signature: {cause}", cause = .0.likely_change())]
    BadSignature(Document),
    /// The key is in the verifier form, which names one ledger, and the checkpoint names another.
    #[error("the verifier key is for {}, but the checkpoint is of another ledger, {}", excerpt(.key), excerpt(.checkpoint))]
    #[non_exhaustive]
    KeyOfOtherLedger {
        /// The key's name.
        key: String,
        /// The checkpoint's origin.
        checkpoint: String,
    },
    /// The chain does not verify.
    #[error("the chain is broken at {0}")]
    Broken(Break),
    /// The ledger has no entries.
    #[error("the ledger is empty, and has no name or checkpoint until its first entry")]
    Empty,
    /// The checkpoint is of a ledger with another first entry.
    #[error("the checkpoint is of another ledger, {}: this one is {}, or its first entry was rewritten", excerpt(.checkpoint), excerpt(.ledger))]
    #[non_exhaustive]
    OtherLedger {
        /// The checkpoint's origin.
        checkpoint: String,
        /// The ledger's.
        ledger: String,
    },
    /// The ledger is shorter than the checkpoint.
    #[error("the ledger was cut: the checkpoint covers {covered} entries, and it has {entries}")]
    #[non_exhaustive]
    Cut {
        /// The checkpoint's size.
        covered: u64,
        /// The ledger's.
        entries: u64,
    },
    /// The ledger is long enough, but its entries are not those that were signed.
    #[error("the ledger was rewritten: its first {covered} entries are not those that were signed")]
    #[non_exhaustive]
    Rewritten {
        /// The checkpoint's size.
        covered: u64,
    },
    /// The ledger has lost an entry that a [`Notary`](crate::Notary) has seen.
    #[error("{0}, so it will not be signed")]
    Forked(vsl_ledger::Error),
    /// The later of two checkpoints was not shown to extend the earlier.
    #[error("the checkpoint of {later} entries is not shown to extend that of {earlier}")]
    #[non_exhaustive]
    Inconsistent {
        /// The earlier one's size.
        earlier: u64,
        /// The later one's.
        later: u64,
    },
    /// The ledger does not hold the entry at which the certificate ends.
    #[error("the certificate is of another ledger, or this one was changed after its audit")]
    NotAudited,
    /// What was asked for needs entries that lie before the ledger's seal.
    #[error(
        "that needs some of the ledger's first {archived} entries, which are archived: add --archive FOLDER"
    )]
    #[non_exhaustive]
    Archived {
        /// How many entries the seal stands for.
        archived: u64,
    },
    /// No entry after the ledger's seal has this decision id.
    #[error("the ledger has no decision {} after its seal; if it is archived, add --archive FOLDER", excerpt(.0))]
    NoLiveDecision(String),
    /// No entry has this decision id.
    #[error("the ledger has no decision {}", excerpt(.0))]
    NoSuchDecision(String),
}

impl Error {
    /// Whether a check failed, as opposed to reading, flushing, signing or lacking an archive.
    pub fn is_refusal(&self) -> bool {
        !matches!(
            self,
            Self::Store(_)
                | Self::Unreadable(..)
                | Self::CannotSign(..)
                | Self::Archived { .. }
                | Self::NoLiveDecision(_)
        )
    }
}

/// The kinds of thing that are signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Document {
    /// A [`SignedCheckpoint`](crate::SignedCheckpoint).
    Checkpoint,
    /// A [`SignedCertificate`](crate::SignedCertificate).
    Certificate,
    /// A [`Receipt`](crate::Receipt).
    Receipt,
    /// A member's statement, with its signature.
    Statement,
    /// A DGV evidence package's id, with its signature.
    Evidence,
}

impl Document {
    pub(crate) fn max_bytes(self) -> usize {
        match self {
            // A statement may be of any length: this bounds its signature.
            Self::Statement | Self::Evidence => 16 << 10,
            Self::Checkpoint => 256 << 10,
            Self::Certificate => 1 << 20,
            Self::Receipt => 64 << 20,
        }
    }

    pub(crate) fn invalid(self, cause: impl fmt::Display) -> Error {
        Error::Invalid(self, cause.to_string())
    }

    fn likely_change(self) -> &'static str {
        match self {
            Self::Checkpoint | Self::Certificate => "it was changed after it was signed",
            Self::Receipt => "entries were dropped or added, or parts come from another receipt",
            Self::Statement | Self::Evidence => "something else was signed",
        }
    }
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Checkpoint => "checkpoint",
            Self::Certificate => "certificate",
            Self::Receipt => "receipt",
            Self::Statement => "signed statement",
            Self::Evidence => "evidence",
        })
    }
}

const EXCERPT_CHARACTERS: usize = 120;

/// The start of `text`, quoted, with nothing in it that a terminal would obey.
pub(crate) fn excerpt(text: &str) -> String {
    let start: String = text.chars().take(EXCERPT_CHARACTERS).collect();
    let more = if start.len() < text.len() { "..." } else { "" };
    format!("\"{}{more}\"", start.escape_debug())
}
