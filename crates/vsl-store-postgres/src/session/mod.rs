//! One connection, and every statement that is sent over it.
//!
//! Statements that are joined are sent together and run in order, so they cost one round trip.

use std::time::SystemTime;

use futures::TryFutureExt as _;
use futures::future::{try_join, try_join_all, try_join3, try_join4, try_join5};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Statement};

use vsl_ledger::store::Sidecar;

use crate::driver::{Deadline, Driver};
use crate::fault::DbError;
use crate::pages::{Page, Row};
use crate::schema::{self, IfAbsent};
use crate::settings::Settings;
use crate::sidecars;

const LOCK: &str = "SELECT pg_advisory_xact_lock(hashtextextended('vsl:' || $1::text, 0))";

const HEAD: &str = "
    SELECT (SELECT max(version) FROM vsl.version),
           clock_timestamp(),
           EXISTS (SELECT FROM vsl.ledgers WHERE name = $1),
           coalesce((SELECT position + 1 FROM vsl.entries WHERE ledger = $1
                     ORDER BY position DESC LIMIT 1), 0)";

/// `octet_length` does not fetch a long line, so those beyond the page's bytes cost little.
const PAGE: &str = "
    SELECT position, line FROM (
        SELECT position, line, sum(octet_length(line))
            OVER (ORDER BY position ROWS UNBOUNDED PRECEDING) - octet_length(line) AS before
        FROM vsl.entries WHERE ledger = $1 AND position >= $2 ORDER BY position LIMIT $3
    ) AS page WHERE before < $4 ORDER BY position";

/// In the select list the two sets advance together, and are not copied first as in `FROM`.
const INSERT: &str = "
    WITH named AS (
        INSERT INTO vsl.ledgers SELECT $1::text WHERE $2::bigint = 0 ON CONFLICT DO NOTHING
    )
    INSERT INTO vsl.entries (ledger, position, line)
    SELECT $1, generate_series($2, $2 + cardinality($3::bytea[]) - 1), unnest($3)";

const LOAD_SNAPSHOT: &str = "SELECT snapshot FROM vsl.snapshots WHERE ledger = $1";

const SAVE_ROW: &str = "
    INSERT INTO vsl.snapshots (ledger, snapshot) VALUES ($1, $2)
    ON CONFLICT (ledger) DO UPDATE SET snapshot = excluded.snapshot";

/// One connection. After an error it may be in any state, and must be dropped.
pub(crate) struct Session {
    client: Client,
    ledger: String,
    statements: Statements,
    driver: Driver,
}

struct Statements {
    begin: Statement,
    lock: Statement,
    head: Statement,
    page: Statement,
    insert: Statement,
    load: Statement,
    save: Statement,
}

/// The ledger at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Head {
    pub(crate) now: SystemTime,
    pub(crate) exists: bool,
    /// The position of the next line.
    pub(crate) end: u64,
}

/// What a transaction finds once it has the lock.
pub(crate) struct Begun {
    pub(crate) head: Head,
    pub(crate) rows: Vec<Row>,
    pub(crate) tip: Option<Vec<u8>>,
}

impl Session {
    pub(crate) fn open(
        settings: &Settings,
        if_absent: IfAbsent,
        deadline: Deadline,
    ) -> Result<Self, DbError> {
        let driver = Driver::new()?;
        let (client, ((begin, lock, head, page, insert), load, save)) =
            driver.run(deadline, async {
                let (client, connection) = settings.config.connect(settings.tls.clone()).await?;
                tokio::spawn(connection);
                let configured = schema::configure(&client, settings.deadline);
                try_join(configured, schema::require(&client, if_absent)).await?;
                let [begin, lock, head, page, insert] =
                    ["BEGIN", LOCK, HEAD, PAGE, INSERT].map(|sql| client.prepare(sql));
                let [load, save] = [sidecars::LOAD, SAVE_ROW].map(|sql| client.prepare(sql));
                let prepared =
                    try_join3(try_join5(begin, lock, head, page, insert), load, save).await?;
                Ok((client, prepared))
            })?;
        Ok(Self {
            client,
            ledger: settings.ledger.clone(),
            statements: Statements {
                begin,
                lock,
                head,
                page,
                insert,
                load,
                save,
            },
            driver,
        })
    }

    pub(crate) fn is_inherited(&self) -> bool {
        self.driver.is_inherited()
    }

    /// The head, and then a page, which may therefore go beyond the head.
    pub(crate) fn look(&self, page: Page, deadline: Deadline) -> Result<(Head, Vec<Row>), DbError> {
        self.driver
            .run(deadline, try_join(self.head(), self.rows(page)))
    }

