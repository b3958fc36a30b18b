//! Rows that lie on a [shelf](Shelf), under those that have changed since it was filled.
//!
//! A row says by which [marks](Mark) it is found besides its key, and the table keeps those in step.
//! Nothing here tells a row in memory from one on the shelf, so no verdict depends on where it is.

mod among;
mod mark;
mod named;
mod shelf;
mod whole;

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Bound, RangeInclusive};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fmt, iter};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) use self::among::Among;
pub(crate) use self::mark::{Mark, Tag, minute};
pub(crate) use self::named::{ByDigest, Named};
use self::shelf::Place;
pub use self::shelf::{Changes, Shelf};
pub(crate) use self::shelf::{KeyBytes, RowKey, Stowing, Summary, VisitTable};
pub(crate) use self::whole::Whole;
use crate::said::VisitCell;

pub(crate) trait Row: Clone + PartialEq + Serialize + DeserializeOwned {
    /// It is asked at every change, so it must be quick.
    fn marks(&self) -> Vec<Mark>;

    /// Visits the users' values in it.
    fn cells(&mut self, visit: VisitCell<'_>);
}

/// Makes rows of types that have no marks and hold no values.
macro_rules! plain_rows {
    ($($row:ty),*) => {$(
        impl Row for $row {
            fn marks(&self) -> Vec<Mark> {
                Vec::new()
            }

            fn cells(&mut self, _: VisitCell<'_>) {}
        }
    )*};
}

plain_rows!(
    String,
    BTreeSet<String>,
    vsl_ledger::values::Ranges,
    vsl_limits::Breaker
);

/// Its serde form is all its rows.
pub(crate) struct Table<K, V> {
    /// `None` hides a row on the shelf.
    changed: BTreeMap<K, Option<Arc<V>>>,
    /// True for a mark that the shelf lacks, and false for one that it should not have.
    marks: BTreeMap<(Mark, K), bool>,
    len: usize,
    /// How many marks have each tag, so that a rare one need not be searched for.
    counts: BTreeMap<Tag, usize>,
    /// No mark with the tag is lower, so a sweep need not pass again what it has removed.
    floors: BTreeMap<Tag, u64>,
    place: Option<Place>,
    /// A decision reads the same row several times.
    last_read: Mutex<Option<Found<K, V>>>,
}

type Found<K, V> = (K, Option<Arc<V>>);

impl<K: RowKey, V: Row> Table<K, V> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(crate) fn get<Q>(&self, key: &Q) -> Option<Arc<V>>
    where
        K: Borrow<Q>,
        Q: KeyBytes + Ord + ToOwned<Owned = K> + ?Sized,
    {
        if let Some(changed) = self.changed.get(key) {
            return changed.clone();
        }
        let place = self.place.as_ref().filter(|_| !self.is_empty())?;
        let mut last = self.last_read();
        last.take_if(|(own, _)| Borrow::<Q>::borrow(own) != key);
        let read = || (key.to_owned(), place.row(key).map(Arc::new));
        last.get_or_insert_with(read).1.clone()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (K, Arc<V>)> + use<'_, K, V> {
        self.starting_at(K::default())
    }

    /// The rows from the key `first` on, in order.
    pub(crate) fn starting_at(
        &self,
        first: K,
    ) -> impl Iterator<Item = (K, Arc<V>)> + use<'_, K, V> {
        let place = self.place.as_ref().filter(|_| !self.is_empty());
        let shelved = place.map(|it| it.rows(&first)).into_iter().flatten();
        let changed = self.changed.range(first..);
        overlaid(
            changed.map(|(key, row)| (key.clone(), row.clone())),
            shelved.map(|(key, row)| (key, Arc::new(row))),
        )
    }

    /// Whether any row has a mark with this tag.
    pub(crate) fn has(&self, tag: Tag) -> bool {
        self.counts.contains_key(&tag)
    }

