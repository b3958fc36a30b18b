//! Why the governor could not do what was asked, and why a policy cannot be used.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use vsl_ledger::Checkpoint;

/// Why the governor could not do what was asked. A decision never fails with one: it is a denial
/// whose reason is [this message](Self::for_agent).
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The ledger cannot be read or written.
    #[error(transparent)]
    Ledger(vsl_ledger::Error),
    /// The ledger lacks an entry that this process, or the tip kept beside it, has seen.
    #[error("{}", vsl_ledger::Error::Cut(*.0))]
    Cut(Checkpoint),
    /// The ledger holds a record whose effect this release cannot know.
    #[error(
        "entry {sequence} is not a record that this release understands ({why}); it may need a newer one"
    )]
    #[non_exhaustive]
    UnknownRecord {
        /// The entry's sequence.
        sequence: u64,
        /// What is unknown about it.
        why: String,
    },
    /// The ledger has no policy, and none was given.
    #[error("the ledger has no active policy, and none was given")]
    NoPolicy,
    /// The policy that was given is not the ledger's active one.
    #[error(
        "the policy differs from the ledger's active one ({name:?}, version {version:?}); \
         run `vsl activate` to make it the active policy"
    )]
    PolicyDiffers {
        /// The active policy's name.
        name: String,
        /// The active policy's version.
        version: String,
    },
    /// This process lacks something that the policy needs.
    #[error("this process cannot judge by the policy: {0}")]
    CannotFollow(String),
    /// The policy has members, and this process cannot check their signatures.
    #[error("the policy has members, and this process was given no verifier for their signatures")]
    NoVerifier,
    /// The act must be signed by this member, and no signer was given.
    #[error(
        "the authority in force has members, so {0} must sign this; give their private key with `--key`"
    )]
    KeyNeeded(String),
    /// An order that was sent to a server needs its member's signature over this statement.
    #[error(
        "the authority in force has members, so this must be signed; use the `vsl` command with `--key`, or a passkey on the live page"
    )]
    SignatureNeeded(String),
    /// The [sender](crate::request::Principal) may not ask this. Nothing was written.
    #[error("{0}")]
    Forbidden(String),
    /// A server could not be reached, or could not do it, for this reason.
    #[error("{0}")]
    Unavailable(String),
    /// The policy was active before and has been replaced, so this may be a stale copy.
    #[error(
        "this policy was active earlier and has been replaced; to go back to it, add `--roll-back`"
    )]
    EarlierPolicy,
    /// The activation would drop what these names restrict, and was not told to.
    #[error(
        "the new policy would drop what still restricts agents (a total, a fact, failures, a loop, an \
         idle run, or a rule added in code); keep it as it was or, to accept the loss, add {}",
        .0.iter().map(|rule| format!("`--reset {rule}`")).collect::<Vec<_>>().join(" ")
    )]
    ResetNeeded(Vec<String>),
    /// No allow with that call id waits for an outcome. Nothing was written.
    #[error("no allowed call with that id waits for an outcome")]
    NoSuchCall,
    /// The outcome is on record, as that of a call which nothing allowed.
    #[error(
        "the call that ran is not the one that was allowed; that is on record, and `vsl audit` will fail"
    )]
    OtherCallRan,
    /// The request makes no sense as the ledger stands. Nothing was written.
    #[error("{0}")]
    Refused(String),
    /// An erasure or an archiving is on record, and the store has not done all of it.
    #[error("{0}")]
    Unfinished(String),
    /// The governor, or a store or compiler given to it, panicked or could not start a thread.
    #[error("the governor failed: {0}")]
    Internal(String),
}

/// What a caller can do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum ErrorKind {
    /// The request makes no sense as the ledger stands.
    Refused,
    /// The sender may not ask this.
    Forbidden,
    /// A member must sign it.
    SignatureNeeded,
    /// The ledger, the policy or the server is not in order; it may work later.
    #[serde(other)]
    Unavailable,
}

impl Error {
    /// The message, less what an agent should not learn: the database's host and account, and how to
    /// do without a ledger's lost entries.
    pub fn for_agent(&self) -> String {
        match self {
            Self::Ledger(vsl_ledger::Error::Store(error)) => error.summary(),
            Self::Cut(_) => {
                "the ledger was cut or replaced; an operator must restore it".to_owned()
            }
            other => other.to_string(),
        }
    }

