//! Makes a seal from a ledger's entries.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::value::{RawValue, to_raw_value};

use super::push_leaf;
use crate::audit::{Auditor, OpenItems};
use crate::parts::seal_lines::{ENTRY, STATE, WHOLE};
use crate::parts::{ValueLine, Values, value_lines};
use crate::sealed::{FORMAT, Header, Seal};
use crate::{CheckName, Checkpoint, Digest, Entry, Error};

/// Follows a ledger from its start, so that it can seal what it has seen.
#[derive(Default)]
pub struct Sealer {
    origin: Option<Digest>,
    last: Option<Checkpoint>,
    peaks: Vec<Digest>,
    auditor: Auditor,
    /// The open decisions that an entry after the sealed ones is part of.
    continued: BTreeSet<String>,
}

impl Sealer {
    /// Takes the next entry to be sealed.
    pub fn take(&mut self, entry: &Entry) {
        if let Some(seal) = entry.seal() {
            (self.origin, self.peaks) = (Some(seal.origin()), seal.peaks().to_vec());
        }
        self.origin.get_or_insert(entry.entry_hash());
        self.last = Some(entry.checkpoint());
        push_leaf(
            &mut self.peaks,
            entry.sequence(),
            entry.entry_hash(),
            |_, _| {},
        );
        self.auditor.observe(entry);
    }

    /// Notes that the entry just taken fails a check that only its caller can run.
    pub fn flag(&mut self, check: CheckName, entry: &Entry) {
        self.auditor.flag(check, entry, true);
    }

    /// Takes an entry that stays in the live ledger.
    pub fn pass(&mut self, entry: &Entry) {
        let id = entry.decision_id().filter(|id| self.auditor.knows(id));
        self.continued.extend(id.map(String::from));
    }

    /// Whether `seal` has the origin, the last entry and the peaks of the entries taken so far, and
    /// every fault that they hold.
    pub fn agrees_with(&self, seal: &Seal) -> bool {
        (self.origin, self.last) == (Some(seal.origin()), Some(seal.last()))
            && self.peaks == seal.peaks()
            && OpenItems::of(seal).is_some_and(|it| self.auditor.agrees_with(&it))
    }

    /// The seal's digest and its bytes. It holds the governor's `state` as JSON, that state's
    /// `values`, and the `carried` entries, each with whether its values are in it.
    pub fn finish(
        mut self,
        state: String,
        values: &BTreeMap<u64, Values>,
        carried: &[(Entry, bool)],
    ) -> Result<(Digest, Vec<u8>), Error> {
        let invalid = |error: serde_json::Error| Error::InvalidEntry(error.to_string());
        let (origin, last) = (self.origin.zip(self.last))
            .ok_or_else(|| Error::InvalidEntry("there is nothing to seal".to_owned()))?;
        let ids = carried.iter().filter_map(|(it, _)| it.decision_id());
        self.continued.extend(ids.map(String::from));
        let header = Header {
            format: FORMAT.to_owned(),
            origin,
            last,
            peaks: self.peaks,
            audit: to_raw_value(&self.auditor.open_items(&self.continued)).map_err(invalid)?,
            carried: (carried
                .iter()
                .map(|(it, _)| (it.sequence(), it.entry_hash())))
            .collect(),
            state: RawValue::from_string(state).map_err(invalid)?,
            values: (values.iter().map(|(from, it)| (*from, it.commitments()))).collect(),
        };
        let mut bytes = serde_json::to_vec(&header).map_err(invalid)?;
        let digest = Digest::of(&bytes);
        bytes.push(b'\n');
        for (entry, is_whole) in carried {
            let part = if *is_whole { WHOLE } else { ENTRY };
            ValueLine::write(&mut bytes, entry.sequence(), part, entry.line());
            value_lines(entry.sequence(), entry.values(), &mut bytes);
        }
        for (from, values) in values {
            for (part, text) in values.named() {
                ValueLine::write(&mut bytes, *from, &[STATE, part].concat(), text);
            }
        }
        Ok((digest, bytes))
    }
}

impl std::fmt::Debug for Sealer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (f.debug_struct("Sealer").field("last", &self.last)).finish_non_exhaustive()
    }
}
