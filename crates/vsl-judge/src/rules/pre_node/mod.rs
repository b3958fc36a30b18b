//! `[[pre_node]]`: the action is denied unless its Gamma is sufficient.

mod host;

use rust_decimal::Decimal;
use vsl_constructs::TerminalState;
use vsl_metrics::{GammaEstimate, GammaThreshold};

pub(crate) use self::host::HostPreNode;
use super::Kind;
use super::common::{
    Again, Declaration, Judged, OnRecord, Phase, ProposedEffects, Rule, RuleInput, RuleKind,
    RuleMemory, Slot, Stop, entering,
};
use crate::expression::Expression;

/// A pre-node written as an expression: the action is denied unless its Gamma is sufficient.
#[derive(Clone, Debug)]
#[must_use]
pub struct Gamma {
    estimate: Expression,
    error: Option<Expression>,
    threshold: GammaThreshold,
    on_violation: Option<TerminalState>,
}

impl Gamma {
    /// Denies unless `estimate` exceeds `threshold`.
    pub fn new(estimate: Expression, threshold: GammaThreshold) -> Self {
        Self {
            estimate,
            error: None,
            threshold,
            on_violation: None,
        }
    }

    /// The estimate must also exceed one plus this estimation error.
    pub fn error(self, error: Expression) -> Self {
        Self {
            error: Some(error),
            ..self
        }
    }

    /// Halts, rather than only denying, when Gamma is insufficient.
    pub fn on_violation(self, state: TerminalState) -> Self {
        Self {
            on_violation: Some(state),
            ..self
        }
    }
}

impl Rule {
    /// A pre-node written as an expression.
    pub fn gamma(name: impl Into<String>, gamma: Gamma) -> Self {
        Self::new(name, Kind::Gamma(gamma))
    }
}

impl RuleKind for Gamma {
    fn memory() -> Option<&'static dyn RuleMemory> {
        None
    }

    fn declare(&self) -> Declaration<'_> {
        let Self {
            estimate,
            error,
            threshold: _,
            on_violation: _,
        } = self;
        // A denial's reason gives both numbers.
        let expressions = [
            Slot::each("gamma", [estimate], Phase::Verdict, OnRecord::Value),
            Slot::each("error", error, Phase::Verdict, OnRecord::Value),
        ];
        Declaration::new("pre_node", expressions.concat())
    }

    fn describe(&self) -> Vec<Option<String>> {
        let threshold = format!("threshold {}", self.threshold.get());
        vec![Some(threshold), self.on_violation.as_ref().map(entering)]
    }

    fn check(&self) -> Result<(), String> {
        Ok(())
    }

    fn judge(&self, rule: &Rule, input: &RuleInput<'_>, _: &mut ProposedEffects) -> Judged<'_> {
        let number = |expression| input.bindings.number(expression);
        let exact = number(&self.estimate)?;
        let error = self.error.as_ref().map_or(Ok(Decimal::ZERO), number)?;
        if error < Decimal::ZERO {
            return Err("the estimation error is negative".to_owned());
        }
        let float = |decimal: Decimal| decimal.to_string().parse().unwrap_or(f64::NAN);
        let estimate = GammaEstimate::new(float(exact)).with_error(float(error));
        // In floats, 1 + 0.36 falls just short of 1.36.
        let sufficient =
            estimate.is_sufficient(self.threshold) && exact > Decimal::ONE.saturating_add(error);
        let otherwise = || insufficient(&estimate, self.threshold);
        Ok((!sufficient).then(|| Stop::violation(rule, otherwise, self.on_violation.as_ref())))
    }

    fn judge_again<'r>(&self, _: &Rule, _: &RuleInput<'_>, again: Again<'_, 'r>) -> Judged<'r> {
        Ok(again.stop)
    }
}

fn insufficient(estimate: &GammaEstimate, threshold: GammaThreshold) -> String {
    format!(
        "Gamma is {}, and must exceed {}",
        estimate.gamma_hat(),
        estimate.required(threshold)
    )
}
