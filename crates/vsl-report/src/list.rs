//! A list that keeps a few items and counts them all.

use std::collections::VecDeque;

use crate::text::Count;

#[derive(Clone)]
pub(crate) struct List<T, const CAP: usize> {
    items: VecDeque<T>,
    total: Count,
}

impl<T, const CAP: usize> List<T, CAP> {
    /// The first of `all`. Only those that are kept are given to `show`.
    pub(crate) fn first<U>(all: impl IntoIterator<Item = U>, show: impl FnMut(U) -> T) -> Self {
        let mut all = all.into_iter().fuse();
        let items: VecDeque<T> = all.by_ref().take(CAP).map(show).collect();
        let total = Count((items.len() + all.count()) as u64);
        Self { items, total }
    }

    /// Sets the true total, for a list that was made from one that had already been cut.
    pub(crate) fn out_of(self, total: u64) -> Self {
        Self {
            total: self.total.max(Count(total)),
            ..self
        }
    }

    /// Puts `item` first, and drops the oldest if there is no room.
    pub(crate) fn push_latest(&mut self, item: T) {
        self.items.truncate(CAP - 1);
        self.items.push_front(item);
        self.total.add_one();
    }

    pub(crate) fn latest_mut(&mut self) -> Option<&mut T> {
        self.items.front_mut()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.items.iter()
    }

    pub(crate) fn any(&self) -> bool {
        self.total.any()
    }

    pub(crate) fn total(&self) -> Count {
        self.total
    }

    pub(crate) fn left_out(&self) -> Count {
        Count(self.total.0 - self.items.len() as u64)
    }
}

impl<T, const CAP: usize> Default for List<T, CAP> {
    fn default() -> Self {
        Self {
            items: VecDeque::new(),
            total: Count(0),
        }
    }
}
