//! Puts a note, with a length and a digest, in place of each long value.

use std::borrow::Cow;
use std::slice;

use vsl_ledger::Digest;
use vsl_ledger::json::Value;

use crate::expression::Expression;
use crate::model::{Field, Key, replace_strings, size};

/// Past these sizes a string, one argument, or all of them are stored as a length and a digest.
const MAX_STRING_BYTES: usize = 2 << 10;

const MAX_MEMBER_BYTES: usize = 16 << 10;

const MAX_TOTAL_BYTES: usize = 64 << 10;

/// How much of the long values that rules need is stored all the same. Without a bound, each denied
/// call could add 20 MiB to the ledger.
const MAX_NEEDED_BYTES: usize = 1 << 20;

/// `args` with notes in place of long values. Doing this twice changes nothing more.
pub(crate) fn shortened_args<'a>(
    args: &'a Value,
    kept: &[Field],
    key: Option<Key>,
) -> Cow<'a, Value> {
    shortened("args", args, kept, key).0
}

/// Whether part of `value` may be stored only as a digest.
pub(crate) fn is_long(value: &Value) -> bool {
    size(value) > MAX_STRING_BYTES
}

/// `value` with notes in place of long values, and the fields that hold one.
pub(crate) fn shortened<'a>(
    root: &str,
    value: &'a Value,
    kept: &[Field],
    key: Option<Key>,
) -> (Cow<'a, Value>, Vec<Field>) {
    let (mut short, mut fields) = (Cow::Borrowed(value), Vec::new());
    if !is_long(value) {
        return (short, fields);
    }
    let is_kept = |field: &Field| kept.iter().any(|kept| kept.overlaps(field));
    let root = Field::variable(root);
    if let Value::Object(members) = value {
        let members = members.iter().map(|(name, member)| {
            let field = is_long(member).then(|| root.clone().join(name));
            let field = field.filter(|field| !is_kept(field));
            let short = field.as_ref().and_then(|_| shortened_member(member, key));
            fields.extend(field.filter(|_| short.is_some()));
            (name.clone(), short.unwrap_or_else(|| member.clone()))
        });
        short = Cow::Owned(Value::Object(members.collect()));
    }
    if size(&short) > MAX_TOTAL_BYTES && !is_kept(&root) {
        (short, fields) = (Cow::Owned(note(&value.to_string(), key)), vec![root]);
    }
    (short, fields)
}

/// `None` if it stays as it is.
fn shortened_member(member: &Value, key: Option<Key>) -> Option<Value> {
    let (mut short, mut changed) = (member.clone(), false);
    replace_strings(&mut short, &mut |text| {
        let note = (text.len() > MAX_STRING_BYTES).then(|| note(text, key));
        changed |= note.is_some();
        note
    });
    if size(&short) > MAX_MEMBER_BYTES {
        return Some(note(&member.to_string(), key));
    }
    changed.then_some(short)
}

/// Puts back in `short` the `omitted` fields of `whole` that one of `expressions` needs, as far as
/// there is room. Returns whether it put back any.
pub(crate) fn put_back(
    short: &mut Value,
    omitted: &mut Vec<Field>,
    whole: &Value,
    expressions: &[Expression],
) -> bool {
    let mut room = MAX_NEEDED_BYTES;
    omitted.retain(|field| {
        let needs = |it: &Expression| it.needs_any(slice::from_ref(field)).is_some();
        let is_needed = expressions.iter().any(needs);
        let long = field.find(whole).filter(|it| is_needed && size(it) <= room);
        let Some((note, long)) = field.find_mut(short).zip(long) else {
            return true;
        };
        room -= size(long);
        note.clone_from(long);
        false
    });
    room < MAX_NEEDED_BYTES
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
