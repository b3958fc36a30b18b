//! Where a governor keeps its state, so that it need not hold it in memory.

use std::fmt;

use super::StoreError;

/// Numbered pages of bytes, shared by all the processes on one ledger. Most are under 4 kB.
///
/// They are a cache. Their reader checks each against the [head](HEAD_PAGE), so a page that is lost,
/// damaged or outdated does no harm. They hold users' values.
pub trait Pages: Send + Sync + fmt::Debug {
    /// The page with this number; `None` if it is missing or damaged. It creates nothing.
    fn get(&self, number: u64) -> Result<Option<Vec<u8>>, StoreError>;

    /// Makes the whole change in one durable step, and leaves no copy of what it replaces or
    /// removes. Returns false, and changes nothing, if the head is not the expected one.
    fn change(&self, change: &PageChange) -> Result<bool, StoreError>;

    /// Gets rid of any bytes that belong to no page, as a lost write or a partial restore can leave.
    /// Gives the head and the number of pages, as they were at one moment; `None` if the head is
    /// missing or the store is damaged. Changes may have to wait for it, and reading must not.
    fn compact(&self) -> Result<Option<(Vec<u8>, u64)>, StoreError>;

    /// Removes every page for good, however damaged.
    fn clear(&self) -> Result<(), StoreError>;
}

/// The number of the page that leads to the others. Its first 512 bytes name the entry that they
/// are current with, as a [snapshot's](super::Sidecar::Snapshot) do.
pub const HEAD_PAGE: u64 = 0;

/// One step from a set of [`Pages`] to the next.
#[derive(Clone, Debug, Default)]
pub struct PageChange {
    /// What [`get`](Pages::get) must give for the head until now.
    pub expected: Option<Vec<u8>>,
    /// Whether every page that is not `written` goes.
    pub is_whole: bool,
    /// The pages that go.
    pub removed: Vec<u64>,
    /// New pages, and new contents of old ones. The head is among them.
    pub written: Vec<(u64, Vec<u8>)>,
}
