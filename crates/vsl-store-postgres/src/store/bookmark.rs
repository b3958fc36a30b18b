//! A bookmark. Its holder works on the connection that has the lock, so one that has lost the lock
//! saves nothing.

use std::{fmt, io};

use vsl_ledger::store::{Bookmark, Durability, StoreError};

use super::PostgresStore;
use crate::driver::Deadline;
use crate::fault::DbError;
use crate::schema::Purpose;
use crate::session::Session;
use crate::sidecars;

pub(super) struct PgBookmark {
    store: PostgresStore,
    row: String,
    held: Option<Session>,
}

impl PgBookmark {
    pub(super) fn new(store: &PostgresStore, name: &str) -> Self {
        Self {
            row: sidecars::bookmark_row(store.name(), name),
            store: store.clone(),
            held: None,
        }
    }

    /// After a failure the connection is closed, which lets go.
    fn holding<T>(
        &mut self,
        work: impl FnOnce(&Session, &str, Deadline) -> Result<T, DbError>,
    ) -> Result<T, StoreError> {
        let session = self.held.take();
        let session = session.ok_or_else(|| io::Error::other("it is not held").into());
        let answer = session.and_then(|session| {
            let answer = work(&session, &self.row, self.store.pool.deadline())?;
            self.held = Some(session);
            Ok(answer)
        });
        answer.map_err(self.store.failed(VERB))
    }
}

const VERB: &str = "keep a cursor in";

impl Bookmark for PgBookmark {
    fn is_saved(&mut self) -> Result<bool, StoreError> {
        let row = self.store.pool.ask(|db, by| db.load_row(&self.row, by));
        Ok(row.map_err(self.store.failed(VERB))?.is_some())
    }

    fn try_hold(&mut self) -> Result<bool, StoreError> {
        let pool = &self.store.pool;
        if self.held.is_none() {
            let tried = pool.with_session(Purpose::Read, |db, by| db.try_hold(&self.row, by));
            match tried.map_err(self.store.failed(VERB))? {
                (session, true) => self.held = Some(session),
                (session, false) => pool.keep(session),
            }
        }
        Ok(self.held.is_some())
    }

    fn load(&mut self) -> Result<Vec<u8>, StoreError> {
        Ok(self.holding(Session::load_row)?.unwrap_or_default())
    }

    fn save(&mut self, line: &[u8], durability: Durability) -> Result<(), StoreError> {
        let flushes = durability != Durability::Unflushed;
        self.holding(|db, row, by| db.save_row(row, line, flushes, by))
    }
}

impl Drop for PgBookmark {
    fn drop(&mut self) {
        let pool = &self.store.pool;
        if let Some(session) = self.held.take()
            && session.let_go(pool.deadline()).is_ok()
        {
            pool.keep(session);
        }
    }
}

impl fmt::Debug for PgBookmark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PgBookmark").field(&self.row).finish()
    }
}
