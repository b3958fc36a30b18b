//! How facts gain values, and what an activation or a replay must know of them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use vsl_ledger::json::Value;
use vsl_ledger::values::Ranges;

use super::{Fact, Remembered, is_fact};
use crate::expression::Expression;
use crate::mask::NOT_KEPT;
use crate::mask::{Masked, Masker, Origins, holds_mask, is_unknown};
use crate::model::{Field, is_default, version_of};
use crate::rules::{
    Bindings, Blinding, Compared, Counters, Effects, FoldEvent, Forgotten, Gaps, Held, HeldMut,
    OutcomeRecord, OutcomeUse, Rule, RuleMemory, RuleOutline, Run, Settling, Succession, Written,
    flag,
};
use crate::said::{Blind as _, Need, VisitNeed};

const NOT_AS_ALLOWED: &str = "another call ran in place of one that would have added to it";

/// On record with an allow or an outcome: what a fact gains, or why it can no longer be known.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "they are the record's members"
)]
pub(crate) struct FactChange {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) add: Vec<Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) distinct: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
    /// `add` as JSON text too, if a number in it has more digits than a ledger keeps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) exact: Option<String>,
    /// It takes the fact past its limit, so that repeats are only counted from now on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) fills: bool,
    /// Its values are gone.
    #[serde(default, skip_serializing)]
    pub(crate) is_gone: bool,
    /// Each of its values is among the `repeats` or the `overflows`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_spare: bool,
    /// The places in `add` of the new values for which the fact has no room.
    #[serde(default, skip_serializing_if = "Ranges::is_empty")]
    pub(crate) overflows: Ranges,
    /// The places of those that it need not keep to know that it has them.
    #[serde(default, skip_serializing_if = "Ranges::is_empty")]
    pub(crate) repeats: Ranges,
    pub(crate) rule: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) twin: Option<Vec<Value>>,
}

impl FactChange {
    /// What it adds; `None` if that is gone.
    pub(super) fn values(&self) -> Result<Option<Vec<Value>>, String> {
        match (&self.error, self.exact.as_deref().map(str::parse)) {
            (Some(why), _) => Err(why.clone()),
            (None, None) => Ok((!self.is_gone).then(|| self.add.clone())),
            (None, Some(Ok(Value::Array(values)))) => Ok(Some(values)),
            (None, Some(_)) => Err("its record cannot be read".to_owned()),
        }
    }

    /// The places of the values that a full fact does not keep.
    pub(super) fn spare(&self) -> Ranges {
        let mut spare = self.repeats.clone();
        spare.add(&self.overflows);
        spare
    }

    /// How many values a full fact only counts for it, if any.
    pub(crate) fn counted(&self) -> Option<u64> {
        Some(self.spare().count()).filter(|count| *count > 0 && !self.distinct)
    }

    pub(crate) fn unknown(rule: &str, why: &str) -> Self {
        Self {
            error: Some(why.to_owned()),
            rule: rule.to_owned(),
            ..Self::default()
        }
    }
}

/// Two changes are equal if they do the same, although recording may have rounded the `add` of one
/// and a later release may word an error otherwise.
impl PartialEq for FactChange {
    fn eq(&self, other: &Self) -> bool {
        let exact = |change: &Self| {
            change
                .exact
                .as_deref()
                .map(|text| text.parse::<Value>().ok())
        };
        (&self.rule, self.distinct, self.error.is_some())
            == (&other.rule, other.distinct, other.error.is_some())
            && exact(self) == exact(other)
            && (self.exact.is_some() || self.add == other.add)
    }
}

pub(super) struct Facts;

impl RuleMemory for Facts {
    /// A fact outlasts any policy, so the fold needs no more than its definition.
    fn outline(&self, _: &Rule, _: &[Field], _: &mut RuleOutline) {}

    /// Marks the fact unknown, so that later rules do not read it as empty.
    fn note_error(&self, rule: &Rule, why: &str, effects: &mut Effects) {
        effects.facts.push(FactChange::unknown(&rule.name, why));
    }