    /// The rows with `mark`, by key.
    pub(crate) fn marked(
        &self,
        Mark(tag, number): Mark,
    ) -> impl Iterator<Item = (K, Arc<V>)> + use<'_, K, V> {
        (self.within(tag, number..=number, K::default())).map(|(_, key, row)| (key, row))
    }

    /// The rows that have a mark with this tag, by its number.
    pub(crate) fn tagged(&self, tag: Tag) -> impl Iterator<Item = (K, Arc<V>)> + use<'_, K, V> {
        (self.within(tag, 0..=u64::MAX, K::default())).map(|(_, key, row)| (key, row))
    }

    /// Each with the number of its mark. Among those with the lowest, it starts at the key `first`.
    pub(crate) fn within(
        &self,
        tag: Tag,
        numbers: RangeInclusive<u64>,
        first: K,
    ) -> impl Iterator<Item = (u64, K, Arc<V>)> + use<'_, K, V> {
        let (start, last) = (
            (Mark(tag, *numbers.start()), first),
            Mark(tag, *numbers.end()),
        );
        let marks = self.has(tag).then(|| {
            let shelved = self.place.as_ref().map(|it| it.marks(&start));
            let changed = self.marks.range((Bound::Included(start), Bound::Unbounded));
            let changed = changed.take_while(move |((mark, _), _)| *mark <= last);
            overlaid(
                changed.map(|(mark, is_added)| (mark.clone(), is_added.then_some(()))),
                (shelved.into_iter().flatten())
                    .take_while(move |(mark, _)| *mark <= last)
                    .map(|mark| (mark, ())),
            )
        });
        (marks.into_iter().flatten())
            .filter_map(|((Mark(_, number), key), ())| self.get(&key).map(|row| (number, key, row)))
    }

    /// Lets `change` make, alter or remove the row with this key.
    pub(crate) fn change<Q, T>(&mut self, key: &Q, change: impl FnOnce(&mut Option<V>) -> T) -> T
    where
        K: Borrow<Q>,
        Q: KeyBytes + Ord + ToOwned<Owned = K> + ?Sized,
    {
        let old = match self.changed.get_mut(key) {
            Some(changed) => changed.take(),
            None => self.get(key),
        };
        self.last_read()
            .take_if(|(own, _)| Borrow::<Q>::borrow(own) == key);
        let mut row = old.map(Arc::unwrap_or_clone);
        let (was_there, before) = (row.is_some(), marks_of(row.as_ref()));
        let result = change(&mut row);
        let after = marks_of(row.as_ref());
        for (marks, others, is_added) in [(&before, &after, false), (&after, &before, true)] {
            for mark in marks.iter().filter(|it| others.binary_search(it).is_err()) {
                self.note(*mark, key.to_owned(), is_added);
            }
        }
        self.len = (self.len + usize::from(row.is_some())).saturating_sub(usize::from(was_there));
        let row = row.map(Arc::new);
        if row.is_none() && self.place.is_none() {
            self.changed.remove(key);
        } else if let Some(changed) = self.changed.get_mut(key) {
            *changed = row;
        } else if was_there || row.is_some() {
            self.changed.insert(key.to_owned(), row);
        }
        result
    }

    /// Alters the row with this key, if there is one.
    pub(crate) fn alter<Q, T>(&mut self, key: &Q, alter: impl FnOnce(&mut V) -> T) -> Option<T>
    where
        K: Borrow<Q>,
        Q: KeyBytes + Ord + ToOwned<Owned = K> + ?Sized,
    {
        self.change(key, |row| row.as_mut().map(alter))
    }

    pub(crate) fn insert(&mut self, key: &K, row: V) {
        self.change(key, |old| *old = Some(row));
    }

    pub(crate) fn remove<Q>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
        Q: KeyBytes + Ord + ToOwned<Owned = K> + ?Sized,
    {
        self.change(key, Option::take)
    }

    /// Changes every row that `is_meant`, which takes a look at all.
    pub(crate) fn change_all(
        &mut self,
        is_meant: impl Fn(&V) -> bool,
        mut change: impl FnMut(&mut Option<V>),
    ) {
        let meant = self.all().filter(|(_, row)| is_meant(row));
        for key in meant.map(|(key, _)| key).collect::<Vec<_>>() {
            self.change(&key, &mut change);
        }
    }

    /// Gives the keys of the rows that are over, going by the marks with a `tag` of time. A row that
    /// is not holds back the rest of its minute, unless all are asked for. The caller must take that
    /// mark from each.
    pub(crate) fn over(
        &mut self,
        tag: Tag,
        sweep: &mut Sweep,
        is_over: impl Fn(&V) -> bool,
    ) -> Vec<K> {
        let floor = self.floors.get(&tag).copied().unwrap_or_default();
        let (mut over, mut lowest, mut last) = (Vec::new(), None, u64::MAX);
        for (number, key, row) in self.within(tag, floor..=u64::MAX, K::default()) {
            lowest.get_or_insert(number);
            if number > last {
                break;
            } else if is_over(&row) {
                over.push(key);
            } else if sweep.is_of_all() {
                last = number;
            } else {
                break;
            }
            if over.len() == sweep.most {
                sweep.is_behind = true;
                break;
            }
        }
        self.floors.extend(lowest.map(|it| (tag, it)));
        over
    }

    /// Removes the rows that are [over](Self::over), in the order of their [`Tag::Time`].
    pub(crate) fn sweep(&mut self, sweep: &mut Sweep, is_over: impl Fn(&V) -> bool) {
        for key in self.over(Tag::Time, sweep, is_over) {
            self.remove(&key);
        }
    }

    fn note(&mut self, mark: Mark, key: K, is_added: bool) {
        let Mark(tag, number) = mark;
        let count = self.counts.entry(tag).or_default();
        if is_added {
            *count += 1;
            self.floors
                .entry(tag)
                .and_modify(|it| *it = number.min(*it));
        } else if *count > 1 {
            *count -= 1;
        } else {
            self.counts.remove(&tag);
        }
        let mark = (mark, key);
        if self.marks.remove(&mark).is_none() {
            self.marks.insert(mark, is_added);
        }
    }

    fn last_read(&self) -> MutexGuard<'_, Option<Found<K, V>>> {
        (self.last_read.lock()).unwrap_or_else(PoisonError::into_inner)
    }
}

