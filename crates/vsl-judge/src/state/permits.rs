//! Which allowed actions have not yet reported an outcome.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_limits::Timestamp;

/// How long an allowed action has to report. After that it stays charged as it was.
pub(crate) const PERMIT_LIFETIME: Duration = Duration::from_hours(24);

const BLOCK_BITS: u64 = 4096;

/// One bit for each allow, at its sequence. Everything else about it is read back from the
/// ledger, so a million open permits take 125 kB and need no cap.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Permits(BTreeMap<u64, Block>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Block {
    latest: Timestamp,
    words: Vec<u64>,
}

impl Permits {
    pub(crate) fn is_open(&self, sequence: u64) -> bool {
        let (block, word, bit) = locate(sequence);
        self.0
            .get(&block)
            .and_then(|block| block.words.get(word))
            .is_some_and(|word| word & bit != 0)
    }

    /// The open ones, from the sequence `first` on.
    pub(crate) fn open_from(&self, first: u64) -> impl Iterator<Item = u64> {
        let blocks = self
            .0
            .range(first / BLOCK_BITS..)
            .map(|(block, _)| block * BLOCK_BITS);
        (blocks.flat_map(|start| start..start + BLOCK_BITS))
            .filter(move |it| *it >= first && self.is_open(*it))
    }

    pub(crate) fn is_any_open(&self, now: Timestamp) -> bool {
        self.0.values().any(|block| block.is_live(now))
    }

    pub(crate) fn open(&mut self, sequence: u64, now: Timestamp) {
        let (block, word, bit) = locate(sequence);
        let block = self.0.entry(block).or_default();
        block.latest = now;
        block.words.resize(block.words.len().max(word + 1), 0);
        if let Some(word) = block.words.get_mut(word) {
            *word |= bit;
        }
    }

    /// Returns whether the permit was open.
    pub(crate) fn close(&mut self, sequence: u64) -> bool {
        let was_open = self.is_open(sequence);
        let (block, word, bit) = locate(sequence);
        if let Some(word) = self
            .0
            .get_mut(&block)
            .and_then(|block| block.words.get_mut(word))
        {
            *word &= !bit;
        }
        was_open
    }

    pub(crate) fn sweep(&mut self, now: Timestamp) {
        self.0.retain(|_, block| block.is_live(now));
    }
}

impl Block {
    fn is_live(&self, now: Timestamp) -> bool {
        now.saturating_since(self.latest) <= PERMIT_LIFETIME
            && self.words.iter().any(|word| *word != 0)
    }
}

fn locate(sequence: u64) -> (u64, usize, u64) {
    (
        sequence / BLOCK_BITS,
        (sequence % BLOCK_BITS / 64) as usize,
        1 << (sequence % 64),
    )
}
