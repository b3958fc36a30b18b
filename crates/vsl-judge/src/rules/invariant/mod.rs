//! `[[invariant]]`: the action is denied unless something holds.

mod host;

use vsl_constructs::TerminalState;

pub(crate) use self::host::HostInvariant;
use super::Kind;
use super::common::{
    Again, Declaration, Judged, OnRecord, Phase, ProposedEffects, Rule, RuleInput, RuleKind,
    RuleMemory, Slot, Stop, entering,
};
use crate::expression::Expression;

/// An invariant written as an expression: the action is denied unless it is true.
#[derive(Clone, Debug)]
#[must_use]
pub struct Requirement {
    require: Expression,
    on_violation: Option<TerminalState>,
}

impl Requirement {
    /// Denies unless `require` is true.
    pub fn new(require: Expression) -> Self {
        Self {
            require,
            on_violation: None,
        }
    }

    /// Halts, rather than only denying, when the expression is false.
    pub fn on_violation(self, state: TerminalState) -> Self {
        Self {
            on_violation: Some(state),
            ..self
        }
    }
}

impl Rule {
    /// An invariant written as an expression.
    pub fn require(name: impl Into<String>, requirement: Requirement) -> Self {
        Self::new(name, Kind::Requirement(requirement))
    }
}

impl RuleKind for Requirement {
    fn memory() -> Option<&'static dyn RuleMemory> {
        None
    }

    fn declare(&self) -> Declaration<'_> {
        let Self {
            require,
            on_violation: _,
        } = self;
        let expressions = Slot::each("require", [require], Phase::Verdict, OnRecord::No);
        Declaration::new("invariant", expressions)
    }

    fn describe(&self) -> Vec<Option<String>> {
        vec![self.on_violation.as_ref().map(entering)]
    }

    fn check(&self) -> Result<(), String> {
        Ok(())
    }

    fn judge(&self, rule: &Rule, input: &RuleInput<'_>, _: &mut ProposedEffects) -> Judged<'_> {
        let otherwise = || format!("{} does not hold", self.require.label());
        let holds = input.bindings.truth(&self.require)?;
        Ok((!holds).then(|| Stop::violation(rule, otherwise, self.on_violation.as_ref())))
    }

    fn judge_again<'r>(&self, _: &Rule, _: &RuleInput<'_>, again: Again<'_, 'r>) -> Judged<'r> {
        Ok(again.stop)
    }
}
