//! How tables lie on a shelf.
//!
//! A key there is the table's number, a byte for the part, and the rest:
//!
//! | Part | Rest of the key | Value |
//! |---|---|---|
//! | rows | the row's key | a line with its origins, then the row, both as JSON |
//! | origins | the sequence of an entry that gave the row a value, and the row's key | |
//! | one for each tag | the mark's number, and the row's key | |

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Among, Mark, Row, Table, Tag};
use crate::said::VisitCell;

/// Keys and values, in the order of the keys, that never change.
///
/// If it cannot be read it gives less than it has, and remembers that. Whoever made it must then
/// throw away the state, and all that was concluded from it since.
pub trait Shelf: Send + Sync + fmt::Debug {
    /// The value under `key`.
    fn get(&self, key: &[u8]) -> Option<Vec<u8>>;

    /// Each key from `first` on, with its value.
    fn scan(&self, first: Vec<u8>) -> Box<dyn Iterator<Item = (Vec<u8>, Vec<u8>)> + '_>;

    /// Notes that what it gave could not be understood.
    fn spoil(&self);
}

/// New values by their keys, none of which starts with four zeros. `None` removes one.
pub type Changes = Vec<(Vec<u8>, Option<Vec<u8>>)>;

const ROWS: u8 = 0;
/// The part for values beside the chain. The next is for those on it.
const ORIGINS: u8 = 1;
const TAGS: u8 = 3;

/// Bytes that sort as the key does.
pub(crate) trait KeyBytes {
    fn write(&self, to: &mut Vec<u8>);
}

/// The default is the least.
pub(crate) trait RowKey:
    KeyBytes + Clone + Default + Ord + Serialize + DeserializeOwned
{
    fn read(bytes: &[u8]) -> Option<Self>;
}

impl KeyBytes for u64 {
    fn write(&self, to: &mut Vec<u8>) {
        to.extend(self.to_be_bytes());
    }
}

impl RowKey for u64 {
    fn read(bytes: &[u8]) -> Option<Self> {
        bytes.try_into().ok().map(Self::from_be_bytes)
    }
}

impl KeyBytes for str {
    fn write(&self, to: &mut Vec<u8>) {
        to.extend(self.as_bytes());
    }
}

impl KeyBytes for String {
    fn write(&self, to: &mut Vec<u8>) {
        self.as_str().write(to);
    }
}

impl RowKey for String {
    fn read(bytes: &[u8]) -> Option<Self> {
        Self::from_utf8(bytes.to_vec()).ok()
    }
}

/// The entries that a row has values from, each with whether those are on the chain.
type Origins = BTreeSet<(u64, bool)>;

/// Where one table's rows are.
#[derive(Clone)]
pub(super) struct Place {
    shelf: Arc<dyn Shelf>,
    table: u32,
}

impl Place {
    pub(super) fn row<V: Row>(&self, key: &(impl KeyBytes + ?Sized)) -> Option<V> {
        self.decode(&self.shelf.get(&row_key(self.table, key))?)
    }

    pub(super) fn rows<K: RowKey, V: Row>(
        &self,
        first: &K,
    ) -> impl Iterator<Item = (K, V)> + use<'_, K, V> {
        (self.part(row_key(self.table, first)))
            .map_while(|(key, value)| Some((self.understood(K::read(&key))?, self.decode(&value)?)))
    }

    /// The marks with the tag of `first`, from that one on.
    pub(super) fn marks<K: RowKey>(
        &self,
        (Mark(tag, number), first): &(Mark, K),
    ) -> impl Iterator<Item = (Mark, K)> + use<'_, K> {
        let tag = *tag;
        (self.numbered(TAGS + tag as u8, *number, first))
            .map(move |(number, key)| (Mark(tag, number), key))
    }

    /// The keys of the rows with a value from these entries.
    pub(super) fn keys_from<K: RowKey>(
        &self,
        entries: std::ops::Range<u64>,
        is_on_chain: bool,
    ) -> impl Iterator<Item = K> + use<'_, K> {
        self.numbered(
            ORIGINS + u8::from(is_on_chain),
            entries.start,
            &K::default(),
        )
        .take_while(move |(sequence, _)| *sequence < entries.end)
        .map(|(_, key)| key)
    }

    fn numbered<K: RowKey>(
        &self,
        part: u8,
        number: u64,
        first: &K,
    ) -> impl Iterator<Item = (u64, K)> + use<'_, K> {
        (self.part(numbered_key(self.table, part, number, first))).map_while(|(rest, _)| {
            let split = rest.split_first_chunk();
            self.understood(
                split.and_then(|(it, key)| Some((u64::from_be_bytes(*it), K::read(key)?))),
            )
        })
    }

    /// What is left of the part that the key `first` is in, with the rest of each key.
    fn part(&self, first: Vec<u8>) -> impl Iterator<Item = (Vec<u8>, Vec<u8>)> + use<'_> {
        let prefix: [u8; 5] = first.first_chunk().copied().unwrap_or_default();
        (self.shelf.scan(first))
            .map_while(move |(key, value)| Some((key.strip_prefix(&prefix)?.to_vec(), value)))
    }

    fn origins(&self, key: &impl KeyBytes) -> Origins {
        let value = self.shelf.get(&row_key(self.table, key));
        let read = |it: Vec<u8>| serde_json::from_slice(halves(&it)?.0).ok();
        (value.and_then(|it| self.understood(read(it)))).unwrap_or_default()
    }

    fn decode<V: Row>(&self, value: &[u8]) -> Option<V> {
        self.understood(halves(value).and_then(|(_, row)| serde_json::from_slice(row).ok()))
    }

    fn understood<T>(&self, read: Option<T>) -> Option<T> {
        if read.is_none() {
            self.shelf.spoil();
        }
        read
    }
}

