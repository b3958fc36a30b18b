//! Compiles the expressions of one file, and places their faults in it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rust_decimal::Decimal;
use toml::de::DeValue;
use vsl_governor::policy::{Evaluate as _, Expression};
use vsl_limits::Amount;

use super::Placed;
use super::table::{Item, Table};
use crate::error::Fault;
use crate::expression::{CompileError, Definitions, Folder, Kinds, Program, Setting, Usage};
use crate::lints;

pub(super) struct Expressions<'a> {
    file: &'a str,
    facts: BTreeSet<&'a str>,
    definitions: Definitions<'a>,
    /// The `[define]` table.
    defined: Option<Table<'a>>,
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
        let mut expressions = Self {
            file,
            facts,
            definitions: Definitions::default(),
            defined: root.read("define", Item::table)?,
            folder: Folder::default(),
            needs_folder: None,
            texts: HashMap::new(),
            usages: Vec::new(),
        };
        for item in expressions
            .defined
            .iter()
            .flat_map(Table::items)
            .collect::<Vec<_>>()
        {
            expressions.define(item)?;
        }
        Ok(expressions)
    }

    /// Checks the definitions that no rule has led to.
    pub(super) fn check_unused(&self) -> Result<(), Fault> {
        for item in self.defined.iter().flat_map(Table::items) {
            if !self.definitions.is_used(item.key) {
                let compile = |with_outcome| {
                    Program::compile(item.key, self.setting(Kinds::ANY, with_outcome))
                };
                let program = compile(false).or_else(|refusal| compile(true).or(Err(refusal)));
                program.map_err(|refusal| self.place(item, refusal))?;
            }
        }
        Ok(())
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
        let folder = find()
            .map_err(|cause| item.fault(format_args!("this needs the policy's folder: {cause}")))?;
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
        self.lint(item, source)?;
        let program = Program::compile(source, self.setting(yields, with_outcome))
            .map_err(|refusal| self.place(item, refusal))?;
        if program.uses_folder() {
            self.needs_folder.get_or_insert(item);
        }
        self.texts
            .insert(item.span().start, program.text().to_owned());
        self.usages.push(Placed::at(item, program.usage()));
        Ok(Expression::new(program))
    }

    fn define(&mut self, item: Item<'a>) -> Result<(), Fault> {
        let added = match item.value() {
            DeValue::String(source) => {
                self.lint(item, source)?;
                let text = self.definitions.add_expression(item.key, source);
                text.map(|text| drop(self.texts.insert(item.span().start, text)))
            }
            DeValue::Array(items) => {
                if items.len() == 1 {
                    item.list(|only| only.checked(lints::in_lone_item))?;
                }
                let texts = item.list(|text| text.checked(lints::in_text))?;
                self.definitions.add_list(item.key, texts)
            }
            _ => return Err(item.must_be("an expression in quotes, or a list of strings")),
        };
        added.map_err(|refusal| self.place(item, refusal))
    }

    fn lint(&self, item: Item<'a>, source: &str) -> Result<(), Fault> {
        match item.lints.then(|| lints::in_expression(source)).flatten() {
            Some((span, message)) => Err(self.place(item, CompileError::at(Some(span), message))),
            None => Ok(()),
        }
    }

    fn setting(&self, yields: Kinds, with_outcome: bool) -> Setting<'_> {
        Setting {
            yields,
            with_outcome,
            is_condition: false,
            facts: &self.facts,
            definitions: &self.definitions,
            folder: &self.folder,
        }
    }

    fn place(&self, item: Item<'a>, refusal: CompileError) -> Fault {
        let definition = refusal
            .definition
            .and_then(|name| self.defined.as_ref()?.get(&name));
        let item = definition.unwrap_or(item);
        // TOML's escapes move the expression's bytes, and then all of it is marked.
        let written = self.file.get(item.span()).zip(item.value().as_str());
        let start =
            written.and_then(|(written, source)| Some(item.span().start + written.rfind(source)?));
        let span = refusal
            .span
            .zip(start)
            .map(|(span, start)| start + span.start..start + span.end);
        Fault::new(span.unwrap_or_else(|| item.span()), refusal.message)
    }
}
