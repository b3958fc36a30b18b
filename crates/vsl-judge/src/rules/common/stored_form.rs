//! The form in which what a rule has computed goes on record: a fact's values, and a total's key.

use std::borrow::Cow;
use std::collections::BTreeSet;

use vsl_ledger::Digest;
use vsl_ledger::json::Value;

use super::bindings::Bindings;
use super::by_key::ByKey;
use super::keys::HIDDEN_KEY;
use super::plan::Plan;
use crate::expression::Expression;
use crate::mask::{Masked, Masker, Masking, NO_KEY, Origins, Purpose, holds_mask};
use crate::model::{Action, Field, Key};
use crate::stored::fingerprint;
use crate::table::Row;

impl<'a> Bindings<'a> {
    /// The action with its masks.
    pub(crate) fn masked_action(&self) -> &'a Action {
        self.masking.masked.unwrap_or(self.action)
    }

    /// `value`, which `expression` gave, with its masks.
    pub(crate) fn mask(&self, expression: &Expression, value: Value) -> Value {
        let Some(masker) = self.masking.masker() else {
            return value;
        };
        let result = self.result.filter(|_| expression.reads_variable("result"));
        let result = result.map(|it| masker.value(it).map_or(Cow::Borrowed(it), Cow::Owned));
        let meets_masks = self.masking.masked.is_some()
            || self.masking.has_masks
            || matches!(result, Some(Cow::Owned(_)))
            || self.reads_masked_fact(expression);
        let changed = if meets_masks {
            self.origins(expression, masker, result.as_deref())
                .mask(&value)
        } else {
            masker.value(&value)
        };
        let mut value = changed.unwrap_or(value);
        if result.is_some() && self.masking.has_masks {
            masker.mask_echoes(&mut value, self.action);
        }
        value
    }

    /// Whether `expression` reads a credential of the action, which the record will lack.
    pub(crate) fn reads_credential(&self, expression: &Expression) -> bool {
        let masker = self.masking.masked.and(self.masking.masker());
        masker.is_some_and(|masker| self.origins(expression, masker, None).has_masks())
    }

    /// For an action with credentials, the paths that may go on record: those that the masked action
    /// gives too. Any other may be a piece of a credential.
    pub(crate) fn public_paths(&self, plan: &Plan) -> Option<BTreeSet<String>> {
        let action = self.masking.masked?;
        let stored = Bindings {
            action,
            masking: Masking {
                masked: None,
                has_masks: true,
                ..self.masking
            },
            ..*self
        };
        Some(
            plan.expressions
                .iter()
                .flat_map(|it| it.paths(&stored))
                .collect(),
        )
    }

    /// Whether `expression` reads a mask, of a stored action or among the facts.
    pub(crate) fn reads_mask(&self, expression: &Expression) -> bool {
        (self.masking.has_masks || self.reads_masked_fact(expression))
            && self
                .origins(expression, Masker(&Key::NONE), None)
                .has_masks()
    }

    /// The key under which a total or a breaker is kept, among those that its rule has `held`.
    pub(crate) fn key<C, T: Row + Default>(
        &self,
        by: &[Expression],
        private: &[Field],
        secret: Option<Key>,
        held: &ByKey<C, T>,
    ) -> Result<String, String> {
        let (mut parts, mut must_hide) = (Vec::with_capacity(by.len()), false);
        for by in by {
            let (value, secret) = (
                self.value(by)?,
                secret.filter(|_| by.reads_any(private).is_some()),
            );
            if (self.masking.has_masks || self.reads_masked_fact(by)) && holds_mask(&value) {
                return Err(Masked::UNKNOWN.to_owned());
            }
            must_hide |= secret.is_none()
                && (fingerprint::is_digested(&value)
                    || (self.reads_credential(by) && self.mask(by, value.clone()) != value));
            parts.push(fingerprint::key_part(value, secret));
        }
        let clear = match <[String; 1]>::try_from(parts) {
            Ok([only]) => only,
            Err(none) if none.is_empty() => String::new(),
            Err(parts) => Value::Array(parts.into_iter().map(Value::String).collect()).to_string(),
        };
        // One value has one total, in whichever form it was first met.
        let is_held = |key: &str| held.find(key, self.masking.key).is_some();
        let may_be_hidden =
            || held.hidden().next().is_some() || (held.has_erased() && self.masking.key.is_some());
        if self.masking.purpose == Purpose::Unkeyed
            || !(must_hide || may_be_hidden())
            || is_held(&clear)
        {
            return Ok(clear);
        }
        let key = self.masking.key.ok_or(NO_KEY)?;
        let digest = format!("{HIDDEN_KEY}{:.32}", key.mac(Digest::of(&clear)));
        Ok(if must_hide || is_held(&digest) {
            digest
        } else {
            clear
        })
    }

    fn reads_masked_fact(&self, expression: &Expression) -> bool {
        expression.reads_variable("facts")
            && self
                .memory
                .is_some_and(|run| run.masked_facts().next().is_some())
    }

    fn origins<'o>(
        &'o self,
        expression: &'o Expression,
        masker: Masker<'o>,
        result: Option<&'o Value>,
    ) -> Origins<'o> {
        let action = self.masked_action();
        let variable = |name: &str| match name {
            "args" => Some(&action.args),
            "context" => Some(&action.context),
            "result" => result,
            _ => None,
        };
        let fact = |name: &str| {
            self.memory
                .and_then(|run| Some(run.kept(name).ok()?.0))
                .unwrap_or_default()
        };
        Origins::of(
            (expression.text(), expression.reads()),
            masker,
            variable,
            fact,
        )
    }
}
