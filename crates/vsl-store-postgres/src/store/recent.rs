//! The latest lines and values, handed from one transaction to the next, so that an outcome finds
//! its decision without a round trip under the lock.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};

use vsl_ledger::values::Values;

use crate::pages::{Page, Row};
use crate::session::{Head, Queued};

/// Of lines, and again of values.
const MAX_BYTES: usize = 8 << 20;

/// An unbroken stretch of the ledger.
#[derive(Default)]
pub(super) struct Recent {
    rows: VecDeque<Row>,
    bytes: usize,
    values: RefCell<Known>,
    /// The ledger's first position and its count of erasures. Nothing is kept once either changes.
    removals: (u64, i64),
}

/// The values of entries up to the end of the stretch, by sequence.
#[derive(Default)]
struct Known {
    values: BTreeMap<u64, Values>,
    bytes: usize,
}

impl Recent {
    /// The page that [`renew`](Self::renew) needs: the last line again, and what has followed it.
    pub(super) fn next_page(&self) -> Page {
        let last = self.rows.back();
        last.map_or(Page::NONE, |(position, _)| Page::full(*position))
    }

    /// The values that a writer will need to catch up.
    pub(super) fn next_values(&self) -> Page {
        let known = self.values.borrow();
        let last = known.values.last_key_value();
        last.map_or(Page::NONE, |(sequence, _)| {
            Page::full(sequence.saturating_add(1))
        })
    }

    /// A line's hash covers all before it, so if the last is unchanged this is the same ledger.
    /// If not, as after a restore, nothing is kept.
    pub(super) fn renew(&mut self, head: Head, next_page: Vec<Row>) {
        let (mut next_page, removals) = (next_page.into_iter(), (head.first, head.erasures));
        let is_same = next_page
            .next()
            .is_some_and(|row| Some(&row) == self.rows.back());
        if is_same && removals == self.removals {
            next_page.for_each(|row| self.push(row));
        } else {
            self.restart(removals);
        }
    }

    /// Adds what was committed.
    pub(super) fn wrote(&mut self, Queued { at, lines, values }: Queued) {
        if self.end() != Some(at) {
            self.restart(self.removals);
        }
        (at..).zip(lines).for_each(|row| self.push(row));
        for (sequence, values) in values {
            self.remember(sequence, values);
        }
    }

    pub(super) fn values(&self, sequence: u64) -> Option<Values> {
        self.values.borrow().values.get(&sequence).cloned()
    }

    /// Keeps the values of a committed entry.
    pub(super) fn remember(&self, sequence: u64, values: Values) {
        let known = &mut *self.values.borrow_mut();
        known.bytes += values_weight(&values);
        let replaced = known.values.insert(sequence, values);
        known.bytes -= replaced.as_ref().map_or(0, values_weight);
        while known.bytes > MAX_BYTES
            && let Some((_, oldest)) = known.values.pop_first()
        {
            known.bytes -= values_weight(&oldest);
        }
    }

    /// The lines from `from` on, and the position after them, if the stretch includes `from`.
    pub(super) fn starting_at(&self, from: u64) -> Option<(impl Iterator<Item = &Row>, u64)> {
        let index = self.rows.binary_search_by_key(&from, |row| row.0).ok()?;
        Some((self.rows.range(index..), self.end()?))
    }

    fn restart(&mut self, removals: (u64, i64)) {
        *self = Self {
            removals,
            ..Self::default()
        };
    }

    fn end(&self) -> Option<u64> {
        self.rows.back().map(|(position, _)| position + 1)
    }

    fn push(&mut self, row: Row) {
        self.bytes += weight(&row.1);
        self.rows.push_back(row);
        while self.bytes > MAX_BYTES
            && let Some((_, oldest)) = self.rows.pop_front()
        {
            self.bytes -= weight(&oldest);
        }
    }
}

/// The memory that a line takes, which even an empty one does.
pub(super) fn weight(line: &[u8]) -> usize {
    line.len() + size_of::<Row>()
}

pub(super) fn values_weight(values: &Values) -> usize {
    values.named().map(|(_, text)| text.len()).sum::<usize>() + size_of::<(u64, Values)>()
}
