//! Where a ledger's lines are kept.
//!
//! A store knows nothing of entries or hashes. It keeps lines in order, lets one writer at a
//! time add to them, and says when they are durable. `vsl-conformance` has a suite for stores.

mod bookmark;
mod jsonl;
mod memory;
mod pages;
mod tip;

use std::error::Error;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::SystemTime;

pub use bookmark::Bookmark;
pub(crate) use jsonl::beside as files;
pub use jsonl::{Durability, FileBookmark, JsonlStore, StateFile};
pub use memory::MemoryStore;
pub use pages::{HEAD_PAGE, PageChange, Pages};

use crate::Digest;
use crate::parts::{Doomed, Values};

/// Is given each line in turn, and may stop the reading.
pub type Visit<'a> = dyn FnMut(Line<'_>) -> ControlFlow<()> + 'a;

/// Lines that can be read.
pub trait Source {
    /// Visits, in order, the committed lines whose position is `from` or later.
    ///
    /// Positions are the store's own, such as byte offsets. They start at 0 and rise from line to
    /// line, and `from` may fall between two of them. A visitor may itself read the same source.
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError>;

    /// What a transaction last [kept](Transaction::keep) as `sidecar`, if anything. A source that
    /// may stop short of the ledger's end must give no tip.
    fn load(&self, _sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(None)
    }
}

/// What lies beside the lines of one read. A store that keeps values gives it
/// [with each line](Line::with).
pub trait Beside {
    /// What was [kept](Transaction::keep_values) for the entry with `sequence`, and not destroyed.
    /// Most readers ask for one entry after another.
    fn values(&self, sequence: u64) -> Result<Values, StoreError>;

    /// The [seal](Transaction::keep_seal) that stands for this many `entries`.
    fn seal(&self, entries: u64) -> Result<Option<Vec<u8>>, StoreError>;
}

/// A few bytes that a store keeps beside a ledger's lines, off the chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sidecar {
    /// Names the last entry, so that a ledger which was cut is noticed after a restart. It may lag
    /// the lines, and must never be written before them.
    Tip,
    /// Keys the digests of users' data. It must be durable no later than the lines of its
    /// transaction, and only the ledger's writers should be able to read it.
    Key,
    /// The first 512 bytes of the [head page](HEAD_PAGE), or else of the
    /// [snapshot](Store::save_snapshot), which name an entry too. It is only ever loaded.
    Snapshot,
}

/// Where a ledger is kept. Its [`read`](Source::read) sees whole transactions only, and may wait
/// for an open one to end. Reading creates nothing, so it may fail until the first commit.
pub trait Store: Source + Send + Sync + fmt::Debug {
    /// Waits until no other transaction is open, in any thread or process, and opens one.
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError>;

    /// As [`begin`](Self::begin), but where there is no ledger yet it creates nothing, and fails
    /// with [`StoreError::absent`]. A store that outlives its process should override it: a new
    /// ledger in the place of a lost one has none of its halts.
    fn begin_existing(&self) -> Result<Box<dyn Transaction>, StoreError> {
        self.begin()
    }

    /// Returns once every line that has been read is durable. A store needs this only if readers
    /// can see lines before that: if such lines were signed and then lost, the ledger would look
    /// cut.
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

    /// Where a governor keeps its state in place of a snapshot, and so out of memory. The governor
    /// erases from them itself: [`destroy`](Self::destroy) leaves them alone.
    fn pages(&self) -> Option<Arc<dyn Pages>> {
        None
    }

    /// The bookmark with this `name`, which is lowercase letters, digits and dashes. Erasing and
    /// archiving leave it alone, so it must hold no values.
    fn bookmark(&self, _name: &str) -> Result<Box<dyn Bookmark>, StoreError> {
        Err(StoreError::new(
            "cannot keep a cursor",
            "this store has no place for one; name a folder for cursors",
        ))
    }

    /// Something that is cheap to find, and changes whenever the seal for this many `entries` does.
    /// Without it, each new process reads the whole seal.
    fn seal_stamp(&self, _entries: u64) -> Option<String> {
        None
    }

    /// The digest of that seal's first line, if the store can find it without holding the seal in
    /// memory. Otherwise a writer reads the seal whole after each change of its stamp.
    fn seal_digest(&self, _entries: u64) -> Option<Digest> {
        None
    }

    /// Destroys these values for good, [in every seal too](crate::seal::Seal::without), along with
    /// the snapshot and whatever else may hold a copy. It should hold up no writer for long. After
    /// a failure it is called again.
    fn destroy(&self, _doomed: &Doomed) -> Result<(), StoreError> {
        Err(StoreError::new(
            "cannot erase",
            "this store does not keep values apart",
        ))
    }

