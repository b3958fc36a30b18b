//! Which parts of an entry are the user's data.

use vsl_ledger::Entry;
use vsl_ledger::json::{Raw, Value};

use super::Phrase;
use crate::model::Resolution;
use crate::record::{Ballot, DecisionRecord, Handover, OrderRecord, Record, Voter};
use crate::rules::fact::FactChange;
use crate::rules::{Effects, Forgotten, HostAnswer, OutcomeRecord, RecordedObservations};
use crate::said::GONE;
use crate::stored::StoredAction;

impl Phrase {
    /// Whether it is in the user's data in `entry`: arguments, context, the executor's ids, facts,
    /// the keys of limits and breakers, paths, reasons, the excerpt of a malformed line, and an
    /// extension's rows. All the payload of another writer's entry counts.
    ///
    /// A record's own field names, hashes and ids do not count. Nor do a policy's text and the
    /// names of agents, runs, tools, rules and people: see [`is_in_event`](Self::is_in_event).
    pub fn is_in_entry(&self, entry: &Entry) -> bool {
        let payload = entry.payload();
        if !self.is_in(payload.json()) && !entry.values().said.iter().any(|it| self.is_in(it)) {
            return false;
        }
        let Ok(Some(record)) = Record::of(entry) else {
            return self.is_in_unknown(payload);
        };
        match &record {
            Record::Decision(decision) => self.is_in_decision(decision),
            Record::Outcome(outcome) => self.is_in_outcome(outcome),
            Record::Fallback(step) => self.is_in_host_answer(&step.measured),
            Record::Order(order) => self.is_in_order(order),
            Record::Ballot(Ballot { voter, reason, .. }) => {
                self.is_in_evidence(voter) || self.is_in_any(reason)
            }
            Record::Handover(Handover {
                reason: Some(reason),
                ..
            }) => self.is_in_text(reason),
            Record::Handover(_) => {
                let reason = payload.get("handover").and_then(|it| it.get("reason"));
                self.is_in_any(reason.and_then(Raw::as_str))
            }
            Record::Delegation(_)
            | Record::Follower(_)
            | Record::Repair(_)
            | Record::Expiry(_)
            | Record::Destroyed(_) => false,
        }
    }

    /// Whether it is in the user's data among the values beside `entry`, even if those were altered.
    pub(crate) fn is_in_values(&self, entry: &Entry) -> bool {
        entry.values().said.iter().any(|it| self.is_in(it))
            && (entry.opened().json.said.is_none() || self.is_in_entry(entry))
    }

    pub(crate) fn is_in_any(&self, texts: impl IntoIterator<Item: AsRef<str>>) -> bool {
        texts
            .into_iter()
            .any(|it| it.as_ref() != GONE && self.is_in_text(it.as_ref()))
    }

    fn is_in_decision(&self, decision: &DecisionRecord) -> bool {
        decision.action.iter().any(|it| self.is_in_action(it))
            || self.is_in_any(&decision.reason)
            || self.is_in_any(decision.not_enforced.iter().map(|it| &it.reason))
            || self.is_in_any(decision.halts.iter().map(|it| &it.reason))
            || self.is_in_any(decision.advice.iter().map(|it| &it.advice))
            || self.is_in_any(decision.unreadable.iter().flat_map(|it| &it.start))
            || (decision.would_charge.iter()).any(|it| self.is_in_key(it.key.text()))
            || self.is_in_any(
                (decision.request.iter().flat_map(|it| &it.covers)).flat_map(|it| &it.not_by),
            )
            || self.is_in_effects(&decision.effects)
            || self.is_in_observations(&decision.observations)
    }

    fn is_in_action(&self, stored: &StoredAction) -> bool {
        let action = stored.restore("", "");
        let token = (action.token.iter()).map(|it| [&it.action_id, &it.audience]);
        let redeemed = (action.redeems.iter()).map(|it| [&it.action_id, &it.audience]);
        self.is_in_data(&action.args)
            || self.is_in_data(&action.context)
            || self.is_in_any(action.call_id.iter().chain(&action.idempotency_key))
            || self.is_in_any(token.chain(redeemed).flatten())
    }

