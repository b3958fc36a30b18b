//! The people who give an order, as they go on record.

use serde::{Deserialize, Serialize};
use vsl_constructs::Evidence;
use vsl_ledger::Draft;
use vsl_limits::Timestamp;

use crate::mask::in_message;
use crate::model::{MAX_CLOCK_LAG, is_default, is_same_person};
use crate::rules::listed;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Voter {
    pub(crate) name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) evidence: Option<StatedEvidence>,
    /// What the voter's own clock said, in a vote to correct the ledger's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) clock: Option<Timestamp>,
    /// The voter asks that the approval be remembered.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) remembers: bool,
    /// Absent for a member, who signs, and where a program vouches for the name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) via: Option<Via>,
}

/// Where a voter's name came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    /// It was typed on this account of an operating system.
    Account(String),
    /// It was sent to a server that does not know who calls.
    Anyone,
    /// A server checked a token in that name.
    Token,
    /// A server had it from an identity provider.
    SignIn(SignIn),
}

/// What an identity provider has said of a person, and a server has checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignIn {
    /// The values of its claim of groups. Only those that the policy names go on record.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<String>,
    /// The provider.
    pub issuer: String,
    /// Its own lasting id for the person, who has one vote under however many names.
    pub subject: String,
}

/// How a person was identified, from the weakest to the strongest. Only a signature can be checked
/// offline: a token and a sign-in are the word of the server that wrote the record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Identified {
    /// The name was typed, or given by a program.
    TypedName,
    /// They had a server's token in that name.
    Token,
    /// They had signed in with an identity provider.
    SignIn,
    /// They signed the act as a member.
    Signature,
}

impl Identified {
    pub(crate) fn of(via: Option<&Via>) -> Self {
        match via {
            None | Some(Via::Account(_) | Via::Anyone) => Self::TypedName,
            Some(Via::Token) => Self::Token,
            Some(Via::SignIn(_)) => Self::SignIn,
        }
    }
}

impl Voter {
    pub(crate) fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            evidence: None,
            clock: None,
            remembers: false,
            via: None,
        }
    }

    /// Whether one person could have given both votes.
    pub(crate) fn may_be(&self, other: &Self) -> bool {
        is_same_person(&self.name, &other.name)
            || match (&self.via, &other.via) {
                (Some(Via::Account(ours)), Some(Via::Account(theirs))) => ours == theirs,
                (Some(Via::Account(_) | Via::Anyone), Some(Via::Account(_) | Via::Anyone)) => true,
                (Some(Via::SignIn(ours)), Some(Via::SignIn(theirs))) => {
                    (&ours.issuer, &ours.subject) == (&theirs.issuer, &theirs.subject)
                }
                _ => false,
            }
    }

    /// The groups that the voter's sign-in claims.
    pub(crate) fn claims(&self) -> &[String] {
        let Some(Via::SignIn(sign_in)) = &self.via else {
            return &[];
        };
        &sign_in.claims
    }

    /// Whether this vote is one for setting the ledger's clock to `time`.
    pub(crate) fn accepts(&self, time: Timestamp) -> bool {
        self.clock
            .is_some_and(|clock| clock.saturating_since(time) <= MAX_CLOCK_LAG)
    }

    pub(crate) fn names(voters: &[Self]) -> String {
        listed(voters.iter().map(|voter| &voter.name))
    }

    /// Adds to a transition the keys from which vsl-core's users read who authorised it.
    pub(crate) fn authorising(voters: &[Self], draft: Draft) -> Draft {
        let draft = draft.with("authorised_by", &Self::names(voters));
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

impl StatedEvidence {
    pub(crate) fn of(evidence: &Evidence) -> Self {
        let [root_cause, proposal] =
            [evidence.root_cause(), evidence.proposal()].map(|it| in_message(it).into_owned());
        // A mask is never blank, so the evidence is still sound.
        let hash = Evidence::new(&root_cause, &proposal)
            .map(|masked| masked.hash())
            .unwrap_or_default();
        Self {
            hash,
            proposal,
            root_cause,
        }
    }
}
