//! One connection, and the statements that it runs.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, Error, ErrorCode, MAIN_DB, OpenFlags, OptionalExtension as _, ffi};
use vsl_ledger::store::{PageChange, StateFile};

use crate::fault::Fault;

/// How long a call waits for another process.
pub(crate) const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

/// `EXTRA` flushes the journal's removal too, or a power cut could bring back what was erased.
const SETTINGS: &str = "
    PRAGMA cell_size_check = ON;
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = -2048;
    PRAGMA synchronous = EXTRA";

/// Nobody reads the file until it is whole, so it needs no journal.
const CREATE: &str = "
    PRAGMA journal_mode = OFF;
    BEGIN IMMEDIATE;
    CREATE TABLE pages (number INTEGER PRIMARY KEY, bytes BLOB)";

/// Closing any descriptor of a file frees all the process's locks on it. So no connection is opened
/// while a descriptor of ours is.
static OPENING: Mutex<()> = Mutex::new(());

/// Dropping it undoes what is not committed.
#[derive(Debug)]
pub(crate) struct Database(Connection);

impl Database {
    /// Makes an empty file, unless one is there.
    pub(crate) fn make(place: &StateFile, path: &Path) -> io::Result<()> {
        let _alone = OPENING.lock().unwrap_or_else(PoisonError::into_inner);
        if !path.try_exists()? {
            place.create(path)?;
        }
        Ok(())
    }

    /// It creates nothing, and waits for no lock.
    pub(crate) fn open(path: &Path, to_write: bool) -> Result<Self, Fault> {
        // Without the right to write, SQLite opens it for reading.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let alone = OPENING.lock().unwrap_or_else(PoisonError::into_inner);
        let connection = Connection::open_with_flags(path, flags).map_err(|error| {
            // SQLite does not say why it cannot open a file.
            let is_unopened = error.sqlite_error_code() == Some(ErrorCode::CannotOpen);
            match is_unopened.then(|| File::open(path)) {
                Some(Err(why)) if why.kind() == io::ErrorKind::NotFound => Fault::Busy,
                Some(Err(why)) => why.into(),
                _ => error.into(),
            }
        })?;
        drop(alone);
        let is_read_only = connection.is_readonly(MAIN_DB)?;
        if to_write && is_read_only {
            return Err(io::Error::from(io::ErrorKind::PermissionDenied).into());
        }
        connection.busy_timeout(Duration::ZERO)?;
        // Those of a foreign file could run for ever.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        connection.execute_batch(SETTINGS)?;
        // A write-ahead log would keep erased bytes, and a spoilt header can forbid writing.
        let mode: String = connection.query_row("PRAGMA journal_mode", [], |row| row.get(0))?;
        (mode == "delete" && connection.is_readonly(MAIN_DB)? == is_read_only)
            .then_some(Self(connection))
            .ok_or(Fault::Damaged)
    }

    pub(crate) fn get(&self, number: u64) -> Result<Option<Vec<u8>>, Fault> {
        let mut select = (self.0).prepare_cached("SELECT bytes FROM pages WHERE number = ?1")?;
        let bytes = select.query_row([number.cast_signed()], |row| row.get(0));
        Ok(bytes.optional()?)
    }

    /// Shuts out other writers, and lets readers go on.
    pub(crate) fn lock(&self, is_empty: bool) -> Result<(), Fault> {
        // SQLite would start a journal for it, and later remove that of the file in its place.
        if is_empty {
            self.0.execute_batch("PRAGMA journal_mode = MEMORY")?;
        }
        self.0.execute_batch("BEGIN IMMEDIATE")?;
        Ok(self.0.busy_timeout(BUSY_TIMEOUT)?)
    }

    /// Fills an empty file.
    pub(crate) fn fill(self, change: &PageChange) -> Result<(), Fault> {
        self.0.execute_batch(CREATE)?;
        self.commit(&[], &change.written)
    }

    /// Fills an empty file with the pages of `old`, and says how many there are.
    pub(crate) fn fill_from(self, old: &Self) -> Result<u64, Fault> {
        self.0.execute_batch(CREATE)?;
        let mut select = old.0.prepare("SELECT number, bytes FROM pages")?;
        // A number that comes twice is damage.
        let mut insert = self.0.prepare("INSERT INTO pages VALUES (?1, ?2)")?;
        let (mut rows, mut count) = (select.query([])?, 0);
        while let Some(row) = rows.next()? {
            insert.execute((row.get::<_, i64>(0)?, row.get::<_, Vec<u8>>(1)?))?;
            count += 1;
        }
        self.0.execute_batch("COMMIT")?;
        Ok(count)
    }

    pub(crate) fn commit(&self, removed: &[u64], written: &[(u64, Vec<u8>)]) -> Result<(), Fault> {
        // In order, each page of the tree passes through the small cache once.
        let (mut removed, mut written) = (removed.to_vec(), Vec::from_iter(written));
        removed.sort_unstable();
        written.sort_by_key(|(number, _)| number.cast_signed());
        let mut delete = self.0.prepare("DELETE FROM pages WHERE number = ?1")?;
        for number in removed {
            delete.execute([number.cast_signed()])?;
        }
        let mut insert = (self.0).prepare("REPLACE INTO pages VALUES (?1, ?2)")?;
        for (number, bytes) in written {
            insert.execute((number.cast_signed(), bytes))?;
        }
        match self.0.execute_batch("COMMIT") {
            // A connection to a replaced file has already removed the journal, so the commit is complete.
            Err(Error::SqliteFailure(it, _))
                if it.extended_code.get() == ffi::SQLITE_IOERR_DELETE_NOENT =>
            {
                Ok(())
            }
            // Our own reads are short, so unlike a writer it is not worth waiting for again.
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                Err(io::Error::other("another process keeps reading it").into())
            }
            committed => Ok(committed?),
        }
    }
}
