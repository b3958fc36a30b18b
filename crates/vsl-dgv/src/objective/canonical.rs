//! The canonical form, `ascii-safe-integer-json-v1`.

use vsl_ledger::Digest;
use vsl_ledger::json::{Value, spelling};

use crate::Error;

const MAX_INTEGER: u64 = (1 << 53) - 1;
const MAX_CHARACTERS: usize = 16_384;
const MAX_ITEMS: usize = 10_000;
const MAX_MEMBERS: usize = 1000;
const MAX_DEPTH: usize = 32;

/// The text that is hashed. A float, text that is not ASCII, and anything past the form's limits
/// have none.
pub fn canonical(value: &Value) -> Result<String, Error> {
    admit(value, 0).map_err(|NotCanonical { path, what }| {
        let place = if path.is_empty() { "the root" } else { &path };
        Error::invalid(format_args!("no canonical form: {place} {what}"))
    })?;
    spelling(value).map_err(Error::invalid)
}

pub(super) fn hash(value: &Value) -> Result<Digest, Error> {
    canonical(value).map(Digest::of)
}

struct NotCanonical {
    path: String,
    what: String,
}

impl NotCanonical {
    fn unless(holds: bool, what: impl FnOnce() -> String) -> Result<(), Self> {
        if holds {
            return Ok(());
        }
        Err(Self {
            path: String::new(),
            what: what(),
        })
    }

    fn beneath(self, step: &str) -> Self {
        Self {
            path: format!("/{step:.64}{}", self.path),
            ..self
        }
    }
}

fn admit(value: &Value, depth: usize) -> Result<(), NotCanonical> {
    at_most(depth, MAX_DEPTH, "levels above it")?;
    match value {
        Value::Null | Value::Bool(_) => Ok(()),
        Value::Number(number) => {
            let integer = number.to_string().parse().map(i64::unsigned_abs);
            NotCanonical::unless(integer.is_ok_and(|size| size <= MAX_INTEGER), || {
                "is not an integer of at most 2^53-1, written without a point or an exponent".into()
            })
        }
        Value::String(text) => admit_text(text),
        Value::Array(items) => {
            at_most(items.len(), MAX_ITEMS, "items")?;
            items.iter().enumerate().try_for_each(|(index, item)| {
                admit(item, depth + 1).map_err(|error| error.beneath(&index.to_string()))
            })
        }
        Value::Object(members) => {
            at_most(members.len(), MAX_MEMBERS, "keys")?;
            members.iter().try_for_each(|(key, item)| {
                let admitted = admit_text(key).and_then(|()| admit(item, depth + 1));
                admitted.map_err(|error| error.beneath(key))
            })
        }
    }
}

fn admit_text(text: &str) -> Result<(), NotCanonical> {
    NotCanonical::unless(text.is_ascii(), || "is not ASCII text".into())?;
    at_most(text.len(), MAX_CHARACTERS, "characters")
}

fn at_most(count: usize, limit: usize, things: &str) -> Result<(), NotCanonical> {
    NotCanonical::unless(count <= limit, || format!("has more than {limit} {things}"))
}
