//! Strict mode: makes sure that a canonical form can be read in only one way.
//!
//! The canonical form joins fields with `|` and `,` and escapes nothing, so whoever relays a signed
//! message could fold a prohibition into another field's value and keep the signature. Here a key
//! holds no separator, and a value holds no `=` after one. A piece between separators then starts a
//! field if and only if it holds a `=`, so two strict messages that sign alike say the same.

use unicode_normalization::{UnicodeNormalization as _, is_nfc};

use crate::diagnostic::{Findings, Quoted};
use crate::vocabulary::{FORBIDDING, MODALITIES, RELATION_PARTS};
use crate::{Message, Record};

/// Puts values in the normal form in which they are signed, and adds what is ambiguous to `losses`.
pub(super) fn normalise(message: &mut Message, losses: &mut Findings) {
    let mut normalise =
        |record: &mut Record, separators: &[char], more: fn(&Record) -> Option<String>| {
            for value in record.fields.values_mut().filter(|value| !is_nfc(value)) {
                *value = value.nfc().collect();
            }
            let ambiguity = record
                .fields()
                .find_map(|field| ambiguity(field, separators));
            if let Some(ambiguity) = ambiguity.or_else(|| more(record)) {
                losses.add("ambiguous", record.line, ambiguity);
            }
        };
    normalise(&mut message.meta, &['|'], |_| None);
    normalise(&mut message.intent, &['|'], malleable_signature);
    for relation in &mut message.relations {
        normalise(relation, &['|', ','], mistyped_relation);
    }
    for definition in &mut message.definitions {
        normalise(definition, &[], mistyped_definition);
    }
    let others = (message.uncertainty.iter_mut())
        .chain(&mut message.guardrails)
        .chain(&mut message.scope_lock)
        .chain(&mut message.error_signal);
    for record in others {
        normalise(record, &[], |_| None);
    }
}

fn ambiguity((key, value): (&str, &str), separators: &[char]) -> Option<String> {
    let breaks = |c: char| (c.is_control() && c != '\t') || matches!(c, '\u{2028}' | '\u{2029}');
    let delimits = |c| matches!(c, '[' | ']' | '"');
    let spoils_key = |c| breaks(c) || delimits(c) || c.is_whitespace() || matches!(c, '|' | ',');
    let after_separator = value.split_once(separators).map_or("", |(_, rest)| rest);
    let fault = if key.is_empty() || key.contains(spoils_key) || !is_nfc(key) {
        "is not a plain key"
    } else if value.contains(breaks) {
        "holds a line break or a control character: is a comma missing?"
    } else if value.contains(delimits) {
        "holds a bracket or a quote, which CSTL cannot escape"
    } else if after_separator.contains('=') {
        "holds what a signature cannot tell from another field"
    } else {
        return None;
    };
    Some(format!("{} {fault}", Quoted(key)))
}

/// Refuses upper-case hex: a relay could change the case, and so the hash, and keep the signature.
fn malleable_signature(intent: &Record) -> Option<String> {
    let is_upper = |hex: &str| hex.contains(|c: char| c.is_ascii_uppercase());
    let keys = ["signature", "rotation_signature"];
    let key = keys
        .iter()
        .find(|key| intent.get(key).is_some_and(is_upper))?;
    Some(format!("`{key}` must be in lower case"))
}

/// Finds typing mistakes that would turn a prohibition into something that forbids nothing.
fn mistyped_relation(relation: &Record) -> Option<String> {
    let is_miscased = |key: &&str| {
        let mut parts = RELATION_PARTS.iter();
        parts.any(|part| key != part && key.eq_ignore_ascii_case(part))
    };
    if let Some(key) = relation.fields().map(|(key, _)| key).find(is_miscased) {
        return Some(format!("{} must be in lower case", Quoted(key)));
    }
    if let Some(modality) = relation.modality().filter(|it| !MODALITIES.contains(it)) {
        return Some(format!("{} is none of {MODALITIES}", Quoted(modality)));
    }

    let mut values = relation.fields().map(|(_, value)| value);
    let operator = Some(relation.operator()).filter(|it| it.contains('='));
    if let Some(value) = values.find(|it| runs_into_a_part(it)).or(operator) {
        return Some(format!("a comma is missing in {}", Quoted(value)));
    }
    if relation.operator().contains(char::is_whitespace) {
        return Some(format!("{} is not one word", Quoted(relation.operator())));
    }
    if let Some(word) = stray_prohibition(relation) {
        return Some(format!("{} is not given as `modality`", Quoted(word)));
    }
    let mut parts = RELATION_PARTS.iter().filter_map(|part| relation.get(part));
    let part = parts.find(|part| part.ends_with(','))?;
    Some(format!("the comma would be part of {}", Quoted(part)))
}

/// Whether `value` runs on into another of a relation's parts, as in `x Modality = MUST`.
fn runs_into_a_part(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    let mut before_equals = value.rsplit('=').skip(1).map(str::trim_end);
    before_equals.any(|text| {
        let last = text.rsplit_once(char::is_whitespace);
        text.ends_with("modality") || last.is_some_and(|(_, key)| RELATION_PARTS.contains(&key))
    })
}

/// A forbidding word in a `PERFORM` that has no modality, and so states a fact.
fn stray_prohibition(relation: &Record) -> Option<&str> {
    let is_fact =
        relation.modality().is_none() && relation.operator().eq_ignore_ascii_case("PERFORM");
    let texts = relation.fields().flat_map(|(key, value)| [key, value]);
    let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
    words
        .take_while(|_| is_fact)
        .find(|word| FORBIDDING.contains(word))
}

fn mistyped_definition(definition: &Record) -> Option<String> {
    let name = definition.get("name").filter(|name| name.contains('='))?;
    Some(format!("{} is not a plain name", Quoted(name)))
}
