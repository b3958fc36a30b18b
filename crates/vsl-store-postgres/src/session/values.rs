//! Reads and writes the values that lie beside the chain.

use std::collections::BTreeMap;
use std::ops::Range;

use futures::future::{try_join, try_join3};
use tokio_postgres::{Client, Statement};
use vsl_ledger::values::Values;

use super::{Session, signed, unsigned};
use crate::driver::Deadline;
use crate::fault::DbError;
use crate::pages::Page;

/// A text beyond the page's bytes is null, which shows where the page ends.
const PAGE: &str = "
    SELECT sequence, part, CASE WHEN sequence = $2 OR sum(octet_length(text))
        OVER (ORDER BY sequence ROWS UNBOUNDED PRECEDING) <= $4::bigint THEN text END
    FROM vsl.values WHERE ledger = $1 AND sequence >= $2 AND sequence < $3";

/// Entries that were deleted may have left their values behind.
const CLEAR: &str = "DELETE FROM vsl.values WHERE ledger = $1 AND sequence >= $2";

const INSERT: &str = "
    INSERT INTO vsl.values (ledger, sequence, part, text)
    SELECT $1, unnest($2::bigint[]), unnest($3::text[]), unnest($4::bytea[])";

pub(super) struct ValuesStatements {
    page: Statement,
    clear: Statement,
    insert: Statement,
}

/// All the values of some entries.
#[derive(Default)]
pub(crate) struct ValuesPage {
    sequences: Range<u64>,
    values: BTreeMap<u64, Values>,
}

impl ValuesStatements {
    pub(super) async fn prepare(client: &Client) -> Result<Self, tokio_postgres::Error> {
        let [page, clear, insert] = [PAGE, CLEAR, INSERT].map(|sql| client.prepare(sql));
        let (page, clear, insert) = try_join3(page, clear, insert).await?;
        Ok(Self {
            page,
            clear,
            insert,
        })
    }
}

impl ValuesPage {
    /// Says that no entry has any.
    pub(crate) fn of_none() -> Self {
        Self {
            sequences: 0..u64::MAX,
            values: BTreeMap::new(),
        }
    }

    /// `None` if the entry is not on this page.
    pub(crate) fn get(&self, sequence: u64) -> Option<Values> {
        let values = || self.values.get(&sequence).cloned().unwrap_or_default();
        self.sequences.contains(&sequence).then(values)
    }

    /// The page to fetch for `sequence`: a full one only for a reader who has been through this one.
    pub(crate) fn next_for(&self, sequence: u64) -> Page {
        if !self.sequences.is_empty() && self.sequences.end == sequence {
            Page::full(sequence)
        } else {
            Page::small(sequence)
        }
    }
}

impl Session {
    /// The values of the entries from the sequence `page.from` on, for the line at `position`.
    pub(crate) fn values(
        &self,
        page: Page,
        position: u64,
        deadline: Deadline,
    ) -> Result<ValuesPage, DbError> {
        self.unless_archived(position, self.values_page(page), deadline)
    }

    pub(super) async fn values_page(&self, page: Page) -> Result<ValuesPage, DbError> {
        let Some(statements) = &self.statements.values else {
            return Ok(ValuesPage::of_none());
        };
        let Ok(from) = signed(page.from) else {
            return Ok(ValuesPage::default());
        };
        let end = from.saturating_add(page.lines);
        let rows = (self.client)
            .query(&statements.page, &[&self.ledger, &from, &end, &page.bytes])
            .await?;
        let (mut end, mut values) = (unsigned(end)?, BTreeMap::<u64, Values>::new());
        for row in rows {
            let sequence = unsigned(row.try_get(0)?)?;
            let Some(text) = row.try_get(2)? else {
                end = end.min(sequence);
                continue;
            };
            let (values, text) = (
                values.entry(sequence).or_default(),
                String::from_utf8_lossy(text),
            );
            match row.try_get(1)? {
                "said" => values.said = Some(text.into_owned()),
                "keyed" => values.keyed = Some(text.into_owned()),
                _ => {}
            }
        }
        Ok(ValuesPage {
            sequences: page.from..end,
            values,
        })
    }

    pub(super) async fn insert_values(&self, values: &[(u64, Values)]) -> Result<(), DbError> {
        let Some((first, _)) = values.first() else {
            return Ok(());
        };
        let statements = self
            .statements
            .values
            .as_ref()
            .ok_or(DbError::NotUpgraded)?;
        let (mut sequences, mut parts, mut texts) = (Vec::new(), Vec::new(), Vec::new());
        for (sequence, values) in values {
            for (part, text) in values.named() {
                sequences.push(signed(*sequence)?);
                parts.push(part);
                texts.push(text.as_bytes());
            }
        }
        let (client, ledger, first) = (&self.client, &self.ledger, signed(*first)?);
        let inserted = async {
            if texts.is_empty() {
                return Ok(0);
            }
            client
                .execute(&statements.insert, &[ledger, &sequences, &parts, &texts])
                .await
        };
        try_join(
            client.execute(&statements.clear, &[ledger, &first]),
            inserted,
        )
        .await?;
        Ok(())
    }
}
