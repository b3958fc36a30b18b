//! What somebody who can write the ledger's file could do to it.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use vsl_governor::history::whole_record;
use vsl_ledger::json::{Map, Value, spelling};
use vsl_ledger::store::{JsonlStore, Source as _};
use vsl_ledger::values::Values;
use vsl_ledger::{Digest, Entry, Record};

use super::names::Names;
use super::scenario::Tamper;
use crate::{Error, json};

impl Tamper {
    pub(super) fn apply(&self, ledger: &Path, names: &Names) -> Result<(), Error> {
        let mut lines = lines_of(ledger)?;
        match self {
            Self::Edit { entry, replace } => {
                let line = line_at(&mut lines, *entry)?;
                let edit = names.pair(replace)?;
                *line = replaced(line, &edit)
                    .or_else(|absent| edit_values(ledger, line, &edit)?.ok_or(absent))?;
            }
            Self::Remove(entry) => drop(lines.remove(place(&lines, *entry)?)),
            Self::Swap([one, other]) => {
                let (one, other) = (place(&lines, *one)?, place(&lines, *other)?);
                lines.swap(one, other);
            }
            Self::Cut(entry) => lines.truncate(place(&lines, *entry)?),
            Self::Reseal(entry) => {
                rehash_entry(line_at(&mut lines, *entry)?, |_| {})?;
            }
            Self::Rehash => rehash(&mut lines)?,
        }
        // The tip and the snapshot would reveal the change, and a forger could delete them too.
        for beside in ["tip", "snapshot"] {
            let _ = fs::remove_file(ledger.with_added_extension(beside));
        }
        let text: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
        fs::write(ledger, text).map_err(|error| Error::Unwritable(ledger.to_owned(), error))
    }
}

/// The entry, with its values laid over its record.
pub(super) fn entry(ledger: &Path, entry: isize) -> Result<Value, Error> {
    let mut lines = lines_of(ledger)?;
    let line = line_at(&mut lines, entry)?;
    let whole = with_values(ledger, line)?.and_then(|entry| {
        let Record::Current { body, .. } = entry.record()? else {
            return None;
        };
        Some(
            entry
                .json()
                .replacen(body.json(), &whole_record(&entry)?, 1),
        )
    });
    json::parse(whole.as_ref().unwrap_or(line))
}

/// `None` if the line has been spoilt.
fn with_values(ledger: &Path, line: &str) -> Result<Option<Entry>, Error> {
    let Ok(entry) = line.parse::<Entry>() else {
        return Ok(None);
    };
    let mut values = Ok(Values::default());
    let read = JsonlStore::new(ledger).read(0, &mut |first| {
        values = first.values(entry.sequence());
        ControlFlow::Break(())
    });
    let values = read.and(values).map_err(Error::invalid)?;
    Ok(Some(entry.with_values(values)))
}

/// Edits what was said in the entry on `line`, and returns that line with a commitment to match.
fn edit_values(ledger: &Path, line: &str, edit: &[String; 2]) -> Result<Option<String>, Error> {
    // A line has a space after each colon and comma, and values have none.
    let compact = edit
        .each_ref()
        .map(|it| it.replace("\": ", "\":").replace(", \"", ",\""));
    let said = with_values(ledger, line)?.and_then(|it| it.values().said.clone());
    let old = said.unwrap_or_default();
    let Ok(new) = replaced(&old, &compact) else {
        return Ok(None);
    };
    let path = ledger.with_added_extension("values");
    let values = lines_of(&path)?.join("\n").replacen(&old, &new, 1) + "\n";
    fs::write(&path, values).map_err(|error| Error::Unwritable(path, error))?;
    let [old, new] = [old, new].map(|it| Digest::of(it).to_string());
    Ok(Some(line.replacen(&old, &new, 1)))
}

/// An edit that changes nothing would make a case pass for no reason, so it is an error.
pub(super) fn replaced(text: &str, [old, new]: &[String; 2]) -> Result<String, Error> {
    if !text.contains(old) {
        return Err(Error::invalid(format_args!(
            "there is no {old:?} to replace"
        )));
    }
    Ok(text.replacen(old, new, 1))
}

fn lines_of(ledger: &Path) -> Result<Vec<String>, Error> {
    let text = fs::read_to_string(ledger);
    let text = text.map_err(|error| Error::Unreadable(ledger.to_owned(), error))?;
    Ok(text.lines().map(str::to_owned).collect())
}

fn line_at(lines: &mut [String], entry: isize) -> Result<&mut String, Error> {
    let (index, count) = (place(lines, entry)?, lines.len());
    lines.get_mut(index).ok_or_else(|| absent(entry, count))
}

fn place(lines: &[String], entry: isize) -> Result<usize, Error> {
    let origin = if entry < 0 { lines.len() } else { 0 };
    let index = origin.checked_add_signed(entry);
    index
        .filter(|index| *index < lines.len())
        .ok_or_else(|| absent(entry, lines.len()))
}

fn absent(entry: isize, count: usize) -> Error {
    Error::invalid(format_args!(
        "there is no entry {entry} among the ledger's {count}"
    ))
}

/// Makes the chain sound again, as a forger would.
fn rehash(lines: &mut [String]) -> Result<(), Error> {
    let mut previous = Digest::ZERO;
    for (line, sequence) in lines.iter_mut().zip(0_i64..) {
        previous = rehash_entry(line, |entry| {
            entry.insert("sequence".into(), sequence.into());
            entry.insert("prev_hash".into(), previous.to_string().into());
        })?;
    }
    Ok(())
}

/// Gives the entry on `line`, after `change`, the hash that fits it, and returns that.
fn rehash_entry(line: &mut String, change: impl FnOnce(&mut Map)) -> Result<Digest, Error> {
    let Value::Object(mut entry) = json::parse(line)? else {
        return Err(Error::invalid("a line of the ledger is not an object"));
    };
    entry.remove("entry_hash");
    change(&mut entry);
    let hash = Digest::of(spelling(&entry).map_err(Error::invalid)?);
    entry.insert("entry_hash".into(), hash.to_string().into());
    *line = spelling(&entry).map_err(Error::invalid)?;
    Ok(hash)
}
