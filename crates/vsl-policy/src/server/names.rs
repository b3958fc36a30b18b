//! Tool names and patterns that match nothing on the server.

use super::{Comparison, Severity, reads};
use crate::document::{Placed, RuleMentions, tools};
use crate::suggest::{is_slip, nearest};

impl Comparison<'_> {
    pub(super) fn allowed_names(&mut self) {
        let allow = &self.document.mentions.allow;
        self.unmatched(allow, None);
        if !self.tools.is_empty() && self.governed_by(None).is_empty() {
            let at = allow.first().map_or(0, |entry| entry.span.start);
            self.report(
                Severity::Failure,
                at,
                None,
                "the policy allows none of the server's tools",
                None,
            );
        }
    }

    pub(super) fn unmatched(&mut self, list: &[Placed<String>], rule: Option<&RuleMentions>) {
        let tools = || self.tools.keys().copied();
        let entries: Vec<_> = list
            .iter()
            .map(|entry| (entry, tools::of_entry(&entry.value)))
            .collect();
        // Suggest only tools that the list does not already cover.
        let left_out: Vec<&str> = tools()
            .filter(|tool| !entries.iter().any(|(_, meant)| meant.contains(tool)))
            .collect();
        let unmatched: Vec<_> = entries
            .iter()
            .filter(|(entry, meant)| {
                !entry.value.starts_with(vsl_governor::RESERVED)
                    && !tools().any(|it| meant.contains(it))
            })
            .collect();
        for (entry, _) in unmatched {
            let name = entry.value.as_str();
            let near = nearest(name, left_out.iter().copied()).or_else(|| {
                left_out
                    .iter()
                    .copied()
                    .find(|tool| is_misspelling_of(name, tool))
            });
            let is_mistake = near
                .is_some_and(|near| is_misspelling_of(name, near) && !self.allows_both(name, near))
                && !rule.is_some_and(|rule| reads(rule, "server"));
            let message = format!("`{name}` matches none of the server's tools");
            self.report(
                Severity::failure_if(is_mistake),
                entry.span.start,
                rule,
                &message,
                near,
            );
        }
    }

    /// If `allow` lists both names, they are two tools and neither is a misspelling.
    fn allows_both(&self, one: &str, other: &str) -> bool {
        let allow = &self.document.mentions.allow;
        [one, other]
            .iter()
            .all(|name| allow.iter().any(|entry| entry.value == *name))
    }
}

/// Of a pattern such as `raed_*`, only the start is compared.
fn is_misspelling_of(entry: &str, tool: &str) -> bool {
    match entry.strip_suffix('*') {
        Some(start) => tool
            .get(..start.len())
            .is_some_and(|tool| is_slip(start, tool)),
        None => is_slip(entry, tool),
    }
}
