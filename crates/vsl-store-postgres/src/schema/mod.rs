//! Makes a new connection fit for use: its settings, and the tables that it needs.

use std::time::Duration;

use tokio_postgres::Client;

use crate::fault::DbError;

/// The version that `schema.sql` creates.
const VERSION: i32 = 1;

/// What to do about a database that has no tables of ours.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfAbsent {
    Create,
    Fail,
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

pub(crate) async fn require(client: &Client, if_absent: IfAbsent) -> Result<(), DbError> {
    if !is_present(client).await? {
        if if_absent == IfAbsent::Fail {
            return Err(DbError::Absent);
        }
        create(client).await?;
    }
    let row = client.query_typed_one("SELECT max(version) FROM vsl.version", &[]);
    check_version(row.await?.try_get(0)?)
}

pub(crate) fn check_version(found: Option<i32>) -> Result<(), DbError> {
    match found {
        Some(VERSION) => Ok(()),
        other => Err(DbError::Version {
            found: other.unwrap_or_default(),
            known: VERSION,
        }),
    }
}

async fn create(client: &Client) -> Result<(), DbError> {
    // No ledger can have this name, so the lock is never a ledger's.
    let lock = "BEGIN; SELECT pg_advisory_xact_lock(hashtextextended('vsl schema', 0))";
    client.batch_execute(lock).await?;
    if !is_present(client).await? {
        // `IF NOT EXISTS` would need the right to create schemas, even when one has been provided.
        if !finds(client, "SELECT FROM pg_namespace WHERE nspname = 'vsl'").await? {
            client.batch_execute("CREATE SCHEMA vsl").await?;
        }
        client.batch_execute(include_str!("schema.sql")).await?;
    }
    Ok(client.batch_execute("COMMIT").await?)
}

async fn is_present(client: &Client) -> Result<bool, DbError> {
    let query = "SELECT FROM pg_tables WHERE schemaname = 'vsl' AND tablename = 'version'";
    finds(client, query).await
}

async fn finds(client: &Client, query: &str) -> Result<bool, DbError> {
    Ok(!client.query_typed(query, &[]).await?.is_empty())
}
