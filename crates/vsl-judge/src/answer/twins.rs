//! Adds to a record what the fold will need of it once its values are erased.

use crate::extension::Erasing;
use crate::model::{CallKey, Key, Verdict};
use crate::process::Situation;
use crate::record::{DecisionRecord, Twins};
use crate::rules::loops::call_twin;
use crate::rules::{Blinding, OutcomeRecord, Written, memories};
use crate::said::Blind;
use crate::state::{Repeats, Tokens};

pub(super) fn for_decision(
    record: &mut DecisionRecord,
    agent: &str,
    situation: &Situation<'_>,
    key: &Key,
) {
    let (run, effects) = (record.run.as_str(), &mut record.effects);
    blind(Written::Allow { run, effects }, situation, key);
    let (Some(action), effects) = (&record.action, &record.effects) else {
        return;
    };
    let is_new_allow = record.verdict == Verdict::Allow && effects.repeats.is_none();
    let repeat = action.idempotency_key.as_ref().filter(|_| is_new_allow);
    let redeem = action.redeem.as_ref().filter(|_| is_new_allow);
    let twins = Twins {
        action_id: redeem.and_then(|it| Tokens::name(&it.action_id).blind(key)),
        call: effects.call.map(|it| call_twin(it, key)),
        call_id: (action.call_id.as_ref())
            .and_then(|it| CallKey::new(agent, &record.run, it).0.blind(key)),
        idempotency_key: repeat.and_then(|it| Repeats::name(agent, it).blind(key)),
        request: record.request.as_ref().and_then(|it| it.blind(key)),
        rows: (situation.plugins.extension_of(&action.tool))
            .filter(|_| !effects.rows.is_empty())
            .and_then(|extension| Erasing::twins(&effects.rows, key, &|it| extension.erase(it))),
    };
    let matter = record.request.as_ref().and_then(|it| it.matter);
    let older = matter.and_then(|it| situation.state.approvals.about(it.id, situation.now()));
    record.replaces = older.map(|it| it.id.clone());
    (record.is_repeatable, record.has_rows) = (repeat.is_some(), !effects.rows.is_empty());
    record.twins = twins;
}

pub(super) fn for_outcome(record: &mut OutcomeRecord, situation: &Situation<'_>, key: &Key) {
    blind(Written::Outcome(record), situation, key);
}

fn blind(mut written: Written<'_>, situation: &Situation<'_>, key: &Key) {
    let blinding = Blinding {
        held: situation.state.held(situation.now()),
        key,
        key_since: situation.state.first_under(key),
        sequence: situation.next_sequence,
    };
    memories().for_each(|memory| memory.blind(&mut written, &blinding));
}
