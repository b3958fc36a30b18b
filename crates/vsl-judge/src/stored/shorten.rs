//! Puts a note, with a length and a digest, in place of each long value.

use std::borrow::Cow;

use vsl_ledger::Digest;
use vsl_ledger::json::Value;

use crate::model::{Field, Key, replace_strings, size};

/// Past these sizes a string, one argument, or all of them are stored as a length and a digest.
const MAX_STRING_BYTES: usize = 2 << 10;

const MAX_MEMBER_BYTES: usize = 16 << 10;

const MAX_TOTAL_BYTES: usize = 64 << 10;

/// `args` with notes in place of long values. Doing this twice changes nothing more.
pub(crate) fn shortened_args<'a>(
    args: &'a Value,
    kept: &[Field],
    key: Option<Key>,
) -> Cow<'a, Value> {
    let mut args = Cow::Borrowed(args);
    if is_long(&args) {
        shorten("args", args.to_mut(), kept, key, &mut Vec::new());
    }
    args
}

/// Whether part of `value` may be stored only as a digest.
pub(crate) fn is_long(value: &Value) -> bool {
    size(value) > MAX_STRING_BYTES
}

pub(crate) fn shorten(
    root: &str,
    value: &mut Value,
    kept: &[Field],
    key: Option<Key>,
    omitted: &mut Vec<Field>,
) {
    if !is_long(value) {
        return;
    }
    let is_kept = |field: &Field| kept.iter().any(|kept| kept.overlaps(field));
    let root = Field::variable(root);
    let (mut shortened, mut fields) = (value.clone(), Vec::new());
    if let Value::Object(members) = &mut shortened {
        for (name, member) in members.iter_mut().filter(|(_, member)| is_long(member)) {
            let field = root.clone().join(name);
            if is_kept(&field) {
                continue;
            }
            let mut changed = false;
            replace_strings(member, &mut |text| {
                let short = (text.len() > MAX_STRING_BYTES).then(|| note(text, key));
                changed |= short.is_some();
                short
            });
            if let Some(whole) = value.get(name).filter(|_| size(member) > MAX_MEMBER_BYTES) {
                (*member, changed) = (note(&whole.to_string(), key), true);
            }
            fields.extend(changed.then_some(field));
        }
    }
    if size(&shortened) > MAX_TOTAL_BYTES && !is_kept(&root) {
        (shortened, fields) = (note(&value.to_string(), key), vec![root]);
    }
    *value = shortened;
    omitted.append(&mut fields);
}

pub(crate) fn is_note(value: &Value) -> bool {
    let inside = value
        .as_str()
        .and_then(|text| text.strip_prefix('[')?.strip_suffix(']'));
    let parts = inside.and_then(|inside| {
        inside
            .split_once(" bytes, keyed ")
            .or_else(|| inside.split_once(" bytes, sha256 "))
    });
    parts.is_some_and(|(length, digest)| {
        length.parse::<usize>().is_ok() && digest.parse::<Digest>().is_ok()
    })
}

fn note(text: &str, key: Option<Key>) -> Value {
    let (bytes, digest) = (text.len(), Digest::of(text));
    match key {
        Some(key) => format!("[{bytes} bytes, keyed {}]", key.mac(digest)).into(),
        None => format!("[{bytes} bytes, sha256 {digest}]").into(),
    }
}
