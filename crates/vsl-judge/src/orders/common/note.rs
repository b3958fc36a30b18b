//! What the log says of an order.

use std::collections::BTreeMap;

use serde::Serialize;
use vsl_ledger::{Digest, Entry, Scope};

use super::kind::Act;
use crate::record::{Ballot, Record, Voter, statement_in};

pub(crate) struct Note {
    /// What happened, in a line.
    pub(crate) summary: String,
    /// The run concerned.
    pub(crate) run: Option<String>,
    pub(crate) detail: Option<Detail>,
}

impl From<String> for Note {
    fn from(summary: String) -> Self {
        Self {
            summary,
            run: None,
            detail: None,
        }
    }
}

/// The particulars of a note, for the kinds that have more than their summary.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Detail {
    /// A policy took effect.
    #[non_exhaustive]
    Activation {
        /// Its name.
        name: String,
        /// Its version.
        version: String,
        /// Its hash, as decisions record it.
        hash: Digest,
        /// Who voted for it; nobody, for a first policy.
        by: Vec<Vote>,
        /// How many people must agree from here on.
        quorum: u32,
        /// Whose signatures count from here on, with their public keys.
        members: BTreeMap<String, String>,
    },
    /// Something was halted.
    #[non_exhaustive]
    Halt {
        /// What was.
        scope: Scope,
        /// The rule that called for it.
        rule: Option<String>,
        /// The person who ordered it.
        by: Option<String>,
        /// Why; `None` if another library wrote the halt.
        reason: Option<String>,
    },
    /// A request was approved or rejected.
    #[non_exhaustive]
    Answer {
        /// The request.
        approval_id: String,
        /// Whether it was approved.
        approved: bool,
        /// Whether that covers its run's later calls too.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        remembered: bool,
        /// Who answered it.
        by: Vec<Vote>,
        /// The reason or comment of the last of them, if it was given and has not been erased.
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    /// Someone voted to approve a request, and more must.
    #[non_exhaustive]
    Vote {
        /// The request.
        approval_id: String,
        /// Who voted.
        by: String,
        /// Their comment, if they gave one and it has not been erased.
        #[serde(skip_serializing_if = "Option::is_none")]
        comment: Option<String>,
    },
    /// Every halt of exactly one scope was lifted.
    #[non_exhaustive]
    ReEnablement {
        /// That scope.
        scope: Scope,
        /// Who lifted it, and why.
        by: Vec<Vote>,
    },
}

/// One person's part in an act.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Vote {
    /// Their name.
    pub name: String,
    /// What they found to be the cause of a halt.
    pub root_cause: Option<String>,
    /// What they propose to do about it.
    pub proposal: Option<String>,
}

/// A member's signature, with all that another tool needs to check it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Signature {
    /// The member.
    pub by: String,
    /// The exact text that was signed.
    pub statement: String,
    /// The signature, as the signer gave it.
    pub signature: String,
}

impl Vote {
    pub(crate) fn all(voters: &[Voter]) -> Vec<Self> {
        let vote = |Voter { name, evidence, .. }: &Voter| Self {
            name: name.clone(),
            root_cause: evidence.as_ref().map(|it| it.root_cause.clone()),
            proposal: evidence.as_ref().map(|it| it.proposal.clone()),
        };
        voters.iter().map(vote).collect()
    }
}

impl Signature {
    pub(crate) fn of(entry: &Entry, record: &Record) -> Option<Self> {
        let act = Act::of(record)?;
        let signed = act.signed?;
        Some(Self {
            by: act.voters.last()?.name.clone(),
            statement: statement_in(entry, signed)?,
            signature: signed.signature.clone(),
        })
    }
}

pub(crate) fn note_of_ballot(
    Ballot {
        motion,
        voter,
        reason,
        ..
    }: Ballot,
) -> Note {
    let said = reason.as_ref().map(|it| format!(": {it}"));
    Note {
        summary: format!(
            "{} voted to {motion}{}",
            voter.name,
            said.unwrap_or_default()
        ),
        run: None,
        detail: motion.request().map(|id| Detail::Vote {
            approval_id: id.clone(),
            by: voter.name,
            comment: reason,
        }),
    }
}

/// ` by dana, eli`, if there are any voters.
pub(crate) fn by_whom(voters: &[Voter]) -> String {
    let names = (!voters.is_empty()).then(|| format!(" by {}", Voter::names(voters)));
    names.unwrap_or_default()
}

pub(crate) fn run_in(scope: &Scope) -> Option<String> {
    let Scope::Run(run) = scope else { return None };
    Some(run.clone())
}
