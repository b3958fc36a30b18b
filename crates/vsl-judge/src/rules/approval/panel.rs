//! Who may answer one rule's question, and how many of them must.

use std::collections::BTreeSet;
use std::fmt;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use crate::model::{Field, is_default, is_same_person};
use crate::rules::listed;

/// In a group, this and a value stand for everyone whose sign-in claims that value.
pub(crate) const CLAIM: &str = "claim:";

/// What an approval rule says of its people, as it goes on record with the policy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Terms {
    /// Groups or people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) approvers: Option<BTreeSet<String>>,
    /// It has a `not_by`, whose names are in each request.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) excludes: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) quorum: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) remember: Option<Vec<Field>>,
}

/// The people who answer for one of the rules that hold an action.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Panel {
    /// The rule.
    pub rule: String,
    /// Who may answer, with each group's people in its place; `None` if anyone may.
    pub approvers: Option<BTreeSet<String>>,
    /// Who may not, even so.
    pub not_by: BTreeSet<String>,
    /// How many of them must approve.
    pub quorum: usize,
    /// Those of them who have.
    pub votes: Vec<String>,
    /// The fields by whose values an approval can be remembered; `None` if it cannot be.
    pub remember: Option<Vec<String>>,
}

impl Panel {
    /// Whether the person `name`, whose sign-in has these group `claims`, may answer.
    pub fn admits(&self, name: &str, claims: &[String]) -> bool {
        !self.excludes(name, claims) && self.lists(name, claims)
    }

    /// Whether `not_by` keeps that person out, as it does any respelling of a name.
    pub fn excludes(&self, name: &str, claims: &[String]) -> bool {
        (self.not_by.iter()).any(|it| is_same_person(it, name) || is_claimed(it, claims))
    }

    /// Only the name itself gets in: `j.doe` and `jdoe` may be two people.
    fn lists(&self, name: &str, claims: &[String]) -> bool {
        let is_meant = |it: &String| {
            is_claimed(it, claims) || (!it.starts_with(CLAIM) && it.eq_ignore_ascii_case(name))
        };
        (self.approvers.as_ref()).is_none_or(|all| all.iter().any(is_meant))
    }

    /// How many more must approve.
    pub(crate) fn lacks(&self) -> usize {
        self.quorum.saturating_sub(self.votes.len())
    }

    /// Whether enough people are left to meet the quorum.
    pub(crate) fn is_possible(&self) -> bool {
        self.approvers.as_ref().is_none_or(|all| {
            let mut people: Vec<&String> = Vec::new();
            for name in all.iter().filter(|it| !self.excludes(it, &[])) {
                if !people.iter().any(|other| is_same_person(other, name)) {
                    people.push(name);
                }
            }
            people.len() >= self.quorum || people.iter().any(|it| it.starts_with(CLAIM))
        })
    }

    /// Whether one person's vote could count for both.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let both = self.approvers.as_ref().zip(other.approvers.as_ref());
        both.is_none_or(|(ours, theirs)| !ours.is_disjoint(theirs))
    }
}

/// Such as `2 of fay, gus, hal for large-refund`.
impl fmt::Display for Panel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.quorum)?;
        if let Some(approvers) = &self.approvers {
            let left = approvers.iter().filter(|it| !self.excludes(it, &[]));
            let left = Some(listed(left)).filter(|it| !it.is_empty());
            write!(f, " of {}", left.as_deref().unwrap_or("nobody"))?;
        } else if !self.not_by.is_empty() {
            write!(f, " of anyone but {}", listed(&self.not_by))?;
        }
        write!(f, " for {}", self.rule)
    }
}

fn is_claimed(entry: &str, claims: &[String]) -> bool {
    (entry.strip_prefix(CLAIM)).is_some_and(|value| claims.iter().any(|it| it == value))
}
