//! Whether each decision was made before its action.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::Summary;
use super::id::Id;
use crate::Entry;
use crate::entry::EntryKey;
use crate::json::Raw;

/// vsl-core's verdict on one decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum EnforcementVerdict {
    /// Every action came after gates that allowed it, or a denial was followed by none.
    BeforeAction,
    /// An action ran with no gate before it, or against a denial.
    AfterAction,
    /// The ledger does not show either.
    NotObserved,
}

/// Gathers the enforcement verdict of each decision from entries given in order.
#[derive(Debug, Default)]
pub struct Enforcement {
    only_gate: Option<String>,
    decisions: HashMap<Id, Decision>,
    /// The gates whose latest record denies, each with its decision's `first`.
    denying: BTreeSet<(u64, Box<str>)>,
}

/// A decision as a seal holds it, with the gates that deny it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct OpenDecision(Decision, Vec<Box<str>>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Decision {
    /// The sequence of its first gate or action record.
    first: u64,
    gated: bool,
    /// How many of its gates are denying.
    denials: u32,
    /// Whether every action so far was allowed first; `None` before any.
    guarded: Option<bool>,
}

/// What the ledger held for an entry's decision before that entry.
#[derive(Clone, Copy, Default)]
pub(super) struct Before {
    pub(super) gated: bool,
    pub(super) allowed: bool,
    pub(super) acted: bool,
}

impl Enforcement {
    /// Judges by every gate.
    pub fn new() -> Self {
        Self::default()
    }

    /// Judges by one gate alone.
    pub fn of_gate(name: impl Into<String>) -> Self {
        Self {
            only_gate: Some(name.into()),
            ..Self::default()
        }
    }

    /// Takes in the next entry.
    pub fn observe(&mut self, entry: &Entry) {
        self.take(entry, &Summary::of(entry));
    }

    /// The verdict on one decision.
    pub fn verdict(&self, decision_id: &str) -> EnforcementVerdict {
        self.decisions
            .get(&Id::of_text(decision_id))
            .map_or(EnforcementVerdict::NotObserved, |decision| {
                self.judge(*decision)
            })
    }

    /// Every decision that has a gate or an action record, in order of first appearance.
    pub fn verdicts(&self) -> Vec<(String, EnforcementVerdict)> {
        let mut decisions: Vec<_> = self.decisions.iter().collect();
        decisions.sort_unstable_by_key(|(_, decision)| decision.first);
        decisions
            .into_iter()
            .map(|(id, decision)| (id.to_string(), self.judge(*decision)))
            .collect()
    }

    pub(super) fn open(&self, id: &str) -> Option<OpenDecision> {
        let decision = *self.decisions.get(&Id::of_text(id))?;
        let denying = self.denying.range((decision.first, Box::default())..);
        let denying = denying.take_while(|(first, _)| *first == decision.first);
        Some(OpenDecision(
            decision,
            denying.map(|(_, gate)| gate.clone()).collect(),
        ))
    }

    pub(super) fn resume(&mut self, id: &str, OpenDecision(decision, gates): OpenDecision) {
        self.decisions.insert(Id::of_text(id), decision);
        (self.denying).extend(gates.into_iter().map(|gate| (decision.first, gate)));
    }

    pub(super) fn take(&mut self, entry: &Entry, summary: &Summary<'_>) -> Before {
        let id = entry.fields.get(EntryKey::DecisionId);
        if (summary.gate.is_none() && !summary.is_action) || !id.is_truthy() {
            return Before::default();
        }
        let decision = self.decisions.entry(Id::of(id)).or_insert(Decision {
            first: entry.sequence,
            gated: false,
            denials: 0,
            guarded: None,
        });
        let before = Before {
            gated: decision.gated,
            allowed: decision.gated && decision.denials == 0,
            acted: decision.guarded.is_some(),
        };
        if summary.is_action {
            decision.guarded = Some(before.allowed && decision.guarded != Some(false));
        }
        let is_judged = |name: Raw<'_>| {
            self.only_gate
                .as_ref()
                .is_none_or(|only| name.text() == *only)
        };
        if let Some((name, allowed)) = summary.gate.filter(|(name, _)| is_judged(*name)) {
            decision.gated = true;
            let gate = || (decision.first, name.json().into());
            if !allowed && self.denying.insert(gate()) {
                decision.denials = decision.denials.saturating_add(1);
            } else if allowed && decision.denials > 0 && self.denying.remove(&gate()) {
                decision.denials -= 1;
            }
        }
        before
    }

    fn judge(&self, decision: Decision) -> EnforcementVerdict {
        match decision.guarded {
            Some(_) if !decision.gated && self.only_gate.is_some() => {
                EnforcementVerdict::NotObserved
            }
            Some(false) => EnforcementVerdict::AfterAction,
            Some(true) => EnforcementVerdict::BeforeAction,
            None if decision.denials > 0 => EnforcementVerdict::BeforeAction,
            None => EnforcementVerdict::NotObserved,
        }
    }
}
