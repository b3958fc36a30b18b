//! A pattern of tool names, as a tree.

use std::ops::RangeInclusive;

/// A set of names. A policy language reads its own spelling into one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Exactly these bytes.
    Bytes(Vec<u8>),
    /// One byte in any of these ranges.
    Class(Vec<RangeInclusive<u8>>),
    /// Any number of bytes.
    AnyText,
    /// Each of these in turn.
    Sequence(Vec<Self>),
    /// Any one of these.
    Either(Vec<Self>),
}

impl Pattern {
    pub(crate) fn matches(&self, name: &str) -> bool {
        self.ends(name.as_bytes(), vec![0]).last() == Some(&name.len())
    }

    /// Whether the fixed bytes at their starts, and at their ends, could be one name's.
    pub(crate) fn may_overlap(&self, other: &Self) -> bool {
        let ([our_start, our_end], [start, end]) = (self.fixed_ends(), other.fixed_ends());
        (our_start.starts_with(start) || start.starts_with(our_start))
            && (our_end.ends_with(end) || end.ends_with(our_end))
    }

    /// Where in `name` a match can end, if it begins at one of `starts`. Both are in order. All
    /// starts advance together, so no pattern takes longer than its size times the name's.
    fn ends(&self, name: &[u8], starts: Vec<usize>) -> Vec<usize> {
        let Some(&first) = starts.first() else {
            return starts;
        };
        let step = |length: usize, fits: &dyn Fn(&[u8]) -> bool| {
            let fitting = |at: &&usize| name.get(**at..**at + length).is_some_and(fits);
            starts
                .iter()
                .filter(fitting)
                .map(|at| at + length)
                .collect()
        };
        match self {
            Self::Bytes(bytes) => step(bytes.len(), &|part| part == bytes),
            Self::Class(ranges) => step(1, &|part| {
                (part.iter()).all(|byte| ranges.iter().any(|range| range.contains(byte)))
            }),
            Self::AnyText => (first..=name.len()).collect(),
            Self::Sequence(parts) => (parts.iter()).fold(starts, |at, part| part.ends(name, at)),
            Self::Either(options) => {
                let each = options.iter().flat_map(|it| it.ends(name, starts.clone()));
                let mut ends: Vec<usize> = each.collect();
                ends.sort_unstable();
                ends.dedup();
                ends
            }
        }
    }

    /// The bytes with which every match starts, and those with which it ends.
    fn fixed_ends(&self) -> [&[u8]; 2] {
        match self {
            Self::Bytes(bytes) => [bytes, bytes],
            Self::Sequence(parts) => [
                parts.first().map_or(&[], |it| it.fixed_ends()[0]),
                parts.last().map_or(&[], |it| it.fixed_ends()[1]),
            ],
            Self::Class(_) | Self::AnyText | Self::Either(_) => [&[], &[]],
        }
    }
}
