//! Where a ledger is kept: a file, a database or a server.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[cfg(feature = "http")]
use vsl_client::Client;
use vsl_ledger::Digest;
use vsl_ledger::store::{
    Bookmark, JsonlStore, Line, Pages, Sidecar, Source, Store, StoreError, Transaction, Visit,
};
use vsl_ledger::values::Doomed;
#[cfg(feature = "postgres")]
use vsl_store_postgres::PostgresStore;
use vsl_store_sqlite::SqlitePages;

use super::Error;
#[cfg(not(feature = "http"))]
use super::left_out::LeftOut as Client;
#[cfg(not(feature = "postgres"))]
use super::left_out::LeftOut as PostgresStore;
use super::url::Address;

/// Any ledger, as a store. A server's can only be read. It displays without any password.
#[derive(Clone, Debug)]
pub enum AnyStore {
    /// A JSON Lines file, and its path as the user gave it.
    File(JsonlStore, PathBuf),
    /// One ledger of a database.
    Postgres(PostgresStore),
    /// `vsl serve`.
    Server(Client),
}

impl AnyStore {
    /// The ledger in the file at `path`, with its state beside it. Nothing is opened yet.
    pub fn in_file(path: PathBuf) -> Self {
        Self::File(JsonlStore::new(&path).with_pages(SqlitePages::new), path)
    }

    /// Touches no file and no network.
    pub(super) fn at(ledger: PathBuf, token: Option<&str>) -> Result<Self, Error> {
        let unfit = |why: &dyn fmt::Display| Error::Url(why.to_string());
        Ok(match Address::of(&ledger)? {
            Address::File => Self::in_file(ledger),
            Address::Postgres(url) => {
                Self::Postgres(PostgresStore::connect_lazy(&url).map_err(|why| unfit(&why))?)
            }
            Address::Server(url) => {
                Self::Server(Client::new(&url, token).map_err(|why| unfit(&why))?)
            }
        })
    }

    /// The ledger's file, unless it has a URL.
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::File(_, path) => Some(path),
            Self::Postgres(_) | Self::Server(_) => None,
        }
    }

    /// Whether there is no ledger here yet. A file that cannot be looked at is not vacant: its
    /// store will name the cause.
    pub fn is_vacant(&self) -> Result<bool, StoreError> {
        match self {
            Self::File(file, _) => Ok(matches!(file.path().try_exists(), Ok(false))),
            Self::Postgres(database) => Ok(!database.exists()?),
            Self::Server(_) => Ok(false),
        }
    }

    /// Changes how a file is written. A database or a server has settings of its own.
    #[must_use]
    pub fn with_file(self, change: impl FnOnce(JsonlStore) -> JsonlStore) -> Self {
        match self {
            Self::File(file, path) => Self::File(change(file), path),
            other => other,
        }
    }

    fn store(&self) -> &dyn Store {
        match self {
            Self::File(file, _) => file,
            Self::Postgres(database) => database,
            Self::Server(client) => client,
        }
    }
}

impl fmt::Display for AnyStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(_, path) => write!(f, "{}", path.display()),
            Self::Postgres(database) => write!(f, "{database}"),
            Self::Server(client) => write!(f, "{client}"),
        }
    }
}

impl Source for AnyStore {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.store().read(from, visit)
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        self.store().load(sidecar)
    }
}

impl Store for AnyStore {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        self.store().begin()
    }

    fn begin_existing(&self) -> Result<Box<dyn Transaction>, StoreError> {
        self.store().begin_existing()
    }

    fn flush(&self) -> Result<(), StoreError> {
        self.store().flush()
    }

    fn load_snapshot(&self) -> Option<Vec<u8>> {
        self.store().load_snapshot()
    }

    fn save_snapshot(&self, snapshot: &[u8]) -> Result<(), StoreError> {
        self.store().save_snapshot(snapshot)
    }

    fn pages(&self) -> Option<Arc<dyn Pages>> {
        self.store().pages()
    }

    fn bookmark(&self, name: &str) -> Result<Box<dyn Bookmark>, StoreError> {
        self.store().bookmark(name)
    }

    fn seal_digest(&self, entries: u64) -> Option<Digest> {
        self.store().seal_digest(entries)
    }

    fn seal_stamp(&self, entries: u64) -> Option<String> {
        self.store().seal_stamp(entries)
    }

    fn destroy(&self, doomed: &Doomed) -> Result<(), StoreError> {
        self.store().destroy(doomed)
    }

    fn drop_before(&self, entries: u64, first: Line<'_>) -> Result<(), StoreError> {
        self.store().drop_before(entries, first)
    }
}
