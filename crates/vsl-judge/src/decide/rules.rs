//! Judges every rule that applies. The strictest verdict wins.

use std::cmp::Reverse;
use std::sync::Arc;

use vsl_constructs::{HaltScope, TerminalState};
use vsl_ledger::Scope;

use super::again::Unusable;
use super::{Ground, JudgeInput};
use crate::extension::Extension;
use crate::mask::{NOT_KEPT, Purpose, is_unknown};
use crate::model::{AMBIGUOUS, Field, Objection, Throttle, TokenCode, Verdict, built_in};
use crate::policy::Policy;
use crate::record::{DecisionRecord, FallbackStep, HaltRecord};
use crate::rules::fact::FactChange;
use crate::rules::limit::Charge;
use crate::rules::{
    Again, Allowed, Bindings, Consequence, Effects, Plan, ProposedEffects, Rule, RuleInput,
    RuleResult, Run, Slot, Stop, version_1,
};
use crate::state::State;

/// One action before the rules. It is in no halt's scope.
#[derive(Clone)]
pub(crate) struct Judging<'a> {
    pub(crate) input: &'a JudgeInput<'a>,
    pub(crate) state: &'a State,
    pub(crate) policy: &'a Policy,
    pub(crate) plan: Arc<Plan>,
    pub(crate) bindings: Bindings<'a>,
}

/// The objections that are enforced, and those that are only observed.
#[derive(Default)]
struct Stops<'a> {
    enforced: Vec<Stop<'a>>,
    observed: Vec<Stop<'a>>,
}

impl<'a> Stops<'a> {
    fn add(&mut self, stop: Option<Stop<'a>>, is_observed: bool) {
        let list = if is_observed {
            &mut self.observed
        } else {
            &mut self.enforced
        };
        list.extend(stop);
    }
}

