//! A transaction: one round trip to lock and catch up, and one to write and commit.

use std::cell::Cell;
use std::mem;
use std::time::SystemTime;

use vsl_ledger::store::{Sidecar, Source, StoreError, Transaction, Visit};

use super::PostgresStore;
use super::recent::{Recent, weight};
use crate::driver::Deadline;
use crate::fault::DbError;
use crate::pages::{self, Page};
use crate::schema::IfAbsent;
use crate::session::{Begun, Head, Session};

/// More than this is sent ahead of the commit, so a transaction of any size takes little memory.
const MAX_QUEUED_BYTES: usize = 4 << 20;

pub(super) struct PgTransaction {
    store: PostgresStore,
    /// Gone after any failure, so that nothing is ever repeated without the lock.
    session: Cell<Option<Session>>,
    head: Head,
    tip: Option<Vec<u8>>,
    kept: Vec<(Sidecar, Vec<u8>)>,
    /// Passed to the next transaction only after a commit, so that a failure leads to a fresh read.
    recent: Recent,
    queued: Vec<Vec<u8>>,
    queued_at: u64,
    queued_bytes: usize,
}

impl PgTransaction {
    pub(super) fn begin(store: &PostgresStore, if_absent: IfAbsent) -> Result<Self, DbError> {
        let mut recent = store.recent.take().unwrap_or_default();
        let (session, Begun { head, rows, tip }) =
            (store.pool).lock(if_absent, |db, by| db.begin(recent.next_page(), by))?;
        recent.renew(rows);
        // An empty ledger that has a tip was cut, and does not count as absent.
        let is_empty = head.end == 0 && (!head.exists || tip.as_ref().is_none_or(Vec::is_empty));
        let transaction = Self {
            store: store.clone(),
            session: Cell::new(Some(session)),
            head,
            tip,
            kept: Vec::new(),
            recent,
            queued: Vec::new(),
            queued_at: head.end,
            queued_bytes: 0,
        };
        if is_empty && if_absent == IfAbsent::Fail {
            return Err(DbError::Absent);
        }
        Ok(transaction)
    }

    fn read_committed(&self, mut from: u64, visit: &mut Visit<'_>) -> Result<(), DbError> {
        if let Some((rows, next)) = self.recent.starting_at(from) {
            if pages::visit_each(rows, visit).is_break() {
                return Ok(());
            }
            from = next;
        }
        if from >= self.head.end {
            return Ok(());
        }
        let fetch = |page| self.ask(|db, by| db.page(page, by));
        pages::visit_until(self.head.end, fetch(Page::small(from))?, fetch, visit)
    }

    fn ask<T>(
        &self,
        work: impl FnOnce(&Session, Deadline) -> Result<T, DbError>,
    ) -> Result<T, DbError> {
        let pool = &self.store.pool;
        let session = self.session.take().ok_or(DbError::Abandoned)?;
        let answer = work(&session, pool.deadline()).inspect_err(|fault| pool.note(fault))?;
        self.session.set(Some(session));
        Ok(answer)
    }

    /// Ends the transaction with `work`, and frees the session for another.
    fn end(
        &self,
        work: impl FnOnce(&Session, Deadline) -> Result<(), DbError>,
    ) -> Result<(), DbError> {
        self.ask(work)?;
        if let Some(session) = self.session.take() {
            self.store.pool.keep(session);
        }
        Ok(())
    }
}

impl Source for PgTransaction {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.read_committed(from, visit)
            .map_err(self.store.failed("read"))
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        match sidecar {
            Sidecar::Tip => Ok(self.tip.clone()),
            Sidecar::Key | Sidecar::Snapshot => self
                .ask(|db, by| db.load(sidecar, by))
                .map_err(self.store.failed("read")),
        }
    }
}

impl Transaction for PgTransaction {
    fn append(&mut self, line: &[u8]) -> Result<u64, StoreError> {
        let position = self.queued_at + self.queued.len() as u64;
        if self.queued_bytes > MAX_QUEUED_BYTES {
            self.ask(|db, by| db.send(self.queued_at, &self.queued, by))
                .map_err(self.store.failed("write"))?;
            self.queued.clear();
            (self.queued_at, self.queued_bytes) = (position, 0);
        }
        self.queued_bytes += weight(line);
        self.queued.push(line.to_vec());
        Ok(position)
    }

    fn commit(mut self: Box<Self>) -> Result<(), StoreError> {
        self.end(|db, by| db.commit(self.queued_at, &self.queued, &self.kept, by))
            .map_err(self.store.failed("confirm a write to"))?;
        let mut recent = mem::take(&mut self.recent);
        recent.wrote(self.queued_at, mem::take(&mut self.queued));
        let _ = self.store.recent.fill(recent);
        Ok(())
    }

    fn keep(&mut self, sidecar: Sidecar, bytes: &[u8]) -> bool {
        self.kept.push((sidecar, bytes.to_vec()));
        true
    }

    fn now(&self) -> Option<SystemTime> {
        Some(self.head.now)
    }
}

impl Drop for PgTransaction {
    fn drop(&mut self) {
        // If this fails, the connection is closed, which rolls back too.
        let _ = self.end(Session::roll_back);
    }
}
