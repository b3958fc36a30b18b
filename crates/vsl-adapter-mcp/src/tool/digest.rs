//! One digest for each JSON value, however it was spelt.

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use vsl_governor::{Digest, Value};

pub(crate) fn digest_of(value: &Value) -> Digest {
    // It cannot fail: keys are strings, a normal form is JSON, and a vector takes any write.
    Digest::of(serde_json::to_vec(&Normal(value)).unwrap_or_default())
}

/// A [`Value`] keeps its keys sorted, so only its numbers need respelling.
struct Normal<'a>(&'a Value);

impl Serialize for Normal<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Number(number) => RawValue::from_string(number.normal_form())
                .map_err(serde::ser::Error::custom)?
                .serialize(serializer),
            Value::Array(items) => serializer.collect_seq(items.iter().map(Normal)),
            Value::Object(members) => {
                serializer.collect_map(members.iter().map(|(key, value)| (key, Normal(value))))
            }
            other => other.serialize(serializer),
        }
    }
}