    /// Opens a transaction, waits for the ledger's lock, and only then looks, at the tip too.
    pub(crate) fn begin(&self, page: Page, deadline: Deadline) -> Result<Begun, DbError> {
        let Statements { begin, lock, .. } = &self.statements;
        let locked = async {
            let begun = self.client.execute(begin, &[]);
            try_join(begun, self.client.execute(lock, &[&self.ledger])).await
        };
        let locked = locked.map_err(|error| match error.code() {
            Some(&SqlState::LOCK_NOT_AVAILABLE) => DbError::Locked(deadline.allowed),
            _ => error.into(),
        });
        let all = try_join4(
            locked,
            self.head(),
            self.rows(page),
            self.sidecar(Sidecar::Tip),
        );
        let (_, head, rows, tip) = self.driver.run(deadline, all)?;
        Ok(Begun { head, rows, tip })
    }

    pub(crate) fn load(
        &self,
        sidecar: Sidecar,
        deadline: Deadline,
    ) -> Result<Option<Vec<u8>>, DbError> {
        self.driver.run(deadline, self.sidecar(sidecar))
    }

    pub(crate) fn page(&self, page: Page, deadline: Deadline) -> Result<Vec<Row>, DbError> {
        self.driver.run(deadline, self.rows(page))
    }

    /// Sends lines ahead of the commit.
    pub(crate) fn send(
        &self,
        at: u64,
        lines: &[Vec<u8>],
        deadline: Deadline,
    ) -> Result<(), DbError> {
        self.driver.run(deadline, self.insert(at, lines))
    }

    pub(crate) fn commit(
        &self,
        at: u64,
        lines: &[Vec<u8>],
        kept: &[(Sidecar, Vec<u8>)],
        deadline: Deadline,
    ) -> Result<(), DbError> {
        let saved = kept.iter().map(async |(sidecar, bytes)| {
            let row = sidecars::row_of(&self.ledger, *sidecar);
            Ok(self
                .client
                .execute(&self.statements.save, &[&row, bytes])
                .await?)
        });
        // After a failed statement, `COMMIT` rolls back and reports success: every reply counts.
        let committed = self.client.batch_execute("COMMIT").err_into();
        let all = try_join3(self.insert(at, lines), try_join_all(saved), committed);
        self.driver.run(deadline, all).map(drop)
    }

    pub(crate) fn roll_back(&self, deadline: Deadline) -> Result<(), DbError> {
        let rolled_back = self.client.batch_execute("ROLLBACK");
        self.driver.run(deadline, rolled_back.err_into())
    }

    pub(crate) fn load_snapshot(&self, deadline: Deadline) -> Result<Option<Vec<u8>>, DbError> {
        self.driver.run(deadline, async {
            let row = self
                .client
                .query_opt(LOAD_SNAPSHOT, &[&self.ledger])
                .await?;
            Ok(row.map(|row| row.try_get(0)).transpose()?)
        })
    }

    pub(crate) fn save_snapshot(&self, snapshot: &[u8], deadline: Deadline) -> Result<(), DbError> {
        self.driver.run(deadline, async {
            self.client
                .execute(&self.statements.save, &[&self.ledger, &snapshot])
                .await?;
            Ok(())
        })
    }

    async fn sidecar(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, DbError> {
        let name = sidecars::row_of(&self.ledger, sidecar);
        let row = self
            .client
            .query_opt(&self.statements.load, &[&name])
            .await?;
        Ok(row.map(|row| row.try_get(0)).transpose()?)
    }

    async fn head(&self) -> Result<Head, DbError> {
        let head = &self.statements.head;
        let row = self.client.query_one(head, &[&self.ledger]).await?;
        // A newer program may have changed the schema since this connection was made.
        schema::check_version(row.try_get(0)?)?;
        let end = unsigned(row.try_get(3)?)?;
        Ok(Head {
            now: row.try_get(1)?,
            exists: end > 0 || row.try_get(2)?,
            end,
        })
    }

    async fn rows(&self, page: Page) -> Result<Vec<Row>, DbError> {
        let from = i64::try_from(page.from).unwrap_or(i64::MAX);
        let (statement, ledger) = (&self.statements.page, &self.ledger);
        let rows = self
            .client
            .query(statement, &[ledger, &from, &page.lines, &page.bytes])
            .await?;
        rows.iter()
            .map(|row| Ok((unsigned(row.try_get(0)?)?, row.try_get(1)?)))
            .collect()
    }

    async fn insert(&self, at: u64, lines: &[Vec<u8>]) -> Result<(), DbError> {
        let at = i64::try_from(at).map_err(|_| DbError::Position)?;
        let insert = &self.statements.insert;
        self.client
            .execute(insert, &[&self.ledger, &at, &lines])
            .await?;
        Ok(())
    }
}

fn unsigned(position: i64) -> Result<u64, DbError> {
    position.try_into().map_err(|_| DbError::Position)
}
