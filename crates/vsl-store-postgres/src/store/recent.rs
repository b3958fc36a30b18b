//! The latest lines, handed from one transaction to the next, so that an outcome finds its
//! decision without a round trip under the lock.

use std::collections::VecDeque;

use crate::pages::{Page, Row};

const MAX_BYTES: usize = 8 << 20;

/// An unbroken stretch of the ledger.
#[derive(Default)]
pub(super) struct Recent {
    rows: VecDeque<Row>,
    bytes: usize,
}

impl Recent {
    /// The page that [`renew`](Self::renew) needs: the last line again, and what has followed it.
    pub(super) fn next_page(&self) -> Page {
        let last = self.rows.back();
        last.map_or(Page::NONE, |(position, _)| Page::full(*position))
    }

    /// A line's hash covers all before it, so if the last is unchanged this is the same ledger.
    /// If not, as after a restore, nothing is kept.
    pub(super) fn renew(&mut self, next_page: Vec<Row>) {
        let mut next_page = next_page.into_iter();
        if next_page.next().as_ref() == self.rows.back() {
            next_page.for_each(|row| self.push(row));
        } else {
            *self = Self::default();
        }
    }

    /// Adds lines that were committed at `at`.
    pub(super) fn wrote(&mut self, at: u64, lines: Vec<Vec<u8>>) {
        if self.end() != Some(at) {
            *self = Self::default();
        }
        (at..).zip(lines).for_each(|row| self.push(row));
    }

    /// The lines from `from` on, and the position after them, if the stretch includes `from`.
    pub(super) fn starting_at(&self, from: u64) -> Option<(impl Iterator<Item = &Row>, u64)> {
        let index = self.rows.binary_search_by_key(&from, |row| row.0).ok()?;
        Some((self.rows.range(index..), self.end()?))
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
