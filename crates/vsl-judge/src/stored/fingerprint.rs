//! Digests that are equal exactly when values are, however their numbers were spelt.

use serde::{Deserialize, Serialize};
use sha2::Digest as _;
use sha2::Sha256;
use vsl_ledger::Digest;
use vsl_ledger::json::Value;

use super::shorten::{is_long, shortened_args};
use crate::model::{Action, Field, Key};

/// A longer key of a total or a breaker is stored as its digest.
const MAX_KEY_BYTES: usize = 200;

pub(crate) fn of_value(value: &Value) -> Digest {
    Hasher::default().value(value, &[]).finish()
}

/// What an approval or a rejection covers: everything about the action but the `ignored` fields.
pub(crate) fn of_action(action: &Action, run: &str, ignored: &[Field]) -> Digest {
    let beneath = |root| {
        ignored
            .iter()
            .filter(|field| field.root() == root)
            .map(Field::keys)
            .collect::<Vec<_>>()
    };
    Hasher::default()
        .call(action, run)
        .value(&action.args, &beneath("args"))
        .value(&action.context, &beneath("context"))
        .finish()
}

/// What a remembered approval covers: who calls what for which user, and the values of `fields`. There
/// is none for an action that lacks one of those, or a misspelt field would cover every call.
pub(crate) fn of_fields(action: &Action, run: &str, fields: &[Field]) -> Option<Digest> {
    let mut hasher = Hasher::default();
    hasher.call(action, run);
    for field in fields {
        hasher.value(&action.select(field)?, &[]);
    }
    hasher.value(&action.select(&Field::user()).unwrap_or_default(), &[]);
    Some(hasher.finish())
}

/// What a token or an idempotency key is tied to, given the action with its masks. A digest of no
/// more than the record shows needs no key, so that any auditor can check it.
pub(crate) fn binding(
    masked: &Action,
    run: &str,
    secret: Option<Key>,
    store: Option<Key>,
) -> CallDigests {
    let key = |value| secret.or(store.filter(|_| is_long(value)));
    CallDigests {
        call: keyed(
            of_action(masked, run, &[Field::variable("context")]),
            key(&masked.args),
        ),
        context: keyed(of_value(&masked.context), key(&masked.context)),
    }
}

/// What makes two calls the same call, for a loop rule. Long values count as they are stored, with
/// the `kept` ones whole, so that a replay finds the same.
pub(crate) fn of_call(action: &Action, kept: &[Field], key: Option<Key>) -> Digest {
    Hasher::default()
        .text(b'v', &action.server)
        .text(b't', &action.tool)
        .value(&shortened_args(&action.args, kept, key), &[])
        .finish()
}

pub(crate) fn of_result(ok: bool, result: &Value) -> Digest {
    Hasher::default()
        .value(&ok.into(), &[])
        .value(result, &[])
        .finish()
}

/// `digest` under `key`, if there is one.
pub(crate) fn keyed(digest: Digest, key: Option<Key>) -> Digest {
    key.map_or(digest, |key| key.mac(digest))
}

/// 53 bits of a digest: as many as every JSON reader keeps.
pub(crate) fn short(digest: Digest) -> u64 {
    digest
        .as_bytes()
        .first_chunk()
        .map_or(0, |bytes| u64::from_be_bytes(*bytes) >> 11)
}

/// Whether [`key_part`] gives a digest of `value` even if it is not private.
pub(crate) fn is_digested(value: &Value) -> bool {
    match value {
        Value::String(text) => text.len() > MAX_KEY_BYTES,
        Value::Number(number) => {
            number.to_decimal().is_none() && number.normal_form().len() > MAX_KEY_BYTES
        }
        Value::Array(_) | Value::Object(_) => true,
        Value::Null | Value::Bool(_) => false,
    }
}

/// One part of the key of a total or a breaker. `5` and `"5"` share one, so that respelling an
/// argument does not open a new budget.
pub(crate) fn key_part(value: Value, private: Option<Key>) -> String {
    let text = match value {
        Value::String(text) => text,
        Value::Number(number) => number
            .to_decimal()
            .map_or_else(|| number.normal_form(), |exact| exact.to_string()),
        Value::Null | Value::Bool(_) => value.to_string(),
        Value::Array(_) | Value::Object(_) => format!("#{}", of_value(&value)),
    };
    if private.is_some() || text.len() > MAX_KEY_BYTES {
        format!("#{}", keyed(Digest::of(text), private))
    } else {
        text
    }
}

/// Each piece is tagged and has its length or its end marked, so no two values feed it alike.
#[derive(Default)]
struct Hasher(Sha256);

impl Hasher {
    fn text(&mut self, tag: u8, text: &str) -> &mut Self {
        self.0.update([tag]);
        self.0.update((text.len() as u64).to_be_bytes());
        self.0.update(text);
        self
    }

    fn call(&mut self, action: &Action, run: &str) -> &mut Self {
        self.text(b'a', &action.agent)
            .text(b'r', run)
            .text(b'v', &action.server)
            .text(b't', &action.tool)
    }

    fn value(&mut self, value: &Value, ignored: &[&[String]]) -> &mut Self {
        match value {
            _ if ignored.iter().any(|keys| keys.is_empty()) => self.0.update("_"),
            Value::Null => self.0.update("n"),
            Value::Bool(truth) => self.0.update(if *truth { "t" } else { "f" }),
            Value::Number(number) => return self.text(b'#', &number.normal_form()),
            Value::String(text) => return self.text(b'"', text),
            Value::Array(items) => {
                self.0.update("[");
                for item in items {
                    self.value(item, ignored);
                }
                self.0.update("]");
            }
            Value::Object(members) => {
                self.0.update("{");
                for (key, member) in members {
                    let beneath: Vec<_> = ignored
                        .iter()
                        .filter_map(|keys| keys.strip_prefix(std::slice::from_ref(key)))
                        .collect();
                    if !beneath.iter().any(|keys| keys.is_empty()) {
                        self.text(b':', key).value(member, &beneath);
                    }
                }
                self.0.update("}");
            }
        }
        self
    }

    fn finish(&mut self) -> Digest {
        Digest::of(self.0.finalize_reset())
    }
}

/// An action's digests, in two parts so that a changed context can be named as such.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CallDigests {
    /// Of the agent, run, server, tool and arguments.
    pub(crate) call: Digest,
    pub(crate) context: Digest,
}
