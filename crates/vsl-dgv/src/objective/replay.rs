//! Checks a receipt by issuing it again.

use serde::{Serialize, Serializer};
use serde_json::json;
use vsl_ledger::json::Value;

use super::{ObjectiveReceipt, PROFILE, canonical, parts, receipt_hash};
use crate::json;

/// What a replay found. It serialises as DGV's result, and never authorises anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReceiptCheck {
    /// The receipt is what the independent request gives.
    Verified,
    /// The receipt agrees with itself, as anyone's forgery could. There was no request to compare.
    Unverifiable,
    /// It does not hold, for the reason with this code.
    Invalid(&'static str),
}

impl Serialize for ReceiptCheck {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (status, code) = match *self {
            Self::Verified => (
                "VERIFIED_AGAINST_SUPPLIED_CONTEXT",
                "HASH_AND_DECISION_MATCH",
            ),
            Self::Unverifiable => ("UNVERIFIABLE", "EXTERNAL_CONTEXT_REQUIRED"),
            Self::Invalid(code) => ("INVALID", code),
        };
        json!({ "status": status, "reason_codes": [code], "execution_authorized": false })
            .serialize(serializer)
    }
}

/// Recomputes `receipt`, and compares its inputs with a `request` that was kept elsewhere.
pub fn replay(receipt: &Value, request: Option<&Value>) -> ReceiptCheck {
    examine(receipt, request).unwrap_or(ReceiptCheck::Invalid("INVALID_RECEIPT"))
}

/// `None` where it meets a value that is absent or has no canonical form.
fn examine(receipt: &Value, request: Option<&Value>) -> Option<ReceiptCheck> {
    let members = match receipt {
        Value::Object(members) if members.get("profile") == Some(&PROFILE.into()) => members,
        _ => return Some(ReceiptCheck::Invalid("UNSUPPORTED_PROFILE")),
    };
    if members.get("receipt_hash") != Some(&receipt_hash(members).ok()?) {
        return Some(ReceiptCheck::Invalid("HASH_MISMATCH"));
    }
    let inputs = members.get("replay_inputs")?;
    if parts(inputs).is_none_or(|[.., now]| json::typed::<u64>(now).is_err()) {
        return Some(ReceiptCheck::Invalid("INVALID_REPLAY_INPUTS"));
    }
    if ObjectiveReceipt::issue(inputs).ok()?.json() != receipt {
        return Some(ReceiptCheck::Invalid("REPLAY_MISMATCH"));
    }
    Some(match request {
        None | Some(Value::Null) => ReceiptCheck::Unverifiable,
        Some(request) if canonical(request).ok()? == canonical(inputs).ok()? => {
            ReceiptCheck::Verified
        }
        Some(_) => ReceiptCheck::Invalid("EXTERNAL_CONTEXT_MISMATCH"),
    })
}
