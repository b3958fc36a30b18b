//! Things that are found by a value, whether or not that has been erased.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize, Serializer};

use super::{Blind, Said, VisitCell};
use crate::model::Key;

/// Each `T` has a number, which tells nothing of its value `K`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(
    from = "BTreeMap<u64, (Said<K>, T)>",
    bound = "K: Blind + Ord, T: Deserialize<'de>"
)]
pub(crate) struct Index<K, T> {
    items: BTreeMap<u64, (Said<K>, T)>,
    by_clear: BTreeMap<K, u64>,
    by_twin: BTreeMap<K, u64>,
    /// The numbers whose value is not here in clear.
    erased: BTreeSet<u64>,
    holes: BTreeSet<u64>,
    voids: BTreeSet<u64>,
}

impl<K: Blind + Ord, T> Index<K, T> {
    /// The number of `value`. Without the store's `key`, one that was erased is not found.
    pub(crate) fn find<Q>(&self, value: &Q, key: Option<&Key>) -> Option<u64>
    where
        K: Borrow<Q>,
        Q: Ord + ToOwned<Owned = K> + ?Sized,
    {
        let by_twin = || {
            self.by_twin
                .get::<K>(&value.to_owned().blind(key.filter(|_| self.has_erased())?)?)
        };
        self.by_clear.get(value).or_else(by_twin).copied()
    }

    /// The number of a value on record, by whichever form of it is left.
    pub(crate) fn find_either(&self, clear: Option<&K>, twin: Option<&K>) -> Option<u64> {
        let by_clear = clear.and_then(|it| self.by_clear.get(it));
        by_clear.or_else(|| self.by_twin.get(twin?)).copied()
    }

    pub(crate) fn get(&self, number: u64) -> Option<&(Said<K>, T)> {
        self.items.get(&number)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (u64, &Said<K>, &T)> {
        self.items
            .iter()
            .map(|(number, (said, item))| (*number, said, item))
    }

    /// The numbers by their values in clear.
    pub(crate) fn in_clear(&self) -> &BTreeMap<K, u64> {
        &self.by_clear
    }

    pub(crate) fn has_erased(&self) -> bool {
        !self.erased.is_empty()
    }

    /// Those that any value might be the value of.
    pub(crate) fn holes(&self) -> impl Iterator<Item = (u64, &T)> {
        (self.holes.iter()).filter_map(|number| Some((*number, &self.items.get(number)?.1)))
    }

    /// The numbers below `end` whose value a power cut took.
    pub(crate) fn voids_before(&self, end: u64) -> impl Iterator<Item = u64> {
        self.voids.range(..end).copied()
    }

    pub(crate) fn len(&self) -> usize {
        self.items.len()
    }

    /// Replaces whatever has this number or this value.
    pub(crate) fn insert(&mut self, number: u64, said: Said<K>, item: T) {
        let same = self.find_either(said.clear.as_ref(), said.twin.as_ref());
        for old in same.into_iter().chain([number]) {
            self.remove(old);
        }
        self.note(number, &said);
        self.items.insert(number, (said, item));
    }

    pub(crate) fn remove(&mut self, number: u64) -> Option<(Said<K>, T)> {
        let (said, item) = self.items.remove(&number)?;
        for (numbers, value) in [
            (&mut self.by_clear, &said.clear),
            (&mut self.by_twin, &said.twin),
        ] {
            if let Some(value) = value
                .as_ref()
                .filter(|it| numbers.get(*it) == Some(&number))
            {
                numbers.remove(value);
            }
        }
        self.erased.remove(&number);
        self.holes.remove(&number);
        self.voids.remove(&number);
        Some((said, item))
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(u64, &T) -> bool) {
        let going = self.all().filter(|(number, _, item)| !keep(*number, item));
        for number in going.map(|(number, ..)| number).collect::<Vec<_>>() {
            self.remove(number);
        }
    }

    /// `within` visits the cells of each item.
    pub(crate) fn cells(&mut self, visit: VisitCell<'_>, within: fn(&mut T, VisitCell<'_>)) {
        let mut changed = Vec::new();
        for (number, (said, item)) in &mut self.items {
            let before = said.clone();
            visit(said);
            within(item, visit);
            if (&before.clear, &before.twin, before.from) != (&said.clear, &said.twin, said.from) {
                changed.push((*number, std::mem::replace(said, before)));
            }
        }
        for (number, said) in changed {
            if let Some((_, item)) = self.remove(number) {
                self.note(number, &said);
                self.items.insert(number, (said, item));
            }
        }
    }

    fn note(&mut self, number: u64, said: &Said<K>) {
        self.by_clear
            .extend(said.clear.clone().map(|it| (it, number)));
        self.by_twin
            .extend(said.twin.clone().map(|it| (it, number)));
        self.erased.extend(said.clear.is_none().then_some(number));
        self.holes.extend(said.is_hole().then_some(number));
        let is_void = said.from.is_void && said.twin.is_none();
        self.voids.extend(is_void.then_some(number));
    }
}

impl<K, T> Default for Index<K, T> {
    fn default() -> Self {
        Self {
            items: BTreeMap::new(),
            by_clear: BTreeMap::new(),
            by_twin: BTreeMap::new(),
            erased: BTreeSet::new(),
            holes: BTreeSet::new(),
            voids: BTreeSet::new(),
        }
    }
}

impl<K: Blind + Ord, T> From<BTreeMap<u64, (Said<K>, T)>> for Index<K, T> {
    fn from(items: BTreeMap<u64, (Said<K>, T)>) -> Self {
        let mut index = Self::default();
        for (number, (said, _)) in &items {
            index.note(*number, said);
        }
        Self { items, ..index }
    }
}

impl<K: Serialize, T: Serialize> Serialize for Index<K, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.items.serialize(serializer)
    }
}
