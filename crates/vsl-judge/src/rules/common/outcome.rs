//! What an outcome does to the rules' memories, as it goes on record.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use vsl_ledger::{Digest, Entry};
use vsl_limits::{Report, Timestamp};

use super::alert::Alert;
use super::bindings::Bindings;
use super::effects::Effects;
use super::plan::Plan;
use super::rule::Rule;
use crate::model::{Key, is_default};
use crate::rules::breaker::BreakerReport;
use crate::rules::fact::FactChange;
use crate::rules::limit::Settlement;
use crate::rules::loops::LoopStep;
use crate::stored::StoredAction;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OutcomeRecord {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) alerts: Vec<Alert>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) breakers: Vec<BreakerReport>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) call_id: Option<String>,
    /// The time of the allow, in whose period a settled charge counts.
    pub(crate) decided_at: Timestamp,
    /// The sequence of the allow.
    pub(crate) decision: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) facts: Vec<FactChange>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) instead: Option<Box<Instead>>,
    /// The check value of the store's key, where it is not the last on record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) key: Option<Digest>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) loops: Vec<LoopStep>,
    pub(crate) ok: bool,
    pub(crate) run: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) settled: Vec<Settlement>,
    pub(crate) tool: String,
    /// The result could not be read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) unreadable: bool,
    /// The allow's values were erased or missing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) without_values: bool,
}

/// What ran in place of the action that was allowed. No decision allowed it, so its entry has a
/// decision id of its own, which no gate has.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Instead {
    pub(crate) action: StoredAction,
    /// The id of the allow, or of the decision that stopped it.
    pub(crate) of: String,
}

impl OutcomeRecord {
    /// Whether it restricts no less than `due`, for an allow with these `effects`.
    pub(crate) fn is_as_strict_as(
        &self,
        due: &Self,
        effects: &Effects,
        rules: &BTreeMap<String, Arc<Rule>>,
    ) -> bool {
        let is_unknown = |rule: &str| {
            self.facts
                .iter()
                .any(|it| it.rule == rule && it.error.is_some())
        };
        let within = |one: &Self, other: &Self| {
            (one.facts.iter()).all(|it| is_unknown(&it.rule) || other.facts.contains(it))
        };
        let charges = effects.charges.iter().all(|charge| {
            let actual = |record: &Self| {
                let settled = record.settled.iter().find(|it| it.rule == charge.rule);
                settled.map_or(charge.amount, |it| it.actual)
            };
            let rule = rules.get(&charge.rule).map(|it| &**it);
            actual(self) >= actual(due).min(charge.at_worst(rule))
        });
        let failures = |record: &Self| {
            record
                .breakers
                .iter()
                .filter(|it| it.report == Report::Failure)
                .count()
        };
        within(self, due)
            && within(due, self)
            && charges
            && failures(self) >= failures(due)
            && self.loops.len() >= due.loops.len()
    }

    /// The id of the allow that it ends, given its `entry`.
    pub(crate) fn allow_id(&self, entry: &Entry) -> String {
        match &self.instead {
            Some(instead) => instead.of.clone(),
            None => entry.decision_id().unwrap_or_default().into_owned(),
        }
    }
}

/// A replay cannot recompute the action, which only the executor saw, so it is not compared.
impl PartialEq for Instead {
    fn eq(&self, other: &Self) -> bool {
        self.of == other.of
    }
}

/// An outcome, as the rules see it.
pub(crate) struct Settling<'a> {
    /// The active policy's rules.
    pub(crate) rules: &'a BTreeMap<String, Arc<Rule>>,
    /// What the decision did.
    pub(crate) effects: &'a Effects,
    /// The active policy is the one that decided.
    pub(crate) is_same_policy: bool,
    /// The call that ran, and its result.
    pub(crate) bindings: Bindings<'a>,
    pub(crate) ok: bool,
    /// If that call is not the one that was allowed: the rules for its tool.
    pub(crate) instead: Option<&'a Plan>,
    /// If it may not be, since the decision's arguments are gone: that call, and those rules.
    pub(crate) unchecked: Option<(Bindings<'a>, &'a Plan)>,
    pub(crate) secret: Option<Key>,
    /// The decision's values are gone.
    pub(crate) is_gone: bool,
    /// The twin of the call's fingerprint.
    pub(crate) call_twin: Option<u64>,
}

impl Settling<'_> {
    pub(crate) fn rule(&self, name: &str) -> Option<&Rule> {
        self.rules.get(name).map(|rule| &**rule)
    }

    pub(crate) fn reads_result(&self, rule: &str) -> bool {
        self.rule(rule).is_some_and(Rule::reads_result)
    }
}

/// What one rule takes from an outcome.
#[derive(PartialEq)]
pub(crate) struct OutcomeUse {
    /// An outcome can change its memory.
    pub(crate) is_affected: bool,
    /// It reads the result even if none of its expressions does.
    pub(crate) digests_result: bool,
    /// With its `when`, these are equal for two rules that take the same from the same results.
    pub(crate) terms: Vec<Option<String>>,
}
