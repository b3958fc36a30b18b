//! What a fact puts on record, with an allow or an outcome.

use serde::{Deserialize, Serialize};
use vsl_ledger::json::Value;

use crate::model::is_default;

/// What a fact gains, or why it can no longer be known.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FactChange {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) add: Vec<Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) distinct: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
    /// `add` as JSON text too, if a number in it has more digits than a ledger keeps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) exact: Option<String>,
    pub(crate) rule: String,
}

impl FactChange {
    pub(crate) fn unknown(rule: &str, why: &str) -> Self {
        Self {
            error: Some(why.to_owned()),
            rule: rule.to_owned(),
            ..Self::default()
        }
    }
}

/// Two changes are equal if they do the same, although recording may have rounded the `add` of one
/// and a later release may word an error otherwise.
impl PartialEq for FactChange {
    fn eq(&self, other: &Self) -> bool {
        let exact = |change: &Self| {
            change
                .exact
                .as_deref()
                .map(|text| text.parse::<Value>().ok())
        };
        (&self.rule, self.distinct, self.error.is_some())
            == (&other.rule, other.distinct, other.error.is_some())
            && exact(self) == exact(other)
            && (self.exact.is_some() || self.add == other.add)
    }
}
