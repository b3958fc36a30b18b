//! Erases values and removes archived entries, a batch at a time and without the writers' lock.

use vsl_ledger::Digest;
use vsl_ledger::seal::Seal;
use vsl_ledger::store::Line;
use vsl_ledger::values::{Doomed, Ranges};

use super::PostgresStore;
use super::transaction::PgTransaction;
use crate::driver::Deadline;
use crate::fault::DbError;
use crate::pages::Page;
use crate::schema::Purpose;
use crate::session::Session;
use crate::sidecars::seal_row;

const BATCH_ENTRIES: usize = 2048;

impl PostgresStore {
    pub(super) fn destroy_values(&self, doomed: &Doomed) -> Result<(), DbError> {
        self.delete_values("said", &doomed.said)?;
        self.delete_values("keyed", &doomed.keyed)?;
        let seals = self.change(Session::seals)?.into_iter();
        for entries in seals.filter(|it| doomed.has_any_of_first(*it)) {
            let row = seal_row(self.name(), entries);
            // Another erasure may rewrite it meanwhile, and what that destroyed must not come back.
            while let Some(seal) = self.change(|db, by| db.load_row(&row, by))?
                && let Some(rest) = Seal::without(&seal, doomed)
            {
                let old = Digest::of(&seal);
                if self.change(|db, by| db.replace_row(&row, old, &rest, by))? {
                    break;
                }
                if self.change(|db, by| db.load_row(&row, by))? == Some(seal) {
                    return Err(DbError::Changed);
                }
            }
        }
        self.change(|db, by| db.delete_row(self.name(), by))
    }

    /// Once the first step is committed, readers need nothing that the others remove.
    pub(super) fn drop_lines(&self, entries: u64, first: Line<'_>) -> Result<(), DbError> {
        PgTransaction::begin(self, Purpose::Write)?.start_at(first)?;
        for part in ["said", "keyed"] {
            self.delete_values(part, &Ranges::from(0..entries))?;
        }
        let mut next = Some(0);
        while let Some(page) = next.map(Page::full) {
            next = self.change(|db, by| db.delete_lines(page, first.position(), by))?;
        }
        for older in self.change(Session::seals)? {
            if older < entries {
                self.change(|db, by| db.delete_row(&seal_row(self.name(), older), by))?;
            }
        }
        Ok(())
    }

    fn delete_values(&self, part: &str, doomed: &Ranges) -> Result<(), DbError> {
        let mut next = Some(0);
        while let Some(from) = next {
            let rest = doomed.ranges().flat_map(|it| it.start.max(from)..it.end);
            let batch: Vec<i64> = rest
                .take(BATCH_ENTRIES)
                .map_while(|it| it.try_into().ok())
                .collect();
            if batch.is_empty() {
                break;
            }
            next = self.change(|db, by| db.delete_values(part, &batch, by))?;
        }
        Ok(())
    }

    fn change<T>(
        &self,
        work: impl Fn(&Session, Deadline) -> Result<T, DbError>,
    ) -> Result<T, DbError> {
        self.pool.ask_to(Purpose::Write, work)
    }
}
