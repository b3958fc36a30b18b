//! Names one entry of one chain.

use serde::{Deserialize, Serialize};

use crate::Digest;

/// An entry's sequence and hash. Kept where the ledger's writers cannot reach, it shows whether
/// the ledger up to that entry was later cut or rewritten.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Checkpoint {
    sequence: u64,
    entry_hash: Digest,
}

impl Checkpoint {
    /// The claim that the entry with `sequence` has `entry_hash`.
    pub(crate) fn new(sequence: u64, entry_hash: Digest) -> Self {
        Self {
            sequence,
            entry_hash,
        }
    }

    /// The entry's sequence.
    pub fn sequence(&self) -> u64 {
        self.sequence
    }

    /// The entry's hash.
    pub fn entry_hash(&self) -> Digest {
        self.entry_hash
    }
}
