//! Holds a call's arguments against its tool's schema.

use std::collections::{BTreeSet, HashSet};

use vsl_governor::{Map, Value};
use vsl_json_schema::Validator;

use super::shape::{Shape, members};
use super::{Tool, mismatch};
use crate::server::Mirrored;
use crate::wire::lookalike;

impl Tool {
    /// Why `args` do not fit, in words that quote nothing but the schema.
    pub(crate) fn check(&self, args: &Value) -> Result<(), String> {
        let validator = self.validator.get_or_init(|| compile(&self.input_schema));
        let validator = validator.as_ref().map_err(String::clone)?;
        let json = serde_json::to_value(args).map_err(|_| "a number in `args` is too large")?;
        validator
            .validate(&json)
            .map_err(|error| mismatch::describe(&error, args, &self.input_schema))?;
        let shape = Shape::of(&self.input_schema);
        if let Value::Object(members) = args {
            check_lookalikes(members, &shape)?;
        }
        check_spelling(args, &shape)
    }

    /// The arguments that the schema marks with `x-mcp-header`.
    pub(crate) fn mirrored(&self, args: &Value) -> Mirrored {
        let mut mirrored = Mirrored::new();
        let mut unread = vec![(&self.input_schema, args)];
        while let Some((schema, value)) = unread.pop() {
            let name = schema.get("x-mcp-header").and_then(Value::as_str);
            let given = members(schema, "properties");
            match (name, value) {
                (Some(name), Value::String(text)) => mirrored.push((name.into(), text.clone())),
                (Some(name), Value::Number(_) | Value::Bool(_)) => {
                    mirrored.push((name.into(), value.to_string()));
                }
                _ => unread.extend(given.filter_map(|(key, inner)| Some((inner, value.get(key)?)))),
            }
        }
        mirrored
    }
}

fn compile(schema: &Value) -> Result<Validator, String> {
    let unusable = |why: &dyn std::fmt::Display| {
        format!("the server's `inputSchema` for this tool cannot be used: {why}")
    };
    let schema = match schema {
        // A tool that gives no schema asks nothing of its arguments.
        Value::Null => true.into(),
        _ => serde_json::to_value(schema).map_err(|error| unusable(&error))?,
    };
    vsl_json_schema::compile(&schema).map_err(|error| unusable(&error))
}

/// Refuses two arguments that a server could take for one, where the schema names neither. Deeper
/// down such keys are data, as `http_proxy` and `HTTP_PROXY` are.
fn check_lookalikes(args: &Map, shape: &Shape<'_>) -> Result<(), String> {
    let listed: BTreeSet<_> = shape.names().collect();
    let mut seen = HashSet::new();
    for key in args.keys().filter(|key| !listed.contains(key.as_str())) {
        lookalike::check_not_prototype(key)?;
        if !seen.insert(lookalike::fold(key).collect::<String>()) {
            return Err("two keys of `args` could be mistaken for each other".to_owned());
        }
    }
    Ok(())
}

/// Refuses a key that the schema does not list, and that a server could take for one that it does:
/// a rule about `args.path` must not be passed by `Path`.
fn check_spelling(value: &Value, shape: &Shape<'_>) -> Result<(), String> {
    let members = match value {
        Value::Object(members) => members,
        Value::Array(items) => {
            return items
                .iter()
                .try_for_each(|item| check_spelling(item, shape));
        }
        _ => return Ok(()),
    };
    let listed: Vec<_> = shape.names().collect();
    if !listed.is_empty() {
        lookalike::check_keys(members, &listed)?;
    }
    let is_nested = |inner: &Value| matches!(inner, Value::Object(_) | Value::Array(_));
    for (key, inner) in members.iter().filter(|(_, inner)| is_nested(inner)) {
        if let Some(shape) = shape.property(key).or_else(|| shape.other_properties()) {
            check_spelling(inner, &shape)?;
        }
    }
    Ok(())
}
