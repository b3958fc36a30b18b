//! Why a signed document is not accepted.

use serde::Serialize;
use vsl_proof::Error;

use crate::failure::Failure;
use crate::output::{Line, style};

#[derive(Serialize)]
pub(super) struct NotVerified {
    ok: bool,
    /// A word for programs.
    cause: &'static str,
    reason: String,
}

impl NotVerified {
    /// Fails if `error` is no answer at all, as when a file cannot be read.
    pub(super) fn of(error: &Error) -> Result<Self, Failure> {
        let cause = match error {
            error if !error.is_refusal() => return Err(Failure::new(error)),
            Error::Broken(_) => "broken",
            Error::Cut { .. } => "cut",
            Error::Rewritten { .. } => "rewritten",
            Error::OtherLedger { .. } | Error::KeyOfOtherLedger { .. } => "other_ledger",
            Error::WrongKey(..) => "wrong_key",
            _ => "damaged",
        };
        Ok(Self {
            ok: false,
            cause,
            reason: error.to_string(),
        })
    }

    pub(super) fn line(&self) -> Line {
        Line::styled(style::BAD, "Not verified").then(format_args!(": {}.", self.reason))
    }
}
