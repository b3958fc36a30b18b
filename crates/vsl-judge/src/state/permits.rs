//! Which allowed actions have not yet reported an outcome.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_limits::Timestamp;

use crate::said::VisitCell;
use crate::table::{Mark, Row, Sweep, Table, VisitTable};

/// How long an allowed action has to report. After that it stays charged as it was.
pub(crate) const PERMIT_LIFETIME: Duration = Duration::from_hours(24);

const BLOCK_BITS: u64 = 4096;

/// One bit for each allow, at its sequence. Everything else about it is read back from the ledger.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Permits(Table<u64, Block>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Block {
    latest: Timestamp,
    words: Vec<u64>,
}

impl Permits {
    pub(crate) fn is_open(&self, sequence: u64) -> bool {
        let block = self.0.get(&(sequence / BLOCK_BITS));
        block.is_some_and(|it| it.is_open(sequence))
    }

    /// The open ones among these sequences.
    pub(crate) fn open_among(&self, sequences: std::ops::Range<u64>) -> impl Iterator<Item = u64> {
        let std::ops::Range { start, end } = sequences;
        (self.0.starting_at(start / BLOCK_BITS))
            .map(|(number, block)| (number * BLOCK_BITS, block))
            .take_while(move |(first, _)| *first < end)
            .flat_map(move |(first, block)| {
                (first.max(start)..end.min(first + BLOCK_BITS)).filter(move |it| block.is_open(*it))
            })
    }

    pub(crate) fn is_any_open(&self, now: Timestamp) -> bool {
        let mut blocks = self.0.all();
        blocks.any(|(_, it)| !it.is_old(now) && it.words.iter().any(|word| *word != 0))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn open(&mut self, sequence: u64, now: Timestamp) {
        let (word, bit) = locate(sequence);
        self.0.change(&(sequence / BLOCK_BITS), |block| {
            let block = block.get_or_insert_default();
            block.latest = now;
            block.words.resize(block.words.len().max(word + 1), 0);
            if let Some(word) = block.words.get_mut(word) {
                *word |= bit;
            }
        });
    }

    /// Returns whether the permit was open.
    pub(crate) fn close(&mut self, sequence: u64) -> bool {
        let (word, bit) = locate(sequence);
        let close = |block: &mut Block| block.words.get_mut(word).map(|word| *word &= !bit);
        self.is_open(sequence) && self.0.alter(&(sequence / BLOCK_BITS), close).is_some()
    }

    pub(crate) fn sweep(&mut self, sweep: &mut Sweep, now: Timestamp) {
        self.0.sweep(sweep, |block| block.is_old(now));
    }

    pub(crate) fn tables(&mut self, visit: VisitTable<'_>) {
        visit(&mut self.0);
    }
}

impl Block {
    fn is_open(&self, sequence: u64) -> bool {
        let (word, bit) = locate(sequence);
        self.words.get(word).is_some_and(|word| word & bit != 0)
    }

    fn is_old(&self, now: Timestamp) -> bool {
        now.saturating_since(self.latest) > PERMIT_LIFETIME
    }
}

impl Row for Block {
    fn marks(&self) -> Vec<Mark> {
        vec![Mark::time(self.latest)]
    }

    fn cells(&mut self, _: VisitCell<'_>) {}
}

/// The word in its block, and the bit in that.
fn locate(sequence: u64) -> (usize, u64) {
    ((sequence % BLOCK_BITS / 64) as usize, 1 << (sequence % 64))
}
