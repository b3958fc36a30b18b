//! The pages of one ledger, in a file that may be deleted, replaced or damaged at any time.

use std::fs::{self, Metadata};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, mem, process, thread};

use vsl_ledger::store::{HEAD_PAGE, PageChange, Pages, StateFile, StoreError};

use crate::database::{BUSY_TIMEOUT, Database};
use crate::fault::Fault;
use crate::files::{self, Files};
use crate::fork::Call;

const POLL: Duration = Duration::from_millis(2);

/// [`Pages`] in the SQLite database `LEDGER.state`, shared safely between threads and processes.
///
/// A call waits up to two seconds for another process's change. Whoever may read the file can
/// [`get`](Pages::get). A program that forks while it has other threads needs a [`Pause`](crate::Pause).
#[derive(Debug)]
pub struct SqlitePages {
    place: StateFile,
    reader: Mutex<Option<Reader>>,
}

/// A connection that is kept between reads. It holds no lock meanwhile, so a child may close it.
#[derive(Debug)]
struct Reader {
    database: Database,
    files: Files,
    seen: Metadata,
    process: u32,
}

impl SqlitePages {
    /// For [`with_pages`](vsl_ledger::store::JsonlStore::with_pages). Nothing is opened yet.
    pub fn new(place: StateFile) -> Self {
        Self {
            place,
            reader: Mutex::default(),
        }
    }

    fn files(&self) -> io::Result<Files> {
        self.place.path().map(Files::at)
    }

    fn reader(&self, _: &Call) -> MutexGuard<'_, Option<Reader>> {
        self.reader.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read(&self, number: u64, call: &Call) -> Result<Option<Vec<u8>>, Fault> {
        let mut kept = self.reader(call);
        // It is put back only after a read that went well.
        let old = kept.take().filter(|it| it.process == process::id());
        let files = match &old {
            Some(old) if number != HEAD_PAGE => old.files.clone(),
            _ => self.files()?,
        };
        if number == HEAD_PAGE && files.has_leftovers() {
            // Locking clears them away, unless their writer lives or this process may only read.
            let _ = (files.look()).and_then(|it| it.map(|it| lock(&files, &it)).transpose());
        }
        let Some(seen) = files.look()?.filter(|it| it.len() > 0) else {
            return Ok(None);
        };
        let database = match old {
            Some(it) if it.files == files && files::is_unchanged(&it.seen, &seen) => it.database,
            _ => Database::open(&files.main, false)?,
        };
        let page = database.get(number)?;
        *kept = Some(Reader {
            database,
            files,
            seen,
            process: process::id(),
        });
        Ok(page)
    }

    fn write(&self, change: &PageChange, call: &Call) -> Result<bool, Fault> {
        // This process's readers wait for a change in place, however long, and so never fail.
        let mut reader = self.reader(call);
        *reader = None;
        let _waiting = (!change.is_whole).then_some(reader);
        let files = self.files()?;
        if change.expected.is_none() && files::metadata(&files.main)?.is_none() {
            Database::make(&self.place, &files.main)?;
        }
        let seen = match files.look() {
            Ok(Some(seen)) => seen,
            Ok(None) if change.expected.is_some() => return Ok(false),
            Ok(None) => return Err(Fault::Busy),
            Err(Fault::Damaged) => return start_again(&files),
            Err(fault) => return Err(fault),
        };
        match self.write_to(&files, &seen, change) {
            Err(Fault::Damaged) if files.holds(&seen)? => start_again(&files),
            Err(Fault::Damaged) => Err(Fault::Busy),
            written => written,
        }
    }

    fn write_to(&self, files: &Files, seen: &Metadata, change: &PageChange) -> Result<bool, Fault> {
        let locked = lock(files, seen)?;
        let (head, is_whole) = match locked.get(HEAD_PAGE) {
            Err(Fault::Damaged) => (None, true),
            head => (head?, change.is_whole),
        };
        if head != change.expected {
            return Ok(false);
        }
        if is_whole {
            self.replace(files, seen, locked, |new, _| new.fill(change))?;
        } else {
            // Unless it runs as root, SQLite would leave the journal to this process's group.
            self.place.create(&files.journal)?;
            locked.commit(&change.removed, &change.written)?;
        }
        Ok(true)
    }

