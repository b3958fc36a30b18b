//! Which parts of a recomputed decision rest on something that is not on record.

use std::collections::{BTreeMap, BTreeSet};

use crate::decide::Judging;
use crate::expression::Expression;
use crate::mask::{Masked, NOT_KEPT};
use crate::model::{Field, Verdict, built_in, owner_of, rule_of};
use crate::record::DecisionRecord;
use crate::rules::approval::OpenRequest;
use crate::rules::{Compared, Gaps, NO_SECRET, Phase, Rule, RuleResult, not_stored};
use crate::state::RowTable;

/// The doubt whether an action is the one that its token or idempotency key was for.
pub(crate) const BINDING: &str = "vsl:binding";

/// Why, by rule, a replay may differ from what was found live. What people
/// said about the action counts as the rule `vsl:rejected`.
pub(crate) type Doubts = BTreeMap<String, String>;

/// What a replay lacks for one decision.
pub(super) struct Shortfall<'a> {
    pub(super) judging: &'a Judging<'a>,
    /// The policy that recorded the action may have had private fields.
    pub(super) may_be_private: bool,
    pub(super) lacks_secret: bool,
    /// In a trial of another policy, its rules that need results which were not kept.
    pub(super) uninformed: Option<&'a BTreeSet<String>>,
}

impl Shortfall<'_> {
    pub(super) fn doubts(&self, due: &DecisionRecord) -> Doubts {
        let Judging {
            input,
            plan,
            bindings,
            ..
        } = self.judging;
        let (action, omitted) = (bindings.action, bindings.omitted.first());
        let is_whole = omitted.is_none() && !self.lacks_secret;
        let extension = rule_of(&action.tool);
        let lacks_extension = extension.is_some() && input.extension.is_none();
        if due.rule.as_deref() == Some(built_in::HALTED)
            || (is_whole && !plan.has_host_rules && self.uninformed.is_none() && !lacks_extension)
        {
            return Doubts::new();
        }
        let mut doubts = Doubts::new();
        for rule in plan.rules_for(bindings.cluster) {
            let applied = due.results.get(&rule.name) != Some(&RuleResult::Skip);
            let why = rule.when.as_ref().and_then(|when| self.of_expression(when));
            if let Some(why) = why.or_else(|| applied.then(|| self.of_rule(rule)).flatten()) {
                doubts.insert(rule.name.clone(), format!("rule `{}`: {why}", rule.name));
            }
        }
        let mut rejected = bindings.memory.into_iter().flat_map(|run| &run.rejected);
        let asks_people = due.approval.is_some()
            || rejected.any(|it| it.tool == action.tool && it.subject.identity == action.agent);
        let first = |key| {
            input
                .state
                .repeats
                .get(&action.agent, key, bindings.masking.key, bindings.now)
        };
        let reuses =
            action.redeems.is_some() || action.idempotency_key.as_deref().and_then(first).is_some();
        let missing = || omitted.map_or_else(|| NO_SECRET.to_owned(), not_stored);
        for (applies, rule, what) in [
            (asks_people, built_in::REJECTED, "a request"),
            (reuses, BINDING, "an earlier allow"),
        ] {
            if applies && !is_whole {
                doubts.insert(
                    rule.to_owned(),
                    format!("matching it to {what}: {}", missing()),
                );
            }
        }
        if let Some(rule) = extension.filter(|_| lacks_extension || omitted.is_some()) {
            let why = if lacks_extension {
                "the extension that judged it was not given, in that version".to_owned()
            } else {
                missing()
            };
            doubts.insert(rule.clone(), format!("`{rule}`: {why}"));
        }
        doubts
    }

    fn of_rule(&self, rule: &Rule) -> Option<String> {
        if rule.declare().host.is_some() {
            return Some("it is a host's closure".to_owned());
        }
        let gaps = Gaps {
            bindings: self.judging.bindings,
            private: &self.judging.policy.parts().private,
            may_be_private: self.may_be_private,
            lacks_secret: self.lacks_secret,
            lacks_results: self.uninformed.is_some_and(|it| it.contains(&rule.name)),
        };
        let own = rule.kind.memory().and_then(|it| it.doubt(rule, &gaps));
        own.or_else(|| {
            let mut judged = (rule.slots().into_iter()).filter(|it| it.phase != Phase::Outcome);
            judged.find_map(|slot| self.of_expression(slot.expression))
        })
    }

    fn of_expression(&self, expression: &Expression) -> Option<String> {
        let bindings = &self.judging.bindings;
        if let Some(field) = expression.needs_any(bindings.omitted) {
            return Some(not_stored(field));
        }
        let facts = (self.uninformed?.iter()).map(|rule| Field::variable("facts").join(rule));
        if let Some(fact) = expression.reads_any(&facts.collect::<Vec<_>>()) {
            return Some(format!(
                "`{fact}` needs tools' results, which are not stored"
            ));
        }
        let was_resolved = |path: &String| bindings.paths.is_some_and(|it| it.contains_key(path));
        (!expression.paths(bindings).iter().all(was_resolved))
            .then(|| "it asks about a path that was not resolved at the time".to_owned())
    }
}

