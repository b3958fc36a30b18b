//! The erased entries whose twins are still there. A run that never lapses keeps some for good.

use serde::{Deserialize, Serialize};
use vsl_ledger::values::Ranges;

use crate::table::{Table, VisitTable};

const BLOCK_ENTRIES: u64 = 4096;

/// A part is looked at in one transaction, while writers wait.
const TWINS_IN_A_PART: u64 = 16_384;

/// By block.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Kept(Table<u64, Ranges>);

impl Kept {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn contains(&self, sequence: u64) -> bool {
        (self.0.get(&(sequence / BLOCK_ENTRIES))).is_some_and(|it| it.contains(sequence))
    }

    /// Those of `entries` that are kept.
    pub(crate) fn among(&self, entries: &Ranges) -> Ranges {
        let (mut found, mut next) = (Ranges::default(), 0);
        for range in entries.ranges() {
            let end = range.end.div_ceil(BLOCK_ENTRIES);
            if next < end {
                let blocks = self.0.starting_at(next.max(range.start / BLOCK_ENTRIES));
                (blocks.take_while(|(block, _)| *block < end)).for_each(|(_, it)| found.add(&it));
                next = end;
            }
        }
        found.within(entries)
    }

    /// The part that starts at `first`, and where the next starts. The first of all starts at 0.
    pub(crate) fn part(&self, first: u64) -> (Ranges, Option<u64>) {
        let (mut part, mut twins) = (Ranges::default(), 0);
        for (block, kept) in self.0.starting_at(first) {
            if twins >= TWINS_IN_A_PART {
                return (part, Some(block));
            }
            twins += kept.count();
            part.add(&kept);
        }
        (part, None)
    }

    /// The `entries` must be on the ledger, since each block of them takes a row.
    pub(crate) fn add(&mut self, entries: &Ranges) {
        self.change(entries, Ranges::add);
    }

    pub(crate) fn remove(&mut self, entries: &Ranges) {
        self.change(&self.among(entries), Ranges::remove);
    }

    pub(crate) fn tables(&mut self, visit: VisitTable<'_>) {
        visit(&mut self.0);
    }

    fn change(&mut self, entries: &Ranges, change: fn(&mut Ranges, &Ranges)) {
        for range in entries.ranges() {
            for block in range.start / BLOCK_ENTRIES..range.end.div_ceil(BLOCK_ENTRIES) {
                let first = block * BLOCK_ENTRIES;
                let part =
                    range.start.max(first)..range.end.min(first.saturating_add(BLOCK_ENTRIES));
                self.0.change(&block, |kept| {
                    change(kept.get_or_insert_default(), &part.into());
                    kept.take_if(|it| it.is_empty());
                });
            }
        }
    }
}
