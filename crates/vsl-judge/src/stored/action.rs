//! An action as it is stored, and as it is read back.

use std::borrow::Cow;
use std::iter;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_ledger::json::Value;

use super::shorten::{is_note, put_back, shortened};
use crate::expression::Expression;
use crate::model::{Action, Field, Key, Redemption, TokenTerms, any_part, exact_text, is_default};

const PRIVATE: &str = "[private]";

/// An action, less what is private or long.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StoredAction {
    pub(crate) args: Value,
    /// The JSON text too, if a ledger would not keep a number in it as it must be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) args_exact: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) call_id: Option<String>,
    pub(crate) context: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) context_exact: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) definition: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) idempotency_key: Option<String>,
    /// The fields in which something was replaced by a note.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) omitted: Vec<Field>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) parent: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) redeem: Option<Box<Redemption>>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) server: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) token: Option<Box<TokenTerms>>,
    pub(crate) tool: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) untimed: bool,
}

/// Which long values are stored whole.
#[derive(Clone, Copy)]
pub(crate) enum Keep<'a> {
    /// All: a person must read them.
    All,
    /// Those that overlap these fields, which are read again with the outcome.
    Only(&'a [Field]),
    /// Those, and the ones that a replay of these expressions needs.
    Needed(&'a [Field], &'a [Expression]),
}

impl StoredAction {
    /// Only its names: without the policy, any field might be private.
    pub(crate) fn blank(action: &Action) -> Self {
        Self::of(
            action,
            &["args", "context"].map(Field::variable),
            Keep::All,
            None,
        )
    }

    /// `key` is that of the long values' digests, which a record of version 1 has none for.
    pub(crate) fn of(action: &Action, private: &[Field], keep: Keep<'_>, key: Option<Key>) -> Self {
        let (mut omitted, private) = (Vec::new(), with_implied(private));
        let mut store = |root: &str, value: &Value| {
            let mut value = Cow::Borrowed(value);
            let hidden = private
                .iter()
                .filter(|field| field.root() == root && hide(value.to_mut(), field.keys()));
            omitted.extend(hidden.cloned());
            let (kept, expressions) = match keep {
                Keep::All => {
                    let exact = exact_text(&value);
                    return (value.into_owned(), exact);
                }
                Keep::Only(kept) => (kept, [].as_slice()),
                Keep::Needed(kept, expressions) => (kept, expressions),
            };
            let (short, mut noted) = shortened(root, &value, kept, key);
            let mut short = short.into_owned();
            let has_long = put_back(&mut short, &mut noted, &value, expressions);
            omitted.append(&mut noted);
            // Whoever shortens it again must digest the same text, and a ledger respells fractions.
            let exact = if has_long && any_part(&short, &is_fraction) {
                Some(short.to_string())
            } else {
                exact_text(&short)
            };
            (short, exact)
        };
        let (args, args_exact) = store("args", &action.args);
        let (context, context_exact) = store("context", &action.context);
        Self {
            args,
            args_exact,
            call_id: action.call_id.clone(),
            context,
            context_exact,
            definition: action.definition,
            idempotency_key: action.idempotency_key.clone(),
            omitted,
            parent: action.parent.clone(),
            redeem: action.redeems.clone(),
            server: action.server.clone(),
            token: action.token.clone(),
            tool: action.tool.clone(),
            untimed: action.is_untimed,
        }
    }

    /// A field that the record claims to have omitted, though its true value is there: it is neither
    /// a long value's note nor a hidden `private` field.
    pub(crate) fn falsely_omitted(&self, private: &[Field]) -> Option<&Field> {
        let action = (!self.omitted.is_empty()).then(|| self.restore("", ""))?;
        let private = with_implied(private);
        self.omitted.iter().find(|field| {
            let root = if field.root() == "args" {
                &action.args
            } else {
                &action.context
            };
            let mut hidden = root.clone();
            let is_hidden =
                private.contains(field) && hide(&mut hidden, field.keys()) && hidden == *root;
            // Shortening may have swallowed a private field with the rest of its argument.
            let mut keys = field.keys().iter();
            let mut enclosing = iter::successors(Some(root), |value| value.get(keys.next()?));
            let is_noted =
                enclosing.any(is_note) || field.find(root).is_some_and(|it| any_part(it, &is_note));
            !is_hidden && !is_noted
        })
    }

    /// The action as far as it was stored.
    pub(crate) fn restore(&self, agent: &str, run: &str) -> Action {
        let exactly = |value: &Value, text: &Option<String>| {
            text.as_deref()
                .and_then(|text| text.parse().ok())
                .unwrap_or_else(|| value.clone())
        };
        Action {
            agent: agent.to_owned(),
            tool: self.tool.clone(),
            run: Some(run.to_owned()),
            server: self.server.clone(),
            parent: self.parent.clone(),
            is_untimed: self.untimed,
            call_id: self.call_id.clone(),
            idempotency_key: self.idempotency_key.clone(),
            token: self.token.clone(),
            redeems: self.redeem.clone(),
            paths: None,
            definition: self.definition,
            args: exactly(&self.args, &self.args_exact),
            context: exactly(&self.context, &self.context_exact),
            secrets: Vec::new(),
            only_under: None,
        }
    }
}

fn is_fraction(value: &Value) -> bool {
    matches!(value, Value::Number(number) if number.to_string().contains(['.', 'e', 'E']))
}

/// Returns whether anything was hidden.
fn hide(value: &mut Value, keys: &[String]) -> bool {
    match (keys.split_first(), value) {
        (None, value) => {
            *value = PRIVATE.into();
            true
        }
        (Some(_), Value::Array(items)) => items
            .iter_mut()
            .fold(false, |any, item| hide(item, keys) | any),
        (Some((key, rest)), Value::Object(members)) => members
            .get_mut(key)
            .is_some_and(|member| hide(member, rest)),
        // Text or a number where an object was expected may be the private field itself.
        (Some(_), value @ (Value::String(_) | Value::Number(_))) => hide(value, &[]),
        _ => false,
    }
}

/// A server gives a verified user's id beside their name, and it is as private as that.
fn with_implied(private: &[Field]) -> Cow<'_, [Field]> {
    if private.is_empty() || !private.contains(&Field::user()) {
        return private.into();
    }
    let subject = Field::variable("context").join(Action::USER_SUBJECT);
    let others = private.iter().filter(|it| **it != subject).cloned();
    others.chain([subject.clone()]).collect()
}
