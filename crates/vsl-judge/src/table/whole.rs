//! One large row that is read from the shelf whole, and only if it is needed.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::{Among, Row, Table, Tag, VisitTable};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub(crate) struct Whole<V: Row> {
    table: Table<u64, V>,
    #[serde(skip)]
    read: OnceLock<Arc<V>>,
}

impl<V: Row + Default> Whole<V> {
    pub(crate) fn get(&self) -> &V {
        self.read
            .get_or_init(|| self.table.get(&0).unwrap_or_default())
    }

    /// Whether it has a mark with this tag, and at least this number. It is read only if so.
    pub(crate) fn reaches(&self, tag: Tag, least: u64) -> bool {
        self.table.within(tag, least..=u64::MAX, 0).next().is_some()
    }

    /// It, if it may have a value `among` those.
    pub(crate) fn among(&self, among: Among<'_>) -> Option<Arc<V>> {
        self.table.among(among).next().map(|(_, row)| row)
    }

    pub(crate) fn change<T>(&mut self, change: impl FnOnce(&mut V) -> T) -> T {
        self.read.take();
        self.table
            .change(&0, |row| change(row.get_or_insert_default()))
    }

    pub(crate) fn tables(&mut self, visit: VisitTable<'_>) {
        self.read.take();
        visit(&mut self.table);
    }
}

impl<V: Row> PartialEq for Whole<V> {
    fn eq(&self, other: &Self) -> bool {
        self.table == other.table
    }
}