/// The rules that met a mask as `due` was judged, and those for which the true values may have given
/// another result than their masks do.
pub(super) fn masked_doubts(
    judging: &Judging<'_>,
    lost_digests: Option<&'static str>,
    recorded: &DecisionRecord,
    due: &DecisionRecord,
) -> Doubts {
    let (bindings, mut doubts) = (judging.bindings, Doubts::new());
    let mut doubt =
        |rule: &str, why: &str| drop(doubts.insert(rule.to_owned(), format!("`{rule}`: {why}")));
    due.unknown.iter().for_each(|(rule, why)| doubt(rule, why));
    if let Some(why) = lost_digests {
        if recorded.rule.as_deref() == Some(built_in::REJECTED) && due.rule != recorded.rule {
            doubt(built_in::REJECTED, why);
        }
        if bindings.action.redeems.is_some() || bindings.action.idempotency_key.is_some() {
            doubt(BINDING, why);
        }
    }
    // Values that its writer lacked may be back. A forged denial gains nothing, unless it hides a halt.
    let lacked = recorded.verdict != Verdict::Allow
        && due.verdict != Verdict::Halt
        && recorded.reason.iter().any(|it| it.ends_with(NOT_KEPT));
    // Otherwise the record may be forged, so it can raise a doubt only where the rule itself meets a mask.
    for rule in judging.plan.rules_for(bindings.cluster) {
        let [was, is] = [recorded, due].map(|it| it.results.get(&rule.name).copied());
        let compared = Compared {
            bindings,
            lost_digests,
            recorded: (was, &recorded.effects),
            due: (is, &due.effects),
        };
        let reads_mask = || (rule.slots().iter()).any(|slot| bindings.reads_mask(slot.expression));
        let has_erred = was != is && was == Some(RuleResult::Error);
        if has_erred && lacked {
            doubt(&rule.name, NOT_KEPT);
        } else if has_erred && reads_mask() {
            doubt(&rule.name, Masked::UNKNOWN);
        } else if let Some(why) = rule
            .kind
            .memory()
            .and_then(|it| it.masked_doubt(rule, &compared))
        {
            doubt(&rule.name, why);
        }
    }
    doubts
}

/// The rules whose memory has lost a value that the writer may still have had.
pub(super) fn erased_doubts(judging: &Judging<'_>) -> Doubts {
    let (state, bindings) = (judging.state, judging.bindings);
    let (action, run) = (bindings.action, bindings.memory);
    let due = judging.effects();
    let has_erased = |rule: &&std::sync::Arc<Rule>| {
        let key = due.key_of(&rule.name).map(String::as_str);
        (rule.kind.memory()).is_some_and(|it| it.has_erased(&rule.name, key, &state.counters, run))
    };
    let rules = judging.plan.rules.iter().filter(has_erased);
    let mut rejected = run.into_iter().flat_map(|it| &it.rejected);
    let mut remembered =
        (run.into_iter()).flat_map(|it| state.runs.remembered_in(it, bindings.now));
    let is_own = |it: &OpenRequest| it.tool == action.tool && it.subject.identity == action.agent;
    let asked = state.approvals.erased(bindings.now).any(|it| is_own(&it))
        || rejected.any(|it| it.question.clear.is_none() && is_own(it))
        || remembered.any(|it| it.request.question.clear.is_none() && is_own(&it.request));
    let reuses = (action.idempotency_key.is_some() && state.repeats.has_erased())
        || (action.redeems.as_ref()).is_some_and(|it| state.tokens.has_erased(it.hash));
    let table = owner_of(&action.tool).and_then(|it| state.table(it));
    let extension = rule_of(&action.tool).filter(|_| table.is_some_and(RowTable::has_erased));
    let built_in = [(asked, built_in::REJECTED), (reuses, BINDING)].into_iter();
    let built_in = built_in
        .filter(|(applies, _)| *applies)
        .map(|(_, rule)| rule.to_owned());
    (rules
        .map(|it| it.name.clone())
        .chain(built_in)
        .chain(extension))
    .map(|rule| (rule.clone(), format!("`{rule}`: {NOT_KEPT}")))
    .collect()
}