    fn is_in_effects(&self, effects: &Effects) -> bool {
        effects
            .charges
            .iter()
            .any(|it| self.is_in_key(it.key.text()))
            || effects
                .breakers
                .iter()
                .any(|it| self.is_in_key(it.key.text()))
            || (effects.facts.iter().chain(&effects.foreseen)).any(|it| self.is_in_fact(it))
            || (effects.rows.iter()).any(|row| {
                row.key.iter().any(|it| self.is_in_key(it)) || self.is_in_any(&row.value)
            })
    }

    fn is_in_observations(&self, seen: &RecordedObservations) -> bool {
        let ends =
            (seen.paths.values()).map(|(Resolution::LeadsTo(it) | Resolution::Failed(it))| it);
        self.is_in_any(seen.paths.keys().chain(&seen.ambiguous).chain(ends))
            || seen.host.values().any(|it| self.is_in_host_answer(it))
    }

    fn is_in_outcome(&self, outcome: &OutcomeRecord) -> bool {
        self.is_in_any(&outcome.call_id)
            || outcome.facts.iter().any(|it| self.is_in_fact(it))
            || outcome
                .settled
                .iter()
                .any(|it| self.is_in_key(it.key.text()))
            || outcome
                .breakers
                .iter()
                .any(|it| self.is_in_key(it.key.text()))
            || (outcome.instead.iter()).any(|it| self.is_in_action(&it.action))
    }

    fn is_in_order(&self, order: &OrderRecord) -> bool {
        match order {
            OrderRecord::Answer(answer) => self.is_in_any(&answer.reason),
            OrderRecord::Halt(halt) => self.is_in_text(&halt.reason),
            OrderRecord::Revocation(revocation) => self.is_in_text(&revocation.reason),
            OrderRecord::Lift(lift) => lift.by.iter().any(|it| self.is_in_evidence(it)),
            OrderRecord::Forget(forget) => {
                matches!(&forget.what, Forgotten::Breaker { key: Some(key), .. } if self.is_in_key(key.text()))
            }
            OrderRecord::Erasure(erasure) => self.is_in_text(&erasure.reason),
            OrderRecord::LegalHold(hold) => self.is_in_text(&hold.reason),
            OrderRecord::Archive(_)
            | OrderRecord::HoldLifted(_)
            | OrderRecord::TimeConfirmed(_)
            | OrderRecord::Activation(_)
            | OrderRecord::Clock(_)
            | OrderRecord::Grant(_) => false,
        }
    }

    fn is_in_evidence(&self, voter: &Voter) -> bool {
        (voter.evidence.iter()).any(|it| self.is_in_any([&it.root_cause, &it.proposal]))
    }

    fn is_in_host_answer(&self, answer: &HostAnswer) -> bool {
        matches!(answer, HostAnswer::Failed(why) if self.is_in_text(why))
    }

    fn is_in_fact(&self, change: &FactChange) -> bool {
        let exact = change.exact.as_ref().and_then(|it| it.parse().ok());
        (change.add.iter().chain(&exact)).any(|it| self.is_in_data(it))
            || self.is_in_any(&change.error)
    }

    /// A key of several parts is a list in JSON.
    fn is_in_key(&self, key: &str) -> bool {
        match key.parse() {
            Ok(parts @ Value::Array(_)) => self.is_in_data(&parts),
            _ => self.is_in_text(key) && !is_stand_in(key),
        }
    }

    pub(crate) fn is_in_data(&self, value: &Value) -> bool {
        self.is_in_value_but(value, is_stand_in)
    }

    /// What cannot be parsed, as Python's `NaN` cannot, is left to the quick test.
    fn is_in_unknown(&self, payload: Raw<'_>) -> bool {
        (payload.json().parse().ok()).is_none_or(|value| self.is_in_value(&value))
    }
}

/// Whether `text` is only what stands on record for a private or long value, or for such a key.
fn is_stand_in(text: &str) -> bool {
    let of_key = text.strip_prefix("#k").or(text.strip_prefix('#'));
    let of_value = text.strip_prefix('[').and_then(|note| {
        let words = (note.strip_suffix(']')?).trim_start_matches(|c: char| c.is_ascii_digit());
        (words.strip_prefix(" bytes, keyed ")).or(words.strip_prefix(" bytes, sha256 "))
    });
    let is_digest =
        |it: &str| matches!(it.len(), 32 | 64) && it.bytes().all(|byte| byte.is_ascii_hexdigit());
    text == "[private]" || text == GONE || of_key.or(of_value).is_some_and(is_digest)
}
