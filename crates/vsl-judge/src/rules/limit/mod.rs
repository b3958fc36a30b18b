//! `[[limit]]`: a total that may not pass a maximum.

mod memory;
mod status;

use rust_decimal::Decimal;
use vsl_limits::{Amount, Window};

pub(crate) use self::memory::{Charge, Settlement, Spent};
pub use self::status::Spending;
pub(crate) use self::status::total_rows;
use super::Kind;
use super::common::{
    Again, Alert, Consequence, Declaration, Judged, OnRecord, Phase, ProposedEffects, Rule,
    RuleInput, RuleKind, RuleMemory, Slot, Stop, UNCOUNTED, flag, version_1,
};
use crate::expression::Expression;
use crate::model::{Advice, Field, Throttle};

/// A total that may not pass a maximum: money, steps, tokens, retries or a rate.
#[derive(Clone, Debug)]
#[must_use]
pub struct Limit {
    max: Expression,
    amount: Expression,
    window: Window,
    by: Vec<Expression>,
    actual: Option<Expression>,
    escalates: bool,
    releases_on_failure: bool,
    steps: Vec<(Decimal, String)>,
}

impl Limit {
    /// At most `max` calls for each agent, for ever.
    pub fn new(max: Expression) -> Self {
        Self {
            max,
            amount: Expression::constant(1),
            window: Window::FOREVER,
            by: vec![Expression::field(Field::variable("agent"))],
            actual: None,
            escalates: false,
            releases_on_failure: false,
            steps: Vec::new(),
        }
    }

    /// What each action is charged before it runs.
    pub fn amount(self, amount: Expression) -> Self {
        Self { amount, ..self }
    }

    /// How long a charge counts.
    pub fn window(self, window: Window) -> Self {
        Self { window, ..self }
    }

    /// Keeps one total for each value of these expressions, or one in all if there are none.
    pub fn by(self, by: impl IntoIterator<Item = Expression>) -> Self {
        Self {
            by: by.into_iter().collect(),
            ..self
        }
    }

    /// Replaces the charge once the outcome is known. It may read `result`.
    pub fn actual(self, actual: Expression) -> Self {
        Self {
            actual: Some(actual),
            ..self
        }
    }

    /// Asks a person, instead of denying, when an action does not fit.
    pub fn escalate_when_over(self) -> Self {
        Self {
            escalates: true,
            ..self
        }
    }

    /// Gives back the charge of an action that reports failure.
    pub fn release_on_failure(self) -> Self {
        Self {
            releases_on_failure: true,
            ..self
        }
    }

    /// From this fraction of the maximum on, an allow carries `advice`.
    pub fn step_down(mut self, fraction: Decimal, advice: impl Into<String>) -> Self {
        self.steps.push((fraction, advice.into()));
        self.steps.sort();
        self
    }
}

impl Rule {
    /// A rule that keeps a total under a maximum.
    pub fn limit(name: impl Into<String>, limit: Limit) -> Self {
        Self::new(name, Kind::Limit(limit))
    }
}

