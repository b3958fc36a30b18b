//! Statements that take things out of a ledger. Each does one batch, and may be repeated.

use tokio_postgres::Row;
use tokio_postgres::types::{ToSql, Type};
use vsl_ledger::Digest;
use vsl_ledger::store::Line;

use super::{Session, signed, unsigned};
use crate::driver::Deadline;
use crate::fault::DbError;
use crate::pages::Page;
use crate::sidecars;

/// The count rises in the same step as the values go, so no cache outlasts them.
const DELETE_VALUES: &str = "
    WITH found AS (
        SELECT sequence, sum(octet_length(text)) OVER (ORDER BY sequence ROWS UNBOUNDED PRECEDING)
            - octet_length(text) < $4 AS fits
        FROM vsl.values WHERE ledger = $1 AND part = $2 AND sequence = ANY ($3)
    ), deleted AS (
        DELETE FROM vsl.values WHERE ledger = $1 AND part = $2
            AND sequence = ANY (ARRAY(SELECT sequence FROM found WHERE fits))
    ), counted AS (
        INSERT INTO vsl.ledgers AS it (name, erasures) SELECT $1, 1 WHERE EXISTS (SELECT FROM found)
        ON CONFLICT (name) DO UPDATE SET erasures = it.erasures + 1
    )
    SELECT coalesce(
        (SELECT min(sequence) FROM found WHERE NOT fits),
        (SELECT min(sequence) FROM vsl.values WHERE ledger = $1 AND sequence > $3[cardinality($3)]))";

const DELETE_LINES: &str = "
    WITH batch AS (
        SELECT max(position) + 1 AS after FROM (
            SELECT position, sum(octet_length(line))
                OVER (ORDER BY position ROWS UNBOUNDED PRECEDING) - octet_length(line) AS before
            FROM vsl.entries WHERE ledger = $1 AND position >= $2 AND position < $3
            ORDER BY position LIMIT $4
        ) AS page WHERE before < $5
    ), deleted AS (
        DELETE FROM vsl.entries WHERE ledger = $1 AND position >= $2 AND position < (TABLE batch)
    )
    TABLE batch";

/// A role that could not go on to delete must not hide entries either.
const START_AT: &str = "
    WITH permitted AS (DELETE FROM vsl.entries WHERE false)
    INSERT INTO vsl.ledgers AS it (name, first_position)
    SELECT $1, $2 FROM vsl.entries WHERE ledger = $1 AND position = $2 AND line = $3
    ON CONFLICT (name) DO UPDATE SET first_position = $2 WHERE it.first_position <= $2
    RETURNING true";

const SEALS: &str =
    "SELECT substr(ledger, length($1) + 1) FROM vsl.snapshots WHERE starts_with(ledger, $1)";

const REPLACE_ROW: &str = "
    UPDATE vsl.snapshots SET snapshot = $3 WHERE ledger = $1 AND sha256(snapshot) = $2 RETURNING true";

const DELETE_ROW: &str = "DELETE FROM vsl.snapshots WHERE ledger = $1";

impl Session {
    /// Deletes one `part` of the values of these `sequences`, which are in order. Gives the sequence
    /// to go on from, unless no later entry has values.
    pub(crate) fn delete_values(
        &self,
        part: &str,
        sequences: &[i64],
        deadline: Deadline,
    ) -> Result<Option<u64>, DbError> {
        let bytes = Page::full(0).bytes;
        let given: &Given<'_> = &[
            (&self.ledger, Type::TEXT),
            (&part, Type::TEXT),
            (&sequences, Type::INT8_ARRAY),
            (&bytes, Type::INT8),
        ];
        number_in(&self.run(DELETE_VALUES, given, deadline)?)
    }

    /// Deletes a `page` of the lines before `end`. Gives the position after them, if there were any.
    pub(crate) fn delete_lines(
        &self,
        page: Page,
        end: u64,
        deadline: Deadline,
    ) -> Result<Option<u64>, DbError> {
        let given: &Given<'_> = &[
            (&self.ledger, Type::TEXT),
            (&signed(page.from)?, Type::INT8),
            (&signed(end)?, Type::INT8),
            (&page.lines, Type::INT8),
            (&page.bytes, Type::INT8),
        ];
        number_in(&self.run(DELETE_LINES, given, deadline)?)
    }

    /// Hides the lines before `first`, if that is at its position.
    pub(crate) fn start_at(&self, first: Line<'_>, deadline: Deadline) -> Result<(), DbError> {
        let given: &Given<'_> = &[
            (&self.ledger, Type::TEXT),
            (&signed(first.position())?, Type::INT8),
            (&first.bytes(), Type::BYTEA),
        ];
        let rows = self.run(START_AT, given, deadline)?;
        rows.first().map(drop).ok_or(DbError::Changed)
    }

    /// How many entries each of the ledger's seals stands for.
    pub(crate) fn seals(&self, deadline: Deadline) -> Result<Vec<u64>, DbError> {
        let start = sidecars::seals_of(&self.ledger);
        let rows = self.run(SEALS, &[(&start, Type::TEXT)], deadline)?;
        let numbers = rows
            .iter()
            .map(|row| Ok(row.try_get::<_, &str>(0)?.parse().ok()));
        numbers.filter_map(Result::transpose).collect()
    }

    pub(crate) fn load_row(
        &self,
        name: &str,
        deadline: Deadline,
    ) -> Result<Option<Vec<u8>>, DbError> {
        self.driver.run(deadline, self.row(name))
    }

    /// Says whether the row still held the bytes with the `old` digest, and so was replaced.
    pub(crate) fn replace_row(
        &self,
        name: &str,
        old: Digest,
        new: &[u8],
        deadline: Deadline,
    ) -> Result<bool, DbError> {
        let given: &Given<'_> = &[
            (&name, Type::TEXT),
            (&old.as_bytes().as_slice(), Type::BYTEA),
            (&new, Type::BYTEA),
        ];
        Ok(!self.run(REPLACE_ROW, given, deadline)?.is_empty())
    }

    pub(crate) fn delete_row(&self, name: &str, deadline: Deadline) -> Result<(), DbError> {
        self.run(DELETE_ROW, &[(&name, Type::TEXT)], deadline)
            .map(drop)
    }

    /// For statements that are not worth preparing on every connection.
    pub(super) fn run(
        &self,
        sql: &str,
        given: &Given<'_>,
        deadline: Deadline,
    ) -> Result<Vec<Row>, DbError> {
        (self.driver).run(deadline, async {
            Ok(self.client.query_typed(sql, given).await?)
        })
    }
}

pub(super) type Given<'a> = [(&'a (dyn ToSql + Sync), Type)];

fn number_in(rows: &[Row]) -> Result<Option<u64>, DbError> {
    let number: Option<Option<i64>> = rows.first().map(|row| row.try_get(0)).transpose()?;
    number.flatten().map(unsigned).transpose()
}