    fn settle(&self, settling: &Settling<'_>, record: &mut OutcomeRecord) {
        let Settling {
            effects, bindings, ..
        } = settling;
        let awaiting = (effects.awaited_by.iter().filter(|_| settling.ok))
            .filter_map(|rule| Some((rule, settling.rule(rule).and_then(Fact::of)?)));
        let Some(plan) = settling.instead else {
            record.facts.extend(awaiting.map(|(rule, fact)| {
                let foreseen = effects.foreseen.iter().find(|it| it.rule == *rule);
                let foreseen = foreseen.filter(|_| settling.is_same_policy).cloned();
                foreseen.unwrap_or_else(|| fact.change(rule, bindings))
            }));
            return doubt_unchecked(settling, record);
        };
        for rule in plan.rules_for(bindings.cluster) {
            let Some(fact) = Fact::of(rule).filter(|fact| settling.ok || !fact.on_success) else {
                continue;
            };
            let change = match rule.when.as_ref().map(|when| bindings.truth(when)) {
                Some(Ok(false)) => continue,
                Some(Err(why)) => FactChange::unknown(&rule.name, &why),
                Some(Ok(true)) | None => fact.change(&rule.name, bindings),
            };
            if !effects.facts.contains(&change) {
                record.facts.push(change);
            }
        }
        // A fact may permit as well as restrict, so it is neither added to nor left as it was.
        for (rule, _) in awaiting {
            if record.facts.iter().all(|change| change.rule != *rule) {
                record.facts.push(FactChange::unknown(rule, NOT_AS_ALLOWED));
            }
        }
    }

    fn fold(&self, event: FoldEvent<'_>, held: &mut HeldMut<'_>) {
        let (run, changes, is_allow) = match event {
            FoldEvent::Allow { run, effects, .. } => (run, &effects.facts, true),
            FoldEvent::Outcome { outcome, .. } => (&*outcome.run, &outcome.facts, false),
            FoldEvent::Activation { reset, .. } => return forget(reset, held),
            FoldEvent::Forget(_) => return,
        };
        for change in changes {
            held.runs.enter(run, held.now, |run| {
                run.remember(change, held.origin, is_allow, version_of(held.entry));
            });
        }
    }

    fn blind(&self, written: &mut Written<'_>, Blinding { held, key, .. }: &Blinding<'_>) {
        let (run, changes) = match written {
            Written::Allow { run, effects } => (*run, &mut effects.facts),
            Written::Outcome(outcome) => (&*outcome.run, &mut outcome.facts),
        };
        for change in changes.iter_mut() {
            change.twin = change.values().ok().flatten().and_then(|it| it.blind(key));
        }
        Run::foresee(held.runs.get(run, held.now).as_deref(), changes);
    }

    fn needs_in(&self, run: &Run, visit: VisitNeed<'_>) {
        for (rule, fact) in &run.facts {
            let need = Need::Fact(rule.clone());
            (fact.iter().flat_map(Remembered::traces)).for_each(|it| visit(&need, it));
        }
    }

    /// A rule that reads an erased fact meets a mask or an error, which a replay knows.
    fn has_erased(&self, _: &str, _: Option<&str>, _: &Counters, _: Option<&Run>) -> bool {
        false
    }

    fn need_of_key(&self, held: &Held<'_>) -> Option<String> {
        let (run, fact) = (held.runs.live(held.now))
            .find_map(|(name, run)| Some((name, run.masked_facts().next()?.0.to_owned())))?;
        Some(format!(
            "the fact `{fact}` cannot be read in the run {run:?}; to forget it, end that run with `vsl end-run`"
        ))
    }

    fn is_lost(&self, name: &str, held: &Held<'_>, next: &Succession<'_>) -> bool {
        (next.is_renamed || next.successor.and_then(Fact::of).is_none())
            && (next.is_awaited || held.runs.live(held.now).any(|(_, run)| run.holds(name)))
    }

