//! Compiles the expressions of one file, and places their faults in it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rust_decimal::Decimal;
use vsl_governor::policy::{Evaluate as _, Expression};
use vsl_limits::Amount;

use super::Placed;
use super::table::{Item, Table};
use crate::error::Fault;
use crate::expression::{Folder, Kinds, Program, Setting, Usage};

pub(super) struct Expressions<'a> {
    file: &'a str,
    facts: BTreeSet<&'a str>,
    folder: Folder,
    needs_folder: Option<Item<'a>>,
    /// Each expression without its comments and spacing, by the byte at which it starts.
    pub(super) texts: HashMap<usize, String>,
    /// The fields in each expression of the rule that is being read.
    pub(super) usages: Vec<Placed<Arc<Usage>>>,
}

impl<'a> Expressions<'a> {
    pub(super) fn new(file: &'a str, root: &Table<'a>) -> Result<Self, Fault> {
        let facts = root
            .tables("fact")?
            .iter()
            .filter_map(|fact| fact.get("name")?.text().ok())
            .collect();
        Ok(Self {
            file,
            facts,
            folder: Folder::default(),
            needs_folder: None,
            texts: HashMap::new(),
            usages: Vec::new(),
        })
    }

    /// An expression that is judged before the action runs.
    pub(super) fn before(&mut self, item: Item<'a>, yields: Kinds) -> Result<Expression, Fault> {
        self.compile(item, yields, false)
    }

    /// An expression that is judged with the outcome.
    pub(super) fn after(&mut self, item: Item<'a>, yields: Kinds) -> Result<Expression, Fault> {
        self.compile(item, yields, true)
    }

    /// A number, or an expression for one.
    pub(super) fn number(&mut self, item: Item<'a>) -> Result<Expression, Fault> {
        if item.value().is_str() {
            self.before(item, Kinds::NUMBER)
        } else {
            item.decimal().map(Expression::constant)
        }
    }

    /// A number that a limit can count, or an expression for one.
    pub(super) fn amount(&mut self, item: Item<'a>) -> Result<Expression, Fault> {
        let countable = |value: Decimal| Amount::new(value).is_ok();
        if item.decimal().is_ok_and(|value| !countable(value)) {
            return Err(item.must_be("from 0 to 10^15"));
        }
        self.number(item)
    }

    /// Gives the policy's folder to the expressions that need it. `None` if there are none.
    pub(super) fn settle_folder(
        &self,
        find: impl FnOnce() -> Result<String, String>,
    ) -> Result<Option<String>, Fault> {
        let Some(item) = self.needs_folder else {
            return Ok(None);
        };
        let folder = find().map_err(|cause| {
            item.fault(format_args!("`within` needs the policy's folder: {cause}"))
        })?;
        self.folder.get_or_init(|| folder.clone().into());
        Ok(Some(folder))
    }

    fn compile(
        &mut self,
        item: Item<'a>,
        yields: Kinds,
        with_outcome: bool,
    ) -> Result<Expression, Fault> {
        let source = item
            .value()
            .as_str()
            .ok_or_else(|| item.must_be("an expression, in quotes"))?;
        let setting = Setting {
            yields,
            with_outcome,
            facts: &self.facts,
            folder: &self.folder,
        };
        let program = Program::compile(source, setting).map_err(|refusal| {
            // TOML's escapes move the expression's bytes, and then all of it is marked.
            let start = self
                .file
                .get(item.span())
                .and_then(|written| written.rfind(source));
            let start = start.map(|offset| item.span().start + offset);
            let span = refusal
                .span
                .zip(start)
                .map(|(span, start)| start + span.start..start + span.end);
            Fault::new(span.unwrap_or_else(|| item.span()), refusal.message)
        })?;
        if program.uses_folder() {
            self.needs_folder.get_or_insert(item);
        }
        self.texts
            .insert(item.span().start, program.text().to_owned());
        self.usages.push(Placed::at(item, program.usage()));
        Ok(Expression::new(program))
    }
}
