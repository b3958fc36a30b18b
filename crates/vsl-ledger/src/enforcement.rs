//! Whether each decision was made before its action.

use std::collections::HashMap;

use serde::Serialize;

use crate::Entry;
use crate::audit::Reading;
use crate::entry::Key;
use crate::id::Id;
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
    /// For the few decisions that have one, the gates whose latest record denies.
    denying: HashMap<Id, Vec<Box<str>>>,
}

#[derive(Clone, Copy, Debug)]
struct Decision {
    first: u64,
    gated: bool,
    /// Whether every action so far was allowed first; `None` before any.
    guarded: Option<bool>,
}

/// What the ledger held for an entry's decision before that entry.
#[derive(Clone, Copy, Default)]
pub(crate) struct Before {
    pub(crate) gated: bool,
    pub(crate) allowed: bool,
    pub(crate) acted: bool,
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
        self.take(entry, &Reading::of(entry));
    }

    /// The verdict on one decision.
    pub fn verdict(&self, decision_id: &str) -> EnforcementVerdict {
        let mut json = Vec::new();
        crate::json::spell::write_string(&mut json, decision_id);
        self.judge(&Id::of(Raw::new(&String::from_utf8_lossy(&json))))
    }

    /// Every decision that has a gate or an action record, in order of first appearance.
    pub fn verdicts(&self) -> Vec<(String, EnforcementVerdict)> {
        let mut decisions: Vec<_> = self.decisions.iter().collect();
        decisions.sort_unstable_by_key(|(_, decision)| decision.first);
        decisions
            .into_iter()
            .map(|(id, _)| (id.to_string(), self.judge(id)))
            .collect()
    }

    pub(crate) fn take(&mut self, entry: &Entry, reading: &Reading<'_>) -> Before {
        let id = entry.fields.get(Key::DecisionId);
        if (reading.gate.is_none() && !reading.is_action) || !id.is_truthy() {
            return Before::default();
        }
        let id = Id::of(id);
        let denied = !self.denying.is_empty() && self.denying.contains_key(&id);
        let wanted = |(name, _): &(Raw<'_>, bool)| {
            self.only_gate
                .as_ref()
                .is_none_or(|only| name.text() == *only)
        };
        let gate = reading.gate.filter(wanted);
        if let Some((name, allowed)) = gate.filter(|(_, allowed)| denied || !allowed) {
            let names = self.denying.entry(id.clone()).or_default();
            names.retain(|denier| **denier != *name.json());
            names.extend((!allowed).then(|| name.json().into()));
            if names.is_empty() {
                self.denying.remove(&id);
            }
        }
        let fresh = Decision {
            first: entry.sequence,
            gated: false,
            guarded: None,
        };
        let decision = self.decisions.entry(id).or_insert(fresh);
        let before = Before {
            gated: decision.gated,
            allowed: decision.gated && !denied,
            acted: decision.guarded.is_some(),
        };
        if reading.is_action {
            decision.guarded = Some(before.allowed && decision.guarded != Some(false));
        }
        decision.gated |= gate.is_some();
        before
    }

    fn judge(&self, id: &Id) -> EnforcementVerdict {
        match self
            .decisions
            .get(id)
            .map(|decision| (decision.gated, decision.guarded))
        {
            Some((false, Some(_))) if self.only_gate.is_some() => EnforcementVerdict::NotObserved,
            Some((_, Some(false))) => EnforcementVerdict::AfterAction,
            Some((_, Some(true))) => EnforcementVerdict::BeforeAction,
            Some((_, None)) if self.denying.contains_key(id) => EnforcementVerdict::BeforeAction,
            _ => EnforcementVerdict::NotObserved,
        }
    }
}
