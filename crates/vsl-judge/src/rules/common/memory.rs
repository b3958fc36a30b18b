//! What a kind of rule that remembers must do besides judging.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use vsl_ledger::Entry;
use vsl_limits::{BreakerConfig, Timestamp, Window};

use super::bindings::Bindings;
use super::by_key::ByKey;
use super::effects::Effects;
use super::keys::may_hold;
use super::outcome::{OutcomeRecord, OutcomeUse, Settling};
use super::outline::{RuleOutline, RuleOutlines};
use super::rule::Rule;
use super::rule_key::RuleKey;
use super::runs::{Run, Runs};
use super::stop::RuleResult;
use crate::model::{Field, Key};
use crate::rules::limit::Spent;
use crate::said::{Origin, VisitNeed};
use crate::stored::StoredAction;
use crate::table::{Among, Sweep, VisitTable};

/// The memory of one kind of rule, for all the rules of that kind. No method has a default.
pub(crate) trait RuleMemory {
    /// What the fold must know of `rule`, which is of this kind.
    fn outline(&self, rule: &Rule, private: &[Field], outline: &mut RuleOutline);

    /// Notes that `rule` erred. In observe mode the action runs all the same.
    fn note_error(&self, rule: &Rule, why: &str, effects: &mut Effects);

    /// Adds to `record` what an outcome does to this kind's rules. The decision says which rules
    /// applied, and the policy now active what they take. On an error, take what restricts more.
    fn settle(&self, settling: &Settling<'_>, record: &mut OutcomeRecord);

    /// Changes the memory as a record says. It evaluates nothing.
    fn fold(&self, event: FoldEvent<'_>, held: &mut HeldMut<'_>);

    /// Adds to a record that is about to be written the twins and aliases of this kind's values.
    fn blind(&self, written: &mut Written<'_>, blinding: &Blinding<'_>);

    /// Visits the values in the memory that still restrict: those `among` these, and perhaps others.
    fn needs(&self, _: &Held<'_>, _: Among<'_>, _: VisitNeed<'_>) {}

    /// The same for what it holds in one run.
    fn needs_in(&self, _: &Run, _: VisitNeed<'_>) {}

    /// Whether a replay lacks a value that the rule `name` had for `run`.
    fn has_erased(
        &self,
        name: &str,
        key: Option<&str>,
        counters: &Counters,
        run: Option<&Run>,
    ) -> bool;

    /// A restriction that only the store's key can recognise, and how to give it up.
    fn need_of_key(&self, held: &Held<'_>) -> Option<String>;

    /// Whether the next policy would drop something by which the rule `name` restricts agents.
    fn is_lost(&self, name: &str, held: &Held<'_>, next: &Succession<'_>) -> bool;

    /// What `vsl activate --reset` clears, and what becomes of it.
    fn reset_words(&self) -> (&'static str, &'static str);

    /// What `vsl clear` would forget of the rule `name`, and whether there is any of that; `None`
    /// if the kind cannot be cleared.
    fn clearing(
        &self,
        name: &str,
        only: Option<&str>,
        held: &Held<'_>,
    ) -> Option<(Forgotten, bool)>;

    /// What `rule` takes from an outcome.
    fn outcome_use(&self, rule: &Rule) -> OutcomeUse;

    /// In a replay, which has no results: copies into `due` what only the executor could know.
    fn believe(&self, settling: &Settling<'_>, reported: &OutcomeRecord, due: &mut OutcomeRecord);

    /// In a replay: why `rule` cannot be judged as it was, for want of something that is not stored.
    fn doubt(&self, rule: &Rule, gaps: &Gaps<'_>) -> Option<String>;

    /// In a replay: why a mask or the store's key may explain a difference in `rule`.
    fn masked_doubt(&self, rule: &Rule, compared: &Compared<'_>) -> Option<&'static str>;
}

/// The memories that are kept by rule and key, whatever the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Counters {
    pub(crate) limits: BTreeMap<String, ByKey<Window, Spent>>,
    pub(crate) breakers: BTreeMap<String, ByKey<BreakerConfig, vsl_limits::Breaker>>,
}

impl Counters {
    pub(crate) fn len(&self) -> usize {
        let Self { limits, breakers } = self;
        let limits = limits.values().map(|it| it.slots().len());
        limits
            .chain(breakers.values().map(|it| it.slots().len()))
            .sum()
    }

    /// A circuit never lapses.
    pub(crate) fn sweep(&mut self, sweep: &mut Sweep, now: Timestamp) {
        for limit in self.limits.values_mut() {
            limit.sweep(sweep, |window, it| it.total.has_lapsed(*window, now));
        }
    }

    pub(crate) fn tables(&mut self, visit: VisitTable<'_>) {
        let Self { limits, breakers } = self;
        for rule in limits.values_mut() {
            rule.tables(visit);
        }
        for rule in breakers.values_mut() {
            rule.tables(visit);
        }
    }
}

/// The rules' memories, to read.
pub(crate) struct Held<'a> {
    pub(crate) counters: &'a Counters,
    pub(crate) runs: &'a Runs,
    /// The active policy's.
    pub(crate) rules: &'a RuleOutlines,
    pub(crate) now: Timestamp,
}

/// The rules' memories, to change.
pub(crate) struct HeldMut<'a> {
    pub(crate) counters: &'a mut Counters,
    pub(crate) runs: &'a mut Runs,
    /// The active policy's; in an activation, those of the one that ends.
    pub(crate) rules: &'a RuleOutlines,
    pub(crate) entry: &'a Entry,
    pub(crate) origin: Origin,
    pub(crate) now: Timestamp,
}

/// A record that is about to be written.
pub(crate) enum Written<'a> {
    Allow {
        run: &'a str,
        effects: &'a mut Effects,
    },
    Outcome(&'a mut OutcomeRecord),
}

/// What its twins and aliases are made from.
pub(crate) struct Blinding<'a> {
    pub(crate) held: Held<'a>,
    pub(crate) key: &'a Key,
    /// The twins of earlier entries are under another key.
    pub(crate) key_since: u64,
    /// That of its entry.
    pub(crate) sequence: u64,
}

/// What has happened to the memories.
#[derive(Clone, Copy)]
pub(crate) enum FoldEvent<'a> {
    Allow {
        run: &'a str,
        action: Option<&'a StoredAction>,
        effects: &'a Effects,
    },
    Outcome {
        outcome: &'a OutcomeRecord,
        /// The time of its allow, after any correction of the clock.
        decided_at: Timestamp,
    },
    Activation {
        next: &'a RuleOutlines,
        reset: &'a BTreeSet<String>,
        /// Whether a rule's memory passes to the next policy.
        carried: &'a dyn Fn(&str) -> bool,
    },
    Forget(&'a Forgotten),
}

/// What a person has cleared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Forgotten {
    Run(String),
    /// In one run, or in all.
    Loop {
        rule: String,
        run: Option<String>,
    },
    /// Under one key, or under all.
    Breaker {
        rule: String,
        key: Option<RuleKey>,
    },
}

impl Forgotten {
    /// The rule, and the one run or key, if a rule was cleared.
    pub(crate) fn cleared(&self) -> Option<(&str, Option<&str>)> {
        match self {
            Self::Run(_) => None,
            Self::Loop { rule, run } => Some((rule, run.as_deref())),
            Self::Breaker { rule, key } => Some((rule, key.as_ref().map(RuleKey::text))),
        }
    }

    pub(crate) fn run(&self) -> Option<&String> {
        match self {
            Self::Run(run) => Some(run),
            Self::Loop { run, .. } => run.as_ref(),
            Self::Breaker { .. } => None,
        }
    }

    /// Whether the `only` of a `vsl clear` would name a run, and not a breaker's key.
    pub(crate) fn is_by_run(&self) -> bool {
        !matches!(self, Self::Breaker { .. })
    }
}

/// What becomes of one rule under the next policy.
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub(crate) struct Succession<'a> {
    /// The next policy's rule of the same name.
    pub(crate) successor: Option<&'a Rule>,
    /// The rule goes on under another name, even if some other rule takes its own.
    pub(crate) is_renamed: bool,
    /// It keeps its name, and what it has counted still means the same.
    pub(crate) is_carried: bool,
    /// An allowed action has yet to report to it.
    pub(crate) is_awaited: bool,
    /// A call has the same fingerprint under both policies.
    pub(crate) same_calls: bool,
    /// If it counts by cluster: the clusters that some agent leaves, to start from nothing in
    /// another. An agent in none has the empty name.
    pub(crate) clusters_left: BTreeSet<&'a str>,
}

impl Succession<'_> {
    /// Whether what was counted under some key may be lost.
    pub(crate) fn drops_any(&self) -> bool {
        !self.is_carried || !self.clusters_left.is_empty()
    }

