//! Request ids.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use vsl_governor::Value;

/// JavaScript rounds a larger integer, and would answer another request.
const MAX_NUMBER: u64 = (1 << 53) - 1;
const MAX_TEXT_BYTES: usize = 256;

/// A request's id, as its sender wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
pub(crate) enum Id {
    Number(i64),
    Text(Arc<str>),
}

/// What ids are told apart by. The official SDKs take `1` and `"1"` for one id, so this does too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key(Id);

impl Id {
    pub(crate) const RULE: &str =
        "`id` must be a string of at most 256 bytes, or a plain integer below 2^53";

    /// An id for a request of the proxy's own, which no client can foresee.
    pub(crate) fn fresh() -> Self {
        Self::Text(format!("vsl-{}", uuid::Uuid::new_v4()).into())
    }

    /// The id, if every reader would take it the same way.
    pub(crate) fn exact(value: &Value) -> Option<Self> {
        match value {
            Value::Number(number) => Self::integer(&number.to_string()),
            Value::String(text) if text.len() <= MAX_TEXT_BYTES => {
                Some(Self::Text(text.as_str().into()))
            }
            _ => None,
        }
    }

    /// The id that an answer or a cancellation means, which may spell 1 as `1.0`.
    pub(crate) fn meant(value: &Value) -> Option<Self> {
        Self::exact(value).or_else(|| Self::integer(&value.as_decimal()?.normalize().to_string()))
    }

    pub(crate) fn key(&self) -> Key {
        let number = match self {
            Self::Text(text) => Self::integer(text.trim()),
            Self::Number(_) => None,
        };
        Key(number.unwrap_or_else(|| self.clone()))
    }

    fn integer(digits: &str) -> Option<Self> {
        let number: i64 = digits.parse().ok()?;
        (number.unsigned_abs() <= MAX_NUMBER).then_some(Self::Number(number))
    }
}

/// As JSON.
impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde_json::json!(self).fmt(f)
    }
}
