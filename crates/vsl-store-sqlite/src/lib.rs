//! Keeps a governor's state in SQLite, beside a ledger's file, so that it need not be in memory.
//!
//! ```
//! use vsl_ledger::store::JsonlStore;
//! use vsl_store_sqlite::SqlitePages;
//!
//! let store = JsonlStore::new("vsl-ledger.jsonl").with_pages(SqlitePages::new);
//! ```
//!
//! The file is `LEDGER.state`. It is a cache: it may be deleted at any time, and one that is
//! damaged is replaced.

mod database;
mod fault;
mod files;
mod fork;
mod pages;

pub use fork::Pause;
pub use pages::SqlitePages;
