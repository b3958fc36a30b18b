//! Compares a policy with the tools that a server offers.
//!
//! One policy may cover several servers, so what this server lacks is only a note, unless it looks
//! like a misspelling or would deny calls that the policy means to allow.

mod fields;
mod names;
mod report;

use std::collections::BTreeMap;

use vsl_ledger::Digest;

pub use self::report::ServerReport;
use self::report::{ServerFinding, Severity};
use crate::document::{Document, RuleMentions};
use crate::error::printable;

/// Whether a tool's schema has some field.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FieldLookup {
    /// The field is there.
    Present,
    /// The field is missing. These are the keys beside it.
    Absent(Vec<String>),
    /// The schema leaves it open.
    Unknown,
}

pub(crate) fn compare(
    document: &Document,
    tools: &BTreeMap<&str, Digest>,
    lookup: &dyn Fn(&str, &[String]) -> FieldLookup,
) -> ServerReport {
    let mentions = &document.mentions;
    let mut comparison = Comparison {
        document,
        tools,
        lookup,
        line_starts: mentions
            .text
            .match_indices('\n')
            .map(|(at, _)| at + 1)
            .collect(),
        findings: Vec::new(),
    };
    comparison.allowed_names();
    comparison.private_fields();
    for rule in &mentions.rules {
        comparison.unmatched(&rule.tools, Some(rule));
        comparison.rule_fields(rule);
        comparison.pin(rule);
    }
    ServerReport::new(comparison.findings)
}

struct Comparison<'a> {
    document: &'a Document,
    tools: &'a BTreeMap<&'a str, Digest>,
    lookup: &'a dyn Fn(&str, &[String]) -> FieldLookup,
    line_starts: Vec<usize>,
    findings: Vec<ServerFinding>,
}

impl<'a> Comparison<'a> {
    fn pin(&mut self, rule: &RuleMentions) {
        let Some(pinned) = &rule.pin else { return };
        let severity = Severity::failure_if(!reads(rule, "server"));
        for tool in self.governed_by(Some(rule)) {
            if let Some(seen) = self
                .tools
                .get(tool)
                .filter(|seen| !pinned.value.contains(seen))
            {
                let message = format!(
                    "the description or schema of `{tool}` is not the pinned one: its sha256 is now {seen}"
                );
                self.report(severity, pinned.span.start, Some(rule), &message, None);
            }
        }
    }

    /// The server's tools that can run, and that `rule` applies to.
    fn governed_by(&self, rule: Option<&RuleMentions>) -> Vec<&'a str> {
        let lists = [
            self.document.runnable.as_ref(),
            rule.and_then(|rule| rule.matcher.as_ref()),
        ];
        let is_governed = |tool: &&str| lists.iter().flatten().all(|list| list.contains(tool));
        self.tools.keys().copied().filter(is_governed).collect()
    }

    fn report(
        &mut self,
        severity: Severity,
        at: usize,
        rule: Option<&RuleMentions>,
        message: &str,
        nearest: Option<&str>,
    ) {
        self.findings.push(ServerFinding {
            line: self.line_starts.partition_point(|start| *start <= at) + 1,
            severity,
            rule: rule.map(|rule| rule.name.clone()),
            message: printable(message),
            nearest: nearest.map(printable),
        });
    }
}

/// Whether some expression of `rule` reads this variable.
fn reads(rule: &RuleMentions, variable: &str) -> bool {
    let mut fields = rule.expressions.iter().flat_map(|usage| &usage.value.reads);
    fields.any(|field| field.root() == variable)
}
