//! A server's answer, as rules read it.
//!
//! Clients differ in which parts of an answer they show a model, so every part counts as text
//! unless it is known to be none.

use std::borrow::Cow;

use vsl_governor::policy::Field;
use vsl_governor::{Map, Value};

use super::blob;

const STRUCTURED: &str = "structuredContent";
/// Of a result itself: for the client, or read apart.
const NOT_SHOWN: &[&str] = &["_meta", STRUCTURED];
/// The protocol's keys that hold text, or more of its keys.
const HOLDERS: &[&str] = &[
    "annotations",
    "content",
    "contents",
    "description",
    "message",
    "messages",
    "name",
    "resource",
    "text",
    "title",
    "uri",
];
/// The protocol's keys whose values only say what the rest is.
const LABELS: &[&str] = &[
    "audience",
    "cacheScope",
    "code",
    "isError",
    "lastModified",
    "mimeType",
    "priority",
    "resultType",
    "role",
    "size",
    "ttlMs",
    "type",
];
const MAX_LABEL_BYTES: usize = 80;

/// What rules read as `result`, given an answer's `result` or `error`, and the `uri` that was
/// asked for, if one was. `None` if it holds data that cannot be decoded.
pub(super) fn read(answer: &Value, uri: Option<&str>) -> Option<Value> {
    let mut text = Text {
        lines: Vec::new(),
        uri,
        is_whole: true,
    };
    match answer {
        Value::Object(members) => (members.iter())
            .filter(|(key, _)| !NOT_SHOWN.contains(&key.as_str()))
            .for_each(|(key, value)| text.add_member(key, value)),
        other => text.add_data(other),
    }
    let structured = answer.get(STRUCTURED).filter(|it| **it != Value::Null);
    text.is_whole.then(|| combine(text, structured))
}

fn combine<'a>(mut text: Text<'a>, structured: Option<&'a Value>) -> Value {
    let Some(structured) = structured else {
        return text.joined();
    };
    if let Value::Object(members) = structured {
        text.add_data(structured);
        let mut members = members.clone();
        members.insert(Field::RESULT_TEXT.to_owned(), text.joined());
        return Value::Object(members);
    }
    let repeats_it = |line: &Cow<'_, str>| {
        structured.as_str() == Some(line)
            || Value::from_input(line).is_ok_and(|it| it == *structured)
    };
    if text.lines.iter().all(repeats_it) {
        return structured.clone();
    }
    // Only an object has a place for the text beside it.
    text.add_data(structured);
    text.joined()
}

struct Text<'a> {
    lines: Vec<Cow<'a, str>>,
    uri: Option<&'a str>,
    is_whole: bool,
}

impl<'a> Text<'a> {
    fn add_member(&mut self, key: &'a str, value: &'a Value) {
        match key {
            "uri" if self.uri.is_some() && value.as_str() == self.uri => {}
            _ if *value == Value::Null || (LABELS.contains(&key) && is_label(value)) => {}
            _ if HOLDERS.contains(&key) => self.add_held(value),
            _ => {
                self.lines.push(key.into());
                self.add_data(value);
            }
        }
    }

    fn add_held(&mut self, value: &'a Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.add_held(item)),
            Value::Object(block) => self.add_block(block),
            other => self.add_data(other),
        }
    }

    fn add_block(&mut self, block: &'a Map) {
        let label = |key| block.get(key).and_then(Value::as_str).unwrap_or_default();
        let is_media = matches!(label("type"), "image" | "audio");
        for (key, value) in block {
            let is_encoded = key == "blob" || (key == "data" && is_media);
            let Some(encoded) = value.as_str().filter(|_| is_encoded) else {
                self.add_member(key, value);
                continue;
            };
            // Words can pass for base64, and a client may show them as they are.
            if encoded.contains(' ') {
                self.lines.push(encoded.into());
            }
            if is_media && blob::is_opaque(label("mimeType")) {
                continue;
            }
            match blob::texts(encoded, label("mimeType")) {
                Some(texts) => self.lines.extend(texts.into_iter().map(Cow::from)),
                None => self.is_whole = false,
            }
        }
    }

    /// Every key and every value.
    fn add_data(&mut self, value: &'a Value) {
        match value {
            Value::Null => {}
            Value::String(text) => self.lines.push(text.into()),
            Value::Array(items) => items.iter().for_each(|item| self.add_data(item)),
            Value::Object(members) => {
                for (key, value) in members {
                    self.lines.push(key.into());
                    self.add_data(value);
                }
            }
            other => self.lines.push(other.to_string().into()),
        }
    }

    fn joined(&self) -> Value {
        self.lines.join("\n").into()
    }
}

/// One short word, or two such as a block's audience.
fn is_label(value: &Value) -> bool {
    match value {
        Value::String(text) => {
            let word = text.replacen("; charset=", "", 1);
            word.len() <= MAX_LABEL_BYTES && word.bytes().all(|byte| byte.is_ascii_graphic())
        }
        Value::Array(items) => {
            items.len() <= 2 && (items.iter()).all(|it| it.as_str().is_some() && is_label(it))
        }
        Value::Object(_) => false,
        _ => true,
    }
}
