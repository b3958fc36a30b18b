//! What an outcome does to the rules' memories. Live reports, replay and trials all call [`settle`].

use vsl_ledger::json::Value;
use vsl_limits::Timestamp;

use crate::mask::{Masking, has_masks};
use crate::model::{Key, Outcome};
use crate::policy::Policy;
use crate::record::StoredDecision;
use crate::rules::{Bindings, Instead, OutcomeRecord, Settling, memories};
use crate::state::State;
use crate::stored::StoredAction;

/// All that an outcome's effects depend on.
pub(crate) struct SettleInput<'a> {
    pub(crate) state: &'a State,
    pub(crate) policy: &'a Policy,
    pub(crate) secret: Option<Key>,
    pub(crate) now: Timestamp,
    pub(crate) masking: Masking<'a>,
    pub(crate) decision: &'a StoredDecision,
    pub(crate) ending: Ending<'a>,
}

/// How the action ended.
pub(crate) enum Ending<'a> {
    /// As the executor says now.
    Reported(&'a Outcome, Ran<'a>),
    /// As this record says. A result is not stored, so what a rule took from one is believed.
    Recorded(&'a OutcomeRecord),
}

/// Which call ran.
#[derive(Clone, Copy)]
pub(crate) enum Ran<'a> {
    AsAllowed,
    Instead(&'a StoredAction),
    /// This one, of the same tool. The decision's arguments are gone, so it may be either.
    Unchecked(&'a StoredAction),
}

/// `None` if the decision was about no action.
pub(crate) fn settle(input: &SettleInput<'_>) -> Option<OutcomeRecord> {
    let SettleInput {
        policy,
        decision,
        now,
        ..
    } = *input;
    let (ok, result, ran) = match input.ending {
        Ending::Reported(outcome, ran) => (outcome.ok, outcome.result.as_ref(), ran),
        Ending::Recorded(it) => {
            let ran = (it.instead.as_ref()).map_or(Ran::AsAllowed, |it| Ran::Instead(&it.action));
            (it.ok, (!it.unreadable).then_some(&Value::Null), ran)
        }
    };
    let (instead, unchecked) = match ran {
        Ran::AsAllowed => (None, None),
        Ran::Instead(other) => (Some(other), None),
        Ran::Unchecked(claimed) => (None, Some(claimed)),
    };
    let (decided, allowed) = (&decision.record, decision.record.action.as_ref()?);
    let ran = instead.unwrap_or(allowed);
    let action = ran.restore(&decision.subject.identity, &decided.run);
    // A call that ran in another's place is stored with its outcome, and so always with masks.
    let has_masks = (decision.version > 1 || instead.is_some()) && has_masks(&action);
    let plan = instead.or(unchecked).map(|it| policy.plan(&it.tool));
    let claimed = unchecked.map(|it| (it, it.restore(&decision.subject.identity, &decided.run)));
    let memory = input.state.runs.get(&decided.run, now);
    let bindings = Bindings {
        cluster: decided.cluster.as_deref().unwrap_or_default(),
        now,
        memory: memory.as_deref(),
        result,
        omitted: &ran.omitted,
        is_gone: decided.is_gone && instead.is_none(),
        masking: Masking {
            has_masks,
            ..input.masking
        },
        ..Bindings::of_action(&action)
    };
    let settling = Settling {
        rules: policy.rules_by_name(),
        effects: &decided.effects,
        is_same_policy: decided.policy == policy.hash(),
        bindings,
        ok,
        instead: instead.and(plan.as_deref()),
        unchecked: (claimed.as_ref().zip(plan.as_deref())).map(|((stored, action), plan)| {
            let omitted = &stored.omitted;
            (
                Bindings {
                    action,
                    omitted,
                    ..bindings
                },
                plan,
            )
        }),
        secret: input.secret,
        is_gone: decided.is_gone,
        call_twin: decided.twins.call,
    };
    let mut record = OutcomeRecord {
        alerts: Vec::new(),
        breakers: Vec::new(),
        call_id: allowed.call_id.clone(),
        decided_at: decision.stated_time,
        decision: decision.sequence,
        facts: Vec::new(),
        instead: instead.map(|action| {
            Box::new(Instead {
                action: action.clone(),
                of: decision.id().to_owned(),
            })
        }),
        key: None,
        loops: Vec::new(),
        ok,
        run: decided.run.clone(),
        settled: Vec::new(),
        tool: ran.tool.clone(),
        unreadable: result.is_none(),
        without_values: decided.is_gone,
    };
    for memory in memories() {
        memory.settle(&settling, &mut record);
        if let Ending::Recorded(reported) = input.ending {
            memory.believe(&settling, reported, &mut record);
            record.key = reported.key;
        }
    }
    Some(record)
}
