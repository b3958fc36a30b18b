//! What a JSON value costs, and whether it can go on record.

use vsl_ledger::json::Value;

/// Refuses a value whose record could not be read back, which would stop every governor.
pub(crate) fn check_storable(field: &str, value: &Value) -> Result<(), String> {
    // `serde_json` will not pass over an object that starts with this key.
    const RESERVED_KEY: &str = "$serde_json::private::RawValue";
    fn has_reserved_key(value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(has_reserved_key),
            Value::Object(members) => {
                members.contains_key(RESERVED_KEY) || members.values().any(has_reserved_key)
            }
            _ => false,
        }
    }
    check_depth(field, value)?;
    if has_reserved_key(value) {
        return Err(format!(
            "`{field}` has the key `{RESERVED_KEY}`, which cannot be stored"
        ));
    }
    Ok(())
}

/// Holds a value built in code to the limit of one that was parsed as part of a line.
pub(crate) fn check_depth(field: &str, value: &Value) -> Result<(), String> {
    fn fits(value: &Value, levels: usize) -> bool {
        match value {
            Value::Array(items) => levels > 0 && items.iter().all(|item| fits(item, levels - 1)),
            Value::Object(items) => levels > 0 && items.values().all(|item| fits(item, levels - 1)),
            _ => true,
        }
    }
    let levels = Value::MAX_DEPTH - 1;
    if fits(value, levels) {
        Ok(())
    } else {
        Err(format!(
            "`{field}` is nested deeper than the limit of {levels} levels"
        ))
    }
}

/// The value's JSON text, if recording it as JSON would round a number in it.
pub(crate) fn exact_text(value: &Value) -> Option<String> {
    fn survives(value: &Value) -> bool {
        match value {
            Value::Number(number) => number.survives_recording(),
            Value::Array(items) => items.iter().all(survives),
            Value::Object(members) => members.values().all(survives),
            _ => true,
        }
    }
    (!survives(value)).then(|| value.to_string())
}

/// About how many bytes a value takes. It is the same before and after recording.
pub(crate) fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => items.iter().map(size).sum::<usize>() + 2,
        Value::Object(members) => {
            members
                .iter()
                .map(|(key, member)| key.len() + 4 + size(member))
                .sum::<usize>()
                + 2
        }
        Value::Number(number) if number.to_decimal().is_none() => number.normal_form().len(),
        Value::Null | Value::Bool(_) | Value::Number(_) => 8,
    }
}

/// About how much memory a value takes once it is parsed.
pub(crate) fn weight(value: &Value) -> usize {
    const VALUE_BYTES: usize = 32;
    const OBJECT_BYTES: usize = 640;
    VALUE_BYTES
        + match value {
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(members) => {
                let each = members.iter().map(|(key, it)| key.len() + weight(it));
                OBJECT_BYTES + each.sum::<usize>()
            }
            other => size(other),
        }
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
