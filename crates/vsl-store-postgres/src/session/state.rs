//! Statements on the pages of the governor's state.

use tokio_postgres::types::{FromSqlOwned, Type};
use vsl_ledger::store::HEAD_PAGE;

use super::Session;
use super::removal::Given;
use crate::driver::Deadline;
use crate::fault::DbError;
use crate::sidecars;

const GET: &str = "SELECT page FROM vsl.pages WHERE ledger = $1 AND number = $2";

const GET_START: &str =
    "SELECT substr(page, 1, 512) FROM vsl.pages WHERE ledger = $1 AND number = $2";

const COUNT: &str = "
    SELECT page, (SELECT count(*) FROM vsl.pages WHERE ledger = $1)
    FROM vsl.pages WHERE ledger = $1 AND number = $2";

/// It is not the ledger's lock, so decisions go on during a change.
const TRY_LOCK: &str = "SELECT pg_try_advisory_xact_lock(hashtextextended('vsl pages:' || $1, 0))";

const WRITE: &str = "
    INSERT INTO vsl.pages (ledger, number, page) SELECT $1, unnest($2), unnest($3)
    ON CONFLICT (ledger, number) DO UPDATE SET page = excluded.page";

const REMOVE: &str = "DELETE FROM vsl.pages WHERE ledger = $1 AND number = ANY ($2)";

const REMOVE_FROM: &str = "
    WITH batch AS (
        SELECT max(number) AS last FROM (
            SELECT number FROM vsl.pages WHERE ledger = $1 AND number >= $2 ORDER BY number LIMIT $3
        ) AS first
    ), deleted AS (
        DELETE FROM vsl.pages WHERE ledger = $1 AND number >= $2 AND number <= (TABLE batch)
    )
    SELECT last FROM batch WHERE last IS NOT NULL";

/// `xmin` is the transaction that last wrote the row. A restored table has another `tableoid`.
const SEAL_STAMP: &str = "
    SELECT concat_ws(' ', tableoid, xmin, octet_length(snapshot)) FROM vsl.snapshots WHERE ledger = $1";

const SEAL_DIGEST: &str = "
    SELECT encode(sha256(substr(snapshot, 1, greatest(position($2 IN snapshot) - 1, 0))), 'hex')
    FROM vsl.snapshots WHERE ledger = $1";

impl Session {
    pub(crate) fn get_page(&self, number: u64, by: Deadline) -> Result<Option<Vec<u8>>, DbError> {
        self.of_page(GET, number, by)
    }

    pub(super) fn start_of_head(&self, by: Deadline) -> Result<Option<Vec<u8>>, DbError> {
        self.of_page(GET_START, HEAD_PAGE, by)
    }

    /// The head, and how many pages there are.
    pub(crate) fn count_pages(&self, by: Deadline) -> Result<Option<(Vec<u8>, u64)>, DbError> {
        let head = HEAD_PAGE.cast_signed();
        let rows = self.run(
            COUNT,
            &[(&self.ledger, Type::TEXT), (&head, Type::INT8)],
            by,
        )?;
        let Some(row) = rows.first() else {
            return Ok(None);
        };
        Ok(Some((
            row.try_get(0)?,
            row.try_get::<_, i64>(1)?.cast_unsigned(),
        )))
    }

    /// Opens a transaction that holds the pages' lock. If another has that, it opens none.
    pub(crate) fn try_lock_pages(&self, by: Deadline) -> Result<bool, DbError> {
        self.run("BEGIN", &[], by)?;
        let is_locked = self.first(TRY_LOCK, &[(&self.ledger, Type::TEXT)], by)? == Some(true);
        if !is_locked {
            self.roll_back(by)?;
        }
        Ok(is_locked)
    }

    /// No number may be there twice.
    pub(crate) fn write_pages(&self, pages: &[(i64, &[u8])], by: Deadline) -> Result<(), DbError> {
        let (numbers, pages): (Vec<i64>, Vec<&[u8]>) = pages.iter().copied().unzip();
        let given: &Given<'_> = &[
            (&self.ledger, Type::TEXT),
            (&numbers, Type::INT8_ARRAY),
            (&pages, Type::BYTEA_ARRAY),
        ];
        self.run(WRITE, given, by).map(drop)
    }

    pub(crate) fn remove_pages(&self, numbers: &[u64], by: Deadline) -> Result<(), DbError> {
        let numbers: Vec<_> = numbers.iter().map(|it| it.cast_signed()).collect();
        let given: &Given<'_> = &[(&self.ledger, Type::TEXT), (&numbers, Type::INT8_ARRAY)];
        self.run(REMOVE, given, by).map(drop)
    }

    /// Removes up to `count` pages in order, and gives the last one's number.
    pub(crate) fn remove_pages_from(
        &self,
        from: i64,
        count: u32,
        by: Deadline,
    ) -> Result<Option<i64>, DbError> {
        let given: &Given<'_> = &[
            (&self.ledger, Type::TEXT),
            (&from, Type::INT8),
            (&i64::from(count), Type::INT8),
        ];
        self.first(REMOVE_FROM, given, by)
    }

    pub(crate) fn commit_pages(&self, by: Deadline) -> Result<(), DbError> {
        self.run("COMMIT", &[], by).map(drop)
    }

    pub(crate) fn seal_stamp(&self, entries: u64, by: Deadline) -> Result<Option<String>, DbError> {
        let row = sidecars::seal_row(&self.ledger, entries);
        self.first(SEAL_STAMP, &[(&row, Type::TEXT)], by)
    }

    pub(crate) fn seal_digest(
        &self,
        entries: u64,
        by: Deadline,
    ) -> Result<Option<String>, DbError> {
        let (row, line_feed) = (sidecars::seal_row(&self.ledger, entries), b"\n".as_slice());
        let given: &Given<'_> = &[(&row, Type::TEXT), (&line_feed, Type::BYTEA)];
        self.first(SEAL_DIGEST, given, by)
    }

    fn of_page(&self, sql: &str, number: u64, by: Deadline) -> Result<Option<Vec<u8>>, DbError> {
        let number = number.cast_signed();
        let given: &Given<'_> = &[(&self.ledger, Type::TEXT), (&number, Type::INT8)];
        match self.first(sql, given, by) {
            Err(error) if error.lacks_table() && self.version == 1 => Ok(None),
            page => page,
        }
    }

    pub(super) fn first<T: FromSqlOwned>(
        &self,
        sql: &str,
        given: &Given<'_>,
        by: Deadline,
    ) -> Result<Option<T>, DbError> {
        let rows = self.run(sql, given, by)?;
        Ok(rows.first().map(|row| row.try_get(0)).transpose()?)
    }
}
