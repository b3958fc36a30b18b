//! Reads one line as an entry, and checks its hash.

use std::ops::Range;
use std::str::FromStr;

use crate::entry::{EntryKey, Fields, KEYS};
use crate::error::Flaw;
use crate::json::spell::{Dialect, Speller};
use crate::parts::Values;
use crate::{Digest, Entry, EntryType, Error, MAX_LINE_BYTES, Spelling};

const REQUIRED: [EntryKey; 7] = [
    EntryKey::EntryHash,
    EntryKey::EntryId,
    EntryKey::EntryType,
    EntryKey::IdentityKey,
    EntryKey::PrevHash,
    EntryKey::Sequence,
    EntryKey::Timestamp,
];

/// The keys that vsl-core's first format neither had nor hashed.
const LATER: [EntryKey; 3] = [
    EntryKey::CausedBy,
    EntryKey::DecisionId,
    EntryKey::SchemaVersion,
];

/// Reads one entry apart from its chain: its own hash is checked, and its link is not.
impl FromStr for Entry {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self, Error> {
        let mut reader = LineReader::new();
        let read = match line.len() {
            ..=MAX_LINE_BYTES => reader.read(line.as_bytes()).map(drop),
            _ => Err(Flaw::TooLong),
        };
        read.map_err(|flaw| Error::InvalidEntry(flaw.to_string()))?;
        Ok(reader.entry.with_values(Values::default()))
    }
}

/// Reads line after line into the same buffers.
#[derive(Debug)]
pub(crate) struct LineReader {
    speller: Speller,
    entry: Entry,
}

impl LineReader {
    pub(crate) fn new() -> Self {
        Self {
            speller: Speller::default(),
            entry: Entry::blank(),
        }
    }

    pub(crate) fn read(&mut self, line: &[u8]) -> Result<&mut Entry, Flaw> {
        let line = str::from_utf8(line)?;
        split(
            &mut self.speller,
            line,
            Dialect::Python,
            &mut self.entry.fields,
        )?;
        let fields = &self.entry.fields;
        let kind = fields.get(EntryKey::EntryType).json().trim_matches('"');
        let kind = EntryType::ALL
            .into_iter()
            .find(|known| known.as_str() == kind);
        self.entry.kind = kind.ok_or(Flaw::UnknownType)?;
        self.entry.sequence = fields
            .get(EntryKey::Sequence)
            .json()
            .parse()
            .map_err(|_| Flaw::BadSequence)?;
        (self.entry.hash, self.entry.spelling) = self.claimed_hash(line)?;
        Ok(&mut self.entry)
    }

    /// Finds the spelling in which the entry has the hash that it claims.
    fn claimed_hash(&mut self, line: &str) -> Result<(Digest, Spelling), Flaw> {
        (self.entry.typescript, self.entry.seal) = (None, None);
        self.entry.values = Values::default();
        let fields = &self.entry.fields;
        let holds = |hash: &Digest| fields.holds(EntryKey::EntryHash, hash);
        if let Some(hash) = Some(hash_without(fields, &[])).filter(holds) {
            return Ok((hash, Spelling::Python));
        }
        // A nine-key entry may not have the later keys, since its hash would not cover them.
        if LATER.iter().all(|key| fields.range(*key).is_empty())
            && let Some(hash) = Some(hash_without(fields, &LATER)).filter(holds)
        {
            return Ok((hash, Spelling::NineKey));
        }
        let mut other = Fields::default();
        split(&mut self.speller, line, Dialect::JavaScript, &mut other)?;
        let hash = Some(hash_without(&other, &[]))
            .filter(holds)
            .ok_or(Flaw::WrongHash)?;
        self.entry.typescript = Some(other.text);
        Ok((hash, Spelling::TypeScript))
    }
}

fn split(
    speller: &mut Speller,
    line: &str,
    dialect: Dialect,
    into: &mut Fields,
) -> Result<(), Flaw> {
    speller.spell(line, dialect)?.clone_into(&mut into.text);
    let mut members = speller.members().iter().peekable();
    for ((key, name), value) in KEYS.into_iter().zip(&mut into.values) {
        let member = members.next_if(|member| into.text.get(member.key()) == Some(name));
        *value = member.map(|member| member.value()).unwrap_or_default();
        if member.is_none() {
            let keys = || {
                speller
                    .members()
                    .iter()
                    .filter_map(|member| into.text.get(member.key()))
            };
            if REQUIRED.contains(&key) && !keys().any(|found| found == name) {
                return Err(Flaw::MissingKey(name));
            }
        }
    }
    // Both lists are sorted, so a member that is left over is one that no key matched.
    match members
        .next()
        .and_then(|member| into.text.get(member.key()))
    {
        Some(unknown) => Err(Flaw::UnknownKey(unknown.chars().take(64).collect())),
        None => Ok(()),
    }
}

fn hash_without(fields: &Fields, omitted: &[EntryKey]) -> Digest {
    if omitted.is_empty() && !fields.values.iter().any(Range::is_empty) {
        return fields.hash();
    }
    let hashed = KEYS
        .into_iter()
        .filter(|(key, _)| *key != EntryKey::EntryHash && !omitted.contains(key));
    let members: Vec<String> = hashed
        .map(|(key, name)| format!("\"{name}\":{}", fields.get(key)))
        .collect();
    Digest::of(format!("{{{}}}", members.join(",")))
}
