//! One connection, and the statements that are sent over it.
//!
//! Statements that are joined are sent together and run in order, so they cost one round trip.

mod bookmark;
mod removal;
mod state;
mod values;

use std::time::SystemTime;

use futures::TryFutureExt as _;
use futures::future::{try_join, try_join_all, try_join4, try_join5};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Statement};
use vsl_ledger::store::Sidecar;
use vsl_ledger::values::Values;

pub(crate) use self::values::ValuesPage;
use self::values::ValuesStatements;
use crate::driver::{Deadline, Driver};
use crate::fault::DbError;
use crate::pages::{Page, Row};
use crate::schema::{self, Purpose};
use crate::settings::Settings;
use crate::sidecars;

const LOCK: &str = "SELECT pg_advisory_xact_lock(hashtextextended('vsl:' || $1::text, 0))";

const HEAD: &str = "
    SELECT (SELECT max(version) FROM vsl.version),
           clock_timestamp(),
           EXISTS (SELECT FROM vsl.ledgers WHERE name = $1),
           coalesce((SELECT position + 1 FROM vsl.entries WHERE ledger = $1
                     ORDER BY position DESC LIMIT 1), 0),
           {first_position},
           {erasures}";

/// `octet_length` does not fetch a long line, so those beyond the page's bytes cost little.
const PAGE: &str = "
    SELECT position, line FROM (
        SELECT position, line, sum(octet_length(line))
            OVER (ORDER BY position ROWS UNBOUNDED PRECEDING) - octet_length(line) AS before
        FROM vsl.entries WHERE ledger = $1 AND position >= greatest($2, {first_position})
        ORDER BY position LIMIT $3
    ) AS page WHERE before < $4 ORDER BY position";

/// In the select list the two sets advance together, and are not copied first as in `FROM`.
const INSERT: &str = "
    WITH named AS (
        INSERT INTO vsl.ledgers SELECT $1::text WHERE $2::bigint = 0 ON CONFLICT DO NOTHING
    )
    INSERT INTO vsl.entries (ledger, position, line)
    SELECT $1, generate_series($2, $2 + cardinality($3::bytea[]) - 1), unnest($3)";

const LOAD_ROW: &str = "SELECT snapshot FROM vsl.snapshots WHERE ledger = $1";

const SAVE_ROW: &str = "
    INSERT INTO vsl.snapshots (ledger, snapshot) VALUES ($1, $2)
    ON CONFLICT (ledger) DO UPDATE SET snapshot = excluded.snapshot";

/// One connection. After an error it may be in any state, and must be dropped.
pub(crate) struct Session {
    client: Client,
    ledger: String,
    /// Of the tables that its statements were made for.
    version: i32,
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
    /// The first version has no table for them.
    values: Option<ValuesStatements>,
}

/// The ledger at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Head {
    pub(crate) now: SystemTime,
    pub(crate) exists: bool,
    /// The lines before this position are archived, whether or not they are deleted yet.
    pub(crate) first: u64,
    /// The position of the next line.
    pub(crate) end: u64,
    /// Rises with each deletion of values.
    pub(crate) erasures: i64,
}

/// What a transaction has yet to send.
#[derive(Default)]
pub(crate) struct Queued {
    /// The position of the first line.
    pub(crate) at: u64,
    pub(crate) lines: Vec<Vec<u8>>,
    /// By sequence, in order.
    pub(crate) values: Vec<(u64, Values)>,
}

/// What a transaction finds once it has the lock.
pub(crate) struct Begun {
    pub(crate) head: Head,
    pub(crate) rows: Vec<Row>,
    pub(crate) values: ValuesPage,
    pub(crate) tip: Option<Vec<u8>>,
}

