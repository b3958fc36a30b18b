//! Which rules may still gain something from an action that has not reported.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use vsl_ledger::values::Ranges;
use vsl_limits::Timestamp;

use super::permits::Permits;
use crate::table::{Sweep, VisitTable};

/// By rule. An activation that dropped the rule would lose what the outcome brings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Awaited(BTreeMap<String, Permits>);

impl Awaited {
    pub(crate) fn is_any_open(&self, rule: &str, now: Timestamp) -> bool {
        self.0.get(rule).is_some_and(|open| open.is_any_open(now))
    }

    pub(crate) fn first_open(&self, now: Timestamp) -> Option<&String> {
        self.0.keys().find(|rule| self.is_any_open(rule, now))
    }

    /// The rules that wait for any of these `allows`.
    pub(crate) fn among(&self, allows: &Ranges) -> Vec<&String> {
        let Some(first) = allows.ranges().next() else {
            return Vec::new();
        };
        let waits = |open: &Permits| {
            (open.open_among(first.start..allows.end())).any(|it| allows.contains(it))
        };
        let rules = self.0.iter().filter(|(_, open)| waits(open));
        rules.map(|(rule, _)| rule).collect()
    }

    pub(crate) fn forget(&mut self, rule: &str) {
        self.0.remove(rule);
    }

    pub(crate) fn open<'a>(
        &mut self,
        rules: impl Iterator<Item = &'a String>,
        sequence: u64,
        now: Timestamp,
    ) {
        for rule in rules {
            match self.0.get_mut(rule) {
                Some(open) => open.open(sequence, now),
                None => self.0.entry(rule.clone()).or_default().open(sequence, now),
            }
        }
    }

    pub(crate) fn close(&mut self, sequence: u64) {
        for open in self.0.values_mut() {
            open.close(sequence);
        }
    }

    pub(crate) fn sweep(&mut self, sweep: &mut Sweep, now: Timestamp) {
        self.0.retain(|_, open| {
            open.sweep(sweep, now);
            !open.is_empty()
        });
    }

    pub(crate) fn tables(&mut self, visit: VisitTable<'_>) {
        self.0.values_mut().for_each(|open| open.tables(visit));
    }
}
