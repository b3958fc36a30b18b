//! What the commands that sign a document share. Their stdout is that document's file.

use std::fmt::Display;

use serde_json::json;
use vsl_proof::Error;

use super::Exit;
use crate::failure::Failure;
use crate::output::{self, Line, Output, style};

/// Prints the `document`, or why the ledger gets none.
pub(super) fn conclude<T>(
    document: &str,
    issued: Result<T, Error>,
    out: &mut Output,
    print: impl FnOnce(&mut Output, T),
) -> Result<Exit, Failure> {
    match issued {
        Ok(issued) => {
            print(out, issued);
            Ok(Exit::Yes)
        }
        Err(error @ Error::NoSuchDecision(_)) => {
            Err(Failure::new(error).help("`vsl log --json` gives each decision_id"))
        }
        Err(error) if error.is_refusal() => Ok(withhold(document, error, out)),
        Err(error) => Err(Failure::new(error)),
    }
}

/// Tells people on stderr, where `> FILE` does not hide it.
pub(super) fn withhold(document: &str, reason: impl Display, out: &mut Output) -> Exit {
    if out.is_json() {
        out.json(&json!({ "ok": false, "reason": reason.to_string() }));
    }
    output::aside(&refusal(document, reason));
    Exit::No
}

pub(super) fn refusal(document: &str, reason: impl Display) -> Line {
    Line::styled(style::BAD, format_args!("No {document}")).then(format_args!(": {reason}."))
}
