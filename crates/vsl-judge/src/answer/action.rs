//! Turns an action into a decision on record.

use std::collections::BTreeSet;

use vsl_ledger::Draft;
use vsl_ledger::json::{Map, Value};

use super::{Need, Next, Step, stored_under, twins};
use crate::decide::{Attempted, Ground, JudgeInput, Judgement, Lacks, Observations, decide};
use crate::mask::{Masker, Masking, holds_mask, marked_in};
use crate::model::{Action, Error, Key, Subject, Token, UNKNOWN_AGENT, Verdict, standing_run};
use crate::process::{InForce, Situation};
use crate::record::{DecisionRecord, GATE, NewEntry, Record, new_decision_id};
use crate::request::Response;
use crate::rules::Allowed;
use crate::stored::StoredAction;

/// Decides `action`, unless something must be observed first.
pub(super) fn action(
    situation: &Situation<'_>,
    in_force: Result<&InForce, &Error>,
    action: &mut Action,
    observations: &Observations,
    id: &mut Option<String>,
) -> Result<Step, Error> {
    let need = |need| {
        Ok(Step {
            entry: None,
            next: Next::Need(need),
        })
    };
    let policy = in_force.ok().map(|it| &it.policy);
    if policy
        .zip(action.only_under.as_deref())
        .is_some_and(|(it, hash)| it.hash() != *hash)
    {
        let why = "the policy changed while the action was being made; try again";
        return Err(Error::Unavailable(why.to_owned()));
    }
    if let Some(policy) = policy.filter(|it| observations.policy != Some(it.hash())) {
        return need(Need::Observation(policy.clone()));
    }
    if let (true, Some(policy)) = (
        complete(situation, action, in_force.ok().map(|it| &it.store_key))?,
        policy.cloned(),
    ) {
        let has_host_rules = policy.plan(&action.tool).has_host_rules;
        return need(if has_host_rules {
            Need::HostRules(policy)
        } else {
            Need::LocalPaths(policy)
        });
    }
    if !observations.unresolved.is_empty() && action.paths.as_ref().is_some_and(|it| it.can_ask) {
        return need(Need::RemotePaths);
    }
    record(
        situation,
        in_force,
        Attempted::Action(action),
        observations,
        id,
    )
}

/// Decides, and makes the entry. `earlier_id` is the decision's id if a Fallback step has given it one.
pub(super) fn record(
    situation: &Situation<'_>,
    in_force: Result<&InForce, &Error>,
    attempted: Attempted<'_>,
    observations: &Observations,
    earlier_id: &mut Option<String>,
) -> Result<Step, Error> {
    let Situation {
        state, fresh_id, ..
    } = *situation;
    // With a policy on record, a process that cannot follow it can still record a denial.
    let unfollowed = match in_force {
        Err(error) if !state.has_policy() => return Err(error.clone()),
        Err(error) => error.to_string(),
        Ok(_) => String::new(),
    };
    let (in_force, now) = (in_force.ok(), situation.now());
    let (agent, action) = match attempted {
        Attempted::Action(action) => (action.agent(), Some(action)),
        Attempted::Malformed(line) => (line.agent.as_deref().unwrap_or(UNKNOWN_AGENT), None),
    };
    let parent = action
        .and_then(Action::parent)
        .map(|id| situation.decision(id))
        .transpose()?
        .flatten();
    let masked = in_force.and_then(|it| Masker(&it.store_key).action(action?));
    let id = (earlier_id.clone())
        .unwrap_or_else(|| new_decision_id(fresh_id(), situation.next_sequence));
    let input = JudgeInput {
        state,
        policy: in_force.map(|it| &it.policy).ok_or(&unfollowed),
        secret: in_force.and_then(|it| it.secret),
        id: &id,
        now,
        clock: situation.clock,
        parent: parent.as_ref().map(|parent| &*parent.record),
        observations,
        extension: action.and_then(|it| situation.plugins.extension_of(&it.tool)),
        masking: in_force.map_or_else(Masking::default, |it| {
            Masking::recording(&it.store_key, masked.as_ref())
        }),
        lacks: Lacks::default(),
        fresh_id,
    };
    let Judgement { mut record, ground } = decide(attempted, &input)?;

    let cluster = in_force.and_then(|it| it.policy.cluster_of(agent));
    let subject = Subject {
        identity: agent.to_owned(),
        cluster_key: cluster.map(|cluster| cluster.key.as_str().to_owned()),
        decision_id: Some(id.clone()),
    };
    let throttle = match ground {
        Ground::Obstacle => None,
        Ground::Rules(throttle) => throttle,
        Ground::Intervene(pre_node, step) => {
            let policy = input.policy.map_err(|_| Error::NoPolicy)?.clone();
            let draft = subject.mark(Draft::monitor(agent, true));
            *earlier_id = Some(id);
            return Ok(Step {
                entry: Some(NewEntry::new(draft, now, Record::Fallback(step))),
                next: Next::Need(Need::Intervention(policy, pre_node)),
            });
        }
    };
    let is_allowed = record.verdict == Verdict::Allow;
    if let Some(action) = action.filter(|_| record.unreadable.is_none()) {
        store(action, &input, &mut record);
    }
    let wants_token = is_allowed && action.is_some_and(|it| it.token.is_some());
    let token = wants_token.then(|| Token::generate(fresh_id));
    record.token = token.as_ref().map(Token::hash);
    record.key = in_force.and_then(|it| situation.new_key(it));
    if let Some(in_force) = in_force {
        twins::for_decision(&mut record, agent, situation, &in_force.store_key);
    }
    let draft = subject.mark(Draft::gate(agent, GATE, is_allowed)?);
    Ok(Step {
        next: Next::Respond(Response::Decided(record.answer(id, throttle, token))),
        entry: Some(NewEntry::new(
            draft,
            now,
            Record::Decision(Box::new(record)),
        )),
    })
}

