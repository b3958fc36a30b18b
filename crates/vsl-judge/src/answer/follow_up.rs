//! What else an agent may do with what it was given: go on after a pause, hand work over, or pass
//! on a grant.

use vsl_ledger::Draft;

use super::allowed;
use crate::decide::{JudgeInput, Lacks, Observations};
use crate::mask::{Masking, in_message};
use crate::model::{Error, check_no_credential, check_own_name, check_recorded_name, check_text};
use crate::process::{InForce, Situation};
use crate::record::{DelegationRecord, Handover, NewEntry, Record, StoredDecision};
use crate::request::{Delegation, Reference, Response};
use crate::rules::grant::GrantTerms;

/// Refuses to let a paused action go on if anything has come to stop it. Nothing is recorded.
pub(super) fn resume(
    situation: &Situation<'_>,
    in_force: &InForce,
    decision: &Reference,
) -> Result<(), Error> {
    let (state, now, allow) = (
        situation.state,
        situation.now(),
        allowed(situation, decision)?,
    );
    let (agent, record) = (&allow.subject.identity, &allow.record);
    let (run, tool) = (&record.run, record.tool());
    let why = if !state.permits.is_open(allow.sequence) {
        "the action has already ended"
    } else if record.is_gone {
        "the action's arguments were erased or are missing"
    } else if (state.policy.as_ref()).is_none_or(|active| active.hash != record.policy) {
        "the policy has changed since the action was allowed"
    } else if record.effects.grant.is_some() && state.grants.covering(agent, tool, now).is_none() {
        "the agent's grant has ended since the action was allowed"
    } else if state.runs.is_forbidden(agent, tool, run, now) {
        "the tool has been forbidden since the action was allowed"
    } else {
        (state.check_not_halted(agent, Some(run))).map_err(Error::Refused)?;
        return objection(situation, in_force, &allow)
            .map_or(Ok(()), |why| Err(Error::Refused(why)));
    };
    Err(Error::Refused(why.to_owned()))
}

fn objection(
    situation: &Situation<'_>,
    in_force: &InForce,
    allow: &StoredDecision,
) -> Option<String> {
    let (record, action) = (&allow.record, allow.action()?);
    let input = JudgeInput {
        state: situation.state,
        policy: Ok(&in_force.policy),
        secret: in_force.secret,
        id: allow.id(),
        now: situation.now(),
        clock: situation.clock,
        parent: None,
        observations: &Observations::recorded(record.observations.clone()),
        extension: None,
        masking: Masking::recording(&in_force.store_key, None).for_stored(&action, allow.version),
        lacks: Lacks {
            fields: &record.action.as_ref()?.omitted,
            ..Lacks::default()
        },
        fresh_id: situation.fresh_id,
    };
    let allowed = record.allowed(
        allow.id().to_owned(),
        allow.sequence,
        &situation.state.counters,
        |_| None,
    );
    (input.judging(&in_force.policy, &action, &input.run(&record.run)))
        .objection_to_resuming(&allowed)
}

pub(super) fn hand_over(
    situation: &Situation<'_>,
    decision: &Reference,
    to: &str,
    reason: &str,
) -> Result<(NewEntry, Response), Error> {
    check_recorded_name("to", to)?;
    check_text("reason", reason)?;
    let allow = allowed(situation, decision)?;
    let (subject, run) = (&allow.subject, allow.record.run.clone());
    for agent in [&subject.identity, to] {
        (situation.state.check_not_halted(agent, Some(&run))).map_err(Error::Refused)?;
    }
    let draft = Draft::handover(&subject.identity, allow.id(), to, "[beside the chain]")
        .map_err(|error| Error::Refused(error.to_string()))?;
    let draft = subject.mark(draft.caused_by(&allow.entry_id));
    let reason = Some(in_message(reason).into_owned());
    let entry = NewEntry::new(
        draft,
        situation.now(),
        Record::Handover(Handover { reason, run }),
    );
    Ok((entry, Response::Recorded(decision.id.clone())))
}

pub(super) fn delegate(
    situation: &Situation<'_>,
    asked: &Delegation,
) -> Result<(NewEntry, Response), Error> {
    let (state, now) = (situation.state, situation.now());
    let Delegation {
        agent,
        run,
        to,
        tools,
        seconds,
    } = asked;
    let terms = GrantTerms::new(to, tools, *seconds, None);
    let from = state.grants.longest(agent, &terms.tools, now);
    let record = DelegationRecord {
        from: from.unwrap_or_default(),
        run: run.clone(),
        terms,
    };
    let mut names = [agent, to].into_iter().chain(run).chain(tools);
    (record.terms.check())
        .and_then(|()| names.try_for_each(|name| check_no_credential("delegate", name)))
        .and_then(|()| run.iter().try_for_each(|run| check_own_name("run", run)))
        .and_then(|()| state.check_delegation(agent, &record, now))
        .map_err(Error::Refused)?;
    let id = (situation.fresh_id)();
    let draft = Draft::monitor(agent, false).with_id(id);
    let entry = NewEntry::new(draft, now, Record::Delegation(record));
    Ok((entry, Response::Granted(id.to_string())))
}