impl Session {
    pub(crate) fn open(
        settings: &Settings,
        purpose: Purpose,
        deadline: Deadline,
    ) -> Result<Self, DbError> {
        let driver = Driver::new()?;
        let (client, version, statements) = driver.run(deadline, async {
            let (client, connection) = settings.config.connect(settings.tls.clone()).await?;
            tokio::spawn(connection);
            let configured = schema::configure(&client, settings.deadline);
            let ((), version) = try_join(configured, schema::require(&client, purpose)).await?;
            let statements = Statements::prepare(&client, version).await?;
            Ok((client, version, statements))
        })?;
        Ok(Self {
            client,
            ledger: settings.ledger.clone(),
            version,
            statements,
            driver,
        })
    }

    pub(crate) fn suits(&self, purpose: Purpose) -> bool {
        !self.driver.is_inherited() && (purpose == Purpose::Read || self.version == schema::VERSION)
    }

    /// The head, and then a page, which may therefore go beyond the head.
    pub(crate) fn look(&self, page: Page, deadline: Deadline) -> Result<(Head, Vec<Row>), DbError> {
        self.driver
            .run(deadline, try_join(self.head(), self.rows(page)))
    }

    /// Opens a transaction, waits for the ledger's lock, and only then looks, at the tip too.
    pub(crate) fn begin(
        &self,
        page: Page,
        values: Page,
        deadline: Deadline,
    ) -> Result<Begun, DbError> {
        let Statements { begin, lock, .. } = &self.statements;
        let locked = async {
            let begun = self.client.execute(begin, &[]);
            try_join(begun, self.client.execute(lock, &[&self.ledger])).await
        };
        let locked = locked.map_err(|error| match error.code() {
            Some(&SqlState::LOCK_NOT_AVAILABLE) => DbError::Locked(deadline.allowed),
            _ => error.into(),
        });
        let all = try_join5(
            locked,
            self.head(),
            self.rows(page),
            self.values_page(values),
            self.sidecar(Sidecar::Tip),
        );
        let (_, head, rows, values, tip) = self.driver.run(deadline, all)?;
        Ok(Begun {
            head,
            rows,
            values,
            tip,
        })
    }

    pub(crate) fn load(
        &self,
        sidecar: Sidecar,
        deadline: Deadline,
    ) -> Result<Option<Vec<u8>>, DbError> {
        if sidecar == Sidecar::Snapshot
            && let Some(start) = sidecars::if_permitted(self.start_of_head(deadline))?
        {
            return Ok(Some(start));
        }
        self.driver.run(deadline, self.sidecar(sidecar))
    }

    /// A page that must start at its position, unless a line is missing there.
    pub(crate) fn page(&self, page: Page, deadline: Deadline) -> Result<Vec<Row>, DbError> {
        self.unless_archived(page.from, self.rows(page), deadline)
    }

    /// The seal for this many `entries`, for the line at `position`.
    pub(crate) fn seal(
        &self,
        entries: u64,
        position: u64,
        deadline: Deadline,
    ) -> Result<Option<Vec<u8>>, DbError> {
        let name = sidecars::seal_row(&self.ledger, entries);
        self.unless_archived(position, self.row(&name), deadline)
    }

    /// Sends lines and values ahead of the commit.
    pub(crate) fn send(&self, queued: &Queued, deadline: Deadline) -> Result<(), DbError> {
        let all = try_join(self.insert(queued), self.insert_values(&queued.values));
        self.driver.run(deadline, all).map(drop)
    }

    /// `kept` are rows of `vsl.snapshots`.
    pub(crate) fn commit(
        &self,
        queued: &Queued,
        kept: &[(String, Vec<u8>)],
        deadline: Deadline,
    ) -> Result<(), DbError> {
        let saved = kept.iter().map(async |(row, bytes)| {
            Ok((self.client.execute(&self.statements.save, &[row, bytes])).await?)
        });
        // After a failed statement, `COMMIT` rolls back and reports success: every reply counts.
        let committed = self.client.batch_execute("COMMIT").err_into();
        let all = try_join4(
            self.insert(queued),
            self.insert_values(&queued.values),
            try_join_all(saved),
            committed,
        );
        self.driver.run(deadline, all).map(drop)
    }

