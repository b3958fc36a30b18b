//! How people's acts are reported.

use std::fmt::Display;

use serde::Serialize;
use serde_json::{Value, json};
use vsl_governor::{Done, Tally};

use super::{Line, Output, counted, style};
use crate::exit::Exit;

/// An object's fields, after the member `ok`.
pub(crate) fn with_ok(ok: bool, fields: impl Serialize) -> impl Serialize {
    #[derive(Serialize)]
    struct WithOk<T> {
        ok: bool,
        #[serde(flatten)]
        fields: T,
    }
    WithOk { ok, fields }
}

impl Output {
    /// Reports an act that takes a quorum. `done` says what it did, if it has one.
    pub(crate) fn vote(&mut self, tally: Tally, done: impl Display) {
        self.either(&with_ok(true, tally), |out| {
            if tally.is_done() {
                return out.line(&Line::styled(style::GOOD, done));
            }
            let (votes, quorum) = (tally.votes(), tally.quorum());
            let missing = counted(quorum.saturating_sub(votes), "more is", "more are");
            let count = format!("Your vote is on record: {votes} of {quorum}.");
            out.line(&Line::styled(style::WARN, count).then(format_args!(" {missing} needed.")));
        });
    }

    /// Reports what came of an order: `text` for people, then its notice; `fields` for programs.
    pub(crate) fn order(
        &mut self,
        done: &Done,
        mut fields: Value,
        text: impl FnOnce(&mut Self),
    ) -> Exit {
        if let Some(fields) = fields.as_object_mut() {
            fields.insert("ok".to_owned(), (!done.has_missed()).into());
            let texts = [("notice", done.notice()), ("nearest", done.nearest())];
            fields.extend(
                texts
                    .into_iter()
                    .filter_map(|(key, text)| Some((key.to_owned(), text?.into()))),
            );
        }
        self.either(&fields, |out| {
            text(out);
            if let Some(notice) = done.notice() {
                out.line(&Line::styled(style::WARN, notice));
            }
        });
        (!done.has_missed()).into()
    }

    /// Reports one person's order, with a text for if it changed something and one for if not.
    pub(crate) fn act(
        &mut self,
        done: &Done,
        changed: impl Display,
        needless: impl Display,
    ) -> Exit {
        self.order(done, json!({ "changed": !done.was_needless() }), |out| {
            if done.was_needless() {
                out.say(needless);
            } else if done.has_missed() {
                out.say(changed);
            } else {
                out.line(&Line::styled(style::GOOD, changed));
            }
        })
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
