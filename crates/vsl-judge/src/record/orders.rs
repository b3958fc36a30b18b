//! The records of what people order, and the motions on which they vote.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use uuid::Uuid;
use vsl_ledger::values::Ranges;
use vsl_ledger::{Digest, Draft, EntryType, Scope};
use vsl_limits::Timestamp;

use super::statement::Signed;
use super::voter::{Via, Voter};
use crate::policy::Outline;
use crate::rules::Forgotten;
use crate::rules::approval::OpenRequest;
use crate::rules::grant::{GrantTerms, Revoked};

/// Makes the enum of records, and the name of each on the ledger.
macro_rules! records {
    ($($kind:literal => $variant:ident($body:ty),)*) => {
        /// It serialises as its body alone.
        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged)]
        pub(crate) enum OrderRecord {
            $($variant($body),)*
        }

        impl OrderRecord {
            pub(super) fn read(kind: &str, body: &str) -> Result<Self, String> {
                match kind {
                    $($kind => super::parse(body).map(Self::$variant),)*
                    other => Err(format!("its kind, {other:?}, is unknown")),
                }
            }

            pub(super) fn kind(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $kind,)*
                }
            }
        }
    };
}

records! {
    "activation" => Activation(Box<ActivationRecord>),
    "answer" => Answer(AnswerRecord),
    "archive" => Archive(ArchiveRecord),
    "clock" => Clock(ClockCorrection),
    "erasure" => Erasure(Erasure),
    "forget" => Forget(Forget),
    "grant" => Grant(GrantRecord),
    "halt" => Halt(HaltRecord),
    "hold_lifted" => HoldLifted(HoldLifted),
    "legal_hold" => LegalHold(LegalHoldRecord),
    "lift" => Lift(Lift),
    "revocation" => Revocation(Revocation),
    "time_confirmed" => TimeConfirmed(TimeConfirmed),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ActivationRecord {
    /// Empty for a first policy, which takes effect by itself.
    pub(crate) by: Vec<Voter>,
    /// The rules that are not enforced; `*` for the whole policy.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) observed: Vec<String>,
    pub(crate) policy: Outline,
    /// The rules whose memory starts afresh, and whatever else the voters agreed to lose.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) reset: BTreeSet<String>,
    /// Tells the secret that keys this policy's digests from any other, and does not reveal it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) secret: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) signed: Option<Signed>,
}

/// An approval or a rejection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AnswerRecord {
    pub(crate) approved: bool,
    /// The hash of the entry that holds the request, and so its action.
    pub(crate) asked: Digest,
    pub(crate) by: Vec<Voter>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<String>,
    /// The rules for which the approval covers the run's later calls too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) remembered: Vec<String>,
    pub(crate) request: String,
    pub(crate) run: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) signed: Option<Signed>,
}

impl AnswerRecord {
    pub(crate) fn motion(&self) -> Motion {
        Motion::Approve {
            asked: self.asked,
            request: self.request.clone(),
        }
    }
}

/// Says that no earlier entry was really written later than this one's own time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClockCorrection {
    pub(crate) by: Vec<Voter>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) signed: Option<Signed>,
}

/// A person clears something other than a total.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Forget {
    pub(crate) by: Vec<Voter>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) signed: Option<Signed>,
    pub(crate) what: Forgotten,
}

/// People give a grant. Its id is the entry's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GrantRecord {
    pub(crate) by: Vec<Voter>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) signed: Option<Signed>,
    pub(crate) terms: GrantTerms,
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) via: Option<Via>,
}

impl HaltRecord {
    pub(crate) fn without_reason(&self) -> Self {
        Self {
            reason: String::new(),
            ..self.clone()
        }
    }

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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) signed: Option<Signed>,
    /// Every open TERMINAL of the scope. Each gets a transition of its own.
    pub(crate) terminals: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Revocation {
    pub(crate) by: String,
    pub(crate) reason: String,
    pub(crate) target: Revoked,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) via: Option<Via>,
}

/// It names entries, and never what was searched for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Erasure {
    pub(crate) by: Vec<Voter>,
    pub(crate) reason: String,
    pub(crate) records: Ranges,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) signed: Option<Signed>,
}

/// The first `entries` have moved to an archive, and the `seal` with this digest stands for them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ArchiveRecord {
    pub(crate) by: Vec<Voter>,
    pub(crate) entries: u64,
    /// The check value of the store's key, where it is not the last on record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) key: Option<Digest>,
    pub(crate) seal: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) signed: Option<Signed>,
    /// The ledger's time at the last of them.
    pub(crate) until: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LegalHoldRecord {
    pub(crate) by: String,
    pub(crate) reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) via: Option<Via>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HoldLifted {
    pub(crate) by: Vec<Voter>,
    /// The sequence of the hold.
    pub(crate) hold: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) signed: Option<Signed>,
}

/// A person says that the entry's own time is the true one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TimeConfirmed {
    pub(crate) by: Vec<Voter>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) signed: Option<Signed>,
}

/// A vote short of the quorum.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ballot {
    pub(crate) motion: Motion,
    /// The voter's comment on a request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) signed: Option<Signed>,
    pub(crate) voter: Voter,
}

/// What people vote for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Motion {
    Activate {
        /// The fold reads only the outline, so the last voter must not be able to swap it.
        outline: Digest,
        policy: Digest,
        reset: BTreeSet<String>,
        secret: Option<Digest>,
    },
    Approve {
        asked: Digest,
        request: String,
    },
    ReEnable {
        scope: Scope,
        terminals: Vec<String>,
    },
    EndRun {
        run: String,
    },
    /// It needs the quorum, because a clock set far back would let every window lapse.
    CorrectClock,
    Grant(GrantTerms),
    Erase {
        records: Ranges,
    },
    Archive {
        entries: u64,
    },
    LiftHold {
        hold: u64,
    },
}

impl Motion {
    /// The request that it would approve.
    pub(crate) fn request(&self) -> Option<&String> {
        let Self::Approve { request, .. } = self else {
            return None;
        };
        Some(request)
    }

    pub(crate) fn activate(
        policy: &Outline,
        reset: &BTreeSet<String>,
        secret: Option<Digest>,
    ) -> Self {
        Self::Activate {
            outline: policy.digest(),
            policy: policy.hash,
            reset: reset.clone(),
            secret,
        }
    }

    pub(crate) fn approve(request: &OpenRequest) -> Self {
        Self::Approve {
            asked: request.entry_hash,
            request: request.id.clone(),
        }
    }
}

impl fmt::Display for Motion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Activate { policy, .. } => write!(f, "activate policy {policy:.12}"),
            Self::Approve { request, .. } => write!(f, "approve {request}"),
            Self::ReEnable { scope, .. } => write!(f, "re-enable {scope}"),
            Self::EndRun { run } => write!(f, "end run {run}"),
            Self::CorrectClock => f.write_str("correct the clock"),
            Self::Grant(terms) => write!(f, "grant {terms}"),
            Self::Erase { records } => write!(f, "erase the values of {} entries", records.count()),
            Self::Archive { entries } => write!(f, "archive the first {entries} entries"),
            Self::LiftHold { .. } => f.write_str("lift the legal hold"),
        }
    }
}
