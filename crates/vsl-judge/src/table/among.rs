//! Finds rows by the entries that their values came from, so that an erasure reads no others.

use std::collections::BTreeSet;
use std::sync::Arc;

use vsl_ledger::values::Ranges;

use super::{Row, RowKey, Table};
use crate::said::{Origin, VisitCell};

/// Which values are meant.
#[derive(Clone, Copy)]
pub(crate) enum Among<'a> {
    All,
    Entries(&'a Ranges),
    /// Those on the chain, before this sequence.
    OnChainBefore(u64),
}

impl Among<'_> {
    fn has(self, from: Origin) -> bool {
        match self {
            Self::All => true,
            Self::Entries(entries) => entries.contains(from.sequence),
            Self::OnChainBefore(end) => from.is_on_chain && from.sequence < end,
        }
    }
}

impl<K: RowKey, V: Row> Table<K, V> {
    /// The rows with a value `among` those, and perhaps others, in no order.
    pub(crate) fn among(&self, among: Among<'_>) -> Box<dyn Iterator<Item = (K, Arc<V>)> + '_> {
        if matches!(among, Among::All) {
            return Box::new(self.all());
        }
        let changed = self.changed.keys().cloned();
        let keys = changed.chain(self.shelved_among(among));
        Box::new(keys.filter_map(|key| self.get(&key).map(|row| (key, row))))
    }

    /// For a table with no shelf, the order is that of the keys.
    pub(super) fn visit_cells(&mut self, among: Among<'_>, visit: VisitCell<'_>) {
        let (shelved, mut changed) = (self.shelved_among(among), Vec::new());
        for (key, row) in &mut self.changed {
            let mut is_meant = false;
            if let Some(row) = row {
                Arc::make_mut(row).cells(&mut |cell| is_meant |= among.has(*cell.origin()));
            }
            changed.extend(is_meant.then(|| key.clone()));
        }
        for key in changed {
            self.alter(&key, |row| row.cells(visit));
        }
        for key in shelved {
            let Some(old) = self.get(&key) else { continue };
            let mut new = V::clone(&old);
            new.cells(visit);
            if new != *old {
                self.insert(&key, new);
            }
        }
    }

    /// Those that have changed are left out.
    fn shelved_among(&self, among: Among<'_>) -> BTreeSet<K> {
        let Some(place) = self.place.as_ref().filter(|_| !self.is_empty()) else {
            return BTreeSet::new();
        };
        let parts: Vec<_> = match among {
            Among::All => vec![(0..u64::MAX, false), (0..u64::MAX, true)],
            Among::Entries(entries) => (entries.ranges())
                .flat_map(|it| [(it.clone(), false), (it, true)])
                .collect(),
            Among::OnChainBefore(end) => vec![(0..end, true)],
        };
        (parts.into_iter())
            .flat_map(|(entries, is_on_chain)| place.keys_from(entries, is_on_chain))
            .filter(|key| !self.changed.contains_key(key))
            .collect()
    }
}
