//! The store.

mod beside;
mod bookmark;
mod recent;
mod removal;
mod state;
mod transaction;

use std::fmt;
use std::sync::Arc;

use vsl_ledger::Digest;
use vsl_ledger::store::{
    Bookmark, Line, Pages, Sidecar, Source, Store, StoreError, Transaction, Visit,
};
use vsl_ledger::values::Doomed;

use self::beside::{LastPage, Reading, visit_row};
use self::bookmark::PgBookmark;
use self::recent::Recent;
use self::state::PgPages;
use self::transaction::PgTransaction;
use crate::fault::DbError;
use crate::pages::{self, Page};
use crate::pool::{Pool, Slot};
use crate::schema::Purpose;
use crate::session::Session;
use crate::settings::{Settings, UrlError};
use crate::sidecars;

/// One named ledger in a PostgreSQL database. Clones share their connections.
///
/// Its calls block, on any thread, an async runtime's included, and may be made after a `fork`.
/// It displays as its URL without the password.
#[derive(Clone)]
pub struct PostgresStore {
    pool: Arc<Pool>,
    recent: Arc<Slot<Recent>>,
}

impl PostgresStore {
    /// The ledger at `postgres://USER:PASSWORD@HOST/DATABASE?ledger=NAME`. Nothing is connected
    /// yet, and only a transaction creates anything.
    ///
    /// `deadline=5s` bounds each wait for the database or for the lock. A host other than this one
    /// must show a certificate that `sslrootcert` or the system trusts, unless `sslmode` says
    /// otherwise. A URL with no password takes the one in `PGPASSWORD`.
    pub fn connect_lazy(url: &str) -> Result<Self, UrlError> {
        Ok(Self {
            pool: Arc::new(Pool::new(Settings::parse(url)?)),
            recent: Arc::default(),
        })
    }

    /// The ledger's name in its database.
    pub fn name(&self) -> &str {
        &self.pool.settings.ledger
    }

    /// Whether a transaction was ever committed on this ledger. Asking creates nothing.
    pub fn exists(&self) -> Result<bool, StoreError> {
        match self.pool.ask(|db, by| db.look(Page::NONE, by)) {
            Ok((head, _)) => Ok(head.exists),
            Err(DbError::Absent) => Ok(false),
            Err(fault) => Err(self.failed("open")(fault)),
        }
    }

    fn failed(&self, verb: &'static str) -> impl Fn(DbError) -> StoreError {
        move |fault| match fault {
            DbError::Absent => {
                let place = format!("the name {:?} in the database", self.name());
                StoreError::absent(self).summarised_as(StoreError::absent(place).to_string())
            }
            fault => {
                let summary = format!("cannot {verb} the ledger: {}", fault.summary());
                StoreError::new(format!("cannot {verb} the ledger {self}"), fault)
                    .summarised_as(summary)
            }
        }
    }

    fn read_committed(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), DbError> {
        // The head lies between two transactions, so stopping there shows only whole ones.
        let (head, first) = self.pool.ask(|db, by| db.look(Page::small(from), by))?;
        if from.max(head.first) < head.end {
            if first
                .first()
                .is_some_and(|(position, _)| *position >= head.end)
            {
                return Err(DbError::Archived);
            }
            let reading = Reading {
                store: self,
                values: LastPage::default(),
            };
            let fetch = |page| self.pool.ask(|db, by| db.page(page, by));
            pages::visit_until(head.end, first, fetch, &mut |row| {
                visit_row(&reading, row, visit)
            })
        } else if head.exists {
            Ok(())
        } else {
            Err(DbError::Absent)
        }
    }
}

impl Source for PostgresStore {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.read_committed(from, visit)
            .map_err(self.failed("read"))
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        sidecars::if_permitted(self.pool.ask(|db, by| db.load(sidecar, by)))
            .map_err(self.failed("read"))
    }
}

impl Store for PostgresStore {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        let transaction = PgTransaction::begin(self, Purpose::Create);
        Ok(Box::new(transaction.map_err(self.failed("open"))?))
    }

    fn begin_existing(&self) -> Result<Box<dyn Transaction>, StoreError> {
        let transaction = PgTransaction::begin(self, Purpose::Write);
        Ok(Box::new(transaction.map_err(self.failed("open"))?))
    }

    fn load_snapshot(&self) -> Option<Vec<u8>> {
        self.pool.ask(Session::load_snapshot).ok()?
    }

    fn save_snapshot(&self, snapshot: &[u8]) -> Result<(), StoreError> {
        self.pool
            .ask(|db, by| db.save_snapshot(snapshot, by))
            .map_err(self.failed("snapshot"))
    }

    fn pages(&self) -> Option<Arc<dyn Pages>> {
        Some(Arc::new(PgPages(self.clone())))
    }

    fn bookmark(&self, name: &str) -> Result<Box<dyn Bookmark>, StoreError> {
        Ok(Box::new(PgBookmark::new(self, name)))
    }

    fn seal_stamp(&self, entries: u64) -> Option<String> {
        self.pool.ask(|db, by| db.seal_stamp(entries, by)).ok()?
    }

    fn seal_digest(&self, entries: u64) -> Option<Digest> {
        let hex = self.pool.ask(|db, by| db.seal_digest(entries, by));
        hex.ok()??.parse().ok()
    }

    fn destroy(&self, doomed: &Doomed) -> Result<(), StoreError> {
        self.destroy_values(doomed)
            .map_err(self.failed("erase from"))
    }

    fn drop_before(&self, entries: u64, first: Line<'_>) -> Result<(), StoreError> {
        let dropped = self.drop_lines(entries, first);
        dropped.map_err(|it| self.failed("shorten")(it.if_denied(DbError::MayNotArchive)))
    }
}

impl fmt::Display for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.pool.settings.shown)
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PostgresStore")
            .field(&self.pool.settings.shown)
            .finish()
    }
}
