//! How people's acts are reported.

use std::fmt::Display;

use serde::Serialize;
use serde_json::json;
use vsl_governor::Tally;

use super::{Line, Output, counted, style};

/// Adds `"ok": true` to an object.
#[derive(Serialize)]
pub(crate) struct Succeeded<T> {
    ok: bool,
    #[serde(flatten)]
    fields: T,
}

impl<T> Succeeded<T> {
    pub(crate) fn with(fields: T) -> Self {
        Self { ok: true, fields }
    }
}

impl Output {
    /// Reports an act that takes a quorum. `done` says what it did, if it has one.
    pub(crate) fn vote(&mut self, tally: Tally, done: impl Display) {
        self.either(&Succeeded::with(tally), |out| {
            if tally.is_done() {
                return out.line(&Line::styled(style::GOOD, done));
            }
            let (votes, quorum) = (tally.votes(), tally.quorum());
            let missing = counted(quorum.saturating_sub(votes), "more is", "more are");
            let count = format!("Your vote is on record: {votes} of {quorum}.");
            out.line(&Line::styled(style::WARN, count).then(format_args!(" {missing} needed.")));
        });
    }

    /// Reports one person's act.
    pub(crate) fn done(&mut self, text: impl Display) {
        self.either(&json!({ "ok": true, "changed": true }), |out| {
            out.line(&Line::styled(style::GOOD, text));
        });
    }

    /// Reports an act that found nothing to do, and wrote nothing.
    pub(crate) fn needless(&mut self, text: impl Display) {
        self.either(&json!({ "ok": true, "changed": false }), |out| {
            out.say(text);
        });
    }
}
