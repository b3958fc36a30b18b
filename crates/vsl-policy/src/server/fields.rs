//! Fields of `args` that the server's schemas lack.

use std::collections::BTreeSet;

use vsl_governor::policy::Field;

use super::{Comparison, FieldLookup, Severity, reads};
use crate::document::{Placed, RuleMentions};
use crate::suggest::{is_slip, nearest};

const MAX_TOOLS_NAMED: usize = 5;

/// The tools that lack a field.
struct Gap<'a> {
    /// Each tool, and the field as far as its first key that the tool lacks.
    lacking: Vec<(&'a str, Field)>,
    is_total: bool,
    nearest: Option<String>,
    is_misspelt: bool,
}

impl<'a> Comparison<'a> {
    pub(super) fn private_fields(&mut self) {
        let tools = self.governed_by(None);
        self.listed(&self.document.mentions.private, &tools, None);
    }

    pub(super) fn rule_fields(&mut self, rule: &RuleMentions) {
        let tools = self.governed_by(Some(rule));
        self.listed(&rule.ignore, &tools, Some(rule));
        self.listed(&rule.remember, &tools, Some(rule));

        let usages = || rule.expressions.iter().map(|usage| &usage.value);
        let tested: BTreeSet<&Field> = usages().flat_map(|usage| &usage.tested).collect();
        // A rule that tests the tool, the server or whether a field is there may never read the
        // field.
        let is_selective = reads(rule, "tool") || reads(rule, "server");
        let guarded: BTreeSet<&str> = tested
            .iter()
            .filter_map(|field| self.gap(field, &tools))
            .flat_map(|gap| gap.lacking)
            .map(|(tool, _)| tool)
            .collect();
        let is_only_for_this_server = !rule.tools.is_empty()
            && rule
                .tools
                .iter()
                .all(|entry| self.tools.contains_key(entry.value.as_str()));

        for usage in &rule.expressions {
            for field in usage.value.named() {
                let Some(mut gap) = self.gap(field, &tools) else {
                    continue;
                };
                if !gap.is_total {
                    gap.lacking.retain(|(_, missing)| !tested.contains(missing));
                }
                let denies =
                    !is_selective && gap.lacking.iter().any(|(tool, _)| !guarded.contains(tool));
                let is_mistake = gap.is_total
                    && (gap.is_misspelt || is_only_for_this_server)
                    && !reads(rule, "server");
                let written = self.document.mentions.text.get(usage.span.clone());
                let offset = written.and_then(|text| text.find(&field.to_string()));
                let at = usage.span.start + offset.unwrap_or(0);
                self.report_gap(
                    &gap,
                    Severity::failure_if(denies || is_mistake),
                    at,
                    Some(rule),
                );
            }
        }
    }

    /// The fields of `ignore`, `remember` or `private`, for which it is enough that one tool has each.
    fn listed(&mut self, fields: &[Placed<Field>], tools: &[&'a str], rule: Option<&RuleMentions>) {
        for field in fields {
            if let Some(gap) = self.gap(&field.value, tools).filter(|gap| gap.is_total) {
                self.report_gap(
                    &gap,
                    Severity::failure_if(gap.is_misspelt),
                    field.span.start,
                    rule,
                );
            }
        }
    }

    fn gap(&self, field: &Field, tools: &[&'a str]) -> Option<Gap<'a>> {
        if field.root() != "args" {
            return None;
        }
        let (mut lacking, mut near, mut is_misspelt) = (Vec::new(), None, false);
        for tool in tools {
            let mut parent = Field::variable("args");
            for key in field.keys() {
                let child = parent.clone().join(key);
                match (self.lookup)(tool, child.keys()) {
                    FieldLookup::Present => parent = child,
                    FieldLookup::Unknown => break,
                    FieldLookup::Absent(keys) => {
                        is_misspelt |= keys.iter().any(|known| is_slip(key, known));
                        near = near.or_else(|| {
                            let key = nearest(key, keys.iter().map(String::as_str))?;
                            Some(parent.join(key).to_string())
                        });
                        lacking.push((*tool, child));
                        break;
                    }
                }
            }
        }
        (!lacking.is_empty()).then_some(Gap {
            is_total: lacking.len() == tools.len(),
            lacking,
            nearest: near,
            is_misspelt,
        })
    }

    fn report_gap(
        &mut self,
        gap: &Gap<'_>,
        severity: Severity,
        at: usize,
        rule: Option<&RuleMentions>,
    ) {
        let missing: BTreeSet<&Field> = gap.lacking.iter().map(|(_, field)| field).collect();
        for field in missing {
            let lacking = gap.lacking.iter().filter(|(_, missing)| missing == field);
            let tools: Vec<&str> = lacking.map(|(tool, _)| *tool).collect();
            let (named, more) = tools.split_at(tools.len().min(MAX_TOOLS_NAMED));
            let more = match more.len() {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            let message = format!(
                "`{field}` is not in the schema of `{}`{more}",
                named.join("`, `")
            );
            self.report(severity, at, rule, &message, gap.nearest.as_deref());
        }
    }
}
