//! What an allow does, as it goes on record.

use serde::{Deserialize, Serialize};
use vsl_limits::Amount;

use super::alert::Alert;
use super::keys::HIDDEN_KEY;
use super::outline::RuleOutlines;
use super::rows::RowChange;
use crate::model::{Advice, is_default};
use crate::rules::approval::Matter;
use crate::rules::breaker::BreakerUse;
use crate::rules::fact::FactChange;
use crate::rules::grant::HeldGrant;
use crate::rules::limit::Charge;
use crate::stored::fingerprint::CallDigests;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Effects {
    /// The loop and fact rules that applied, and that take something from the outcome.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) awaited_by: Vec<String>,
    /// What a token or an idempotency key is tied to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) binding: Option<CallDigests>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) breakers: Vec<BreakerUse>,
    /// The call's fingerprint, for loop rules.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) call: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) charges: Vec<Charge>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) facts: Vec<FactChange>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) forbids: Vec<Prohibition>,
    /// What facts will gain on success, where that takes a credential which the record lacks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) foreseen: Vec<FactChange>,
    /// The grant that a rule asked for, or that a token is bound to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) grant: Option<HeldGrant>,
    /// The id of the decision whose token is spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) redeems: Option<String>,
    /// The id of the decision that is given again, to a retry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) repeats: Option<String>,
    /// Changes to the table of the extension that owns the tool.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) rows: Vec<RowChange>,
    /// The run must be remembered, because it has a deadline.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) timed: bool,
    /// The approvals of this same call that the allow did not need. They are used up all the same.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) used_up: Vec<String>,
}

impl Effects {
    /// Only the effects of the rules that `keep` accepts.
    pub(crate) fn of_rules(mut self, keep: impl Fn(&str) -> bool) -> Self {
        self.awaited_by.retain(|rule| keep(rule));
        self.breakers.retain(|used| keep(&used.rule));
        self.charges.retain(|charge| keep(&charge.rule));
        self.facts.retain(|change| keep(&change.rule));
        self.foreseen.retain(|change| keep(&change.rule));
        Self {
            awaited_by: self.awaited_by,
            breakers: self.breakers,
            charges: self.charges,
            facts: self.facts,
            foreseen: self.foreseen,
            timed: self.timed,
            ..Self::default()
        }
    }

    /// The decision that was charged for the action and takes its outcome, if that is not this one.
    pub(crate) fn earlier(&self) -> Option<&String> {
        self.redeems.as_ref().or(self.repeats.as_ref())
    }

    pub(crate) fn need_run(&self) -> bool {
        self.timed || !self.awaited_by.is_empty() || !self.facts.is_empty()
    }

    /// Whether an outcome can change anything, given the rules that one `affects`.
    pub(crate) fn await_outcome(&self, affects: impl Fn(&str) -> bool) -> bool {
        !self.awaited_by.is_empty()
            || self.binding.is_some()
            || !self.breakers.is_empty()
            || self.charges.iter().any(|charge| affects(&charge.rule))
    }

    /// The rules that wait for the outcome with nothing to show for it yet. A charge above zero
    /// shows in its total.
    pub(crate) fn waiting_rules(&self) -> impl Iterator<Item = &String> {
        let uncharged = self.charges.iter().filter(|it| it.amount == Amount::ZERO);
        self.awaited_by.iter().chain(uncharged.map(|it| &it.rule))
    }

    /// The rules to which the outcome will add something that only the store's key can recognise.
    pub(crate) fn waiting_under_key(
        &self,
        rules: &RuleOutlines,
        has_masks: impl Fn() -> bool,
    ) -> Vec<&String> {
        let is_fact = |rule: &&String| rules.get(*rule).is_none_or(|it| it.memory.is_none());
        let facts = self
            .awaited_by
            .iter()
            .filter(is_fact)
            .filter(|_| has_masks());
        let hidden = self
            .breakers
            .iter()
            .filter(|it| it.key.text().starts_with(HIDDEN_KEY));
        facts.chain(hidden.map(|it| &it.rule)).collect()
    }

    /// The key under which `rule` counted the action.
    pub(crate) fn key_of(&self, rule: &str) -> Option<&String> {
        let charged = self.charges.iter().map(|it| (&it.rule, &it.key));
        let mut keys = charged.chain(self.breakers.iter().map(|it| (&it.rule, &it.key)));
        keys.find_map(|(own, key)| (own == rule).then_some(key))?
            .text
            .as_ref()
    }
}

/// What an allow would do.
#[derive(Default)]
pub(crate) struct ProposedEffects {
    pub(crate) effects: Effects,
    pub(crate) advice: Vec<Advice>,
    pub(crate) alerts: Vec<Alert>,
    pub(crate) matter: Option<Matter>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Prohibition {
    pub(crate) agent: String,
    pub(crate) run: String,
    pub(crate) tool: String,
}
