//! Keeps one record from repeating the words of another's rows, which would outlive an erasure.

use std::collections::BTreeMap;

use vsl_limits::Timestamp;

use super::RowTable;
use crate::rules::RowChange;

impl RowTable {
    /// The same changes, in the same places. A row that is removed is named by its id, and so is
    /// one whose value moves to another key.
    pub(crate) fn by_reference(&self, changes: &[RowChange], now: Timestamp) -> Vec<RowChange> {
        let named = changes.iter().enumerate();
        let last: BTreeMap<_, _> = named.map(|(index, it)| (&it.key, index)).collect();
        let counts = |index, change: &RowChange| last.get(&change.key) == Some(&index);
        let old = |change: &RowChange| {
            let row = self.rows.get(change.key.as_ref()?)?;
            Some((row.at(now)?, row.id))
        };
        let removals = (changes.iter().enumerate())
            .filter(|(index, it)| counts(*index, it) && !it.sets())
            .filter_map(|(_, it)| old(it));
        let freed: BTreeMap<_, _> = removals.filter(|(value, _)| !value.is_empty()).collect();
        let refer = |(index, change): (usize, &RowChange)| {
            if !counts(index, change) {
                return RowChange::default();
            }
            let from = (change.value.as_deref()).and_then(|it| freed.get(it).copied());
            RowChange {
                ends: old(change).map(|(_, id)| id),
                from,
                key: change.key.clone().filter(|_| change.sets()),
                seconds: change.seconds,
                value: change.value.clone().filter(|_| from.is_none()),
            }
        };
        changes.iter().enumerate().map(refer).collect()
    }
}
