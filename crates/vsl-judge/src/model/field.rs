//! Paths to fields, such as `args.card.number`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use vsl_ledger::json::Value;

use super::error::PolicyError;

/// A variable and the keys beneath it, such as `args.card.number`.
///
/// Lists are transparent: `args.cards.number` names that field in every item of `args.cards`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Field(Vec<String>);

impl Field {
    /// The key of a `result` under which a front end repeats all of its text. Whoever reads it
    /// reads every other field of the result.
    pub const RESULT_TEXT: &str = "vsl:text";

    /// A whole variable, such as `args`.
    pub fn variable(name: impl Into<String>) -> Self {
        Self(vec![name.into()])
    }

    /// `context.user`: on whose behalf an agent acts.
    pub(crate) fn user() -> Self {
        Self::variable("context").join(super::Action::USER)
    }

    /// The field `key` of this one.
    #[must_use]
    pub fn join(mut self, key: impl Into<String>) -> Self {
        self.0.push(key.into());
        self
    }

    /// The variable's name.
    pub fn root(&self) -> &str {
        self.0.first().map_or("", String::as_str)
    }

    /// The keys beneath the variable.
    pub fn keys(&self) -> &[String] {
        self.0.get(1..).unwrap_or_default()
    }

    /// The value at this field's keys beneath `root`. Here a list is no object, and has no keys.
    pub(crate) fn find<'v>(&self, root: &'v Value) -> Option<&'v Value> {
        self.keys()
            .iter()
            .try_fold(root, |value, key| value.get(key))
    }

    /// [`find`](Self::find), to change the value.
    pub(crate) fn find_mut<'v>(&self, root: &'v mut Value) -> Option<&'v mut Value> {
        self.keys().iter().try_fold(root, |value, key| {
            let Value::Object(members) = value else {
                return None;
            };
            members.get_mut(key)
        })
    }

    /// Whether one of the two is, or lies inside, the other.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let is_text = |field: &Self| {
            field
                .keys()
                .first()
                .is_some_and(|key| key == Self::RESULT_TEXT)
        };
        if self.root() == "result" && (is_text(self) || is_text(other)) {
            return other.root() == "result";
        }
        self.0
            .iter()
            .zip(&other.0)
            .all(|(ours, theirs)| ours == theirs)
    }
}

impl FromStr for Field {
    type Err = PolicyError;

    fn from_str(dotted: &str) -> Result<Self, PolicyError> {
        // A key that is really an index or a glob would match nothing, and so protect nothing.
        let is_key =
            |key: &str| !key.is_empty() && key.trim() == key && !key.contains(['[', ']', '*']);
        if !dotted.split('.').all(is_key) {
            return Err(PolicyError::new(format!(
                "{dotted:?} is not a field: write keys between dots, as in `args.cards.number`, \
                 which also covers every item of a list"
            )));
        }
        Ok(Self(dotted.split('.').map(str::to_owned).collect()))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}
