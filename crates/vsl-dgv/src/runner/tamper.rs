//! What somebody who can write the ledger's file could do to it.

use std::fs;
use std::path::Path;

use vsl_ledger::Digest;
use vsl_ledger::json::{Map, Value, spelling};

use super::names::Names;
use super::scenario::Tamper;
use crate::{Error, json};

impl Tamper {
    pub(super) fn apply(&self, ledger: &Path, names: &Names) -> Result<(), Error> {
        let mut lines = lines_of(ledger)?;
        match self {
            Self::Edit { entry, replace } => {
                let line = line_at(&mut lines, *entry)?;
                *line = replaced(line, &names.pair(replace)?)?;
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

pub(super) fn entry(ledger: &Path, entry: isize) -> Result<Value, Error> {
    json::parse(line_at(&mut lines_of(ledger)?, entry)?)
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
