//! The blocking checks on which fields are there, and their form.

use crate::canonical::from_hex;
use crate::diagnostic::{Findings, Quoted};
use crate::vocabulary::{PRIORITIES, Words};
use crate::{Diagnostic, Message, Record};

pub(super) fn envelope(message: &Message, errors: &mut Findings) {
    let Message { meta, intent, .. } = message;
    let required = [
        lacks("E301", "META", meta, "encoder"),
        lacks("E302", "META", meta, "produced_by"),
        lacks("E303", "INTENT_PAYLOAD", intent, "purpose"),
        lacks("E304", "INTENT_PAYLOAD", intent, "sender"),
        lacks("E305", "INTENT_PAYLOAD", intent, "receiver"),
    ];
    let relations = message
        .relations
        .iter()
        .enumerate()
        .flat_map(|(index, it)| {
            let no_subject = lacks("E307", "the relation", it, "subject");
            let no_subject = no_subject.filter(|_| it.get("agent_a").is_none());
            [lacks("E306", "the relation", it, "type"), no_subject]
                .map(|it| Some(it?.at_index(index)))
        });
    let forms = [
        not_hex::<32>("E309", meta, "public_key"),
        not_hex::<64>("E310", intent, "signature"),
        outside("E311", intent, "priority", PRIORITIES),
    ];
    for error in required.into_iter().chain(relations).chain(forms).flatten() {
        errors.push(error);
    }
}

pub(super) fn signals(message: &Message, errors: &mut Findings) {
    let guardrails = message
        .guardrails
        .iter()
        .enumerate()
        .filter_map(|(index, it)| {
            let error = lacks("E311", "GUARDRAIL_REPORT", it, "status")
                .or_else(|| outside("E312", it, "status", Words("BLOCKED PARTIAL ALLOWED")));
            Some(error?.at_index(index))
        });
    let lock = message.scope_lock.as_ref().and_then(|it| {
        lacks("E313", "SCOPE_LOCK", it, "mode")
            .or_else(|| outside("E314", it, "mode", Words("STRICT OPEN")))
    });
    let signal = message.error_signal.as_ref().and_then(|it| {
        lacks("E315", "ERROR_SIGNAL", it, "role")
            .or_else(|| outside("E316", it, "role", Words("REQUEST")))
    });
    for error in guardrails.chain(lock).chain(signal) {
        errors.push(error);
    }
}

/// A finding if `key` is there, and is none of `words`.
pub(super) fn outside(
    code: &'static str,
    record: &Record,
    key: &str,
    words: Words,
) -> Option<Diagnostic> {
    let value = Quoted(record.get(key).filter(|value| !words.contains(value))?);
    let detail = format_args!("`{key}` is {value}, and may be: {words}");
    Some(Diagnostic::new(code, record.line, detail))
}

fn lacks(code: &'static str, name: &str, record: &Record, key: &str) -> Option<Diagnostic> {
    // A block that is absent has no line of its own.
    let line = record.line.max(1);
    let error = || Diagnostic::new(code, line, format_args!("{name} lacks `{key}`"));
    record.get(key).is_none().then(error)
}

fn not_hex<const N: usize>(code: &'static str, record: &Record, key: &str) -> Option<Diagnostic> {
    let digits = 2 * N;
    let detail = format_args!("`{key}` is not {digits} hex digits");
    let is_malformed = from_hex::<N>(record.get(key)?).is_none();
    is_malformed.then(|| Diagnostic::new(code, record.line, detail))
}
