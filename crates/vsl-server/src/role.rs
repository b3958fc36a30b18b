//! What a token may do.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Error;

/// What a token may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case", try_from = "String")]
#[non_exhaustive]
pub enum Role {
    /// Asks in its own name, and reads its own decisions. It is believed in nothing else.
    Agent,
    /// Runs the tools: it also names runs and context, and reports outcomes.
    Executor,
    /// Reads everything.
    Auditor,
    /// Reads everything, and approves, halts and activates in the token's name.
    Operator,
    /// Reads and answers the requests that are theirs, and halts.
    Approver,
}

impl Role {
    pub(crate) const ASKERS: &[Self] = &[Self::Agent, Self::Executor];
    pub(crate) const READERS: &[Self] = &[Self::Auditor, Self::Operator];
    const ALL: [Self; 5] = [
        Self::Agent,
        Self::Executor,
        Self::Approver,
        Self::Auditor,
        Self::Operator,
    ];
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Agent => "agent",
            Self::Executor => "executor",
            Self::Auditor => "auditor",
            Self::Operator => "operator",
            Self::Approver => "approver",
        })
    }
}

impl FromStr for Role {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut roles = Self::ALL.into_iter();
        let role = roles.find(|role| role.to_string().eq_ignore_ascii_case(text));
        role.ok_or_else(|| {
            Error::Tokens("a role is agent, executor, approver, auditor or operator".into())
        })
    }
}

impl TryFrom<String> for Role {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}
