//! Statements on a bookmark, which is a row of `vsl.snapshots`.

use tokio_postgres::types::Type;

use super::removal::Given;
use super::{SAVE_ROW, Session};
use crate::driver::Deadline;
use crate::fault::DbError;

/// The session holds it, and no transaction stays open while the holder works.
const TRY_HOLD: &str = "SELECT pg_try_advisory_lock(hashtextextended('vsl row:' || $1, 0))";

const LET_GO: &str = "SELECT pg_advisory_unlock_all()";

const SAVE_UNFLUSHED: &str = "
    INSERT INTO vsl.snapshots (ledger, snapshot)
    SELECT $1, $2 FROM set_config('synchronous_commit', 'off', true)
    ON CONFLICT (ledger) DO UPDATE SET snapshot = excluded.snapshot";

impl Session {
    pub(crate) fn try_hold(&self, row: &str, by: Deadline) -> Result<bool, DbError> {
        Ok(self.first(TRY_HOLD, &[(&row, Type::TEXT)], by)? == Some(true))
    }

    pub(crate) fn let_go(&self, by: Deadline) -> Result<(), DbError> {
        self.run(LET_GO, &[], by).map(drop)
    }

    pub(crate) fn save_row(
        &self,
        row: &str,
        bytes: &[u8],
        flushes: bool,
        by: Deadline,
    ) -> Result<(), DbError> {
        let given: &Given<'_> = &[(&row, Type::TEXT), (&bytes, Type::BYTEA)];
        let sql = if flushes { SAVE_ROW } else { SAVE_UNFLUSHED };
        self.run(sql, given, by).map(drop)
    }
}
