//! Where a file speaks of tools and their arguments, for comparing it with a server.

use std::ops::Range;
use std::sync::Arc;

use vsl_governor::policy::{Field, Tools};
use vsl_ledger::Digest;

use super::kinds::digests;
use super::table::{Item, Table};
use crate::error::Fault;
use crate::expression::Usage;

#[derive(Debug)]
pub(crate) struct Mentions {
    pub(crate) text: String,
    pub(crate) allow: Vec<Placed<String>>,
    pub(crate) private: Vec<Placed<Field>>,
    pub(crate) rules: Vec<RuleMentions>,
}

impl Mentions {
    pub(super) fn read(
        text: &str,
        root: &Table<'_>,
        rules: Vec<RuleMentions>,
    ) -> Result<Self, Fault> {
        let specification = root.require("specification")?.table()?;
        Ok(Self {
            text: text.to_owned(),
            allow: placed(&specification, "allow", owned_text)?,
            private: placed(&specification, "private", Item::field)?,
            rules,
        })
    }
}

#[derive(Debug)]
pub(crate) struct RuleMentions {
    pub(crate) name: String,
    /// `None` if the rule is for every tool.
    pub(crate) matcher: Option<Tools>,
    pub(crate) tools: Vec<Placed<String>>,
    pub(crate) expressions: Vec<Placed<Arc<Usage>>>,
    pub(crate) ignore: Vec<Placed<Field>>,
    pub(crate) remember: Vec<Placed<Field>>,
    pub(crate) pin: Option<Placed<Vec<Digest>>>,
}

impl RuleMentions {
    pub(super) fn read(
        name: &str,
        table: &Table<'_>,
        matcher: Option<Tools>,
        expressions: Vec<Placed<Arc<Usage>>>,
    ) -> Result<Self, Fault> {
        Ok(Self {
            name: name.to_owned(),
            matcher,
            tools: placed(table, "tools", owned_text)?,
            expressions,
            ignore: placed(table, "ignore", Item::field)?,
            remember: placed(table, "remember", Item::field)?,
            pin: table.read("sha256", |item| Ok(Placed::at(item, digests(item)?)))?,
        })
    }
}

/// A value, and the bytes of the file that it comes from.
#[derive(Debug)]
pub(crate) struct Placed<T> {
    pub(crate) value: T,
    pub(crate) span: Range<usize>,
}

impl<T> Placed<T> {
    pub(super) fn at(item: Item<'_>, value: T) -> Self {
        Self {
            value,
            span: item.span(),
        }
    }
}

fn placed<'a, T>(
    table: &Table<'a>,
    key: &str,
    read: impl Fn(Item<'a>) -> Result<T, Fault>,
) -> Result<Vec<Placed<T>>, Fault> {
    table.list(key, |item| Ok(Placed::at(item, read(item)?)))
}

fn owned_text(item: Item<'_>) -> Result<String, Fault> {
    item.text().map(str::to_owned)
}