    pub(crate) fn roll_back(&self, deadline: Deadline) -> Result<(), DbError> {
        let rolled_back = self.client.batch_execute("ROLLBACK");
        self.driver.run(deadline, rolled_back.err_into())
    }

    pub(crate) fn load_snapshot(&self, deadline: Deadline) -> Result<Option<Vec<u8>>, DbError> {
        self.driver.run(deadline, self.row(&self.ledger))
    }

    pub(crate) fn save_snapshot(&self, snapshot: &[u8], deadline: Deadline) -> Result<(), DbError> {
        self.driver.run(deadline, async {
            self.client
                .execute(&self.statements.save, &[&self.ledger, &snapshot])
                .await?;
            Ok(())
        })
    }

    /// Does `work`, and then makes sure that no archiving took away what it was to find.
    fn unless_archived<T: Send>(
        &self,
        position: u64,
        work: impl Future<Output = Result<T, DbError>> + Send,
        deadline: Deadline,
    ) -> Result<T, DbError> {
        let (found, head) = self.driver.run(deadline, try_join(work, self.head()))?;
        (head.first <= position)
            .then_some(found)
            .ok_or(DbError::Archived)
    }

    async fn row(&self, name: &str) -> Result<Option<Vec<u8>>, DbError> {
        let rows = self
            .client
            .query_typed(LOAD_ROW, &[(&name, Type::TEXT)])
            .await?;
        Ok(rows.first().map(|row| row.try_get(0)).transpose()?)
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
        // Another program may have changed the schema since this connection was made.
        if schema::known(row.try_get(0)?)? != self.version {
            return Err(DbError::Upgraded);
        }
        let first = unsigned(row.try_get(4)?)?;
        // A line that was added before the first would never be read.
        let end = unsigned(row.try_get(3)?)?.max(first);
        Ok(Head {
            now: row.try_get(1)?,
            exists: end > 0 || row.try_get(2)?,
            first,
            end,
            erasures: row.try_get(5)?,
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

    async fn insert(&self, queued: &Queued) -> Result<(), DbError> {
        let (at, insert) = (signed(queued.at)?, &self.statements.insert);
        self.client
            .execute(insert, &[&self.ledger, &at, &queued.lines])
            .await?;
        Ok(())
    }
}

impl Statements {
    async fn prepare(client: &Client, version: i32) -> Result<Self, DbError> {
        // The first version has neither column.
        let filled = |sql: &str, column: &str| {
            let value = match version {
                1 => "0::bigint".to_owned(),
                _ => format!("coalesce((SELECT {column} FROM vsl.ledgers WHERE name = $1), 0)"),
            };
            sql.replace(&format!("{{{column}}}"), &value)
        };
        let [head, page] = [HEAD, PAGE].map(|it| filled(&filled(it, "first_position"), "erasures"));
        let [begin, lock, head, page, insert, load, save] = [
            "BEGIN",
            LOCK,
            &head,
            &page,
            INSERT,
            sidecars::LOAD,
            SAVE_ROW,
        ]
        .map(|sql| client.prepare(sql));
        let values = async {
            match version {
                1 => Ok(None),
                _ => ValuesStatements::prepare(client).await.map(Some),
            }
        };
        let ((begin, lock, head, page, insert), load, save, values) = try_join4(
            try_join5(begin, lock, head, page, insert),
            load,
            save,
            values,
        )
        .await?;
        Ok(Self {
            begin,
            lock,
            head,
            page,
            insert,
            load,
            save,
            values,
        })
    }
}

fn signed(position: u64) -> Result<i64, DbError> {
    position.try_into().map_err(|_| DbError::Position)
}

fn unsigned(position: i64) -> Result<u64, DbError> {
    position.try_into().map_err(|_| DbError::Position)
}