    /// Whether there is no ledger, and the governor may not create one.
    pub fn is_absent_ledger(&self) -> bool {
        matches!(self, Self::Ledger(vsl_ledger::Error::Store(error)) if error.is_absent())
    }

    /// What a caller can do about it.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Refused(_)
            | Self::NoSuchCall
            | Self::OtherCallRan
            | Self::EarlierPolicy
            | Self::ResetNeeded(_) => ErrorKind::Refused,
            Self::Forbidden(_) => ErrorKind::Forbidden,
            Self::SignatureNeeded(_) | Self::KeyNeeded(_) => ErrorKind::SignatureNeeded,
            Self::Ledger(_)
            | Self::Cut(_)
            | Self::UnknownRecord { .. }
            | Self::NoPolicy
            | Self::PolicyDiffers { .. }
            | Self::CannotFollow(_)
            | Self::NoVerifier
            | Self::Unavailable(_)
            | Self::Unfinished(_)
            | Self::Internal(_) => ErrorKind::Unavailable,
        }
    }
}

/// An error in JSON. The variants that callers act on come back as themselves.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "openapi", schema(as = Failure))]
pub struct Form {
    /// The cause, for people.
    error: String,
    #[cfg_attr(feature = "openapi", schema(value_type = ErrorKind))]
    kind: Option<ErrorKind>,
    /// With `signature_needed`, the text to sign.
    #[serde(skip_serializing_if = "Option::is_none")]
    statement: Option<String>,
    /// What an activation would drop.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    reset: Vec<String>,
    /// `no_such_call`, `other_call_ran` or `earlier_policy`.
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
}

const NO_SUCH_CALL: &str = "no_such_call";
const OTHER_CALL_RAN: &str = "other_call_ran";
const EARLIER_POLICY: &str = "earlier_policy";

impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut form = Form {
            error: self.for_agent(),
            kind: Some(self.kind()),
            statement: None,
            reset: Vec::new(),
            cause: None,
        };
        match self {
            Self::SignatureNeeded(statement) => form.statement = Some(statement.clone()),
            Self::ResetNeeded(rules) => form.reset.clone_from(rules),
            Self::NoSuchCall => form.cause = Some(NO_SUCH_CALL.to_owned()),
            Self::OtherCallRan => form.cause = Some(OTHER_CALL_RAN.to_owned()),
            Self::EarlierPolicy => form.cause = Some(EARLIER_POLICY.to_owned()),
            _ => {}
        }
        form.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Error {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let form = Form::deserialize(deserializer)?;
        Ok(match (form.statement, form.cause.as_deref(), form.kind) {
            (Some(statement), ..) => Self::SignatureNeeded(statement),
            _ if !form.reset.is_empty() => Self::ResetNeeded(form.reset),
            (_, Some(NO_SUCH_CALL), _) => Self::NoSuchCall,
            (_, Some(OTHER_CALL_RAN), _) => Self::OtherCallRan,
            (_, Some(EARLIER_POLICY), _) => Self::EarlierPolicy,
            (.., Some(ErrorKind::Refused | ErrorKind::SignatureNeeded)) => {
                Self::Refused(form.error)
            }
            (.., Some(ErrorKind::Forbidden)) => Self::Forbidden(form.error),
            (.., Some(ErrorKind::Unavailable) | None) => Self::Unavailable(form.error),
        })
    }
}

impl From<vsl_ledger::Error> for Error {
    fn from(error: vsl_ledger::Error) -> Self {
        match error {
            vsl_ledger::Error::Cut(lost) => Self::Cut(lost),
            other => Self::Ledger(other),
        }
    }
}

/// Why a policy cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct PolicyError {
    message: String,
    rule: Option<String>,
}

impl PolicyError {
    /// A fault in the policy as a whole.
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            rule: None,
        }
    }

    pub(crate) fn in_rule(rule: &str, message: String) -> Self {
        Self {
            message,
            rule: Some(rule.to_owned()),
        }
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The rule at fault, if it is one rule.
    pub fn rule(&self) -> Option<&str> {
        self.rule.as_deref()
    }
}

impl fmt::Display for PolicyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(rule) = &self.rule {
            write!(f, "rule {rule:?}: ")?;
        }
        f.write_str(&self.message)
    }
}
