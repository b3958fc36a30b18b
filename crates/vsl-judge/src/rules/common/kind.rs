//! What a kind of rule must say and do.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_limits::Amount;

use super::bindings::Bindings;
use super::effects::{Effects, ProposedEffects};
use super::host::{HostRule, RecordedObservations};
use super::memory::{Counters, RuleMemory};
use super::plan::Plan;
use super::rule::Rule;
use super::stop::Stop;
use crate::expression::Expression;
use crate::model::{Field, Key};
use crate::rules::grant::Grants;

/// The settings of one kind of rule. No method has a default, so none can be forgotten.
pub(crate) trait RuleKind {
    /// What the kind keeps between decisions.
    fn memory() -> Option<&'static dyn RuleMemory>
    where
        Self: Sized;

    /// Begin by taking `self` apart with no `..`, so that an expression which is left out does not
    /// compile. The checks on private fields see only what is declared.
    fn declare(&self) -> Declaration<'_>;

    /// Its settings in words, less its expressions. They are hashed for a rule built in code, so
    /// the wording is part of the format.
    fn describe(&self) -> Vec<Option<String>>;

    /// Refuses settings that have no meaning.
    fn check(&self) -> Result<(), String>;

    /// Judges an action to which `rule` applies. An error denies under the rule's name.
    fn judge(
        &self,
        rule: &Rule,
        input: &RuleInput<'_>,
        proposed: &mut ProposedEffects,
    ) -> Judged<'_>;

    /// Decides an action that was allowed and counted before, and that comes back as a retry
    /// or a token. `again` has what `judge` made of it this time. Nothing is counted twice.
    fn judge_again<'r>(
        &self,
        rule: &Rule,
        input: &RuleInput<'_>,
        again: Again<'_, 'r>,
    ) -> Judged<'r>;
}

/// `None` if the rule has no objection.
pub(crate) type Judged<'r> = Result<Option<Stop<'r>>, String>;

/// What the rest of the judge must know of a rule.
pub(crate) struct Declaration<'a> {
    /// The kind's name on record.
    pub(crate) name: &'static str,
    pub(crate) expressions: Vec<Slot<'a>>,
    /// If it always asks people: the fields that may differ between the request and its retry.
    pub(crate) ignores: Option<&'a [Field]>,
    /// The program's own code that it needs run beforehand.
    pub(crate) host: Option<HostRule>,
}

impl<'a> Declaration<'a> {
    /// For a kind that neither always asks people nor runs the program's code.
    pub(crate) fn new(name: &'static str, expressions: Vec<Slot<'a>>) -> Self {
        Self {
            name,
            expressions,
            ignores: None,
            host: None,
        }
    }
}

/// One expression of a rule.
#[derive(Clone, Copy)]
pub(crate) struct Slot<'a> {
    /// Its key in a policy file.
    pub(crate) key: &'static str,
    pub(crate) expression: &'a Expression,
    pub(crate) phase: Phase,
    pub(crate) on_record: OnRecord,
}

/// When an expression is evaluated, and what for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// With the decision, which depends on it.
    Verdict,
    /// With the decision, only to be remembered.
    Allow,
    /// With the outcome, on the action as it was stored. It may read `result`.
    Outcome,
}

/// What goes on record of an expression's value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnRecord {
    /// At most a truth or a keyed digest.
    No,
    /// The value, so it may read no private field.
    Value,
    /// The value as a key, which is a keyed digest if it reads a private field.
    Key,
}

impl<'a> Slot<'a> {
    /// A slot for each of `expressions`.
    pub(crate) fn each(
        key: &'static str,
        expressions: impl IntoIterator<Item = &'a Expression>,
        phase: Phase,
        on_record: OnRecord,
    ) -> Vec<Self> {
        let slot = |expression| Self {
            key,
            expression,
            phase,
            on_record,
        };
        expressions.into_iter().map(slot).collect()
    }
}

/// All that a rule may read as it judges.
#[derive(Clone, Copy)]
pub(crate) struct RuleInput<'a> {
    pub(crate) bindings: Bindings<'a>,
    pub(crate) counters: &'a Counters,
    pub(crate) grants: &'a Grants,
    pub(crate) seen: &'a RecordedObservations,
    pub(crate) plan: &'a Plan,
    pub(crate) private: &'a [Field],
    /// The secret of a policy with private fields.
    pub(crate) secret: Option<Key>,
    /// In version 1, false once too many exhausted Fallbacks waited for a change of policy.
    pub(crate) may_intervene: bool,
    /// A record of version 1 is being replayed.
    pub(crate) is_version_1: bool,
}

/// An action that was allowed before, as one rule now finds it.
pub(crate) struct Again<'a, 'r> {
    pub(crate) earlier: &'a Allowed,
    pub(crate) stop: Option<Stop<'r>>,
    /// What the rule would count if the action were new.
    pub(crate) effects: &'a Effects,
}

impl<'r> Again<'_, 'r> {
    /// For a fact or a loop: the new objection, if any. It is an error if the earlier allow neither
    /// added to `rule` nor will with its outcome.
    pub(crate) fn if_counted(self, rule: &str) -> Judged<'r> {
        let (awaited, facts) = (&self.earlier.awaited_by, &self.earlier.facts);
        if !awaited.iter().any(|it| it == rule) && !facts.iter().any(|(it, _)| it == rule) {
            return Err(UNCOUNTED.to_owned());
        }
        Ok(self.stop)
    }
}

/// Why a rule denies an action that it would now count in another way.
pub(crate) const UNCOUNTED: &str =
    "it would now count the action otherwise than when that was allowed; ask anew";

/// An allow that a retry or a token may use again without a second charge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Allowed {
    pub(crate) decision: String,
    /// The sequence of the allow that takes the outcome.
    pub(crate) permit: u64,
    pub(crate) tool: String,
    pub(crate) policy: Digest,
    /// The facts that it added to, and how long that left each.
    pub(crate) facts: Vec<(String, Option<usize>)>,
    /// By fact, how many of its values are only counted once that is full.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) spare: BTreeMap<String, u64>,
    /// The rules that take something from its outcome.
    pub(crate) awaited_by: Vec<String>,
    /// The rules for which people approved it.
    pub(crate) approved: Vec<String>,
    /// The requests whose remembered approvals it rests on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) remembered: Vec<String>,
    /// For each limit, the slot of the total and the amount.
    pub(crate) charges: Vec<(String, String, Amount)>,
}
