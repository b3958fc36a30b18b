//! The names of `[define]`. Each use of one is lowered as if the text stood there.

use std::cell::Cell;
use std::collections::BTreeMap;

use vsl_ledger::json::Value;

use super::CompileError;
use super::lower::is_built_in;
use super::syntax::{self, Syntax};

/// How much text the uses in one file may stand for.
const MAX_EXPANDED_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Definitions<'a> {
    by_name: BTreeMap<&'a str, Definition<'a>>,
    expanded: Cell<usize>,
}

pub(super) struct Definition<'a> {
    pub(super) body: Body<'a>,
    /// Without comments or spacing.
    pub(super) text: String,
    is_used: Cell<bool>,
}

pub(super) enum Body<'a> {
    Expression(Syntax<'a>),
    List(Value),
}

impl<'a> Definitions<'a> {
    /// Gives the expression without its comments and spacing.
    pub(crate) fn add_expression(
        &mut self,
        name: &'a str,
        source: &'a str,
    ) -> Result<String, CompileError> {
        let syntax = syntax::parse(source)?;
        let text = syntax.text();
        self.add(name, Body::Expression(syntax), text.clone())
            .map(|()| text)
    }

    pub(crate) fn add_list(&mut self, name: &'a str, items: Vec<&str>) -> Result<(), CompileError> {
        let list = Value::Array(items.into_iter().map(Value::from).collect());
        let text = list.to_string();
        self.add(name, Body::List(list), text)
    }

    /// Whether some expression has used `name` so far.
    pub(crate) fn is_used(&self, name: &str) -> bool {
        self.by_name
            .get(name)
            .is_some_and(|definition| definition.is_used.get())
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> {
        self.by_name.keys().copied()
    }

    /// Looks `name` up, and counts its text toward the limit on expansion.
    pub(super) fn expand(&self, name: &str) -> Result<Option<(&'a str, &Definition<'a>)>, String> {
        let Some((name, definition)) = self.by_name.get_key_value(name) else {
            return Ok(None);
        };
        definition.is_used.set(true);
        self.expanded
            .set(self.expanded.get() + name.len() + definition.text.len());
        if self.expanded.get() > MAX_EXPANDED_BYTES {
            return Err(
                "written out at each use, the definitions pass the limit of 1 MiB".to_owned(),
            );
        }
        Ok(Some((name, definition)))
    }

    fn add(&mut self, name: &'a str, body: Body<'a>, text: String) -> Result<(), CompileError> {
        if !syntax::is_identifier(name) {
            return Err(
                "a name is made of letters, digits and `_`, and is no keyword"
                    .to_owned()
                    .into(),
            );
        }
        if is_built_in(name) {
            return Err(format!("`{name}` already has a meaning").into());
        }
        self.by_name.insert(
            name,
            Definition {
                body,
                text,
                is_used: Cell::new(false),
            },
        );
        Ok(())
    }
}