/// One round of removing what has lapsed.
pub(crate) struct Sweep {
    /// How many rows each table may lose.
    most: usize,
    /// Whether one had more to lose.
    pub(crate) is_behind: bool,
}

impl Sweep {
    pub(crate) fn of_all() -> Self {
        Self::of(usize::MAX)
    }

    pub(crate) fn is_of_all(&self) -> bool {
        self.most == usize::MAX
    }

    pub(crate) fn of(most: usize) -> Self {
        Self {
            most,
            is_behind: false,
        }
    }
}

fn marks_of(row: Option<&impl Row>) -> Vec<Mark> {
    let mut marks = row.map(Row::marks).unwrap_or_default();
    marks.sort_unstable();
    marks.dedup();
    marks
}

/// Merges two sorted lists. What is `above` replaces or hides what is `below`.
fn overlaid<K: Ord, T>(
    above: impl Iterator<Item = (K, Option<T>)>,
    below: impl Iterator<Item = (K, T)>,
) -> impl Iterator<Item = (K, T)> {
    let (mut above, mut below) = (above.peekable(), below.peekable());
    iter::from_fn(move || {
        loop {
            let is_first = |it: &(K, T)| above.peek().is_none_or(|next| it.0 < next.0);
            if let Some(item) = below.next_if(is_first) {
                return Some(item);
            }
            let (key, item) = above.next()?;
            below.next_if(|it| it.0 == key);
            if let Some(item) = item {
                return Some((key, item));
            }
        }
    })
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self {
            changed: BTreeMap::new(),
            marks: BTreeMap::new(),
            len: 0,
            counts: BTreeMap::new(),
            floors: BTreeMap::new(),
            place: None,
            last_read: Mutex::default(),
        }
    }
}

impl<K: Clone, V> Clone for Table<K, V> {
    fn clone(&self) -> Self {
        Self {
            changed: self.changed.clone(),
            marks: self.marks.clone(),
            len: self.len,
            counts: self.counts.clone(),
            floors: self.floors.clone(),
            place: self.place.clone(),
            last_read: Mutex::default(),
        }
    }
}

impl<K, V> fmt::Debug for Table<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Table").field("len", &self.len)).finish_non_exhaustive()
    }
}

impl<K: RowKey, V: Row> PartialEq for Table<K, V> {
    fn eq(&self, other: &Self) -> bool {
        self.all().eq(other.all())
    }
}

impl<K: RowKey, V: Row> Serialize for Table<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.all())
    }
}

impl<'de, K: RowKey, V: Row> Deserialize<'de> for Table<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut table = Self::default();
        for (key, row) in BTreeMap::<K, V>::deserialize(deserializer)? {
            table.insert(&key, row);
        }
        Ok(table)
    }
}
