//! Says why arguments do not fit a schema.
//!
//! The words go on record, and any key or value may be private. So they quote only the schema.

use std::collections::BTreeSet;

use vsl_governor::Value;
use vsl_json_schema::ValidationError;
use vsl_json_schema::error::{TypeKind, ValidationErrorKind as Fault};

use super::shape::Shape;

pub(super) fn describe(error: &ValidationError<'_>, args: &Value, schema: &Value) -> String {
    let place = place(error.instance_path().as_str(), args, schema);
    let mut types = BTreeSet::new();
    if collect_types(error, &mut types) {
        let types = Vec::from_iter(types).join(" or ");
        return format!("{place} must be of type {types}");
    }
    match error.kind() {
        // One alternative that has the right type says what is wrong inside it.
        Fault::AnyOf { context } | Fault::OneOfNotValid { context } => {
            let faults = context.iter().filter_map(|faults| faults.first());
            let mut nearest = faults.filter(|fault| {
                fault.instance_path() != error.instance_path()
                    || !collect_types(fault, &mut BTreeSet::new())
            });
            match (nearest.next(), nearest.next()) {
                (Some(only), None) => describe(only, args, schema),
                _ => format!("{place} fits none of the forms that the schema allows"),
            }
        }
        Fault::AdditionalProperties { .. } | Fault::UnevaluatedProperties { .. } => {
            format!("{place} has a key that the schema does not list")
        }
        // The library's words for these hold nothing of the arguments, once the value is masked.
        Fault::Constant { .. }
        | Fault::Enum { .. }
        | Fault::ExclusiveMaximum { .. }
        | Fault::ExclusiveMinimum { .. }
        | Fault::MaxItems { .. }
        | Fault::MaxLength { .. }
        | Fault::Maximum { .. }
        | Fault::MinItems { .. }
        | Fault::MinLength { .. }
        | Fault::Minimum { .. }
        | Fault::MultipleOf { .. }
        | Fault::Pattern { .. }
        | Fault::Required { .. } => {
            format!(
                "{place} does not fit the schema: {}",
                error.masked_with("it")
            )
        }
        other => format!("{place} does not fit the schema's `{}`", other.keyword()),
    }
}

/// The field at a JSON Pointer, with `*` for each key that the schema does not name there.
fn place(pointer: &str, args: &Value, schema: &Value) -> String {
    let mut steps = vec!["args".to_owned()];
    let (mut value, mut shape) = (Some(args), Some(Shape::of(schema)));
    for step in pointer.split('/').skip(1) {
        let key = step.replace("~1", "/").replace("~0", "~");
        if let (Some(Value::Array(items)), Ok(index)) = (value, key.parse::<usize>()) {
            value = items.get(index);
            steps.push(key);
            continue;
        }
        let named = shape.as_ref().and_then(|shape| shape.property(&key));
        steps.push(if named.is_some() {
            key.escape_debug().to_string()
        } else {
            "*".to_owned()
        });
        value = value.and_then(|value| value.get(&key));
        shape = named.or_else(|| shape?.other_properties());
    }
    format!("`{}`", steps.join("."))
}

/// Adds the types that would have done, and returns whether the type is all that is wrong.
fn collect_types(error: &ValidationError<'_>, types: &mut BTreeSet<String>) -> bool {
    match error.kind() {
        Fault::Type { kind } => {
            match kind {
                TypeKind::Single(one) => types.extend([one.to_string()]),
                TypeKind::Multiple(any) => types.extend(any.iter().map(|one| one.to_string())),
            }
            true
        }
        Fault::AnyOf { context } | Fault::OneOfNotValid { context } => {
            context.iter().all(|faults| {
                faults.iter().any(|fault| {
                    fault.instance_path() == error.instance_path() && collect_types(fault, types)
                })
            })
        }
        _ => false,
    }
}
