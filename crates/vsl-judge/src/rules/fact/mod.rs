//! `[[fact]]`: remembers values for the rest of a run, for other rules to read.

mod memory;
mod run;
mod values;

use vsl_ledger::json::Value;

pub(crate) use self::memory::FactChange;
use self::values::MAX_FACT_BYTES;
pub(crate) use self::values::Remembered;
use super::Kind;
use super::common::{
    Again, Bindings, Declaration, Judged, OnRecord, Phase, ProposedEffects, Rule, RuleInput,
    RuleKind, RuleMemory, RuleOutline, Slot, flag,
};
use crate::expression::Expression;
use crate::model::{check_storable, exact_text, size};

/// Remembers values for the rest of a run, as the list `facts.NAME`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Fact {
    value: Expression,
    on_success: bool,
    distinct: bool,
}

impl Fact {
    /// Remembers `value` when the action is allowed, whatever follows.
    pub fn on_allow(value: Expression) -> Self {
        Self {
            value,
            on_success: false,
            distinct: false,
        }
    }

    /// Remembers `value` when the action reports success. It may read `result`.
    pub fn on_success(value: Expression) -> Self {
        Self {
            value,
            on_success: true,
            distinct: false,
        }
    }

    /// Leaves out a value that the run already holds.
    pub fn distinct(self) -> Self {
        Self {
            distinct: true,
            ..self
        }
    }
}

impl Rule {
    /// A rule that remembers values for other rules to read.
    pub fn fact(name: impl Into<String>, fact: Fact) -> Self {
        Self::new(name, Kind::Fact(fact))
    }
}

impl RuleKind for Fact {
    fn memory() -> Option<&'static dyn RuleMemory> {
        Some(&memory::Facts)
    }

    fn declare(&self) -> Declaration<'_> {
        let Self {
            value,
            on_success,
            distinct: _,
        } = self;
        let phase = if *on_success {
            Phase::Outcome
        } else {
            Phase::Allow
        };
        let expressions = Slot::each("value", [value], phase, OnRecord::Value);
        Declaration::new("fact", expressions)
    }

    fn describe(&self) -> Vec<Option<String>> {
        vec![
            flag(self.on_success, "on success"),
            flag(self.distinct, "distinct"),
        ]
    }

    fn check(&self) -> Result<(), String> {
        Ok(())
    }

    fn judge(
        &self,
        rule: &Rule,
        input: &RuleInput<'_>,
        proposed: &mut ProposedEffects,
    ) -> Judged<'_> {
        let (effects, change) = (&mut proposed.effects, || {
            self.change(&rule.name, &input.bindings)
        });
        if !self.on_success {
            effects.facts.push(change());
            return Ok(None);
        }
        effects.awaited_by.push(rule.name.clone());
        // The outcome will have only a mask of a credential, so the value is taken now if it can be.
        let must_wait = (["result", "facts", "now"].iter()).any(|it| self.value.reads_variable(it));
        if !must_wait && input.bindings.reads_credential(&self.value) {
            effects.foreseen.push(change());
        }
        Ok(None)
    }

    fn judge_again<'r>(&self, rule: &Rule, _: &RuleInput<'_>, again: Again<'_, 'r>) -> Judged<'r> {
        again.if_counted(&rule.name)
    }
}

impl Fact {
    /// What the fact named `rule` gains. An error is a change too: the fact can no longer be known.
    fn change(&self, rule: &str, bindings: &Bindings<'_>) -> FactChange {
        let list = bindings.value(&self.value).and_then(|value| {
            let list = if matches!(value, Value::Array(_)) {
                value
            } else {
                Value::Array(vec![value])
            };
            check_storable("value", &list)?;
            let list = bindings.mask(&self.value, list);
            if size(&list) > MAX_FACT_BYTES {
                return Err(format!(
                    "its value is larger than the limit of {MAX_FACT_BYTES} bytes"
                ));
            }
            Ok((exact_text(&list), list))
        });
        let change = FactChange {
            rule: rule.to_owned(),
            ..FactChange::default()
        };
        match list {
            Ok((exact, Value::Array(add))) => FactChange {
                add,
                exact,
                distinct: self.distinct,
                ..change
            },
            other => FactChange {
                error: other.err(),
                ..change
            },
        }
    }
}

/// No field on record gives the kind, so it is read from the definition.
pub(crate) fn is_fact(rule: &RuleOutline) -> bool {
    rule.definition.starts_with("fact on ")
}
