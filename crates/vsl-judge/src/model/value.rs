//! What a JSON value holds and costs, and whether it can go on record.

use vsl_ledger::json::Value;

/// Whether `test` holds for `value`, or for any value inside it.
pub(crate) fn any_part(value: &Value, test: &impl Fn(&Value) -> bool) -> bool {
    match value {
        _ if test(value) => true,
        Value::Array(items) => items.iter().any(|it| any_part(it, test)),
        Value::Object(members) => members.values().any(|it| any_part(it, test)),
        _ => false,
    }
}

/// Replaces each string in `value` for which `replace` gives a value. Keys stay as they are.
pub(crate) fn replace_strings(value: &mut Value, replace: &mut impl FnMut(&str) -> Option<Value>) {
    match value {
        Value::String(text) if let Some(new) = replace(text) => *value = new,
        Value::Array(items) => items.iter_mut().for_each(|it| replace_strings(it, replace)),
        Value::Object(map) => map.values_mut().for_each(|it| replace_strings(it, replace)),
        _ => {}
    }
}

/// Refuses a value whose record could not be read back, which would stop every governor.
pub(crate) fn check_storable(field: &str, value: &Value) -> Result<(), String> {
    // `serde_json` will not pass over an object that starts with this key.
    const RESERVED_KEY: &str = "$serde_json::private::RawValue";
    let has_it = |it: &Value| it.get(RESERVED_KEY).is_some();
    check_depth(field, value)?;
    if any_part(value, &has_it) {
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
    let is_rounded = |it: &Value| matches!(it, Value::Number(it) if !it.survives_recording());
    any_part(value, &is_rounded).then(|| value.to_string())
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
