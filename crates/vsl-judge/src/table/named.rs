//! Rows that are found by a value, whether or not that has been erased.

use std::sync::Arc;

use vsl_ledger::Digest;

use super::{Mark, Row, RowKey, Table, Tag};
use crate::model::Key;
use crate::said::{Blind, Said, VisitCell};

/// A row with a name. Its key tells nothing of that.
pub(crate) trait Named: Row {
    type Name: Blind + PartialEq;

    fn name(&self) -> Option<&Said<Self::Name>>;

    fn bytes(name: &Self::Name) -> &[u8];

    /// Its [marks](Row::marks) must include these.
    fn name_marks(&self) -> impl Iterator<Item = Mark> {
        let marks = self.name().map(|name @ Said { from, clear, twin }| {
            [
                clear
                    .as_ref()
                    .map(|it| Mark::of(Tag::Clear, Self::bytes(it))),
                twin.as_ref().map(|it| Mark::of(Tag::Twin, Self::bytes(it))),
                Mark::flag(Tag::Erased, clear.is_none()),
                Mark::flag(Tag::Hole, name.is_hole()),
                Mark::flag(Tag::Void, from.is_void && twin.is_none()),
            ]
        });
        marks.into_iter().flatten().flatten()
    }
}

impl<K: RowKey, V: Named> Table<K, V> {
    /// The row with this name. Without the store's `key`, one whose name was erased is not found.
    pub(crate) fn find(&self, name: &V::Name, key: Option<&Key>) -> Option<(K, Arc<V>)> {
        let by_twin =
            || self.find_either(None, Some(&name.blind(key.filter(|_| self.has_erased())?)?));
        self.find_either(Some(name), None).or_else(by_twin)
    }

    /// The row with a name on record, by whichever form of it is left.
    pub(crate) fn find_either(
        &self,
        clear: Option<&V::Name>,
        twin: Option<&V::Name>,
    ) -> Option<(K, Arc<V>)> {
        let by = |tag, name: Option<&V::Name>, form: fn(&Said<V::Name>) -> Option<&V::Name>| {
            let rows = self.marked(Mark::of(tag, V::bytes(name.filter(|_| self.has(tag))?)));
            rows.filter(|(_, row)| row.name().and_then(form) == name)
                .last()
        };
        by(Tag::Clear, clear, |it| it.clear.as_ref())
            .or_else(|| by(Tag::Twin, twin, |it| it.twin.as_ref()))
    }

    pub(crate) fn has_erased(&self) -> bool {
        self.has(Tag::Erased)
    }
}

/// Things that a digest names, by the sequence of the entry that named them.
pub(crate) type ByDigest<T> = Table<u64, (Said<Digest>, T)>;

impl<T: Row> ByDigest<T> {
    /// Replaces whatever has this name.
    pub(crate) fn insert_named(&mut self, name: Said<Digest>, item: T) {
        self.remove_named(&name);
        let sequence = name.from.sequence;
        self.insert(&sequence, (name, item));
    }

    pub(crate) fn remove_named(&mut self, Said { clear, twin, .. }: &Said<Digest>) {
        if let Some((same, _)) = self.find_either(clear.as_ref(), twin.as_ref()) {
            self.remove(&same);
        }
    }
}

impl<T: Row> Row for (Said<Digest>, T) {
    fn marks(&self) -> Vec<Mark> {
        self.name_marks().chain(self.1.marks()).collect()
    }

    fn cells(&mut self, visit: VisitCell<'_>) {
        visit(&mut self.0);
        self.1.cells(visit);
    }
}

impl<T: Row> Named for (Said<Digest>, T) {
    type Name = Digest;

    fn name(&self) -> Option<&Said<Digest>> {
        Some(&self.0)
    }

    fn bytes(name: &Digest) -> &[u8] {
        name.as_bytes()
    }
}
