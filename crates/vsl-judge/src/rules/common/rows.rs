//! Changes to an extension's table, as they go on record.

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_ledger::json::Value;

use crate::model::Key;
use crate::said::Blind;

/// The sequence of the allow that set a row, and the row's place among its changes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RowId(pub(crate) u64, pub(crate) usize);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RowChange {
    /// The row that it removes or replaces, however that is spelt by now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ends: Option<RowId>,
    /// The row whose value it takes, in place of a `value`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) from: Option<RowId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) key: Option<String>,
    /// How long the row lasts; for ever if absent. Only earlier releases could write it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) seconds: Option<u64>,
    /// With neither this nor `from`, the row is removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) value: Option<String>,
}

impl RowChange {
    pub(crate) fn sets(&self) -> bool {
        self.value.is_some() || self.from.is_some()
    }
}

/// What one allow changed: in clear, or as an erasure leaves it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RowChanges {
    /// The check value of the key under which its words stand as twins, if any do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) key: Option<Digest>,
    pub(crate) rows: Vec<RowChange>,
    /// The bytes that each row took in clear; empty if this is the clear form.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) sizes: Vec<usize>,
}

impl RowChanges {
    pub(crate) fn clear(rows: Vec<RowChange>) -> Self {
        Self {
            rows,
            ..Self::default()
        }
    }
}

impl Blind for RowChanges {
    /// Most rows mean the same under any key, and the twin names the key of the rest.
    const IS_KEYED: bool = false;

    fn text(&self) -> Option<Value> {
        let words = self
            .rows
            .iter()
            .flat_map(|it| it.key.iter().chain(&it.value));
        Some(Value::Array(words.map(|it| it.as_str().into()).collect()))
    }

    /// Only the extension knows which words are users'.
    fn blind(&self, _: &Key) -> Option<Self> {
        None
    }
}
