//! What people are asked, as it goes on record.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_ledger::json::Value;

use crate::model::{Field, Key};
use crate::said::Blind;

/// The terms on which one rule asks.
pub(crate) struct Asking<'a> {
    pub(crate) ignore: &'a [Field],
    pub(crate) expires: Duration,
    pub(crate) not_by: Vec<String>,
    pub(crate) remember: Option<&'a [Field]>,
}

impl Asking<'_> {
    /// About the whole action, of the whole authority.
    pub(crate) const fn plain(expires: Duration) -> Self {
        Self {
            ignore: &[],
            expires,
            not_by: Vec::new(),
            remember: None,
        }
    }
}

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
    fn text(&self) -> Option<Value> {
        let names = self.covers.iter().flat_map(|it| &it.not_by);
        let names: Vec<_> = names.map(|it| it.as_str().into()).collect();
        (!names.is_empty()).then_some(Value::Array(names))
    }

    fn blind(&self, key: &Key) -> Option<Self> {
        let cover = |it: &Cover| Cover {
            digest: key.mac(it.digest),
            not_by: Vec::new(),
            remember: None,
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
    /// Who may not answer it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) not_by: Vec<String>,
    /// The digest of the calls that a remembered approval would cover.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) remember: Option<Digest>,
    pub(crate) rule: String,
}