impl Judging<'_> {
    pub(super) fn judge(&self, record: &mut DecisionRecord) -> Ground {
        let mut proposed = ProposedEffects::default();
        let Stops {
            mut enforced,
            observed,
        } = self.stops(record, &mut proposed);
        // A prohibition does not wait for the council: the agent that it binds could have raised
        // the council's question, to delay it.
        if matches!(&enforced[..], [only] if matches!(only.consequence, Consequence::AskCouncil)) {
            record.effects.forbids.clone_from(&proposed.effects.forbids);
        }
        if !enforced.is_empty()
            && (enforced.iter()).all(|stop| stop.objection.verdict == Verdict::Escalate)
        {
            self.ask(&mut enforced, proposed.matter, record);
        }
        if let Some(intervention) = self.intervention(&enforced) {
            record.verdict = Verdict::Deny;
            return intervention;
        }
        let verdict = strictest(&enforced).map_or(Verdict::Allow, |objection| objection.verdict);
        record.not_enforced = strictest(&observed)
            .filter(|it| it.verdict > verdict)
            .cloned();
        let Some(objection) = strictest(&enforced) else {
            (record.effects, record.advice) = (proposed.effects, proposed.advice);
            record.alerts = proposed.alerts;
            let redeems = record.effects.redeems.is_some();
            record.code = redeems.then_some(TokenCode::AuthorizedAtWrite);
            if record.effects.earlier().is_none() {
                record.effects.used_up = self.other_requests(proposed.matter, record);
            }
            return Ground::Rules(None);
        };
        record.object(objection.clone());
        if record.request.is_some() {
            record.would_charge = self.unexcused(proposed.effects.charges, &enforced);
        }
        record.exhausted = enforced.iter().any(|stop| stop.exhausted);
        for stop in &enforced {
            let Consequence::Enter(state) = stop.consequence else {
                continue;
            };
            let halt = self.halt(state, &stop.objection);
            if record.halts.iter().all(|other| other.scope != halt.scope) {
                record.halts.push(halt);
            }
        }
        Ground::Rules(throttle(&enforced))
    }

    /// What the action would do if it were allowed, whatever the verdict.
    pub(crate) fn effects(&self) -> Effects {
        let mut proposed = ProposedEffects::default();
        let mut unused = DecisionRecord::new(self.policy.hash(), String::new());
        self.stops(&mut unused, &mut proposed);
        proposed.effects
    }

    /// A replay goes on, since it lacks values that the writer had.
    fn facts_awaiting_in_vain(&self) -> Vec<Field> {
        let Bindings { masking, now, .. } = self.bindings;
        let key = masking.key.filter(|_| masking.purpose == Purpose::Record);
        let rules = key.map(|key| self.state.awaiting_in_vain(key, now));
        (rules.into_iter().flatten())
            .map(|rule| Field::variable("facts").join(rule))
            .collect()
    }

    fn stops(&self, record: &mut DecisionRecord, proposed: &mut ProposedEffects) -> Stops<'_> {
        let mut stops = Stops::default();
        let earlier = match self.earlier(proposed) {
            Ok(earlier) => earlier,
            Err(Unusable { code, stop }) => {
                record.code = code;
                stops.enforced.push(*stop);
                return stops;
            }
        };
        let earlier = earlier.as_ref();
        record.extension = self.input.extension.map(Extension::version);
        let asked = earlier.is_none().then(|| self.ask_extension(proposed));
        let ruling = match asked.unwrap_or(Ok(None)) {
            Ok(ruling) => ruling,
            Err(denial) => {
                stops.enforced.push(*denial);
                return stops;
            }
        };
        record.approval = self.rejection(proposed.matter).map(|it| it.id.clone());
        let rejected = record.approval.is_some().then(|| {
            let reason = "a person rejected this action for this run";
            Stop::deny(built_in::REJECTED, reason)
        });
        for always in [rejected, self.forbidden(), ruling, self.bind(proposed)] {
            stops.add(always, false);
        }

        let all_observed = self.policy.parts().observed;
        // People were asked about an unlisted tool, if need be, for the earlier allow.
        stops.add(self.unlisted().filter(|_| earlier.is_none()), all_observed);
        stops.add(self.past_deadline(proposed), all_observed);
        stops.add(self.too_deep(record.depth), all_observed);

        let others = earlier.and_then(|allow| self.bindings.memory?.without(allow));
        let input = self.rule_input(others.as_ref().filter(|_| !self.input.lacks.some_rules));
        let rules = (self.plan.rules_for(self.bindings.cluster))
            .filter(|rule| earlier.is_none_or(|allow| !self.was_skipped(rule, allow)));
        let unknown = self.facts_awaiting_in_vain();
        for rule in rules {
            let reads = |it: &Slot<'_>| it.expression.reads_any(&unknown).cloned();
            let judged = match (!unknown.is_empty())
                .then(|| rule.slots().iter().find_map(reads))
                .flatten()
            {
                Some(fact) => Err(format!("`{fact}` may have missed an outcome: {NOT_KEPT}")),
                None => judge_rule(rule, &input, earlier, proposed),
            };
            let (result, stop) = judged.unwrap_or_else(|why| {
                if is_unknown(&why) {
                    record.unknown.insert(rule.name.clone(), why.clone());
                }
                if let Some(memory) = rule.kind.memory() {
                    memory.note_error(rule, &why, &mut proposed.effects);
                }
                (RuleResult::Error, Some(Stop::deny(&rule.name, why)))
            });
            record.results.insert(rule.name.clone(), result);
            stops.add(stop, all_observed || rule.observed);
        }
        for FactChange { rule, error, .. } in &proposed.effects.facts {
            let why = error.clone().filter(|why| is_unknown(why));
            record.unknown.extend(why.map(|why| (rule.clone(), why)));
        }
        stops.add(self.lack_of_room(proposed), false);
        if self.input.lacks.room && self.state.halts.count_own() >= version_1::HALTS {
            stops.enforced.insert(0, Stop::full("halts"));
            (stops.enforced).retain(|stop| stop.objection.verdict != Verdict::Halt);
        }
        stops
    }

    /// What the rules read, with `run` in place of the action's own if it is given.
    pub(super) fn rule_input<'r>(&'r self, run: Option<&'r Run>) -> RuleInput<'r> {
        let state = self.state;
        RuleInput {
            bindings: Bindings {
                memory: run.or(self.bindings.memory),
                ..self.bindings
            },
            counters: &state.counters,
            grants: &state.grants,
            seen: &self.input.observations.seen,
            plan: &self.plan,
            private: &self.policy.parts().private,
            secret: self.input.secret,
            may_intervene: !self.input.lacks.room
                || state.unanswered.len() < version_1::EXHAUSTED_FALLBACKS,
            is_version_1: self.input.lacks.room,
        }
    }

    /// The `charges` that must still fit after an approval: those whose limit is enforced, and is not
    /// among the rules that are `asking`.
    fn unexcused(&self, mut charges: Vec<Charge>, asking: &[Stop<'_>]) -> Vec<Charge> {
        charges.retain(|Charge { rule, .. }| {
            !self.policy.parts().observed
                && self.policy.rule(rule).is_some_and(|it| !it.observed)
                && asking.iter().all(|it| it.objection.rule != *rule)
        });
        charges
    }

    /// An intervention acts on the world, so none runs for an action that another rule denies.
    fn intervention(&self, stops: &[Stop<'_>]) -> Option<Ground> {
        let mut first = None;
        for stop in stops {
            match stop.consequence {
                Consequence::Intervene(pre_node) => first = first.or(Some(pre_node)),
                Consequence::Ask(_) | Consequence::AskCouncil => {}
                Consequence::None | Consequence::Enter(_) | Consequence::Throttle(_) => {
                    return None;
                }
            }
        }
        let pre_node = first?;
        let seen = &self.input.observations.seen;
        let retry = seen.retries(pre_node.name()).saturating_add(1);
        let step = FallbackStep {
            delta: Some(pre_node.fallback().delta(retry)).filter(|delta| delta.is_finite()),
            measured: seen.host.get(pre_node.name())?.clone(),
            retry,
            rule: pre_node.name().to_owned(),
            run: self.bindings.run.to_owned(),
            tool: self.bindings.action.tool.clone(),
        };
        Some(Ground::Intervene(Box::new(pre_node.clone()), step))
    }

    fn halt(&self, state: &TerminalState, objection: &Objection) -> HaltRecord {
        let agent = &self.bindings.action.agent;
        let members = self.policy.parts().clusters.get(self.bindings.cluster);
        let (scope, members) = match (state.halts(), members) {
            (HaltScope::Cluster, Some(members)) => (
                Scope::Cluster(self.bindings.cluster.to_owned()),
                Some(members.clone()),
            ),
            // An agent in no cluster is a cluster of one.
            (HaltScope::Agent | HaltScope::Cluster, _) => (Scope::Agent(agent.clone()), None),
            (HaltScope::Run, _) => (Scope::Run(self.bindings.run.to_owned()), None),
            (HaltScope::All, _) => (Scope::All, None),
        };
        HaltRecord {
            agent: Some(agent.clone()),
            by: None,
            id: (self.input.fresh_id)(),
            members: members.unwrap_or_default(),
            reason: objection.reason.clone(),
            rule: Some(objection.rule.clone()),
            scope,
            terminal_state: state.name().to_owned(),
            via: None,
        }
    }
}

/// Judges `rule` if its `when` holds. After the allow `earlier`, nothing is counted again.
pub(super) fn judge_rule<'r>(
    rule: &'r Rule,
    input: &RuleInput<'_>,
    earlier: Option<&Allowed>,
    proposed: &mut ProposedEffects,
) -> Result<(RuleResult, Option<Stop<'r>>), String> {
    let (settings, bindings) = (rule.kind.settings(), &input.bindings);
    let applies = (rule.when.as_ref()).map_or(Ok(true), |when| bindings.truth(when))?;
    let stop = match earlier {
        _ if !applies => None,
        None => settings.judge(rule, input, proposed)?,
        Some(earlier) => {
            let mut anew = ProposedEffects::default();
            let stop = settings.judge(rule, input, &mut anew)?;
            proposed.effects.grant = anew.effects.grant.take().or(proposed.effects.grant.take());
            let effects = &anew.effects;
            settings.judge_again(
                rule,
                input,
                Again {
                    earlier,
                    stop,
                    effects,
                },
            )?
        }
    };
    let result = match &stop {
        Some(stop) => stop.objection.verdict.into(),
        None if applies => RuleResult::Pass,
        None => RuleResult::Skip,
    };
    let ambiguous = &input.seen.ambiguous;
    let asks_about_one = |slot: &Slot<'_>| {
        (applies || slot.key == "when")
            && (slot.expression.paths(bindings).iter()).any(|path| ambiguous.contains(path))
    };
    let is_final = matches!(result, RuleResult::Deny | RuleResult::Halt);
    if !is_final && !ambiguous.is_empty() && rule.slots().iter().any(asks_about_one) {
        return Err(AMBIGUOUS.to_owned());
    }
    Ok((result, stop))
}

/// The first of the strictest.
fn strictest<'a>(stops: &'a [Stop<'_>]) -> Option<&'a Objection> {
    stops
        .iter()
        .map(|stop| &stop.objection)
        .min_by_key(|objection| Reverse(objection.verdict))
}

/// If only limits and breakers deny, the longest of their waits.
fn throttle(stops: &[Stop<'_>]) -> Option<Throttle> {
    let mut longest: Option<Throttle> = None;
    for stop in stops {
        match stop.consequence {
            Consequence::Throttle(Throttle { retry_after }) => {
                let both = |other: Throttle| Some(other.retry_after?.max(retry_after?));
                let retry_after = longest.map_or(retry_after, both);
                longest = Some(Throttle { retry_after });
            }
            Consequence::Ask(_) | Consequence::AskCouncil => {}
            Consequence::None | Consequence::Enter(_) | Consequence::Intervene(_) => return None,
        }
    }
    longest
}
