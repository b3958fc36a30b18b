//! Records how an allowed action went. Halts do not matter here: what has run must be accounted for.

use vsl_ledger::Draft;

use super::{allowed, stored_under, twins};
use crate::mask::{Masker, Masking, marked_in};
use crate::model::{Action, CallKey, Error, Field, Outcome};
use crate::process::{InForce, Situation};
use crate::record::{NewEntry, Record, StoredDecision};
use crate::request::{Reference, Response};
use crate::settle::{Ending, Ran, SettleInput, settle};
use crate::state::PERMIT_LIFETIME;
use crate::stored::{StoredAction, fingerprint};

pub(super) fn report(
    situation: &Situation<'_>,
    in_force: &InForce,
    reference: &Reference,
    outcome: &Outcome,
) -> Result<(NewEntry, Response), Error> {
    let (state, decision) = (situation.state, allowed(situation, reference)?);
    let decided = (state.time).corrected(decision.sequence, decision.stated_time);
    if situation.now().saturating_since(decided) > PERMIT_LIFETIME {
        let hours = PERMIT_LIFETIME.as_secs() / 3600;
        return Err(Error::Refused(format!(
            "the decision is more than {hours} hours old, and stays charged as it was"
        )));
    }
    if !state.permits.is_open(decision.sequence) {
        let why = "the decision already has an outcome, and the first counts";
        return Err(Error::Refused(why.to_owned()));
    }
    let ran = (outcome.ran.as_deref()).and_then(|ran| call_that_ran(in_force, &decision, ran));
    let ran = match &ran {
        Some((other, false)) => Ran::Instead(other),
        Some((claimed, true)) if decision.record.is_gone => Ran::Unchecked(claimed),
        Some((_, true)) | None => Ran::AsAllowed,
    };
    let response = match ran {
        Ran::Instead(_) => Response::Failed(Error::OtherCallRan),
        Ran::AsAllowed | Ran::Unchecked(_) => Response::Recorded(reference.id.clone()),
    };
    Ok((
        entry(situation, in_force, &decision, outcome, ran)?,
        response,
    ))
}

/// An outcome for which no allow waits goes on record only if it shows that a call ran although it
/// had just been stopped. Any other may be a second report, or that of a call which never ran.
pub(super) fn report_call(
    situation: &Situation<'_>,
    in_force: Result<&InForce, &Error>,
    call: CallKey,
    outcome: &Outcome,
) -> Result<(NewEntry, Response), Error> {
    let key = in_force.ok().map(|it| &it.store_key);
    if let Some(id) = situation.state.calls.decision(call, key) {
        return report(
            situation,
            in_force.map_err(Error::clone)?,
            &Reference::to(&id),
            outcome,
        );
    }
    let ran = outcome.ran.as_deref().filter(|_| outcome.ok);
    let (ran, id) = ran
        .zip(situation.state.stopped.decision(call, key))
        .ok_or(Error::NoSuchCall)?;
    let denial = situation.decision(&id)?.ok_or(Error::NoSuchCall)?;
    let in_force = in_force.map_err(Error::clone)?;
    let (ran, _) = call_that_ran(in_force, &denial, ran).ok_or(Error::NoSuchCall)?;
    let entry = entry(situation, in_force, &denial, outcome, Ran::Instead(&ran))?;
    Ok((entry, Response::Failed(Error::OtherCallRan)))
}

fn entry(
    situation: &Situation<'_>,
    in_force: &InForce,
    decision: &StoredDecision,
    outcome: &Outcome,
    ran: Ran<'_>,
) -> Result<NewEntry, Error> {
    let input = SettleInput {
        state: situation.state,
        policy: &in_force.policy,
        secret: in_force.secret,
        now: situation.now(),
        masking: Masking::recording(&in_force.store_key, None),
        decision,
        ending: Ending::Reported(outcome, ran),
    };
    let mut record = settle(&input).ok_or(Error::NoSuchCall)?;
    record.key = situation.new_key(in_force);
    let (effects, counters) = (&decision.record.effects, &situation.state.counters);
    record.alerts = super::alerts::of_outcome(&record, effects, counters, input.now);
    twins::for_outcome(&mut record, situation, &in_force.store_key);
    let mut subject = decision.subject.clone();
    if record.instead.is_some() {
        subject.decision_id = Some((situation.fresh_id)().to_string());
    }
    let id = subject.decision_id.as_deref().unwrap_or_default();
    let draft = Draft::action(&subject.identity, id, &record.tool)?.caused_by(&decision.entry_id);
    Ok(NewEntry::new(
        subject.mark(draft),
        input.now,
        Record::Outcome(record),
    ))
}

/// The call that `ran`, as it would go on record, and whether it is the one that `decision`
/// judged. `None` if that was no action.
fn call_that_ran(
    in_force: &InForce,
    decision: &StoredDecision,
    ran: &Action,
) -> Option<(StoredAction, bool)> {
    let InForce {
        policy,
        secret,
        store_key,
    } = in_force;
    let (record, judged) = (&decision.record, &decision.action()?);
    let mut call = Action::new(&judged.agent, &ran.tool)
        .on_server(&ran.server)
        .with_args(ran.args.clone());
    if call.check().is_err() {
        let is_named = Action::new(&judged.agent, &ran.tool).check().is_ok();
        let tool = if is_named { &ran.tool } else { &judged.tool };
        let blank = StoredAction::blank(&Action::new(&judged.agent, tool));
        return Some((blank, false));
    }
    // What the executor marked as a credential stays one.
    call.secrets = [ran.secrets.clone(), marked_in(judged)].concat();
    let refused = Masker(store_key).refused_write(&call);
    call = Masker(store_key).action(&call).unwrap_or(call);
    call.context.clone_from(&judged.context);
    // A record of version 1 has its credentials in clear, and its digests unkeyed.
    let is_keyed = decision.version > 1;
    let shown = refused.map(|it| it.with_context(judged.context.clone()));
    let mut kept = stored_under(
        policy,
        shown.as_ref().unwrap_or(&call),
        record,
        Some(*store_key),
        false,
    );
    let (call, key) = if is_keyed {
        (call, Some(*store_key))
    } else {
        (call.with_args(ran.args.clone()), None)
    };
    let omitted = record.action.iter().flat_map(|judged| &judged.omitted);
    let is_same_policy = policy.hash() == record.policy;
    let is_same = if record.is_gone {
        // Its arguments are not here to compare, and must not go on record again.
        (&call.server, &call.tool) == (&judged.server, &judged.tool)
    } else if let Some(binding) = record.effects.binding.filter(|_| is_same_policy) {
        binding.call == fingerprint::binding(&call, &record.run, *secret, key).call
    } else {
        let mut ignored = vec![Field::variable("context")];
        // Another policy may keep other fields off the record.
        let either = omitted.clone().cloned().chain(kept.omitted.clone());
        ignored.extend(either.filter(|_| !is_same_policy));
        // Both are shortened alike, whichever long values the decision stored for a replay.
        let digest = |call| {
            let short = stored_under(policy, call, record, key, false);
            let short = short.restore(&judged.agent, &record.run);
            fingerprint::of_action(&short, &record.run, &ignored)
        };
        digest(judged) == digest(&call)
    };
    // The context was stored before, and still lacks what it lacked then.
    for field in omitted.filter(|field| field.root() == "context") {
        if !kept.omitted.contains(field) {
            kept.omitted.push(field.clone());
        }
    }
    Some((kept, is_same))
}
