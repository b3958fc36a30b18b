//! Where the entries of a run or a decision are, and the Merkle tree above them.
//!
//! No verdict reads it. Only a state that is saved in pages has one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_ledger::seal::{Seal, push_leaf};
use vsl_ledger::values::Ranges;

use crate::said::VisitCell;
use crate::table::{Mark, Row, Table, Tag, VisitTable};

/// A block has two to this power entries, one for each bit of a word.
const BLOCK_HEIGHT: u32 = 6;

/// Names are ordered within each span of two to this power blocks, so a save rewrites few pages
/// however long the ledger is. A search looks into each span.
const SPAN_HEIGHT: u32 = 12;
const NAME_BITS: u32 = 34;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Index {
    /// Those that are full, by number.
    blocks: Table<u64, Block>,
    /// The first of them that has not been dropped. To search for it would pass all that have.
    first: u64,
    last: Block,
    /// The roots of the perfect subtrees so far, the largest first.
    peaks: Vec<Digest>,
    /// Those of every subtree of a block or more, and a seal's peaks, by [`subtree`].
    roots: Table<u64, String>,
    /// By sequence, why an entry had no effect.
    ignored: Table<u64, String>,
    /// From each of these sequences on, whether signatures were checked.
    checks_signatures: BTreeMap<u64, bool>,
}

/// By the mark of each name, a bit for each entry that has it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Block(BTreeMap<u64, u64>);

impl Row for Block {
    fn marks(&self) -> Vec<Mark> {
        self.0.keys().map(|it| Mark(Tag::Clear, *it)).collect()
    }

    fn cells(&mut self, _: VisitCell<'_>) {}
}

/// A name is a run's, or the id of a decision.
fn hash_of(name: &str) -> u64 {
    Mark::of(Tag::Clear, name).1 >> (u64::BITS - NAME_BITS)
}

impl Index {
    /// For a ledger that starts from `seal`, and `has_members` then or not.
    pub(crate) fn after(seal: &Seal, has_members: bool) -> Self {
        let (mut index, mut first) = (Self::default(), 0);
        index.checks_signatures.insert(seal.entries(), has_members);
        let heights = (0..u64::BITS)
            .rev()
            .filter(|it| seal.entries() >> it & 1 == 1);
        for (height, peak) in heights.zip(seal.peaks()) {
            index
                .roots
                .insert(&subtree(first, height), peak.to_string());
            first += 1 << height;
        }
        (index.peaks, index.first) = (seal.peaks().to_vec(), seal.entries() >> BLOCK_HEIGHT);
        index
    }

    pub(crate) fn name(&mut self, sequence: u64, name: &str) {
        let span = sequence >> (BLOCK_HEIGHT + SPAN_HEIGHT);
        *self
            .last
            .0
            .entry(span << NAME_BITS | hash_of(name))
            .or_default() |= 1 << (sequence % 64);
    }

    pub(crate) fn ignore(&mut self, sequence: u64, why: &str) {
        self.ignored.insert(&sequence, why.to_owned());
    }

    /// Ends the entry with `sequence` and `hash`, after which the ledger `has_members` or not. The
    /// names of `archived` entries go as new ones come.
    pub(crate) fn push(
        &mut self,
        (sequence, hash): (u64, Digest),
        has_members: bool,
        archived: u64,
    ) {
        let next = sequence.saturating_add(1);
        if self
            .checks_signatures
            .last_key_value()
            .is_some_and(|it| *it.1)
            != has_members
        {
            self.checks_signatures.insert(next, has_members);
        }
        push_leaf(&mut self.peaks, sequence, hash, |height, root| {
            if height >= BLOCK_HEIGHT {
                (self.roots).insert(&subtree(next - (1 << height), height), root.to_string());
            }
        });
        if next.trailing_zeros() >= BLOCK_HEIGHT {
            (self.blocks).insert(&(sequence >> BLOCK_HEIGHT), std::mem::take(&mut self.last));
            let end = (archived >> BLOCK_HEIGHT).min(self.first + 2);
            for block in self.first..end {
                self.blocks.remove(&block);
            }
            self.first = self.first.max(end);
        }
    }

    /// The entries with this name among the ledger's first `entries`, and perhaps a few others.
    pub(crate) fn find(&self, name: &str, entries: u64) -> Ranges {
        let (last, hash, mut found) = (entries >> BLOCK_HEIGHT, hash_of(name), Ranges::default());
        for span in 0..=last >> SPAN_HEIGHT {
            let mark = span << NAME_BITS | hash;
            let mut add = |number: u64, block: &Block| {
                let bits = block.0.get(&mark).copied().unwrap_or_default();
                (0..64)
                    .filter(|it| bits >> it & 1 == 1)
                    .for_each(|it| found.insert(number << BLOCK_HEIGHT | it));
            };
            (self.blocks.marked(Mark(Tag::Clear, mark))).for_each(|(number, it)| add(number, &it));
            add(last, &self.last);
        }
        found
    }

    /// The root of the subtree of this height that starts at the sequence `first`, if it is known.
    pub(crate) fn root(&self, first: u64, height: u32) -> Option<Digest> {
        self.roots.get(&subtree(first, height))?.parse().ok()
    }

    /// By sequence, why each of these entries that had no effect had none.
    pub(crate) fn ignored(&self, entries: &Ranges) -> BTreeMap<u64, String> {
        let first = entries.ranges().next().map_or(u64::MAX, |it| it.start);
        (self.ignored.starting_at(first))
            .take_while(|(sequence, _)| *sequence < entries.end())
            .map(|(sequence, why)| (sequence, String::clone(&why)))
            .collect()
    }

    /// The entries whose signatures were checked, as far as they had any.
    pub(crate) fn checked(&self) -> Ranges {
        let mut checked = Ranges::default();
        for (first, is_checked) in &self.checks_signatures {
            let change = if *is_checked {
                Ranges::add
            } else {
                Ranges::remove
            };
            change(&mut checked, &(*first..u64::MAX).into());
        }
        checked
    }

    pub(crate) fn peaks(&self) -> &[Digest] {
        &self.peaks
    }

    /// The sequence that follows the block which `sequence` is in.
    pub(crate) fn end_of_block(sequence: u64) -> u64 {
        (sequence | ((1 << BLOCK_HEIGHT) - 1)).saturating_add(1)
    }

    pub(crate) fn tables(&mut self, visit: VisitTable<'_>) {
        visit(&mut self.blocks);
        visit(&mut self.roots);
        visit(&mut self.ignored);
    }
}

/// A number for the subtree of this height that starts at `first`: the sum of its first and last
/// sequences, which no other has.
fn subtree(first: u64, height: u32) -> u64 {
    first.saturating_mul(2).saturating_add((1 << height) - 1)
}
