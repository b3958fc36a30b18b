//! What expressions see, and the types that rules expect back from them.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rust_decimal::Decimal;
use vsl_ledger::json::Value;
use vsl_limits::{Amount, Timestamp};

use super::runs::Run;
use crate::expression::{Environment, Expression, StoredFact};
use crate::mask::{Masked, Masking, Masks, NOT_KEPT, Origins, holds_mask, is_unknown};
use crate::model::{Action, Field, Resolution};

/// The values of an expression's variables.
#[derive(Clone, Copy)]
pub(crate) struct Bindings<'a> {
    pub(crate) action: &'a Action,
    pub(crate) run: &'a str,
    pub(crate) cluster: &'a str,
    pub(crate) now: Timestamp,
    pub(crate) memory: Option<&'a Run>,
    pub(crate) result: Option<&'a Value>,
    pub(crate) paths: Option<&'a BTreeMap<String, Resolution>>,
    /// The fields that `action` lacks, having been read back from the record.
    pub(crate) omitted: &'a [Field],
    /// They were stored, and have been erased or lost.
    pub(crate) is_gone: bool,
    pub(crate) masking: Masking<'a>,
    /// The run's masked facts, with the values put back that this action shows.
    pub(crate) revealed: Option<&'a OnceCell<BTreeMap<String, Vec<Value>>>>,
}

impl<'a> Bindings<'a> {
    pub(crate) fn of_action(action: &'a Action) -> Self {
        let run = action.run().unwrap_or_default();
        Self {
            action,
            run,
            cluster: "",
            now: Timestamp::default(),
            memory: None,
            result: None,
            paths: None,
            omitted: &[],
            is_gone: false,
            masking: Masking::default(),
            revealed: None,
        }
    }

    pub(crate) fn value(&self, expression: &Expression) -> Result<Value, String> {
        if let Some(field) = expression.needs_any(self.omitted) {
            return Err(if self.is_gone {
                format!("`{field}`: {NOT_KEPT}")
            } else {
                format!("`{field}` was not stored with the decision")
            });
        }
        let revealed = OnceCell::new();
        let bindings = Bindings {
            revealed: Some(&revealed),
            ..*self
        };
        catch_unwind(AssertUnwindSafe(|| expression.evaluate(&bindings)))
            .unwrap_or_else(|_| Err(format!("{} panicked", expression.label())))
    }

    /// Whether `expression` has no true value, for want of something that was erased or lost.
    pub(crate) fn misses_erased(&self, expression: &Expression) -> bool {
        let has_twins = self.memory.is_some_and(Run::has_erased_facts);
        let reads_facts = expression.reads_variable("facts");
        (self.is_gone || reads_facts)
            && match self.value(expression) {
                Ok(value) => has_twins && reads_facts && holds_mask(&value),
                Err(why) => why.ends_with(NOT_KEPT) || (has_twins && is_unknown(&why)),
            }
    }

    pub(crate) fn truth(&self, expression: &Expression) -> Result<bool, String> {
        let value = self.value(expression)?;
        value
            .as_bool()
            .ok_or_else(|| self.mistyped(expression, &value, "true or false"))
    }

    pub(crate) fn number(&self, expression: &Expression) -> Result<Decimal, String> {
        let value = self.value(expression)?;
        let Value::Number(number) = &value else {
            return Err(self.mistyped(expression, &value, "a number"));
        };
        (number.to_decimal()).ok_or_else(|| format!("{} has too many digits", expression.label()))
    }

    pub(crate) fn amount(&self, expression: &Expression) -> Result<Amount, String> {
        Amount::new(self.number(expression)?)
            .map_err(|error| format!("{}: {error}", expression.label()))
    }

    fn mistyped(&self, expression: &Expression, value: &Value, wanted: &str) -> String {
        if self.masking.has_masks && holds_mask(value) {
            return Masked::UNKNOWN.to_owned();
        }
        format!(
            "{} is {}, and must be {wanted}",
            expression.label(),
            value.type_name()
        )
    }
}

impl Environment for Bindings<'_> {
    fn action(&self) -> &Action {
        self.action
    }

    fn run(&self) -> &str {
        self.run
    }

    fn cluster(&self) -> &str {
        self.cluster
    }

    fn now(&self) -> Timestamp {
        self.now
    }

    fn fact(&self, name: &str) -> Result<&[Value], String> {
        let stored = self
            .memory
            .map_or(Ok([].as_slice()), |run| run.fact(name))?;
        let masks = self.stored_fact(name)?.masks;
        let (Some(_), Some(run), Some(masker), Some(revealed)) =
            (masks, self.memory, self.masking.masker(), self.revealed)
        else {
            return Ok(stored);
        };
        let revealed = revealed.get_or_init(|| {
            let known: Vec<_> = [&self.action.args, &self.action.context]
                .into_iter()
                .chain(self.result)
                .collect();
            run.masked_facts()
                .map(|(name, values)| (name.to_owned(), Origins::reveal(values, &known, masker)))
                .collect()
        });
        Ok(revealed.get(name).map_or(stored, Vec::as_slice))
    }

    fn stored_fact(&self, name: &str) -> Result<StoredFact<'_>, String> {
        let Some(run) = self.memory else {
            return Ok(StoredFact::default());
        };
        let has_masks = run.masked_facts().any(|(fact, _)| fact == name);
        let (values, rest) = run.kept(name)?;
        Ok(StoredFact {
            values,
            masks: has_masks.then_some(Masks(self.masking.key)),
            rest,
        })
    }

    fn masks(&self) -> Option<Masks<'_>> {
        self.masking.has_masks.then_some(Masks(self.masking.key))
    }

    fn result(&self) -> Option<&Value> {
        self.result
    }

    fn resolved(&self, path: &str) -> Result<&str, String> {
        match self.paths.and_then(|paths| paths.get(path)) {
            Some(Resolution::LeadsTo(resolved)) => Ok(resolved),
            Some(Resolution::Failed(why)) => Err(format!("the path cannot be resolved: {why}")),
            None => Err("the path is too long, or one of too many, to resolve".to_owned()),
        }
    }
}