fn halves(value: &[u8]) -> Option<(&[u8], &[u8])> {
    value.split_at_checked(value.iter().position(|it| *it == b'\n')?)
}

fn row_key(table: u32, key: &(impl KeyBytes + ?Sized)) -> Vec<u8> {
    let mut bytes = start_of(table, ROWS);
    key.write(&mut bytes);
    bytes
}

fn numbered_key(table: u32, part: u8, number: u64, key: &impl KeyBytes) -> Vec<u8> {
    let mut bytes = start_of(table, part);
    number.write(&mut bytes);
    key.write(&mut bytes);
    bytes
}

fn start_of(table: u32, part: u8) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(24);
    bytes.extend(table.to_be_bytes());
    bytes.push(part);
    bytes
}

/// What a table needs besides its shelf.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub(crate) table: u32,
    len: usize,
    counts: BTreeMap<Tag, usize>,
}

/// Tables on their way to a shelf.
#[derive(Default)]
pub(crate) struct Stowing {
    pub(crate) changes: Changes,
    pub(crate) tables: Vec<Summary>,
    /// The highest number that any table has had.
    pub(crate) last_table: u32,
}

/// Is given each table in the state, in an order that does not depend on their rows.
pub(crate) type VisitTable<'v> = &'v mut dyn FnMut(&mut dyn AnyTable);

/// A [`Table`] of any type.
pub(crate) trait AnyTable {
    /// Visits the values of the rows `among` those, and perhaps of others.
    fn cells(&mut self, among: Among<'_>, visit: VisitCell<'_>);

    /// Hands over its changes, and is left empty.
    fn stow(&mut self, stowing: &mut Stowing) -> serde_json::Result<()>;

    /// The reverse, once the changes are `on` a shelf.
    fn attach(&mut self, on: &Arc<dyn Shelf>, summary: &Summary);
}

impl<K: RowKey, V: Row> AnyTable for Table<K, V> {
    fn cells(&mut self, among: Among<'_>, visit: VisitCell<'_>) {
        self.visit_cells(among, visit);
    }

    fn stow(&mut self, stowing: &mut Stowing) -> serde_json::Result<()> {
        let Self {
            changed,
            marks,
            len,
            counts,
            place,
            ..
        } = std::mem::take(self);
        stowing.last_table += u32::from(place.is_none());
        let table = place.as_ref().map_or(stowing.last_table, |it| it.table);
        stowing.tables.push(Summary { table, len, counts });
        let changes = &mut stowing.changes;
        for (key, row) in changed {
            let (mut origins, mut value) = (Origins::new(), None);
            if let Some(mut row) = row.map(Arc::unwrap_or_clone) {
                row.cells(&mut |cell| {
                    let from = cell.origin();
                    origins.insert((from.sequence, from.is_on_chain));
                });
                let value = value.insert(serde_json::to_vec(&origins)?);
                value.push(b'\n');
                serde_json::to_writer(value, &row)?;
            }
            let before = place
                .as_ref()
                .map(|it| it.origins(&key))
                .unwrap_or_default();
            for origin @ (sequence, is_on_chain) in origins.symmetric_difference(&before) {
                let key = numbered_key(table, ORIGINS + u8::from(*is_on_chain), *sequence, &key);
                changes.push((key, origins.contains(origin).then(Vec::new)));
            }
            changes.push((row_key(table, &key), value));
        }
        for ((Mark(tag, number), key), is_added) in marks {
            let key = numbered_key(table, TAGS + tag as u8, number, &key);
            changes.push((key, is_added.then(Vec::new)));
        }
        Ok(())
    }

    fn attach(&mut self, on: &Arc<dyn Shelf>, Summary { table, len, counts }: &Summary) {
        *self = Self {
            len: *len,
            counts: counts.clone(),
            place: Some(Place {
                shelf: Arc::clone(on),
                table: *table,
            }),
            ..Self::default()
        };
    }
}

impl Stowing {
    /// Removes `from` a shelf each table that it had `before`, and that was not handed over.
    pub(crate) fn drop_the_rest(&mut self, from: &dyn Shelf, before: &[Summary]) {
        for Summary { table, .. } in before {
            if self.tables.iter().all(|it| it.table != *table) {
                let prefix = table.to_be_bytes();
                let rows = from.scan(prefix.to_vec());
                let rows = rows.take_while(|(key, _)| key.starts_with(&prefix));
                self.changes.extend(rows.map(|(key, _)| (key, None)));
            }
        }
    }
}
