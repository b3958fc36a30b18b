//! A message that may not pass, and who waits for an answer because of it.

use std::borrow::Cow;

use vsl_governor::Value;

use super::{Id, lookalike, text};

/// How many members of a batch get an answer of their own.
const MAX_BATCH: usize = 64;

#[derive(Debug)]
pub(crate) struct Unreadable {
    /// Of an oversized line, only the start and the end.
    pub(crate) line: Vec<u8>,
    pub(crate) code: i32,
    /// It quotes no value.
    pub(crate) why: String,
}

/// What can be made out of one message in an unreadable line. It serves only to address errors.
#[derive(Debug)]
pub(crate) struct Trace {
    pub(crate) id: Option<Id>,
    pub(crate) has_method: bool,
    /// Only an answer has one.
    pub(crate) ending: Option<Ending>,
    /// It was read to its end, and has no id: nobody waits.
    pub(crate) is_notification: bool,
}

/// How an answer says that its request went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// Also where it is unclear, since a failure would set no fact and so restrict less.
    Success,
    Failure,
}

impl Unreadable {
    /// The requests that it was meant to answer.
    pub(crate) fn answered(&self) -> impl Iterator<Item = Id> + use<> {
        let answers = self
            .traces()
            .into_iter()
            .filter(|trace| trace.ending.is_some());
        answers.filter_map(|trace| trace.id)
    }

    /// What to tell whoever waited for it.
    pub(crate) fn as_answer(&self) -> String {
        format!("the server's answer cannot be read: {}", self.why)
    }

    /// One for each message of a batch, or else just one.
    pub(crate) fn traces(&self) -> Vec<Trace> {
        let line = String::from_utf8_lossy(&self.line);
        let mut messages = text::items(&line);
        messages.truncate(MAX_BATCH);
        if messages.is_empty() {
            messages.push(&line);
        }
        messages.into_iter().map(Trace::of).collect()
    }
}

impl Trace {
    fn of(message: &str) -> Self {
        let members = text::members(message);
        let has = |name| members.iter().any(|(key, _)| lookalike::is_like(key, name));
        let mut ids = members.iter().filter(|(key, _)| key == "id");
        let id = match (ids.next(), ids.next()) {
            (Some((_, id)), None) => Some(Cow::Borrowed(*id)),
            (None, _) => closing_id(message).map(Cow::Owned),
            _ => None,
        };
        let is_whole = serde_json::from_str::<serde::de::IgnoredAny>(message).is_ok();
        Self {
            id: id.and_then(|id| Id::meant(&Value::from_input(&id).ok()?)),
            has_method: has("method"),
            ending: ending(&members),
            is_notification: is_whole && has("method") && !has("id"),
        }
    }
}

fn ending(members: &[(String, &str)]) -> Option<Ending> {
    let (results, errors) = (named(members, "result"), named(members, "error"));
    let has_failed = match (results.as_slice(), errors.as_slice()) {
        ([], []) => return None,
        ([] | ["null"], [error]) => *error != "null",
        ([result], []) => named(&text::members(result), "isError") == ["true"],
        _ => false,
    };
    Some(if has_failed {
        Ending::Failure
    } else {
        Ending::Success
    })
}

fn named<'t>(members: &[(String, &'t str)], name: &str) -> Vec<&'t str> {
    let alike = members
        .iter()
        .filter(|(key, _)| lookalike::is_like(key, name));
    alike.map(|(_, value)| *value).collect()
}

/// The TypeScript SDK writes the id last, beyond whatever could not be read.
fn closing_id(message: &str) -> Option<String> {
    let closing = format!("{{{}", message.get(message.rfind("\"id\"")?..)?);
    // A nested `id` would leave a brace over.
    let closing = Value::from_input(&closing).ok()?;
    Some(closing.get("id")?.to_string())
}
