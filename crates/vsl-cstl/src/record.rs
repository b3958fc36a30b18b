//! A set of `key=value` fields.

use std::collections::BTreeMap;

use crate::vocabulary::{FORBIDDING, OBLIGING, OPERATORS};

/// The fields of one block or list item. Records are equal whatever their lines.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub(crate) fields: BTreeMap<String, String>,
    /// Where it starts, from 1; 0 if it was built in code.
    pub(crate) line: usize,
}

impl Record {
    /// A field's value.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.fields.get(key).map(String::as_str)
    }

    /// Sets a field.
    pub fn set(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.fields.insert(key.into(), value.into());
    }

    /// The fields, sorted bytewise by key.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.fields.iter().map(|(key, value)| (&**key, &**value))
    }

    /// The sender's confidence: `sigma`, or else `σ`.
    pub fn sigma(&self) -> Option<f64> {
        self.get("sigma").or(self.get("σ"))?.parse().ok()
    }

    /// A relation's `type`; empty if it has none.
    pub fn operator(&self) -> &str {
        self.get("type").unwrap_or_default()
    }

    /// Whether a relation's `type` is one of CSTL's own operators.
    pub fn has_known_operator(&self) -> bool {
        OPERATORS.contains(self.operator())
    }

    /// A relation's `subject`; empty if it has none.
    pub fn subject(&self) -> &str {
        self.get("subject").unwrap_or_default()
    }

    /// A relation's `object`; empty if it has none.
    pub fn object(&self) -> &str {
        self.get("object").unwrap_or_default()
    }

    /// A relation's `modality`. One that has none states a fact.
    pub fn modality(&self) -> Option<&str> {
        self.get("modality")
    }

    /// Whether a relation's modality is `MUST` or `REQUIRE`.
    pub fn obliges(&self) -> bool {
        self.modality().is_some_and(|it| OBLIGING.contains(&it))
    }

    /// Whether a relation's modality is `MUST_NOT` or `FORBID`.
    pub fn forbids(&self) -> bool {
        self.modality().is_some_and(|it| FORBIDDING.contains(&it))
    }

    pub(crate) fn tau(&self) -> Option<&str> {
        self.get("tau").or(self.get("τ"))
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Record {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(fields: I) -> Self {
        let fields = fields.into_iter().map(|(key, it)| (key.into(), it.into()));
        Self {
            fields: fields.collect(),
            line: 0,
        }
    }
}

impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        self.fields == other.fields
    }
}

impl Eq for Record {}