    fn copy(&self) -> Result<Option<(Vec<u8>, u64)>, Fault> {
        let files = self.files()?;
        let Some(seen) = files.look()?.filter(|it| it.len() > 0) else {
            return Ok(None);
        };
        let locked = lock(&files, &seen)?;
        let Some(head) = locked.get(HEAD_PAGE)? else {
            return Ok(None);
        };
        let count = self.replace(&files, &seen, locked, Database::fill_from)?;
        Ok(Some((head, count)))
    }

    /// A new file has none of the old one's bytes, wherever damage has hidden them.
    fn replace<T>(
        &self,
        files: &Files,
        seen: &Metadata,
        locked: Database,
        fill: impl FnOnce(Database, &Database) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let replace = || {
            Database::make(&self.place, &files.new)?;
            let filled = fill(Database::open(&files.new, true)?, &locked)?;
            if !files.holds(seen)? {
                // No lock on the old file can clear this away any more.
                let _ = fs::remove_file(&files.new);
                return Err(Fault::Busy);
            }
            // Windows replaces no file that SQLite has open.
            let _locked = cfg!(unix).then_some(locked);
            fs::rename(&files.new, &files.main)?;
            files.flush_folder()?;
            Ok(filled)
        };
        replace().inspect_err(|_| drop(lock(files, seen)))
    }

    fn failed(&self, verb: &'static str) -> impl Fn(io::Error) -> StoreError {
        move |error| {
            let path = self.place.path().unwrap_or_else(|_| "the state".into());
            StoreError::new(format!("cannot {verb} {}", path.display()), error)
        }
    }
}

impl Pages for SqlitePages {
    fn get(&self, number: u64) -> Result<Option<Vec<u8>>, StoreError> {
        let page = patiently(|call| match self.read(number, call) {
            Err(Fault::Damaged) => Ok(None),
            page => page,
        });
        page.map_err(self.failed("read"))
    }

    fn change(&self, change: &PageChange) -> Result<bool, StoreError> {
        let is_made = patiently(|call| {
            let is_made = self.write(change, call);
            // A read meanwhile may have opened the file that a whole change replaced.
            *self.reader(call) = None;
            is_made
        });
        is_made.map_err(self.failed("write"))
    }

    fn compact(&self) -> Result<Option<(Vec<u8>, u64)>, StoreError> {
        let counted = patiently(|call| {
            let counted = self.copy();
            *self.reader(call) = None;
            match counted {
                Err(Fault::Damaged) => Ok(None),
                counted => counted,
            }
        });
        counted.map_err(self.failed("write"))
    }

    fn clear(&self) -> Result<(), StoreError> {
        if let Ok(call) = Call::begin() {
            *self.reader(&call) = None;
        }
        (self.files().and_then(|it| it.remove_all())).map_err(self.failed("remove"))
    }
}

impl Drop for SqlitePages {
    fn drop(&mut self) {
        let reader = mem::take(&mut self.reader);
        match Call::begin() {
            Ok(_call) => drop(reader),
            Err(_) => mem::forget(reader),
        }
    }
}

/// Takes the writers' lock on the file that was `seen`, and removes what a killed writer left.
fn lock(files: &Files, seen: &Metadata) -> Result<Database, Fault> {
    let database = Database::open(&files.main, true)?;
    database.lock(seen.len() == 0)?;
    if !files.holds(seen)? {
        return Err(Fault::Busy);
    }
    // By now SQLite has played back any journal that was needed.
    files.remove_leftovers()?;
    Ok(database)
}

/// Removes a damaged file, and has the change tried again.
fn start_again(files: &Files) -> Result<bool, Fault> {
    files.remove_all()?;
    Err(Fault::Busy)
}

/// Each attempt looks for the file anew. SQLite's own waiting would stay with one that was replaced
/// meanwhile, and take the new one's journal for its own.
fn patiently<T>(attempt: impl Fn(&Call) -> Result<T, Fault>) -> io::Result<T> {
    let mut first_failure = None;
    loop {
        let result = attempt(&Call::begin()?);
        match result {
            Err(Fault::Busy)
                if first_failure.get_or_insert_with(Instant::now).elapsed() < BUSY_TIMEOUT =>
            {
                thread::sleep(POLL);
            }
            result => return Ok(result?),
        }
    }
}