    pub(crate) fn drops(&self, key: &str) -> bool {
        !self.is_carried || may_hold(key, &self.clusters_left)
    }
}

/// What a replay lacks for one rule of one decision.
pub(crate) struct Gaps<'a> {
    pub(crate) bindings: Bindings<'a>,
    pub(crate) private: &'a [Field],
    /// The policy that recorded the action may have had private fields.
    pub(crate) may_be_private: bool,
    pub(crate) lacks_secret: bool,
    /// This is a trial of another policy, and the rule needs results that no recorded rule took.
    pub(crate) lacks_results: bool,
}

pub(crate) const NO_SECRET: &str =
    "its digests are keyed by the ledger's secret, which was not given";
pub(crate) const NO_RESULTS: &str = "it needs tools' results, which are not stored";

pub(crate) fn not_stored(field: &Field) -> String {
    format!("`{field}` was not stored")
}

/// One rule's part in a decision, as recorded and as replayed.
pub(crate) struct Compared<'a> {
    pub(crate) bindings: Bindings<'a>,
    /// Why the action's digests cannot be had again, if a mask or the key is the cause.
    pub(crate) lost_digests: Option<&'static str>,
    pub(crate) recorded: (Option<RuleResult>, &'a Effects),
    pub(crate) due: (Option<RuleResult>, &'a Effects),
}
