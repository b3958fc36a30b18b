//! Why a ledger could not be read or written.

mod flaw;
mod json;

pub use self::flaw::Break;
pub(crate) use self::flaw::Flaw;
pub(crate) use self::json::Fault;
pub use self::json::JsonError;
use crate::store::StoreError;
use crate::{Checkpoint, MAX_LINE_BYTES, Spelling};

/// Why a ledger could not be read or written. In every case nothing was appended, except that a
/// [`Store`](Error::Store) error from a commit leaves it unknown how much was.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The chain does not verify.
    #[error("the chain is broken at {0}")]
    Broken(Break),
    /// An entry that was once there is gone.
    #[error("{}", Flaw::Cut(*.0))]
    Cut(Checkpoint),
    /// The entry with this sequence was sound when it was passed, and can no longer be read.
    #[error("the ledger was changed: entry {0} is no longer as it was written")]
    Changed(u64),
    /// The ledger is in a spelling that is only read.
    #[error("the ledger is in {0}, which can be read but not extended")]
    ReadOnly(Spelling),
    /// An entry cannot be made as asked.
    #[error("invalid entry: {0}")]
    InvalidEntry(String),
    /// An entry would not fit on a line.
    #[error("the entry is longer than the limit of {} MiB", MAX_LINE_BYTES >> 20)]
    TooLong,
}
