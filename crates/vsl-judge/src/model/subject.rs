//! What an entry or a report is about.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use vsl_ledger::{Digest, Draft, Entry};

/// Who and what an entry concerns. A decision's later entries repeat it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Subject {
    pub(crate) identity: String,
    pub(crate) cluster_key: Option<String>,
    pub(crate) decision_id: Option<String>,
}

impl Subject {
    pub(crate) fn of(entry: &Entry) -> Self {
        Self {
            identity: entry.identity_key().into_owned(),
            cluster_key: entry.cluster_key().map(Cow::into_owned),
            decision_id: entry.decision_id().map(Cow::into_owned),
        }
    }

    /// Adds the cluster and the decision to a draft that already has the identity.
    pub(crate) fn mark(&self, draft: Draft) -> Draft {
        let draft = self.cluster_key.iter().fold(draft, Draft::cluster);
        self.decision_id.iter().fold(draft, Draft::decision)
    }
}

/// The digest of a call's id, with its agent and run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CallKey(pub(crate) Digest);

impl CallKey {
    pub(crate) fn new(agent: &str, run: &str, call_id: &str) -> Self {
        // No name holds a control character.
        Self(Digest::of([agent, run, call_id].join("\n")))
    }
}

/// The version of the record in `entry`; 0 if it has none.
pub(crate) fn version_of(entry: &Entry) -> u32 {
    match entry.record() {
        Some(vsl_ledger::Record::Current { version, .. }) => version,
        _ => 0,
    }
}
