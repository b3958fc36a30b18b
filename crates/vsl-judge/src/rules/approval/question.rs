//! What people are asked, as it goes on record.

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;

use crate::model::{Field, Key};
use crate::said::Blind;

/// What an approval would cover.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Question {
    pub(crate) covers: Vec<Cover>,
    /// For each cover of an action with masks, the keyed digest of the true one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) exact: Vec<Digest>,
    pub(crate) expires_micros: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) matter: Option<Matter>,
}

impl Blind for Question {
    fn blind(&self, key: &Key) -> Option<Self> {
        let cover = |it: &Cover| Cover {
            digest: key.mac(it.digest),
            ..it.clone()
        };
        let matter = |it: Matter| Matter {
            id: key.mac(it.id),
            question: None,
        };
        Some(Self {
            covers: self.covers.iter().map(cover).collect(),
            matter: self.matter.map(matter),
            ..self.clone()
        })
    }
}

/// What an extension says that an action is about, however it is spelt.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Matter {
    pub(crate) id: Digest,
    /// What the extension asks; absent if only rules do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) question: Option<Digest>,
}

/// One rule's question: the action's digest, less the fields that the rule ignores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cover {
    pub(crate) digest: Digest,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) ignore: Vec<Field>,
    pub(crate) rule: String,
}