impl RuleKind for Limit {
    fn memory() -> Option<&'static dyn RuleMemory> {
        Some(&memory::Totals)
    }

    fn declare(&self) -> Declaration<'_> {
        let Self {
            max,
            amount,
            by,
            actual,
            window: _,
            escalates: _,
            releases_on_failure: _,
            steps: _,
        } = self;
        let expressions = [
            Slot::each("amount", [amount], Phase::Verdict, OnRecord::Value),
            Slot::each("max", [max], Phase::Verdict, OnRecord::Value),
            Slot::each("by", by, Phase::Verdict, OnRecord::Key),
            Slot::each("actual", actual, Phase::Outcome, OnRecord::Value),
        ];
        Declaration::new("limit", expressions.concat())
    }

    fn describe(&self) -> Vec<Option<String>> {
        let settings = [
            Some(format!("window {}", self.window)),
            flag(self.escalates, "escalate when over"),
            flag(self.releases_on_failure, "release on failure"),
        ];
        let step = |(at, advice): &(_, _)| Some(format!("at {at} advise \"{advice}\""));
        settings
            .into_iter()
            .chain(self.steps.iter().map(step))
            .collect()
    }

    fn check(&self) -> Result<(), String> {
        let is_fraction = |(at, _): &(_, _)| Decimal::ZERO < *at && *at <= Decimal::ONE;
        if !self.steps.iter().all(is_fraction) {
            return Err(
                "a step's `at` is a fraction of the maximum, above 0 and at most 1".to_owned(),
            );
        }
        Ok(())
    }

    fn judge(
        &self,
        rule: &Rule,
        input: &RuleInput<'_>,
        proposed: &mut ProposedEffects,
    ) -> Judged<'_> {
        let (bindings, name, window) = (&input.bindings, &rule.name, self.window);
        if self.actual.iter().any(|it| bindings.reads_credential(it)) {
            return Err("its `actual` reads an argument that holds a credential, which is not kept for the outcome".to_owned());
        }
        let amount = bindings.amount(&self.amount)?;
        let max = Amount::new_rounding_down(bindings.number(&self.max)?)
            .map_err(|error| format!("`max`: {error}"))?;

        let totals = (input.counters.limits.get(name)).ok_or("the limit has no totals")?;
        let key = bindings.key(&self.by, input.private, input.secret, totals)?;
        let is_live = |it: &Spent| !it.total.has_lapsed(window, bindings.now);
        let spent = totals.get(&key, bindings.masking, is_live)?;
        let total = spent.as_ref().map(|it| &it.held.total);
        if total.is_none() && input.is_version_1 && totals.slots().len() >= version_1::KEYS {
            return Ok(Some(Stop::full(&format!("totals for `{name}`"))));
        }
        let strays = totals.strays(&key, bindings.masking.key);
        let strays = strays.iter().map(|it| &it.held.total);
        let used = (total.into_iter().chain(strays)).fold(Amount::ZERO, |sum, it| {
            sum.saturating_add(it.used(window, bindings.now))
        });
        let after = used.saturating_add(amount);
        (proposed.alerts).extend(Alert::near_cap((name, &key), used, after, max));
        proposed.effects.charges.push(Charge {
            amount,
            key: key.into(),
            max,
            rule: name.clone(),
        });
        let is_reached = |(at, _): &&(Decimal, _)| after.get() >= at.saturating_mul(max.get());
        if let Some((_, advice)) = self.steps.iter().rfind(is_reached) {
            let (rule, advice) = (name.clone(), advice.clone());
            proposed.advice.push(Advice { advice, rule });
        }
        if after <= max {
            return Ok(None);
        }
        let consequence = if self.escalates {
            Consequence::ask_if(true)
        } else {
            let retry_after =
                total.and_then(|it| it.retry_after(window, bindings.now, amount, max));
            Consequence::Throttle(Throttle { retry_after })
        };
        let per = (window != Window::FOREVER).then(|| format!(" per {window}"));
        let per = per.unwrap_or_default();
        let detail =
            format!("{amount} more would pass the maximum of {max}{per}, of which {used} is used");
        Ok(Some(Stop::with_detail(rule, detail, consequence)))
    }

    /// The total already holds the earlier charge, which must cover what is due now.
    fn judge_again<'r>(
        &self,
        rule: &Rule,
        input: &RuleInput<'_>,
        again: Again<'_, 'r>,
    ) -> Judged<'r> {
        let Some(due) = again.effects.charges.first() else {
            return Ok(again.stop);
        };
        let totals = input.counters.limits.get(&rule.name).ok_or(UNCOUNTED)?;
        let (slot, spent) = (totals.find(due.key.text(), input.bindings.masking.key)).unzip();
        // An alias goes when its total lapses. The key is still the same, if the action alone gives it.
        let is_steady =
            !(self.by.iter()).any(|it| it.reads_variable("facts") || it.reads_variable("now"));
        let is_same = |paid: &str| {
            slot.as_deref().unwrap_or(due.key.text()) == paid
                || (is_steady && totals.slots().get(paid).is_none())
        };
        let covers = |(limit, paid, amount): &(String, String, Amount)| {
            *limit == due.rule && is_same(paid) && *amount >= due.amount
        };
        if !again.earlier.charges.iter().any(covers) {
            return Err(UNCOUNTED.to_owned());
        }
        let used = spent.map_or(Amount::ZERO, |it| {
            it.held.total.used(self.window, input.bindings.now)
        });
        if used <= due.max || again.earlier.approved.contains(&rule.name) {
            return Ok(None);
        }
        let detail = format!("the total of {used} has passed the maximum of {}", due.max);
        let consequence = Consequence::ask_if(self.escalates);
        Ok(Some(Stop::with_detail(rule, detail, consequence)))
    }
}
