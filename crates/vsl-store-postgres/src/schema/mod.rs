//! Makes a new connection fit for use: its settings, and the tables that it needs.

use std::time::Duration;

use tokio_postgres::Client;

use crate::fault::DbError;

/// The version that the last of [`STEPS`] leaves.
pub(crate) const VERSION: i32 = 2;

/// Each leads to the next version, so a new database and an upgraded one are alike.
const STEPS: [&str; 2] = [include_str!("1.sql"), include_str!("2.sql")];

/// What a connection is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// It changes no table, and takes those of any version.
    Read,
    /// It upgrades older tables.
    Write,
    /// It also makes the tables if there are none.
    Create,
}

/// Overrides whatever the server, the database or the role would have set.
pub(crate) async fn configure(client: &Client, deadline: Duration) -> Result<(), DbError> {
    let statement = deadline.as_millis();
    // Slightly shorter, so that the server reports the lock before the client gives up.
    let lock = statement * 9 / 10;
    // After this much silence, the server ends a session and so frees its lock.
    let silence = statement * 2;
    let probe = deadline.as_secs().max(1);
    let settings = format!(
        "SET search_path = pg_catalog;
         SELECT set_config('synchronous_commit', CASE current_setting('synchronous_commit')
             WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, false);
         -- At a stricter level, a writer would not see what it had waited for.
         SET default_transaction_isolation = 'read committed';
         SET statement_timeout = {statement};
         SET lock_timeout = {lock};
         SET idle_in_transaction_session_timeout = {silence};
         SET tcp_user_timeout = {silence};
         SET tcp_keepalives_idle = {probe};
         SET tcp_keepalives_interval = {probe};
         -- Plans are made once, perhaps while the table is empty, and must suit it when it is not.
         SET plan_cache_mode = force_generic_plan;
         SET enable_seqscan = off;
         SET enable_bitmapscan = off;
         SET jit = off"
    );
    Ok(client.batch_execute(&settings).await?)
}

/// Gives the version of the tables, once they suit `purpose`.
pub(crate) async fn require(client: &Client, purpose: Purpose) -> Result<i32, DbError> {
    match (version(client).await?, purpose) {
        (None, Purpose::Read | Purpose::Write) => Err(DbError::Absent),
        (Some(found), Purpose::Read) | (Some(found @ VERSION), _) => Ok(found),
        (None, Purpose::Create) => upgrade(client).await,
        (Some(_), _) => (upgrade(client).await).map_err(|it| it.if_denied(DbError::NotUpgraded)),
    }
}

pub(crate) fn known(found: Option<i32>) -> Result<i32, DbError> {
    match found {
        Some(found @ 1..=VERSION) => Ok(found),
        other => Err(DbError::Version {
            found: other.unwrap_or_default(),
            known: VERSION,
        }),
    }
}

async fn upgrade(client: &Client) -> Result<i32, DbError> {
    // No ledger can have this name, so the lock is never a ledger's.
    let lock = "BEGIN; SELECT pg_advisory_xact_lock(hashtextextended('vsl schema', 0))";
    client.batch_execute(lock).await?;
    let found = version(client).await?;
    // `IF NOT EXISTS` would need the right to create schemas, even when one has been provided.
    if !finds(client, "SELECT FROM pg_namespace WHERE nspname = 'vsl'").await? {
        client.batch_execute("CREATE SCHEMA vsl").await?;
    }
    for (_, step) in (1..).zip(STEPS).filter(|(to, _)| Some(*to) > found) {
        client.batch_execute(step).await?;
    }
    client.batch_execute("COMMIT").await?;
    Ok(VERSION)
}

async fn version(client: &Client) -> Result<Option<i32>, DbError> {
    let query = "SELECT FROM pg_tables WHERE schemaname = 'vsl' AND tablename = 'version'";
    if !finds(client, query).await? {
        return Ok(None);
    }
    let row = client.query_typed_one("SELECT max(version) FROM vsl.version", &[]);
    known(row.await?.try_get(0)?).map(Some)
}

async fn finds(client: &Client, query: &str) -> Result<bool, DbError> {
    Ok(!client.query_typed(query, &[]).await?.is_empty())
}
