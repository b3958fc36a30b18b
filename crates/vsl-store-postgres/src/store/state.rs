//! The pages of the governor's state. A change is one transaction, sent in batches that each have
//! a deadline of their own. Readers never wait for it.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use vsl_ledger::store::{HEAD_PAGE, PageChange, Pages, StoreError};

use super::PostgresStore;
use crate::fault::DbError;
use crate::schema::Purpose;
use crate::session::Session;

const BATCH_PAGES: u32 = 1024;
const BATCH_BYTES: usize = 1 << 20;

const POLL: Duration = Duration::from_millis(10);

#[derive(Debug)]
pub(super) struct PgPages(pub(super) PostgresStore);

impl PgPages {
    /// Does `work` in a transaction under the pages' lock. After a failure the connection is
    /// closed, which rolls back.
    fn locked<T>(&self, work: impl FnOnce(&Session) -> Result<T, DbError>) -> Result<T, DbError> {
        let (pool, start) = (&self.0.pool, Instant::now());
        // The pool takes a wait that runs out for a failing database, and would deny actions. And
        // saving a cache is no reason to upgrade the tables.
        loop {
            let (session, is_locked) = pool.with_session(Purpose::Read, Session::try_lock_pages)?;
            if is_locked {
                let answer = work(&session)?;
                session.commit_pages(pool.deadline())?;
                pool.keep(session);
                return Ok(answer);
            }
            pool.keep(session);
            if start.elapsed() > pool.settings.deadline {
                return Err(DbError::Saving(pool.settings.deadline));
            }
            thread::sleep(POLL);
        }
    }

    fn make(&self, db: &Session, change: &PageChange) -> Result<bool, DbError> {
        let by = || self.0.pool.deadline();
        if db.get_page(HEAD_PAGE, by())? != change.expected {
            return Ok(false);
        }
        if change.is_whole {
            self.remove_all(db)?;
        }
        for numbers in change.removed.chunks(BATCH_PAGES as usize) {
            db.remove_pages(numbers, by())?;
        }
        let written = change.written.iter();
        let written: BTreeMap<_, _> = written.map(|it| (it.0.cast_signed(), &*it.1)).collect();
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for (number, page) in written {
            if bytes >= BATCH_BYTES || batch.len() >= BATCH_PAGES as usize {
                db.write_pages(&batch, by())?;
                (batch, bytes) = (Vec::new(), 0);
            }
            batch.push((number, page));
            bytes += page.len();
        }
        db.write_pages(&batch, by()).map(|()| true)
    }

    fn remove_all(&self, db: &Session) -> Result<(), DbError> {
        let mut next = Some(i64::MIN);
        while let Some(from) = next {
            let last = db.remove_pages_from(from, BATCH_PAGES, self.0.pool.deadline())?;
            next = last.and_then(|it| it.checked_add(1));
        }
        Ok(())
    }
}

impl Pages for PgPages {
    fn get(&self, number: u64) -> Result<Option<Vec<u8>>, StoreError> {
        match self.0.pool.ask(|db, by| db.get_page(number, by)) {
            Err(DbError::Absent) => Ok(None),
            page => page.map_err(self.0.failed("read the state of")),
        }
    }

    fn change(&self, change: &PageChange) -> Result<bool, StoreError> {
        self.locked(|db| self.make(db, change))
            .map_err(self.0.failed("save the state of"))
    }

    /// Dead rows are left to the database's own vacuum.
    fn compact(&self) -> Result<Option<(Vec<u8>, u64)>, StoreError> {
        match self.0.pool.ask(Session::count_pages) {
            Err(DbError::Absent) => Ok(None),
            Err(error) if error.lacks_table() => Ok(None),
            counted => counted.map_err(self.0.failed("read the state of")),
        }
    }

    fn clear(&self) -> Result<(), StoreError> {
        match self.locked(|db| self.remove_all(db)) {
            Err(error) if error.lacks_table() => Ok(()),
            cleared => cleared.map_err(self.0.failed("remove the state of")),
        }
    }
}
