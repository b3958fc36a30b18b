//! Sets a recorded decision beside the recomputed one. Wording is left out: releases may change it.

use std::sync::Arc;

use super::doubts::{BINDING, Doubts};
use crate::decide::Judging;
use crate::model::{RESERVED, Verdict, built_in, rule_of};
use crate::record::{DecisionRecord, HaltRecord};
use crate::rules::approval::RequestState;
use crate::rules::{Effects, Rule, RuleResult};

/// The first thing that differs.
pub(crate) fn difference(recorded: &DecisionRecord, due: &DecisionRecord) -> Option<&'static str> {
    let halts = |record: &DecisionRecord| {
        let effect = |it: HaltRecord| (it.scope, it.members, it.agent, it.by, it.terminal_state);
        record.halts.iter().cloned().map(effect).collect::<Vec<_>>()
    };
    let observed = |record: &DecisionRecord| {
        let objection = record.not_enforced.as_ref();
        objection.map(|objection| (objection.verdict, objection.rule.clone()))
    };
    let parts = [
        ("verdict", recorded.verdict == due.verdict),
        ("rule", recorded.rule == due.rule),
        ("rules' results", recorded.results == due.results),
        ("charges or other effects", recorded.effects == due.effects),
        ("halts", halts(recorded) == halts(due)),
        (
            "approval",
            (&recorded.approval, &recorded.request, &recorded.remembered)
                == (&due.approval, &due.request, &due.remembered),
        ),
        ("cluster", recorded.cluster == due.cluster),
        (
            "token",
            (recorded.code, recorded.token) == (due.code, due.token),
        ),
        ("extension", recorded.extension == due.extension),
        ("advice", recorded.advice == due.advice),
        (
            "verdict in observe mode",
            observed(recorded) == observed(due),
        ),
        ("Fallback", recorded.exhausted == due.exhausted),
    ];
    parts
        .into_iter()
        .find(|(_, is_same)| !is_same)
        .map(|(part, _)| part)
}

/// What is wrong with a decision that cannot be recomputed whole, going by the rules that can.
pub(crate) fn contradiction(
    recorded: &DecisionRecord,
    due: &DecisionRecord,
    doubts: &Doubts,
    judging: &Judging<'_>,
) -> Option<String> {
    let (policy, state, now) = (judging.policy, judging.state, judging.bindings.now);
    let is_allowed = recorded.verdict == Verdict::Allow;
    let is_approved = recorded
        .approval
        .as_ref()
        .and_then(|id| state.approvals.get(id, now))
        .is_some_and(|request| request.standing == RequestState::Approved);
    let (parts, plan) = (policy.parts(), &judging.plan);
    let is_remembered = |rule: &str| {
        let named =
            (recorded.remembered.iter()).filter_map(|id| state.runs.remembered_by_id(id, now));
        let mut own = named
            .filter(|it| (&*it.request.run, &*it.request.tool) == (&recorded.run, recorded.tool()));
        own.any(|it| it.rules.iter().any(|it| it == rule))
    };
    let stops = |rule: &str, result| match result {
        RuleResult::Pass | RuleResult::Skip => false,
        RuleResult::Escalate | RuleResult::Approved => !is_approved && !is_remembered(rule),
        RuleResult::Deny | RuleResult::Halt | RuleResult::Error => true,
    };
    let unlisted = if parts.escalates_unlisted {
        RuleResult::Escalate
    } else {
        RuleResult::Deny
    };
    let may_reuse = doubts.contains_key(BINDING);
    let is_refused = rule_of(recorded.tool()).is_some_and(|rule| {
        recorded.verdict == Verdict::Deny
            && doubts.contains_key(&rule)
            && recorded.rule == Some(rule)
    });
    if is_refused || (may_reuse && !is_allowed) {
        // It may have been refused for what is missing, before any rule was judged.
        return None;
    }
    let is_new = judging.earlier_allow().is_none();
    if is_allowed
        && is_new
        && !parts.observed
        && !plan.listed
        && stops(built_in::UNLISTED, unlisted)
    {
        return Some("the policy does not list the tool".to_owned());
    }
    let denier = due.rule.as_deref().filter(|rule| {
        due.verdict == Verdict::Deny && rule.starts_with(RESERVED) && !doubts.contains_key(*rule)
    });
    if let Some(rule) = denier.filter(|_| is_allowed) {
        return Some(format!("`{rule}` denies it"));
    }
    let asking = |result: &RuleResult| {
        if *result == RuleResult::Approved {
            RuleResult::Escalate
        } else {
            *result
        }
    };
    let is_enforced = |rule: &Rule| !parts.observed && !rule.observed;
    let objects = |rule: &&Arc<Rule>| {
        is_enforced(rule)
            && recorded
                .results
                .get(&rule.name)
                .is_some_and(|it| stops(&rule.name, *it))
    };
    if let Some(rule) = plan
        .rules
        .iter()
        .find(objects)
        .filter(|_| is_allowed && is_new)
    {
        return Some(format!(
            "it is allowed, and says that rule `{}` stops it",
            rule.name
        ));
    }
    let mut certain = plan
        .rules
        .iter()
        .filter(|rule| !doubts.contains_key(&rule.name));
    let contradicted = certain.find(|rule| {
        let result = due.results.get(&rule.name).map(asking);
        result != recorded.results.get(&rule.name).map(asking)
            || (is_allowed && is_enforced(rule) && result.is_some_and(|it| stops(&rule.name, it)))
    });
    if let Some(rule) = contradicted {
        return Some(format!("rule `{}` finds otherwise", rule.name));
    }
    if is_allowed && recorded.effects.earlier() != judging.earlier_allow().as_ref() {
        return Some("it rests on another allow than the ledger has".to_owned());
    }
    let is_certain = |rule: &str| policy.rule(rule).is_some() && !doubts.contains_key(rule);
    let due = if is_allowed {
        judging.effects()
    } else {
        Effects::default()
    };
    (due.of_rules(is_certain) != recorded.effects.clone().of_rules(is_certain))
        .then(|| "its charges or other effects differ from the policy's".to_owned())
}
