//! Why a message was turned away, and why a desk could not answer.

use std::fmt::Display;

use serde::Serialize;
use vsl_cstl::{Diagnostic, Stage};

/// How many of a message's errors a refusal gives in words.
const MAX_DETAILS: usize = 5;

/// Why a desk could not answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The governor could not.
    #[error(transparent)]
    Governor(#[from] vsl_governor::Error),
    /// The ledger could not be read.
    #[error(transparent)]
    Ledger(#[from] vsl_ledger::Error),
    /// No delivered message has this hash.
    #[error("no delivered message has the hash {}", vsl_cstl::Quoted(.0))]
    Unknown(String),
    /// The message with this hash was delivered, and its text is gone.
    #[error("the text of {0} has been erased, or is missing from the ledger's values")]
    Erased(String),
    /// The ledger holds a message that cannot be read back.
    #[error("the record of {0} cannot be read back: a policy may have made its text private")]
    Unreadable(String),
}

/// Why a message was not put to the policy in its sender's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{reason}: {detail}")]
pub struct Inadmissible {
    /// The `purpose` of CSTL's reply.
    #[serde(skip)]
    pub(crate) reply: &'static str,
    reason: String,
    /// The reason in words. It may quote the message.
    pub(crate) detail: String,
}

impl Inadmissible {
    pub(crate) fn new(reply: &'static str, reason: &str, detail: impl Display) -> Self {
        Self {
            reply,
            reason: reason.to_owned(),
            detail: detail.to_string(),
        }
    }

    pub(crate) fn invalid(reason: &str, detail: impl Display) -> Self {
        Self::new("validation_error", reason, detail)
    }

    /// `unproven` is the reply to a message whose signature fails.
    pub(crate) fn of(stage: Option<Stage>, errors: &[Diagnostic], unproven: &'static str) -> Self {
        let details = errors.iter().take(MAX_DETAILS).map(Diagnostic::to_string);
        let detail = details.collect::<Vec<_>>().join("; ");
        let mut codes: Vec<_> = errors.iter().map(Diagnostic::code).collect();
        codes.dedup();
        let codes = codes.join(";");
        match stage {
            Some(Stage::Scan) => Self::new("security_rejected", &codes, detail),
            Some(Stage::Validation) => Self::invalid(&codes, detail),
            Some(Stage::Signature) => Self::new(unproven, "signature_invalid", detail),
            _ => Self::new("parse_error", &codes, detail),
        }
    }

    /// A word such as `replayed`, or the message's error codes with `;` between them.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}
