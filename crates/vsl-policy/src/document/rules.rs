//! What every kind of rule has.

use std::collections::BTreeMap;

use vsl_catalog::Catalog;
use vsl_constructs::TerminalState;
use vsl_governor::policy::Rule;

use super::expressions::Expressions;
use super::settings::Names;
use super::table::{Item, Table};
use super::{RuleMentions, kinds, new_name, tools};
use crate::error::Fault;
use crate::expression::Kinds;
use crate::suggest::unknown;

const COMMON_KEYS: [&str; 7] = [
    "name",
    "description",
    "tools",
    "when",
    "cluster",
    "drift_class",
    "mode",
];

pub(super) struct RuleReader<'a> {
    pub(super) expressions: Expressions<'a>,
    /// Each rule read so far, by name.
    pub(super) tables: BTreeMap<&'a str, Table<'a>>,
    pub(super) mentions: Vec<RuleMentions>,
    names: Names<'a>,
}

impl<'a> RuleReader<'a> {
    pub(super) fn new(expressions: Expressions<'a>, names: Names<'a>) -> Self {
        Self {
            expressions,
            tables: BTreeMap::new(),
            mentions: Vec::new(),
            names,
        }
    }

    pub(super) fn read_all(&mut self, root: &Table<'a>) -> Result<Vec<Rule>, Fault> {
        let mut rules = Vec::new();
        for kind in &kinds::ALL {
            let keys = [COMMON_KEYS.as_slice(), kind.keys].concat();
            for table in root.tables(kind.table)? {
                let table = table.only(&keys)?;
                let name = new_name(&table, "rule", |name| self.tables.contains_key(name))?;
                let rule = (kind.read)(name, &table, self)?;
                rules.push(self.narrow(rule, name, &table)?);
                self.tables.insert(name, table);
            }
        }
        Ok(rules)
    }

    pub(super) fn on_violation(&self, table: &Table<'a>) -> Result<Option<TerminalState>, Fault> {
        table.read("on_violation", |item| {
            let (name, states) = (item.text()?, &self.names.states);
            states
                .get(name)
                .cloned()
                .ok_or_else(|| item.fault(unknown("terminal state", name, states.keys().copied())))
        })
    }

    fn narrow(&mut self, mut rule: Rule, name: &str, table: &Table<'a>) -> Result<Rule, Fault> {
        let matcher = table.read("tools", tools::read)?;
        if let Some((item, tools)) = table.get("tools").zip(matcher.as_ref()) {
            if item.lints && tools.entries().next().is_none() {
                return Err(item.fault(
                    "`tools` is empty, so the rule would never apply; leave it out for every tool",
                ));
            }
            rule = rule.tools(tools.clone());
        }
        if let Some(item) = table.get("when") {
            rule = rule.when(self.expressions.before(item, Kinds::BOOL)?);
        }
        if let Some(item) = table.get("cluster") {
            let (cluster, known) = (item.text()?, &self.names.clusters);
            if !known.contains(cluster) {
                return Err(item.fault(unknown("cluster", cluster, known.iter().copied())));
            }
            rule = rule.in_cluster(cluster);
        }
        if let Some(item) = table.get("description") {
            rule = rule.description(item.text()?);
        }
        if let Some(item) = table.get("drift_class") {
            rule = rule.drift_class(drift_class(item)?);
        }
        let expressions = std::mem::take(&mut self.expressions.usages);
        self.mentions
            .push(RuleMentions::read(name, table, matcher, expressions)?);
        Ok(if table.switch("mode", "enforce", "observe")? {
            rule.observe()
        } else {
            rule
        })
    }
}

fn drift_class(item: Item<'_>) -> Result<&'static str, Fault> {
    let code = item.text()?;
    let catalog = Catalog::builtin().map_err(|error| item.fault(error))?;
    let class = catalog
        .class(code)
        .ok_or_else(|| item.fault(unknown("drift class", code, catalog.class_codes())))?;
    Ok(class.code())
}
