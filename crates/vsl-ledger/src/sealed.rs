//! A seal as it is read, which a ledger's first entry holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::error::Flaw;
use crate::parts::seal_lines::{ENTRY, STATE, WHOLE};
use crate::parts::{Commitments, Opened, ValueLine, Values};
use crate::{Checkpoint, Digest};

pub(crate) const FORMAT: &str = "vsl-seal/1";

/// The state, the Merkle peaks and the audit's open items after a ledger's archived entries.
#[derive(Debug)]
pub struct Seal {
    digest: Digest,
    pub(crate) header: Header,
    /// The archived entries that later ones may refer to.
    pub(crate) carried: BTreeMap<u64, (String, Values)>,
    /// The values in the state, by the entry that they came from.
    held: BTreeMap<u64, Values>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Header {
    pub(crate) format: String,
    pub(crate) origin: Digest,
    pub(crate) last: Checkpoint,
    pub(crate) peaks: Vec<Digest>,
    /// Only the audit can read them.
    pub(crate) audit: Box<RawValue>,
    pub(crate) carried: BTreeMap<u64, Digest>,
    pub(crate) state: Box<RawValue>,
    pub(crate) values: BTreeMap<u64, Commitments>,
}

impl Seal {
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

    /// The sequences of the archived entries that it carries, or did until they were erased.
    pub fn carries(&self) -> impl Iterator<Item = u64> {
        self.header.carried.keys().copied()
    }
}
