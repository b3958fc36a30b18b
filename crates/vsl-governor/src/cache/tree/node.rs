//! One page of the tree: a byte for its level, then keys and values, each after its length.

use std::ops::Range;

use vsl_ledger::Digest;

/// A page is split once it passes this, so that it fits a block of 4 kB with what a store adds.
const MAX_BYTES: usize = 3900;

/// The number of a page, and a checksum of what it must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Link {
    pub(super) number: u64,
    check: [u8; 16],
}

impl Link {
    pub(super) fn to(number: u64, page: &[u8]) -> Self {
        let check = Digest::of(page).as_bytes().first_chunk().copied();
        Self {
            number,
            check: check.unwrap_or_default(),
        }
    }

    pub(super) fn read(value: &[u8]) -> Option<Self> {
        let (number, check) = value.split_first_chunk()?;
        Some(Self {
            number: u64::from_be_bytes(*number),
            check: check.try_into().ok()?,
        })
    }

    pub(super) fn bytes(self) -> Vec<u8> {
        [self.number.to_be_bytes().as_slice(), &self.check].concat()
    }
}

/// Keys in order, each with its value. Above level 0, a value is the [`Link`] to the page that starts
/// with its key.
#[derive(Debug, Default)]
pub(super) struct Node {
    pub(super) level: u8,
    bytes: Vec<u8>,
    /// Where each key's length is.
    starts: Vec<usize>,
}

impl Node {
    pub(super) fn new(level: u8) -> Self {
        Self {
            level,
            bytes: vec![level],
            starts: Vec::new(),
        }
    }

    pub(super) fn read(bytes: Vec<u8>) -> Option<Self> {
        let (mut starts, mut at) = (Vec::new(), 1);
        while at < bytes.len() {
            starts.push(at);
            at = field(&bytes, field(&bytes, at)?.end)?.end;
        }
        Some(Self {
            level: *bytes.first()?,
            bytes,
            starts,
        })
    }

    pub(super) fn len(&self) -> usize {
        self.starts.len()
    }

    pub(super) fn page(&self) -> &[u8] {
        &self.bytes
    }

    /// About how much memory it takes.
    pub(super) fn weight(&self) -> usize {
        self.bytes.capacity() + self.starts.capacity() * size_of::<usize>() + size_of::<Self>()
    }

    pub(super) fn get(&self, index: usize) -> Option<(&[u8], &[u8])> {
        self.at(*self.starts.get(index)?)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.starts.iter().filter_map(|start| self.at(*start))
    }

    /// The index of the first key that is not `before`.
    pub(super) fn place(&self, before: impl Fn(&[u8]) -> bool) -> usize {
        (self.starts).partition_point(|start| self.at(*start).is_some_and(|(key, _)| before(key)))
    }

    pub(super) fn push(&mut self, key: &[u8], value: &[u8]) {
        self.starts.push(self.bytes.len());
        for field in [key, value] {
            let mut length = field.len();
            while length >= 0x80 {
                self.bytes.push(length.to_le_bytes()[0] | 0x80);
                length >>= 7;
            }
            self.bytes.push(length.to_le_bytes()[0]);
            self.bytes.extend(field);
        }
    }

    /// Pages of about the same size. Each but the last has two keys, so that a tree narrows to a root.
    pub(super) fn split(&self) -> Vec<Self> {
        let even = self.bytes.len() / self.bytes.len().div_ceil(MAX_BYTES).max(1);
        let least = if self.level == 0 { 1 } else { 2 };
        let mut pages: Vec<Self> = Vec::new();
        for (key, value) in self.all() {
            let has_room = |it: &&mut Self| {
                it.len() < least
                    || (it.bytes.len() < even
                        && it.bytes.len() + key.len() + value.len() <= MAX_BYTES)
            };
            match pages.last_mut().filter(has_room) {
                Some(page) => page.push(key, value),
                None => pages.push_mut(Self::new(self.level)).push(key, value),
            }
        }
        pages
    }

    fn at(&self, start: usize) -> Option<(&[u8], &[u8])> {
        let key = field(&self.bytes, start)?;
        let value = field(&self.bytes, key.end)?;
        self.bytes.get(key).zip(self.bytes.get(value))
    }
}

/// Where the field is whose length is `at`, in seven bits to a byte.
fn field(bytes: &[u8], at: usize) -> Option<Range<usize>> {
    let mut length = 0;
    for (index, byte) in bytes.get(at..)?.iter().take(5).enumerate() {
        length |= usize::from(byte & 0x7f) << (7 * index);
        if *byte < 0x80 {
            let start = at + index + 1;
            return Some(start..start.checked_add(length)?).filter(|it| it.end <= bytes.len());
        }
    }
    None
}