/// Adds to `record` what may be stored of the action, and of what was observed for it.
fn store(action: &Action, input: &JudgeInput<'_>, record: &mut DecisionRecord) {
    let Ok(policy) = input.policy else {
        // Without the policy, any field or path might be private.
        record.action = Some(StoredAction::blank(action));
        record.observations = input.observations.recordable(Some(&BTreeSet::new()));
        return;
    };
    let masking = input.masking;
    let public = masking.masked.and_then(|_| {
        let run = input.run(&record.run);
        let judging = input.judging(policy, action, &run);
        judging.bindings.public_paths(&judging.plan)
    });
    record.observations = input.observations.recordable(public.as_ref());
    let refused = masking.masker().filter(|_| record.verdict >= Verdict::Deny);
    let refused = refused.and_then(|masker| masker.refused_write(action));
    let masked = refused.as_ref().or(masking.masked).unwrap_or(action);
    record.action = Some(stored_under(
        policy,
        masked,
        record,
        masking.digest_key(),
        true,
    ));
}

/// Gives a redemption its token's run, parent and context, where it has none of its own, and its
/// token's deadline. Returns whether that changed it.
fn complete(
    situation: &Situation<'_>,
    action: &mut Action,
    store: Option<&Key>,
) -> Result<bool, Error> {
    let (state, now) = (situation.state, situation.now());
    let find =
        |allow: Option<&Allowed>| allow.map_or(Ok(None), |it| situation.decision(&it.decision));
    let first = (action.idempotency_key.as_deref())
        .and_then(|key| state.repeats.get(&action.agent, key, store, now));
    if let Some(first) = find(first.as_ref().map(|it| &it.allow))?.and_then(|it| it.action()) {
        mark_as(action, &first);
    }
    let token = (action.redeems.as_ref())
        .and_then(|redemption| state.tokens.get(redemption.hash, now))
        .filter(|token| token.agent == action.agent);
    let issue = find(token.as_ref().map(|it| &it.allow))?;
    let Some((run, Some(stored))) = issue.map(|it| (it.record.run, it.record.action)) else {
        return Ok(false);
    };
    let (before, issued) = (action.clone(), stored.restore("", ""));
    mark_as(action, &issued);
    if action.parent.is_none() && action.run().is_none_or(|named| named == run) {
        action.run = Some(run).filter(|run| !run.starts_with(&standing_run("")));
        action.parent = issued.parent;
    }
    action.is_untimed = issued.is_untimed && action.run.is_none() && action.parent.is_none();
    let is_whole = stored.omitted.iter().all(|field| field.root() != "context")
        && !holds_mask(&issued.context);
    if is_whole && action.context == Value::Object(Map::new()) {
        action.context = issued.context;
    }
    Ok(*action != before)
}

/// What was marked as a credential in the `earlier` request stays one.
fn mark_as(action: &mut Action, earlier: &Action) {
    let own: BTreeSet<_> = action.secrets.iter().collect();
    let lacking: BTreeSet<_> = marked_in(earlier)
        .into_iter()
        .filter(|it| !own.contains(it))
        .collect();
    action.secrets.extend(lacking);
}