    /// Makes `first` the first line, in one step. It then removes the values of the `entries` before
    /// it, and the seals that stand for fewer. It changes nothing if that line is not at its
    /// position. After a failure it is called again.
    fn drop_before(&self, _entries: u64, _first: Line<'_>) -> Result<(), StoreError> {
        Err(StoreError::new(
            "cannot archive",
            "this store keeps no seal",
        ))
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

    /// Replaces `sidecar` with the commit. Returns false if the store keeps no such thing.
    fn keep(&mut self, _sidecar: Sidecar, _bytes: &[u8]) -> bool {
        false
    }

    /// Queues the values of the entry that is appended next, which has `sequence` and may have none.
    /// They are durable when the commit returns, and replace any that an interrupted write left
    /// from that sequence on. Returns false if the store keeps no values: they then go on the
    /// chain, and can never be erased.
    fn keep_values(&mut self, _sequence: u64, _values: &Values) -> Result<bool, StoreError> {
        Ok(false)
    }

    /// Keeps the seal that stands for this many `entries`, durable no later than the lines. Returns
    /// false if the store keeps no such thing.
    fn keep_seal(&mut self, _entries: u64, _seal: &[u8]) -> bool {
        false
    }

    /// The time, from a store that has one clock for all its writers.
    fn now(&self) -> Option<SystemTime> {
        None
    }
}

/// One line of a store, without its line feed.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    position: u64,
    bytes: &'a [u8],
    terminated: bool,
    beside: Option<&'a dyn Beside>,
}

impl<'a> Line<'a> {
    /// A whole line.
    pub fn new(position: u64, bytes: &'a [u8]) -> Self {
        Self {
            position,
            bytes,
            terminated: true,
            beside: None,
        }
    }

    /// A last line that no line feed ends, and that may therefore be torn.
    pub fn unterminated(position: u64, bytes: &'a [u8]) -> Self {
        Self {
            position,
            bytes,
            terminated: false,
            beside: None,
        }
    }

    /// The same line, with what lies beside it.
    #[must_use]
    pub fn with(self, beside: &'a dyn Beside) -> Self {
        Self {
            beside: Some(beside),
            ..self
        }
    }

    /// The same line at another position, in a ledger that it may or may not end.
    pub(crate) fn moved(self, position: u64, may_be_last: bool) -> Self {
        let terminated = self.terminated || !may_be_last;
        // A reader passes over a byte order mark only at position 0.
        let bare = self.bytes.strip_prefix(crate::BOM.as_bytes());
        Self {
            position,
            bytes: bare.filter(|_| self.position == 0).unwrap_or(self.bytes),
            terminated,
            ..self
        }
    }

    /// The values beside it, if it holds the entry with `sequence`.
    pub fn values(self, sequence: u64) -> Result<Values, StoreError> {
        self.beside
            .map_or(Ok(Values::default()), |it| it.values(sequence))
    }

    /// The seal beside it that stands for this many `entries`.
    pub fn seal(self, entries: u64) -> Result<Option<Vec<u8>>, StoreError> {
        self.beside.map_or(Ok(None), |it| it.seal(entries))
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

/// So that a line which is made from another can keep what lies beside that.
impl Beside for Line<'_> {
    fn values(&self, sequence: u64) -> Result<Values, StoreError> {
        Line::values(*self, sequence)
    }

    fn seal(&self, entries: u64) -> Result<Option<Vec<u8>>, StoreError> {
        Line::seal(*self, entries)
    }
}

impl fmt::Debug for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Line").field("position", &self.position)).finish_non_exhaustive()
    }
}

/// A store's failure: what it was doing, and what went wrong.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{doing}: {cause}")]
pub struct StoreError {
    doing: String,
    cause: Arc<dyn Error + Send + Sync>,
    summary: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "if it was moved, put it back or name its new place; a new one, with no halts or totals, \
     is made by `vsl activate`, or by `create` in a program"
)]
struct Absent;

impl StoreError {
    /// `doing` reads like "cannot write ledger.jsonl".
    pub fn new(doing: impl Into<String>, cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self {
            doing: doing.into(),
            cause: cause.into().into(),
            summary: None,
        }
    }

    /// There is no ledger at `place`.
    pub fn absent(place: impl fmt::Display) -> Self {
        Self::new(format!("there is no ledger at {place}"), Absent)
    }

    /// An [archiving](Store::drop_before) took away what a read had yet to reach.
    pub fn overtaken() -> Self {
        Self::new(
            "cannot read the ledger",
            "entries were archived while they were being read; try again",
        )
    }

    /// Gives a [summary](Self::summary), where the message names a host or an account.
    #[must_use]
    pub fn summarised_as(self, summary: impl Into<String>) -> Self {
        Self {
            summary: Some(summary.into()),
            ..self
        }
    }

    /// What went wrong, such as an [`std::io::Error`].
    pub fn cause(&self) -> &(dyn Error + Send + Sync + 'static) {
        &*self.cause
    }

    /// Whether it is [`absent`](Self::absent).
    pub fn is_absent(&self) -> bool {
        self.cause.is::<Absent>()
    }

    /// The message without hosts or accounts, which an agent should not learn.
    pub fn summary(&self) -> String {
        self.summary.clone().unwrap_or_else(|| self.to_string())
    }
}
