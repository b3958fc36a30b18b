//! JSON files, as DGV reads and spells them.

use std::fs::File;
use std::io::Read as _;
use std::path::Path;

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use vsl_ledger::json::{Value, spelling};

use crate::Error;

pub(crate) const MAX_FILE_MIB: u64 = 32;
/// A value of a few bytes can take hundreds in memory, so a file's size alone bounds too little.
const MAX_MARKS: usize = 250_000;

/// Reads a JSON file of at most 32 MiB. A doubled key is an error.
pub fn read_json(path: &Path) -> Result<Value, Error> {
    parse_file(path, &read_bytes(path, MAX_FILE_MIB)?)
}

/// `value` as DGV spells evidence: sorted keys, two spaces a level, ASCII, no final line feed.
pub fn indented(value: &Value) -> Result<String, Error> {
    let mut text = String::new();
    indent(value, 0, &mut text).map(|()| text)
}

pub(crate) fn parse_file(path: &Path, bytes: &[u8]) -> Result<Value, Error> {
    check_marks(path, bytes)?;
    let text = str::from_utf8(bytes)
        .map_err(|_| Error::in_file(path, "it is not UTF-8 text; save it as UTF-8"))?;
    parse(text).map_err(|error| Error::in_file(path, error))
}

/// Bounds the number of values without parsing: each but the first follows one of these marks.
pub(crate) fn marks(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| b",[{".contains(byte)).count()
}

pub(crate) fn check_marks(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    if marks(bytes) > MAX_MARKS {
        let why = format_args!("it passes the limit of {MAX_MARKS} commas and opening brackets");
        return Err(Error::in_file(path, why));
    }
    Ok(())
}

pub(crate) fn read_bytes(path: &Path, mib: u64) -> Result<Vec<u8>, Error> {
    let unreadable = |error| Error::Unreadable(path.to_owned(), error);
    let (limit, mut bytes) = (mib << 20, Vec::new());
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(unreadable)?;
    if bytes.len() as u64 > limit {
        let why = format_args!("it is larger than the limit of {mib} MiB");
        return Err(Error::in_file(path, why));
    }
    Ok(bytes)
}

pub(crate) fn parse(text: &str) -> Result<Value, Error> {
    let text = vsl_ledger::without_bom(text);
    text.parse().map_err(|strict| {
        // The ledger's parser reads single lines, so only serde_json can say which one is wrong.
        match serde_json::from_str::<IgnoredAny>(text) {
            Err(error) => Error::invalid(format_args!("not JSON: {error}")),
            Ok(_) => Error::invalid(strict),
        }
    })
}

pub(crate) fn value_of(data: &impl Serialize) -> Result<Value, Error> {
    parse(&serde_json::to_string(data).map_err(Error::invalid)?)
}

/// An error names the path to the value at fault.
pub(crate) fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, Error> {
    let text = value.to_string();
    let reader = &mut serde_json::Deserializer::from_str(&text);
    serde_path_to_error::deserialize(reader).map_err(|error| {
        // The line and the column are those of `text`, which nobody sees.
        let message = error.to_string();
        let without_place = message.rsplit_once(" at line ").map(|(start, _)| start);
        Error::invalid(without_place.unwrap_or(&message))
    })
}

/// [`typed`], without serde's leniency: it would take a list for an object, and null for absence.
pub(crate) fn exactly<T: DeserializeOwned + Serialize>(value: &Value) -> Result<T, Error> {
    let data = typed(value)?;
    if value_of(&data)? != *value {
        return Err(Error::invalid(
            "a value has the wrong type: look for a null, or a list in place of an object",
        ));
    }
    Ok(data)
}

fn indent(value: &Value, depth: usize, text: &mut String) -> Result<(), Error> {
    let (open, items, close): (_, Vec<_>, _) = match value {
        Value::Array(items) if !items.is_empty() => {
            ('[', items.iter().map(|item| (None, item)).collect(), ']')
        }
        Value::Object(members) if !members.is_empty() => {
            let members = members.iter().map(|(key, item)| (Some(key), item));
            ('{', members.collect(), '}')
        }
        _ => {
            text.push_str(&spelling(value).map_err(Error::invalid)?);
            return Ok(());
        }
    };
    for (index, (key, item)) in items.into_iter().enumerate() {
        // Deep nesting can make the text a hundred times as long as its file.
        if text.len() as u64 > MAX_FILE_MIB << 20 {
            let why = format_args!("once indented, it passes the limit of {MAX_FILE_MIB} MiB");
            return Err(Error::invalid(why));
        }
        text.extend([if index == 0 { open } else { ',' }, '\n']);
        text.push_str(&"  ".repeat(depth + 1));
        if let Some(key) = key {
            text.push_str(&spelling(key).map_err(Error::invalid)?);
            text.push_str(": ");
        }
        indent(item, depth + 1, text)?;
    }
    text.push('\n');
    text.push_str(&"  ".repeat(depth));
    text.push(close);
    Ok(())
}