    fn reset_words(&self) -> (&'static str, &'static str) {
        ("values of", "forgotten in every run")
    }

    fn clearing(&self, _: &str, _: Option<&str>, _: &Held<'_>) -> Option<(Forgotten, bool)> {
        None
    }

    fn outcome_use(&self, rule: &Rule) -> OutcomeUse {
        let terms = |it: &Fact| vec![Some(it.value.to_string()), flag(it.distinct, "distinct")];
        OutcomeUse {
            is_affected: true,
            digests_result: false,
            terms: Fact::of(rule).map(terms).unwrap_or_default(),
        }
    }

    fn believe(&self, settling: &Settling<'_>, reported: &OutcomeRecord, due: &mut OutcomeRecord) {
        for due in &mut due.facts {
            if let Some(said) = reported.facts.iter().find(|said| said.rule == due.rule)
                && let Some(fact) = settling.rule(&due.rule).and_then(Fact::of)
                && (settling.reads_result(&due.rule)
                    || may_be_masked(said, due, &fact.value, &settling.bindings))
            {
                due.clone_from(said);
            }
        }
    }

    /// A fact denies nothing. The doubt falls on the rules that read it.
    fn doubt(&self, _: &Rule, _: &Gaps<'_>) -> Option<String> {
        None
    }

    fn masked_doubt(&self, rule: &Rule, compared: &Compared<'_>) -> Option<&'static str> {
        let (value, bindings) = (&Fact::of(rule)?.value, &compared.bindings);
        let (recorded, due) = (compared.recorded.1, compared.due.1);
        let is_own = |it: &&FactChange| it.rule == rule.name;
        let [was, is] = [recorded, due].map(|it| it.facts.iter().find(is_own));
        let differs = (recorded.foreseen.iter().any(|it| is_own(&it))
            && bindings.reads_mask(value))
            || (was.zip(is))
                .is_some_and(|(was, is)| was != is && may_be_masked(was, is, value, bindings));
        differs.then_some(Masked::UNKNOWN)
    }
}

/// Forgets, in every run, the facts that an activation resets.
fn forget(reset: &BTreeSet<String>, held: &mut HeldMut<'_>) {
    for name in (reset.iter()).filter(|name| held.rules.get(*name).is_some_and(is_fact)) {
        let has_it = |run: &Run| run.facts.contains_key(name);
        held.runs.alter(None, has_it, |run| {
            run.facts.remove(name);
            (run.facts_changed).insert(name.clone(), held.entry.sequence());
        });
    }
}

/// Whether masks can explain why a replay gives `due` for a fact whose record says `recorded`.
fn may_be_masked(
    recorded: &FactChange,
    due: &FactChange,
    value: &Expression,
    bindings: &Bindings<'_>,
) -> bool {
    let is_due =
        |key| Origins::reveal(&recorded.add, &Vec::from_iter(&due.add), Masker(key)) == due.add;
    due.error.as_deref().is_some_and(is_unknown)
        || bindings.reads_mask(value)
        || (recorded.add.iter().any(holds_mask)
            && (bindings.masking.lacks_key() || bindings.masking.key.is_some_and(is_due)))
}

/// Another call may have run than the allowed one, so a fact that reads arguments is unknown.
fn doubt_unchecked(settling: &Settling<'_>, record: &mut OutcomeRecord) {
    let Some((claimed, plan)) = &settling.unchecked else {
        return;
    };
    for rule in plan.rules_for(claimed.cluster) {
        let is_due = Fact::of(rule).is_some_and(|fact| settling.ok || !fact.on_success);
        let reads_args = || (rule.slots().iter()).any(|it| it.expression.reads_variable("args"));
        let applies = || {
            settling.effects.awaited_by.contains(&rule.name)
                || rule.when.iter().all(|it| claimed.truth(it) != Ok(false))
        };
        if is_due && reads_args() && applies() {
            record.facts.retain(|it| it.rule != rule.name);
            record.facts.push(FactChange::unknown(&rule.name, NOT_KEPT));
        }
    }
}
