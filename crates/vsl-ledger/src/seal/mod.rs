//! What a ledger starts from once its first entries have moved to an archive.
//!
//! A seal is lines of text. The first is its header, whose SHA-256 an `archive` record on the live
//! chain holds. The rest are what the header commits to, and can be erased one by one.

mod peaks;
mod sealer;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub use self::peaks::{leaf_hash, node_hash};
pub use self::sealer::Sealer;
use crate::audit::OpenItems;
use crate::error::Flaw;
use crate::store::{Source, StoreError};
use crate::values::{Commitments, Doomed, Opened, Ranges, ValueLine, Values};
use crate::{Checkpoint, Digest, Entry, Error};

const FORMAT: &str = "vsl-seal/1";

/// The parts of a seal's lines, besides the `said` and `keyed` of a carried entry.
const ENTRY: &str = "entry";
/// A carried entry that has its values in it, and so goes with them.
const WHOLE: &str = "whole";
const STATE: &str = "state-";

/// The state, the Merkle peaks and the audit's open items after a ledger's archived entries.
#[derive(Debug)]
pub struct Seal {
    digest: Digest,
    header: Header,
    /// The archived entries that later ones may refer to.
    carried: BTreeMap<u64, (String, Values)>,
    /// The values in the state, by the entry that they came from.
    held: BTreeMap<u64, Values>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Header {
    format: String,
    origin: Digest,
    last: Checkpoint,
    peaks: Vec<Digest>,
    audit: OpenItems,
    carried: BTreeMap<u64, Digest>,
    state: Box<RawValue>,
    values: BTreeMap<u64, Commitments>,
}

impl Seal {
    /// The seal that `source` starts from, if it does. It is not checked against the chain.
    pub fn of(source: &(impl Source + ?Sized)) -> Result<Option<std::sync::Arc<Self>>, Error> {
        Ok(crate::chain::first_entry(source)?.and_then(|(entry, _)| entry.seal))
    }

    pub(crate) fn read(bytes: &[u8]) -> Result<Self, Flaw> {
        let mut lines = bytes.split(|byte| *byte == b'\n');
        let first = String::from_utf8_lossy(lines.next().unwrap_or_default());
        let first = crate::without_bom(&first).trim_ascii();
        let header: Header = serde_json::from_str(first).map_err(|_| Flaw::WrongSeal)?;
        let peaks = header.last.sequence().saturating_add(1).count_ones() as usize;
        if header.format != FORMAT || header.peaks.len() != peaks {
            return Err(Flaw::WrongSeal);
        }
        let mut seal = Self {
            digest: Digest::of(first),
            header,
            carried: BTreeMap::new(),
            held: BTreeMap::new(),
        };
        for line in lines.filter_map(ValueLine::read) {
            if let Some(part) = line.part.strip_prefix(STATE.as_bytes()) {
                (seal.held.entry(line.sequence).or_default()).set(part, line.text);
                continue;
            }
            let (entry, values) = seal.carried.entry(line.sequence).or_default();
            values.set(line.part, line.text);
            if [ENTRY, WHOLE].map(str::as_bytes).contains(&line.part) {
                *entry = String::from_utf8_lossy(line.text).into_owned();
            }
        }
        Ok(seal)
    }

    /// The seal in `bytes`, less its `doomed` values; `None` if it holds none of them.
    pub fn without(bytes: &[u8], doomed: &Doomed) -> Option<Vec<u8>> {
        let is_doomed = |line: &ValueLine<'_>| match line.part {
            part if part.ends_with(b"keyed") => doomed.keyed.contains(line.sequence),
            part => part != ENTRY.as_bytes() && doomed.said.contains(line.sequence),
        };
        let lines = bytes.split_inclusive(|byte| *byte == b'\n');
        let kept = lines.filter(|line| ValueLine::read(line).is_none_or(|it| !is_doomed(&it)));
        Some(kept.collect::<Vec<_>>().concat()).filter(|kept| kept.len() < bytes.len())
    }

    /// The SHA-256 of its header.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// How many entries it stands for.
    pub fn entries(&self) -> u64 {
        self.header.last.sequence().saturating_add(1)
    }

    /// The last of them.
    pub fn last(&self) -> Checkpoint {
        self.header.last
    }

    /// The hash of the first.
    pub fn origin(&self) -> Digest {
        self.header.origin
    }

    /// The roots of their Merkle tree's perfect subtrees, the largest first.
    pub fn peaks(&self) -> &[Digest] {
        &self.header.peaks
    }

    /// The governor's state after them, as JSON, without its values.
    pub fn state(&self) -> &str {
        self.header.state.get()
    }

    /// The values of that state, by the sequence of the entry that they came from.
    pub fn state_values(&self) -> impl Iterator<Item = (u64, Opened<'_>)> {
        self.header.values.iter().map(|(sequence, commitments)| {
            let absent = Opened {
                commitments: *commitments,
                ..Opened::default()
            };
            let held = self.held.get(sequence);
            (*sequence, held.map_or(absent, |it| it.open(*commitments)))
        })
    }

    /// The sequences for which it lacks an entry or values that its header commits to.
    pub fn lacking(&self) -> Ranges {
        let is_whole = |it: &u64| self.entry(*it).is_some_and(|it| !it.opened().lacks_any());
        let in_state = self.state_values().filter(|(_, it)| it.lacks_any());
        let carried = self.carries().filter(|it| !is_whole(it));
        in_state.map(|(it, _)| it).chain(carried).collect()
    }

    /// The sequences of the archived entries that it carries, or did until they were erased.
    pub fn carries(&self) -> impl Iterator<Item = u64> {
        self.header.carried.keys().copied()
    }

    /// The archived entries that it carries, from the sequence `from` on.
    pub fn entries_from(&self, from: u64) -> impl Iterator<Item = Entry> {
        self.carried
            .range(from..)
            .filter_map(|(sequence, _)| self.entry(*sequence))
    }

    /// The archived entry with `sequence`, if it carries that.
    pub fn entry(&self, sequence: u64) -> Option<Entry> {
        let (line, values) = self.carried.get(&sequence)?;
        let entry: Entry = line.parse().ok()?;
        (self.header.carried.get(&sequence) == Some(&entry.entry_hash()))
            .then(|| entry.with_values(values.clone()))
    }

    /// Whether it knows of archived entries with this decision id. It forgets a decision that no
    /// later entry can be part of.
    pub fn knows_decision(&self, id: &str) -> bool {
        self.header.audit.has_decision(id)
            || (self.entries_from(0)).any(|it| it.decision_id().is_some_and(|it| it == id))
    }

    pub(crate) fn open_items(&self) -> &OpenItems {
        &self.header.audit
    }
}

/// The bytes of the seal that `source` starts from, and how many entries it stands for.
pub fn seal_bytes(source: &(impl Source + ?Sized)) -> Result<Option<(u64, Vec<u8>)>, StoreError> {
    let (mut reader, mut found) = (crate::line::LineReader::new(), Ok(None));
    source.read(0, &mut |line| {
        match crate::chain::entry_on(&mut reader, line) {
            Ok(None) => return std::ops::ControlFlow::Continue(()),
            Ok(Some(entry)) if entry.sequence > 0 => {
                found = (line.seal(entry.sequence)).map(|it| Some((entry.sequence, it?)));
            }
            Ok(Some(_)) | Err(_) => {}
        }
        std::ops::ControlFlow::Break(())
    })?;
    found
}
