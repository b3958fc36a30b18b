//! What a person is told of their order.

use serde::{Deserialize, Serialize};

use super::unseen::Unseen;
use crate::mask::in_message;
use crate::model::is_default;

/// What came of an [`Order`](crate::orders::Order).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use = "a vote short of the quorum changes nothing yet"]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Done {
    #[serde(flatten)]
    pub(crate) tally: Tally,
    /// Whether there was nothing to do, and nothing was written.
    pub(crate) needless: bool,
    /// How an activation's policy differs from the last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) changes: Vec<Change>,
    /// The ids of the grants that were given or ended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) grants: Vec<String>,
    /// The ids of the requests whose approvals are now remembered, or no longer are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) remembered: Vec<String>,
    /// What the person must be told besides. Always show it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) notice: Option<String>,
    /// The order stands, but names something that the ledger has never seen: show it as no success.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) missed: bool,
    /// The name that was most likely meant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) nearest: Option<String>,
    /// How many waiting requests an activation voids.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) voided_requests: usize,
    /// How many unused approvals it voids.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) voided_approvals: usize,
    /// How many records an erasure takes the values of. Those of one decision count once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) erased: Option<u64>,
    /// What an erasure has to keep.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) kept: Option<Vec<Kept>>,
    /// How many of the ledger's entries are in archives after an archiving.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) archived: Option<u64>,
}

/// Something that an erasure has to keep.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Kept {
    /// Of how many records.
    pub records: u64,
    /// What stays, why, and until when.
    pub reason: String,
}

impl Done {
    /// Whether it has taken effect, or waits for more votes.
    pub fn tally(&self) -> Tally {
        self.tally
    }

    /// Whether there was nothing to do, and nothing was written.
    pub fn was_needless(&self) -> bool {
        self.needless
    }

    /// How an activation's policy differs from the one that was active.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The ids of the grants that were given or ended.
    pub fn grants(&self) -> &[String] {
        &self.grants
    }

    /// The ids of the requests whose approvals are now remembered, or no longer are.
    pub fn remembered(&self) -> &[String] {
        &self.remembered
    }

    /// What the person must be told besides, in whole sentences: that a name was never seen, that an
    /// approval allows nothing yet, or what an activation voids. Always show it.
    pub fn notice(&self) -> Option<&str> {
        self.notice.as_deref()
    }

    /// The same, with `more` to be told.
    #[doc(hidden)]
    pub fn with_notice(mut self, more: Option<String>) -> Self {
        self.add_notice(more);
        self
    }

    /// The same, for someone who may not learn the names of other agents and runs.
    #[doc(hidden)]
    pub fn without_names(self) -> Self {
        let unseen = "Nothing of that name was seen on this ledger; check its spelling.";
        Self {
            notice: self.missed.then(|| unseen.to_owned()),
            nearest: None,
            ..self
        }
    }

    pub(crate) fn add_notice(&mut self, more: Option<String>) {
        let all = self.notice.take().into_iter().chain(more);
        self.notice = all.reduce(|one, other| format!("{one} {other}"));
    }

    /// Whether the order names an agent, run, key or tool that the ledger does not know, while it
    /// knows others. The order stands, but has probably missed its aim: show it as no success.
    pub fn has_missed(&self) -> bool {
        self.missed
    }

    /// The name that was most likely meant.
    pub fn nearest(&self) -> Option<&str> {
        self.nearest.as_deref()
    }

    /// How many waiting requests an activation voids, once it has its quorum.
    pub fn voided_requests(&self) -> usize {
        self.voided_requests
    }

    /// How many unused approvals it voids.
    pub fn voided_approvals(&self) -> usize {
        self.voided_approvals
    }

    /// How many records an erasure takes the values of, once it has its quorum. Those of one decision
    /// count once.
    pub fn erased(&self) -> u64 {
        self.erased.unwrap_or(0)
    }

    /// What an erasure has to keep.
    pub fn kept(&self) -> &[Kept] {
        self.kept.as_deref().unwrap_or_default()
    }

    /// How many of the ledger's entries are in archives, once an archiving has its quorum.
    pub fn archived(&self) -> Option<u64> {
        self.archived
    }

    /// An order that one person has carried out.
    pub(crate) fn alone() -> Self {
        Self {
            tally: Tally {
                done: true,
                votes: 1,
                quorum: 1,
                only_lifts_rejection: false,
            },
            needless: false,
            changes: Vec::new(),
            grants: Vec::new(),
            remembered: Vec::new(),
            notice: None,
            missed: false,
            nearest: None,
            voided_requests: 0,
            voided_approvals: 0,
            erased: None,
            kept: None,
            archived: None,
        }
    }

    pub(crate) fn missing(self, notice: &str, nearest: Option<String>) -> Self {
        Self {
            // The name that was typed may be a credential, and programs log this.
            notice: Some(in_message(notice).into_owned()),
            missed: nearest.is_some(),
            nearest,
            ..self
        }
    }

    pub(crate) fn with_unseen(self, unseen: Option<Unseen>) -> Self {
        match unseen {
            Some(unseen) => self.missing(&unseen.to_string(), unseen.nearest),
            None => self,
        }
    }
}

/// How a vote stands, with the one just given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use = "a vote short of the quorum changes nothing yet"]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Tally {
    /// Whether the quorum is met, and the order has taken effect.
    pub(crate) done: bool,
    pub(crate) votes: usize,
    pub(crate) quorum: usize,
    /// The policy has changed since the request, so approving it allows nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) only_lifts_rejection: bool,
}

impl Tally {
    /// Whether the quorum is met, and the act has taken effect.
    pub fn is_done(&self) -> bool {
        self.done
    }

    /// How many distinct people have voted for it.
    pub fn votes(&self) -> usize {
        self.votes
    }

    /// How many must.
    pub fn quorum(&self) -> usize {
        self.quorum
    }

    /// Whether this approval lifts a rejection and allows nothing, because the policy has changed
    /// since the request. The agent's next call is then judged afresh.
    pub fn only_lifts_rejection(&self) -> bool {
        self.only_lifts_rejection
    }
}

/// One setting or rule that an activation adds, removes or alters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Change {
    /// What changes, such as `version` or `rule refund-cap`.
    pub what: String,
    /// What it was, in words; `None` if it is new.
    pub before: Option<String>,
    /// What it becomes; `None` if it goes.
    pub after: Option<String>,
}
