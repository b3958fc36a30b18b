//! Sets of entries, by sequence.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A set of sequences. As JSON it is a list of pairs, each a first and a last.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Vec<(u64, u64)>", into = "Vec<(u64, u64)>")]
pub struct Ranges(
    /// The end of each range, by its start. No two touch.
    BTreeMap<u64, u64>,
);

impl Ranges {
    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many it holds.
    pub fn count(&self) -> u64 {
        self.ranges().map(|it| it.end - it.start).sum()
    }

    /// The sequence after its last.
    pub fn end(&self) -> u64 {
        self.0.last_key_value().map_or(0, |(_, end)| *end)
    }

    /// Whether it holds `sequence`.
    pub fn contains(&self, sequence: u64) -> bool {
        let before = self.0.range(..=sequence).next_back();
        before.is_some_and(|(_, end)| sequence < *end)
    }

    /// Its ranges, in order.
    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.0.iter().map(|(start, end)| *start..*end)
    }

    /// Adds one sequence.
    pub fn insert(&mut self, sequence: u64) {
        self.insert_range(sequence..sequence.saturating_add(1));
    }

    /// Adds all of `other`.
    pub fn add(&mut self, other: &Self) {
        other.ranges().for_each(|it| self.insert_range(it));
    }

    /// Takes away all of `other`.
    pub fn remove(&mut self, other: &Self) {
        for Range { start, end } in other.ranges() {
            while let Some((&from, &to)) = self.0.range(..end).next_back()
                && start < to
            {
                self.0.remove(&from);
                self.0.extend((end < to).then_some((end, to)));
                self.0.extend((from < start).then_some((from, start)));
            }
        }
    }

    /// Those that `other` lacks.
    #[must_use]
    pub fn without(mut self, other: &Self) -> Self {
        self.remove(other);
        self
    }

    /// Those that `other` holds too.
    #[must_use]
    pub fn within(&self, other: &Self) -> Self {
        self.clone().without(&self.clone().without(other))
    }

    fn insert_range(&mut self, Range { mut start, mut end }: Range<u64>) {
        if start >= end {
            return;
        }
        while let Some((&from, &to)) = self.0.range(..=end).next_back()
            && start <= to
        {
            self.0.remove(&from);
            (start, end) = (start.min(from), end.max(to));
        }
        self.0.insert(start, end);
    }
}

impl From<Range<u64>> for Ranges {
    fn from(range: Range<u64>) -> Self {
        let mut ranges = Self::default();
        ranges.insert_range(range);
        ranges
    }
}

impl FromIterator<u64> for Ranges {
    fn from_iter<I: IntoIterator<Item = u64>>(sequences: I) -> Self {
        let mut ranges = Self::default();
        sequences.into_iter().for_each(|it| ranges.insert(it));
        ranges
    }
}

impl From<Vec<(u64, u64)>> for Ranges {
    fn from(pairs: Vec<(u64, u64)>) -> Self {
        let mut ranges = Self::default();
        for (first, last) in pairs {
            ranges.insert_range(first..last.saturating_add(1));
        }
        ranges
    }
}

impl From<Ranges> for Vec<(u64, u64)> {
    fn from(ranges: Ranges) -> Self {
        ranges.ranges().map(|it| (it.start, it.end - 1)).collect()
    }
}
