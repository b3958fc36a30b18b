//! Short ways to give an order, and to write an expression.

use std::time::Duration;

use vsl_governor::orders::{
    ActivateOrder, ClearOrder, CorrectClockOrder, EndRunOrder, GrantOrder, RevokeOrder,
};
use vsl_governor::policy::{Environment, Evaluate, Expression, Field, Policy};
use vsl_governor::{Done, Error, Governor, Operator, Person, Revoked, Tally, Value};

pub(crate) trait Orders: Operator {
    fn roll_back(
        &self,
        policy: &Policy,
        by: impl Into<Person>,
        reset: &[&str],
    ) -> Result<Done, Error> {
        let reset = reset.iter().map(|rule| (*rule).to_owned()).collect();
        let order = ActivateOrder {
            policy: policy.into(),
            reset,
            roll_back: true,
        };
        self.carry_out(order.into(), by.into())
    }

    /// Returns whether there was such a run.
    fn end_run(&self, run: &str, by: impl Into<Person>) -> Result<bool, Error> {
        let order = EndRunOrder {
            run: run.to_owned(),
        };
        Ok(!self.carry_out(order.into(), by.into())?.was_needless())
    }

    /// Returns whether there was anything to clear.
    fn clear(&self, rule: &str, only: Option<&str>, by: impl Into<Person>) -> Result<bool, Error> {
        let order = ClearOrder {
            rule: rule.to_owned(),
            only: only.map(str::to_owned),
        };
        Ok(!self.carry_out(order.into(), by.into())?.was_needless())
    }

    /// `None` if the ledger's time is not ahead.
    fn correct_clock(&self, by: impl Into<Person>) -> Result<Option<Tally>, Error> {
        let done = self.carry_out(CorrectClockOrder {}.into(), by.into())?;
        Ok((!done.was_needless()).then(|| done.tally()))
    }

    fn grant(
        &self,
        agent: &str,
        tools: impl IntoIterator<Item = impl Into<String>>,
        lifetime: Duration,
        role: Option<&str>,
        by: impl Into<Person>,
    ) -> Result<Done, Error> {
        let order = GrantOrder {
            agent: agent.to_owned(),
            tools: tools.into_iter().map(Into::into).collect(),
            seconds: lifetime.as_secs(),
            role: role.map(str::to_owned),
        };
        self.carry_out(order.into(), by.into())
    }

    fn revoke(&self, target: Revoked, by: &str, reason: &str) -> Result<Done, Error> {
        let reason = reason.to_owned();
        self.carry_out(RevokeOrder { target, reason }.into(), by.into())
    }
}

impl Orders for Governor {}

/// An expression that a closure computes from the fields that it `reads`.
pub(crate) fn computed(
    text: impl Into<String>,
    reads: impl IntoIterator<Item = Field>,
    compute: impl Fn(&dyn Environment) -> Result<Value, String> + Send + Sync + 'static,
) -> Expression {
    Expression::new(Closure(text.into(), reads.into_iter().collect(), compute))
}

struct Closure<F>(String, Vec<Field>, F);

impl<F: Fn(&dyn Environment) -> Result<Value, String> + Send + Sync> Evaluate for Closure<F> {
    fn text(&self) -> &str {
        &self.0
    }

    fn reads(&self) -> &[Field] {
        &self.1
    }

    fn evaluate(&self, environment: &dyn Environment) -> Result<Value, String> {
        (self.2)(environment)
    }
}
