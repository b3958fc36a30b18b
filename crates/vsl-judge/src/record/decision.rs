//! The record of a verdict.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;

use super::orders::HaltRecord;
use crate::model::{
    Advice, Decision, Objection, Parts, Throttle, Token, TokenCode, Verdict, is_default,
};
use crate::rules::approval::Question;
use crate::rules::limit::Charge;
use crate::rules::{
    Alert, Allowed, Counters, Effects, HostAnswer, RecordedObservations, RowChanges, RuleResult,
};
use crate::stored::StoredAction;

/// The gate's name in vsl-core's terms.
pub(crate) const GATE: &str = "vsl";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "they are the record's members"
)]
pub(crate) struct DecisionRecord {
    /// Absent if the request could not be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) action: Option<StoredAction>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) advice: Vec<Advice>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) alerts: Vec<Alert>,
    /// The request that an escalation waits on, that an allow uses up, or that was rejected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) approval: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) cluster: Option<String>,
    /// What became of an attempt to redeem a token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) code: Option<TokenCode>,
    /// How many decisions lie above this one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) depth: u32,
    /// Empty unless the action is allowed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) effects: Effects,
    /// A Fallback ran and did not help.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) exhausted: bool,
    /// The version of the extension that judged it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) extension: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) halts: Vec<HaltRecord>,
    /// It changes an extension's table.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) has_rows: bool,
    /// Its values are gone.
    #[serde(default, skip_serializing)]
    pub(crate) is_gone: bool,
    /// It is an allow that an idempotency key names.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_repeatable: bool,
    /// The check value of the store's key, where it is not the last on record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) key: Option<Digest>,
    /// The stricter verdict of a rule in observe mode.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) not_enforced: Option<Objection>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) observations: RecordedObservations,
    pub(crate) policy: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<String>,
    /// The requests whose remembered approvals answer its rules.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) remembered: Vec<String>,
    /// The older request about the same matter, which its own closes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) replaces: Option<String>,
    /// What is asked of a person, when this decision is the first to ask.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) request: Option<Question>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) results: BTreeMap<String, RuleResult>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rule: Option<String>,
    pub(crate) run: String,
    /// The hash of the token that the allow yielded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) token: Option<Digest>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) twins: Twins,
    /// By rule, the errors that came of a mask. Only a replay reads them.
    #[serde(skip)]
    pub(crate) unknown: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) unreadable: Option<Unreadable>,
    pub(crate) verdict: Verdict,
    /// With a `request`: what an allow would charge to the limits that it does not ask about. It
    /// only informs those who answer, and no verdict rests on it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) would_charge: Vec<Charge>,
}

impl DecisionRecord {
    /// An allow with nothing in it yet.
    pub(crate) fn new(policy: Digest, run: String) -> Self {
        Self {
            action: None,
            advice: Vec::new(),
            alerts: Vec::new(),
            approval: None,
            cluster: None,
            code: None,
            depth: 0,
            effects: Effects::default(),
            exhausted: false,
            extension: None,
            halts: Vec::new(),
            has_rows: false,
            is_gone: false,
            is_repeatable: false,
            remembered: Vec::new(),
            replaces: None,
            twins: Twins::default(),
            key: None,
            not_enforced: None,
            observations: RecordedObservations::default(),
            policy,
            reason: None,
            request: None,
            results: BTreeMap::new(),
            rule: None,
            run,
            token: None,
            unknown: BTreeMap::new(),
            unreadable: None,
            verdict: Verdict::Allow,
            would_charge: Vec::new(),
        }
    }

    pub(crate) fn object(&mut self, objection: Objection) {
        self.verdict = objection.verdict;
        (self.rule, self.reason) = (Some(objection.rule), Some(objection.reason));
    }

    pub(crate) fn tool(&self) -> &str {
        match (&self.action, &self.unreadable) {
            (Some(action), _) => &action.tool,
            (None, Some(line)) => line.tool.as_deref().unwrap_or_default(),
            (None, None) => "",
        }
    }

    /// What the caller is told, for the decision `id`.
    pub(crate) fn answer(
        &self,
        id: String,
        throttle: Option<Throttle>,
        token: Option<Token>,
    ) -> Decision {
        let first = self.effects.repeats.clone();
        let reason = match (&self.reason, &self.approval, &self.not_enforced) {
            (Some(reason), ..) => reason.clone().into(),
            _ if first.is_some() => "already allowed under this idempotency key".into(),
            (None, Some(_), _) => "approved".into(),
            _ if !self.remembered.is_empty() => "approved earlier in this run".into(),
            (None, None, Some(_)) => {
                "allowed only because the rule that objects is in observe mode".into()
            }
            (None, None, None) => "no rule objects".into(),
        };
        Decision::recorded(Parts {
            rule: self.rule.clone(),
            approval_id: (self.approval.clone()).filter(|_| self.verdict == Verdict::Escalate),
            throttled: throttle.is_some(),
            retry_after: throttle.and_then(|throttle| throttle.retry_after),
            advice: self.advice.clone(),
            not_enforced: self.not_enforced.clone(),
            token,
            code: self.code,
            repeated: first.is_some(),
            ..Parts::new(self.verdict, reason, first.or(Some(id)))
        })
    }

    /// This allow, as a retry or a token finds it. `length` says how many values a fact has after it.
    pub(crate) fn allowed(
        &self,
        id: String,
        permit: u64,
        counters: &Counters,
        length: impl Fn(&str) -> Option<usize>,
    ) -> Allowed {
        let approved = (self.results.iter()).filter(|(_, result)| **result == RuleResult::Approved);
        let facts = self.effects.facts.iter();
        let paid = |it: &Charge| {
            let slot = (counters.limits.get(&it.rule)).and_then(|limit| limit.slot_of(&it.key));
            (it.rule.clone(), slot.unwrap_or_default(), it.amount)
        };
        Allowed {
            decision: id,
            permit,
            tool: self.tool().to_owned(),
            policy: self.policy,
            spare: (facts.clone())
                .filter_map(|it| Some((it.rule.clone(), it.counted()?)))
                .collect(),
            facts: facts
                .map(|it| (it.rule.clone(), length(&it.rule)))
                .collect(),
            awaited_by: self.effects.awaited_by.clone(),
            approved: approved.map(|(rule, _)| rule.clone()).collect(),
            remembered: self.remembered.clone(),
            charges: self.effects.charges.iter().map(paid).collect(),
        }
    }
}

/// The twins of what the state takes from a decision, besides those in its effects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Twins {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) action_id: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) call: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) call_id: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) idempotency_key: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) request: Option<Question>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rows: Option<RowChanges>,
}

/// What is kept of a request that is no action.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Unreadable {
    pub(crate) bytes: u32,
    /// Left out under a policy with private fields, which cannot be found in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) start: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tool: Option<String>,
}

/// An action held back for insufficient Gamma, and the intervention that is about to run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FallbackStep {
    /// `None` if it has outgrown a float.
    pub(crate) delta: Option<f64>,
    pub(crate) measured: HostAnswer,
    pub(crate) retry: u32,
    pub(crate) rule: String,
    pub(crate) run: String,
    pub(crate) tool: String,
}
