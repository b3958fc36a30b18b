//! Why there is no report.

use vsl_ledger::store::StoreError;

/// Why there is no report. A check that fails is no error: the page says so.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The ledger cannot be read, or cannot be read more than once.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The entries cannot be interpreted, as when a record is of an unknown version.
    #[error(transparent)]
    Governor(#[from] vsl_governor::Error),
    /// Two passes over the ledger saw different entries. One that only grows does not cause this.
    #[error("the ledger was cut or rewritten while the report was being made")]
    Changed,
    /// An order took values from under the report, which would have shown them as lost.
    #[error("values were erased or expired while the report was being made; make it again")]
    Erased,
    /// The page could not be put together.
    #[error("cannot render the report: {0}")]
    Render(String),
}
