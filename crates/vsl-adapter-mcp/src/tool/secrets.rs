//! The arguments that a tool's schema marks as secret.

use std::collections::{BTreeSet, HashMap};

use serde_json::json;
use vsl_governor::Value;
use vsl_governor::policy::Field;
use vsl_json_schema::Validator;

use super::Tool;
use super::shape::Shape;

/// A schema for unlisted keys lets a call name any number.
const MAX_SECRETS: usize = 256;

impl Tool {
    /// The fields of `args` that the schema marks as secret.
    pub(crate) fn secrets(&self, args: &Value) -> Result<Vec<Field>, String> {
        let mut search = Search::default();
        if self.takes_secrets {
            search.collect(args, &Shape::of(&self.input_schema));
        }
        let found = search.found;
        if found.len() > MAX_SECRETS {
            return Err(format!(
                "`args` has more than the limit of {MAX_SECRETS} secret fields"
            ));
        }
        Ok(found.into_iter().collect())
    }
}

/// Whether this very schema marks its value.
pub(super) fn is_marked(schema: &Value) -> bool {
    schema.get("writeOnly") == Some(&Value::Bool(true))
        || schema.get("format").and_then(Value::as_str) == Some("password")
}

pub(super) fn is_marked_anywhere(schema: &Value) -> bool {
    match schema {
        Value::Array(items) => items.iter().any(is_marked_anywhere),
        Value::Object(members) => is_marked(schema) || members.values().any(is_marked_anywhere),
        _ => false,
    }
}

#[derive(Default)]
struct Search<'a> {
    /// Those that lead to the value at hand.
    keys: Vec<&'a str>,
    patterns: HashMap<&'a str, Option<Validator>>,
    found: BTreeSet<Field>,
}

impl<'a> Search<'a> {
    fn collect(&mut self, value: &'a Value, shape: &Shape<'a>) {
        match value {
            _ if self.found.len() > MAX_SECRETS => {}
            _ if shape.is_secret() => {
                let keys = self.keys.iter().copied();
                self.found
                    .insert(keys.fold(Field::variable("args"), Field::join));
            }
            Value::Array(items) => items.iter().for_each(|item| self.collect(item, shape)),
            Value::Object(members) => {
                for (key, inner) in members {
                    let shape = shape.member(key, |pattern| self.matches(pattern, key));
                    self.keys.push(key);
                    self.collect(inner, &shape);
                    self.keys.pop();
                }
            }
            _ => {}
        }
    }

    /// As the check of the arguments reads `pattern`.
    fn matches(&mut self, pattern: &'a str, key: &str) -> bool {
        let compile = || vsl_json_schema::compile(&json!({ "pattern": pattern })).ok();
        let compiled = self.patterns.entry(pattern).or_insert_with(compile);
        compiled.as_ref().is_none_or(|it| it.is_valid(&key.into()))
    }
}
