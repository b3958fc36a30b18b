//! Members' signatures, and the text that each covers.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_ledger::json::Raw;
use vsl_ledger::values::{Commitments, Opened};
use vsl_ledger::{Digest, Entry};
use vsl_limits::Timestamp;

use super::Record;
use crate::model::from_seconds;

/// The member of a record that holds its signature, and that the signature does not cover.
const SIGNED: &str = "signed";

/// The first lines of the two kinds of statement, so that neither passes for the other.
const IN_PLACE: &str = "vsl-act/1";

const PREPARED: &str = "vsl-prepared-act/1";

/// How long a prepared statement's signature serves.
pub(crate) const PREPARED_LIFETIME: Duration = Duration::from_mins(1);

/// A member's signature over the rest of a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Signed {
    /// The hash of the entry before it, so that the signature serves in one place of one ledger.
    /// With `at`, it may be that of the act before it: the signature then serves once.
    pub(crate) after: Digest,
    /// When the statement was prepared, if it was signed while the ledger was not locked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) at: Option<Timestamp>,
    pub(crate) signature: String,
}

/// The text that a member signs, for an entry at `time`. `body` is the record, in the ledger's
/// spelling, without its signature.
pub(crate) fn statement(place: &Signed, time: Timestamp, kind: &str, body: &str) -> String {
    let (header, time) = place.at.map_or((IN_PLACE, time), |at| (PREPARED, at));
    let (after, micros) = (place.after, time.as_micros());
    format!("{header}\n{after}\n{micros}\n{kind}\n{body}\n")
}

/// The statement that `entry` makes, from the bytes on record.
pub(crate) fn statement_in(entry: &Entry, signed: &Signed) -> Option<String> {
    let vsl_ledger::Record::Current { kind, body, .. } = entry.record()? else {
        return None;
    };
    let members: Vec<String> = body
        .members()
        .filter(|(key, _)| key != SIGNED)
        .map(|(key, value)| format!("\"{key}\":{value}"))
        .collect();
    let (time, body) = (from_seconds(entry.timestamp()), members.join(","));
    Some(statement(signed, time, &kind, &format!("{{{body}}}")))
}

/// What a statement that was prepared for signing elsewhere says.
pub(crate) struct PreparedStatement {
    pub(crate) at: Timestamp,
    /// Its values read as gone.
    pub(crate) record: Record,
    pub(crate) commitments: Commitments,
}

impl PreparedStatement {
    pub(crate) fn read(statement: &str) -> Option<Self> {
        let lines: Vec<&str> = statement.split('\n').collect();
        let [PREPARED, _after, micros, kind, body, ""] = *lines else {
            return None;
        };
        let body = Raw::new(body);
        let values = Opened {
            commitments: Commitments::in_body(body),
            ..Opened::default()
        };
        Some(Self {
            at: Timestamp::from_micros(micros.parse().ok()?),
            record: Record::join(kind, body, &values).ok()?,
            commitments: values.commitments,
        })
    }
}
