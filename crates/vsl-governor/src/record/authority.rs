//! The records of what people do, and of halts.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use uuid::Uuid;
use vsl_ledger::{Digest, Draft, EntryType, Scope};

use crate::policy::outline::Outline;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ActivationRecord {
    /// Empty for a first policy, which takes effect by itself.
    pub(crate) by: Vec<Voter>,
    /// The rules that are not enforced; `*` for the whole policy.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) observed: Vec<String>,
    pub(crate) policy: Outline,
    /// The limits whose totals start again from zero.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) reset: BTreeSet<String>,
    /// Tells the secret that keys this policy's digests from any other, and does not reveal it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) secret: Option<Digest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HaltRecord {
    /// The agent whose action caused it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) agent: Option<String>,
    /// The person who ordered it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) by: Option<String>,
    /// The id of its TERMINAL entry.
    pub(crate) id: Uuid,
    /// A halted cluster's members, who stay halted if a later policy moves them out of it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) members: BTreeSet<String>,
    pub(crate) reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rule: Option<String>,
    pub(crate) scope: Scope,
    pub(crate) terminal_state: String,
}

impl HaltRecord {
    pub(crate) fn draft(&self, identity: &str) -> Draft {
        Draft::new(EntryType::Terminal, identity)
            .with_id(self.id)
            .with("terminal_state", &self.terminal_state)
    }
}

/// A re-enablement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lift {
    pub(crate) by: Vec<Voter>,
    pub(crate) scope: Scope,
    /// Every open TERMINAL of the scope. Each gets a transition of its own.
    pub(crate) terminals: Vec<String>,
}

/// A vote short of the quorum.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ballot {
    pub(crate) motion: Motion,
    pub(crate) voter: Voter,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Motion {
    Activate {
        policy: Digest,
        reset: BTreeSet<String>,
        secret: Option<Digest>,
    },
    Approve {
        request: String,
    },
    ReEnable {
        scope: Scope,
        terminals: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Voter {
    pub(crate) name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) evidence: Option<StatedEvidence>,
}

impl Voter {
    pub(crate) fn names(voters: &[Self]) -> String {
        voters
            .iter()
            .map(|voter| voter.name.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// The entry for something that `voters` authorised, with the keys that vsl-core's users read.
    pub(crate) fn transition(identity: &str, voters: &[Self]) -> Draft {
        let draft = Draft::new(EntryType::HumanAuthorisedTransition, identity)
            .with("authorised_by", &Self::names(voters));
        match voters.last().and_then(|voter| voter.evidence.as_ref()) {
            Some(evidence) => draft.with("authorisation_evidence_hash", &evidence.hash),
            None => draft,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StatedEvidence {
    pub(crate) hash: String,
    pub(crate) proposal: String,
    pub(crate) root_cause: String,
}

/// An approval or a rejection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Answer {
    pub(crate) approved: bool,
    pub(crate) by: Vec<Voter>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<String>,
    pub(crate) request: String,
    pub(crate) run: String,
}

/// A person clears something other than a total.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Forget {
    pub(crate) by: Vec<Voter>,
    pub(crate) what: Forgotten,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Forgotten {
    Run(String),
    /// In one run, or in all.
    Loop {
        rule: String,
        run: Option<String>,
    },
    /// Under one key, or under all.
    Breaker {
        rule: String,
        key: Option<String>,
    },
}

/// Says that no earlier entry was really written later than this one's own time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClockCorrection {
    pub(crate) by: Vec<Voter>,
}
