//! What each extension remembers.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};
use vsl_limits::Timestamp;

use crate::rules::{RowChange, cap};
use crate::said::{Said, Trace, VisitCell};

/// What one table may hold. An action that would add more is denied.
const MAX_ROWS: usize = cap(1_000_000);
const MAX_BYTES: usize = 256 << 20;

/// What one allow changed, and when.
type Changes = (Said<Vec<RowChange>>, Timestamp);

/// All but `log` follows from that, and is made again when a part of it is erased.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Vec<Changes>")]
pub(crate) struct RowTable {
    log: Vec<Changes>,
    has_hole: bool,
    rows: BTreeMap<String, Row>,
    bytes: usize,
}

/// A value, and when it is forgotten.
#[derive(Clone, Debug, PartialEq)]
struct Row(String, Option<Timestamp>);

impl RowTable {
    pub(crate) fn get(&self, key: &str, now: Timestamp) -> Option<&str> {
        self.rows.get(key)?.at(now)
    }

    pub(crate) fn with_prefix<'a>(
        &'a self,
        prefix: &str,
        now: Timestamp,
    ) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let prefix = prefix.to_owned();
        self.rows
            .range(prefix.clone()..)
            .take_while(move |(key, _)| key.starts_with(&prefix))
            .filter_map(move |(key, row)| Some((key.as_str(), row.at(now)?)))
    }

    /// How many more rows and bytes fit.
    pub(crate) fn room(&self) -> (usize, usize) {
        let rows = MAX_ROWS.saturating_sub(self.len());
        (rows, MAX_BYTES.saturating_sub(self.bytes))
    }

    /// What the changes remove or replace makes room for what they add.
    pub(crate) fn has_room_for(&self, changes: &[RowChange]) -> bool {
        let last: BTreeMap<_, _> = changes.iter().map(|it| (&it.key, &it.value)).collect();
        let (mut room, mut needed) = (self.room(), (0, 0));
        for (key, value) in last {
            if let Some(Row(old, _)) = self.rows.get(key) {
                room = (room.0 + 1, room.1 + key.len() + old.len());
            }
            if let Some(new) = value {
                needed = (needed.0 + 1, needed.1 + key.len() + new.len());
            }
        }
        needed.0 <= room.0 && needed.1 <= room.1
    }

    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether some of its changes are lost.
    pub(crate) fn has_hole(&self) -> bool {
        self.has_hole
    }

    pub(crate) fn has_erased(&self) -> bool {
        self.log.iter().any(|(changes, _)| changes.clear.is_none())
    }

    pub(crate) fn traces(&self) -> impl Iterator<Item = Trace> {
        self.log.iter().map(|(changes, _)| changes.trace())
    }

    pub(crate) fn cells(&mut self, visit: VisitCell<'_>) {
        let mut log = std::mem::take(&mut self.log);
        for (changes, _) in &mut log {
            visit(changes);
        }
        *self = log.into();
    }

    pub(crate) fn apply(&mut self, changes: Said<Vec<RowChange>>, now: Timestamp) {
        self.has_hole |= changes.is_hole();
        for change in changes
            .clear
            .as_ref()
            .or(changes.twin.as_ref())
            .into_iter()
            .flatten()
        {
            self.change(change, now);
        }
        self.log.push((changes, now));
    }

    fn change(&mut self, change: &RowChange, now: Timestamp) {
        if let Some((key, old)) = self.rows.remove_entry(&change.key) {
            self.bytes = self.bytes.saturating_sub(key.len() + old.0.len());
        }
        if let Some(value) = &change.value {
            let lasts = change.seconds.map(Duration::from_secs);
            let row = Row(value.clone(), lasts.map(|lasts| now.saturating_add(lasts)));
            self.bytes += change.key.len() + value.len();
            self.rows.insert(change.key.clone(), row);
        }
    }

    pub(crate) fn sweep(&mut self, now: Timestamp) {
        for (key, row) in self.rows.extract_if(.., |_, row| row.at(now).is_none()) {
            self.bytes = self.bytes.saturating_sub(key.len() + row.0.len());
        }
    }
}

impl From<Vec<Changes>> for RowTable {
    fn from(log: Vec<Changes>) -> Self {
        let mut table = Self::default();
        for (changes, time) in log {
            table.apply(changes, time);
        }
        table
    }
}

impl Serialize for RowTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.log.serialize(serializer)
    }
}

impl Row {
    fn at(&self, now: Timestamp) -> Option<&str> {
        self.1.is_none_or(|end| now < end).then_some(&self.0)
    }
}
