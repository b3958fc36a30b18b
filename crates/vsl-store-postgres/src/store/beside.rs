//! What lies beside the lines of a read. It is fetched only when a reader asks for it.

use std::cell::RefCell;
use std::ops::ControlFlow;

use vsl_ledger::store::{Beside, Line, StoreError, Visit};
use vsl_ledger::values::Values;

use super::PostgresStore;
use crate::fault::DbError;
use crate::pages::{Page, Row};
use crate::session::ValuesPage;

/// A read or a transaction. Each call is for the line at `position`, and fails if that is archived.
pub(super) trait Fetch {
    fn store(&self) -> &PostgresStore;

    fn values(&self, sequence: u64, position: u64) -> Result<Values, DbError>;

    fn seal(&self, entries: u64, position: u64) -> Result<Option<Vec<u8>>, DbError>;
}

/// The page of values that was fetched last.
#[derive(Default)]
pub(super) struct LastPage(pub(super) RefCell<ValuesPage>);

impl LastPage {
    pub(super) fn get(
        &self,
        sequence: u64,
        fetch: impl FnOnce(Page) -> Result<ValuesPage, DbError>,
    ) -> Result<Values, DbError> {
        if let Some(values) = self.0.borrow().get(sequence) {
            return Ok(values);
        }
        let page = fetch(self.0.take().next_for(sequence))?;
        let values = page.get(sequence).unwrap_or_default();
        self.0.replace(page);
        Ok(values)
    }
}

/// A read outside any transaction.
pub(super) struct Reading<'a> {
    pub(super) store: &'a PostgresStore,
    pub(super) values: LastPage,
}

impl Fetch for Reading<'_> {
    fn store(&self) -> &PostgresStore {
        self.store
    }

    fn values(&self, sequence: u64, position: u64) -> Result<Values, DbError> {
        self.values.get(sequence, |page| {
            match self.store.pool.ask(|db, by| db.values(page, position, by)) {
                // A role may be given the chain alone.
                Err(error) if error.is_denied() => Ok(ValuesPage::of_none()),
                fetched => fetched,
            }
        })
    }

    fn seal(&self, entries: u64, position: u64) -> Result<Option<Vec<u8>>, DbError> {
        self.store.pool.ask(|db, by| db.seal(entries, position, by))
    }
}

/// Gives `visit` the line in `row`, with what lies beside it.
pub(super) fn visit_row(fetch: &dyn Fetch, row: &Row, visit: &mut Visit<'_>) -> ControlFlow<()> {
    let (position, line) = row;
    visit(Line::new(*position, line).with(&At(fetch, *position)))
}

struct At<'a>(&'a dyn Fetch, u64);

impl Beside for At<'_> {
    fn values(&self, sequence: u64) -> Result<Values, StoreError> {
        (self.0.values(sequence, self.1)).map_err(self.0.store().failed("read the values of"))
    }

    fn seal(&self, entries: u64) -> Result<Option<Vec<u8>>, StoreError> {
        (self.0.seal(entries, self.1)).map_err(self.0.store().failed("read the seal of"))
    }
}
