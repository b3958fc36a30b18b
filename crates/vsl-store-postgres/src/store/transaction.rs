//! A transaction: one round trip to lock and catch up, and one to write and commit.

use std::cell::Cell;
use std::mem;
use std::time::SystemTime;

use vsl_ledger::store::{Line, Sidecar, Source, StoreError, Transaction, Visit};
use vsl_ledger::values::Values;

use super::PostgresStore;
use super::beside::{Fetch, LastPage, visit_row};
use super::recent::{Recent, values_weight, weight};
use crate::driver::Deadline;
use crate::fault::DbError;
use crate::pages::{self, Page, Row};
use crate::schema::Purpose;
use crate::session::{Begun, Head, Queued, Session};
use crate::sidecars;

/// More than this is sent ahead of the commit, so a transaction of any size takes little memory.
const MAX_QUEUED_BYTES: usize = 4 << 20;

pub(super) struct PgTransaction {
    store: PostgresStore,
    /// Gone after any failure, so that nothing is ever repeated without the lock.
    session: Cell<Option<Session>>,
    head: Head,
    tip: Option<Vec<u8>>,
    values: LastPage,
    /// Rows of `vsl.snapshots`.
    kept: Vec<(String, Vec<u8>)>,
    /// Passed to the next transaction only after a commit, so that a failure leads to a fresh read.
    recent: Recent,
    queued: Queued,
    queued_bytes: usize,
}

impl PgTransaction {
    pub(super) fn begin(store: &PostgresStore, purpose: Purpose) -> Result<Self, DbError> {
        let mut recent = store.recent.take().unwrap_or_default();
        let (lines, values) = (recent.next_page(), recent.next_values());
        let (
            session,
            Begun {
                head,
                rows,
                values,
                tip,
            },
        ) = (store.pool).lock(purpose, |db, by| db.begin(lines, values, by))?;
        recent.renew(head, rows);
        // An empty ledger that has a tip was cut, and does not count as absent.
        let is_empty =
            head.end == head.first && (!head.exists || tip.as_ref().is_none_or(Vec::is_empty));
        let transaction = Self {
            store: store.clone(),
            session: Cell::new(Some(session)),
            head,
            tip,
            values: LastPage(values.into()),
            kept: Vec::new(),
            recent,
            queued: Queued {
                at: head.end,
                ..Queued::default()
            },
            queued_bytes: 0,
        };
        if is_empty && purpose != Purpose::Create {
            return Err(DbError::Absent);
        }
        Ok(transaction)
    }

    /// Makes `first` the first line, and commits.
    pub(super) fn start_at(self, first: Line<'_>) -> Result<(), DbError> {
        self.ask(|db, by| db.start_at(first, by))?;
        self.end(|db, by| db.commit(&self.queued, &[], by))
    }

    fn read_committed(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), DbError> {
        let (mut from, visit) = (from.max(self.head.first), &mut |row: &Row| {
            visit_row(self, row, visit)
        });
        if let Some((mut rows, next)) = self.recent.starting_at(from) {
            if rows.try_for_each(&mut *visit).is_break() {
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

impl Fetch for PgTransaction {
    fn store(&self) -> &PostgresStore {
        &self.store
    }

    fn values(&self, sequence: u64, position: u64) -> Result<Values, DbError> {
        if let Some(values) = self.recent.values(sequence) {
            return Ok(values);
        }
        let fetch = |page| self.ask(|db, by| db.values(page, position, by));
        let values = self.values.get(sequence, fetch)?;
        self.recent.remember(sequence, values.clone());
        Ok(values)
    }

    fn seal(&self, entries: u64, position: u64) -> Result<Option<Vec<u8>>, DbError> {
        self.ask(|db, by| db.seal(entries, position, by))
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
        let position = self.queued.at + self.queued.lines.len() as u64;
        if self.queued_bytes > MAX_QUEUED_BYTES {
            self.ask(|db, by| db.send(&self.queued, by))
                .map_err(self.store.failed("write"))?;
            self.queued = Queued {
                at: position,
                ..Queued::default()
            };
            self.queued_bytes = 0;
        }
        self.queued_bytes += weight(line);
        self.queued.lines.push(line.to_vec());
        Ok(position)
    }

    fn commit(mut self: Box<Self>) -> Result<(), StoreError> {
        self.end(|db, by| db.commit(&self.queued, &self.kept, by))
            .map_err(self.store.failed("confirm a write to"))?;
        let mut recent = mem::take(&mut self.recent);
        recent.wrote(mem::take(&mut self.queued));
        let _ = self.store.recent.fill(recent);
        Ok(())
    }

    fn keep(&mut self, sidecar: Sidecar, bytes: &[u8]) -> bool {
        let row = sidecars::row_of(self.store.name(), sidecar);
        self.kept.push((row, bytes.to_vec()));
        true
    }

    fn keep_values(&mut self, sequence: u64, values: &Values) -> Result<bool, StoreError> {
        self.queued_bytes += values_weight(values);
        self.queued.values.push((sequence, values.clone()));
        Ok(true)
    }

    fn keep_seal(&mut self, entries: u64, seal: &[u8]) -> bool {
        let row = sidecars::seal_row(self.store.name(), entries);
        self.kept.push((row, seal.to_vec()));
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
