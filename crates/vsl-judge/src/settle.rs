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
    /// As the executor says now, with the call that ran if it is not the decision's.
    Reported(&'a Outcome, Option<&'a StoredAction>),
    /// As this record says. A result is not stored, so what a rule took from one is believed.
    Recorded(&'a OutcomeRecord),
}

/// `None` if the decision was about no action.
pub(crate) fn settle(input: &SettleInput<'_>) -> Option<OutcomeRecord> {
    let SettleInput {
        policy,
        decision,
        now,
        ..
    } = *input;
    let (ok, result, instead) = match input.ending {
        Ending::Reported(outcome, instead) => (outcome.ok, outcome.result.as_ref(), instead),
        Ending::Recorded(it) => {
            let instead = it.instead.as_ref().map(|instead| &instead.action);
            (it.ok, (!it.unreadable).then_some(&Value::Null), instead)
        }
    };
    let (decided, allowed) = (&decision.record, decision.record.action.as_ref()?);
    let ran = instead.unwrap_or(allowed);
    let action = ran.restore(&decision.subject.identity, &decided.run);
    // A call that ran in another's place is stored with its outcome, and so always with masks.
    let has_masks = (decision.version > 1 || instead.is_some()) && has_masks(&action);
    let plan = instead.map(|it| policy.plan(&it.tool));
    let settling = Settling {
        rules: policy.rules_by_name(),
        effects: &decided.effects,
        is_same_policy: decided.policy == policy.hash(),
        bindings: Bindings {
            cluster: decided.cluster.as_deref().unwrap_or_default(),
            now,
            memory: input.state.runs.get(&decided.run, now),
            result,
            omitted: &ran.omitted,
            masking: Masking {
                has_masks,
                ..input.masking
            },
            ..Bindings::of_action(&action)
        },
        ok,
        instead: plan.as_deref(),
        secret: input.secret,
        is_gone: decided.is_gone,
        call_twin: decided.twins.call,
    };
    let mut record = OutcomeRecord {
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
