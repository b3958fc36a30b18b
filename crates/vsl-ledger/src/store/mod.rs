//! Where a ledger's lines are kept.
//!
//! A store knows nothing of entries or hashes. It keeps lines in order, lets one writer at a
//! time add to them, and says when they are durable. `vsl-conformance` has a suite for stores.

mod file_lines;
mod file_lock;
mod jsonl;
mod memory;

use std::error::Error;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::SystemTime;

pub use jsonl::{Durability, JsonlStore};
pub use memory::MemoryStore;

/// Is given each line in turn, and may stop the reading.
pub type Visit<'a> = dyn FnMut(Line<'_>) -> ControlFlow<()> + 'a;

/// Lines that can be read.
pub trait Source {
    /// Visits, in order, the committed lines whose position is `from` or later.
    ///
    /// Positions are the store's own, such as byte offsets. They start at 0 and rise from line to
    /// line, and `from` may fall between two of them. A visitor may itself read the same source.
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError>;
}

/// A ledger's home. Its [`read`](Source::read) sees whole transactions only, and may wait for an
/// open one to end. It creates nothing, so it may fail until the first transaction is committed.
pub trait Store: Source + Send + Sync + fmt::Debug {
    /// Waits until no other transaction is open, in any thread or process, and opens one.
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError>;

    /// Returns once every line that has been read is durable. Only a store whose readers can see
    /// lines that are not needs this: were those signed and then lost, an honest ledger would look cut.
    fn flush(&self) -> Result<(), StoreError> {
        Ok(())
    }

    /// The bytes last saved as a snapshot, if the store keeps one and can read it.
    fn load_snapshot(&self) -> Option<Vec<u8>> {
        None
    }

    /// Replaces the snapshot in one step, after making every committed line durable. A store need
    /// not keep one.
    fn save_snapshot(&self, _snapshot: &[u8]) -> Result<(), StoreError> {
        Ok(())
    }
}

/// The sole right to append. Dropping it gives up that right and appends nothing. Its
/// [`read`](Source::read) sees all that was committed before it began, and not its own lines.
pub trait Transaction: Source {
    /// Queues a line, which holds no line break, and returns the position that it will have.
    fn append(&mut self, line: &[u8]) -> Result<u64, StoreError>;

    /// Writes the queued lines, and returns only when they are durable. After an error, any
    /// leading part of them may have been written.
    fn commit(self: Box<Self>) -> Result<(), StoreError>;

    /// Keeps the unterminated line at `position` somewhere safe, and says where. The commit then
    /// writes in its place. Only a store that can tear a line needs this.
    fn set_aside(&mut self, _position: u64) -> Result<String, StoreError> {
        Err(StoreError::new(
            "cannot repair the ledger",
            "this store does not keep torn lines",
        ))
    }

    /// The time, from a store that has one clock for all its writers.
    fn now(&self) -> Option<SystemTime> {
        None
    }
}

/// One line of a store, without its line feed.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    position: u64,
    bytes: &'a [u8],
    terminated: bool,
}

impl<'a> Line<'a> {
    /// A whole line.
    pub fn new(position: u64, bytes: &'a [u8]) -> Self {
        Self {
            position,
            bytes,
            terminated: true,
        }
    }

    /// A last line that no line feed ends, and that may therefore be torn.
    pub fn unterminated(position: u64, bytes: &'a [u8]) -> Self {
        Self {
            position,
            bytes,
            terminated: false,
        }
    }

    /// Where it starts.
    pub fn position(self) -> u64 {
        self.position
    }

    /// What it holds.
    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// Whether a line feed ends it.
    pub fn is_terminated(self) -> bool {
        self.terminated
    }
}

/// A store's failure: what it was doing, and what went wrong.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{doing}: {cause}")]
pub struct StoreError {
    doing: String,
    cause: Arc<dyn Error + Send + Sync>,
}

impl StoreError {
    /// `doing` reads like "cannot write ledger.jsonl".
    pub fn new(doing: impl Into<String>, cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self {
            doing: doing.into(),
            cause: cause.into().into(),
        }
    }

    /// What went wrong, such as an [`std::io::Error`].
    pub fn cause(&self) -> &(dyn Error + Send + Sync + 'static) {
        &*self.cause
    }
}
