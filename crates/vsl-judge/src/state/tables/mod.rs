//! What each extension remembers.
//!
//! A table is a function of its log. The rows of one allow stand either all in clear or, once its
//! values are erased, all as their twins.

mod references;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};
use vsl_ledger::Digest;
use vsl_limits::Timestamp;

use crate::rules::{RowChange, RowChanges, RowId};
use crate::said::{Said, Trace, VisitCell};
use crate::table::{self, Mark, Tag};

/// What one table may hold, since it is read into memory whole. An action that would add more is
/// denied. This crate's unit tests get a bound that they can reach.
const MAX_ROWS: usize = if cfg!(test) { 2 } else { 1_000_000 };
const MAX_BYTES: usize = 256 << 20;

/// What one allow changed, and when.
type Logged = (Said<RowChanges>, Timestamp);

/// Rows in clear, by the keys that an erasure would give them.
pub(crate) type ByTwin = BTreeMap<String, RowId>;

/// All but `log` follows from that, and is made again when a part of it is erased.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Vec<Logged>")]
pub(crate) struct RowTable {
    log: Vec<Logged>,
    rows: BTreeMap<String, Row>,
    bytes: usize,
    by_twin: ByTwin,
    has_hole: bool,
    has_erased: bool,
    /// The check value of each key under which erased words stand.
    erased_under: Vec<Digest>,
    /// The places in the log of changes in clear, by the key of their twins; `None` for those
    /// without twins. Those whose twins need no key are left out.
    clear_under: BTreeMap<Option<Digest>, Vec<usize>>,
}

#[derive(Clone, Debug, PartialEq)]
struct Row {
    id: RowId,
    value: String,
    /// Those of its key and value in clear, so that an erasure makes no room.
    bytes: usize,
    forgotten: Option<Timestamp>,
}

impl RowTable {
    pub(crate) fn get(&self, key: &str, now: Timestamp) -> Option<&str> {
        self.rows.get(key)?.at(now)
    }

    pub(crate) fn size_of(&self, key: &str, now: Timestamp) -> Option<usize> {
        let row = self.rows.get(key)?;
        row.at(now).map(|_| row.bytes)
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

    /// The key and the value of a row, if it still stands.
    pub(crate) fn by_id(&self, id: RowId, now: Timestamp) -> Option<(&str, &str)> {
        let (key, row) = self.find(id)?;
        Some((key, row.at(now)?))
    }

    pub(crate) fn by_twin(&self) -> &ByTwin {
        &self.by_twin
    }

    /// What [`by_twin`](Self::by_twin) lacks for the key with this `check` value: the rows of
    /// format 1, and those from the time of another key. `blind` makes their twins.
    pub(crate) fn lacking_twins(
        &self,
        check: Digest,
        blind: impl Fn(&[RowChange]) -> Option<RowChanges>,
    ) -> Option<ByTwin> {
        let others = self.clear_under.iter().filter(|it| *it.0 != Some(check));
        let mut found = ByTwin::new();
        for place in others.flat_map(|(_, places)| places) {
            let (said, _) = self.log.get(*place)?;
            let clear = said.clear.as_ref()?;
            found.extend(respelt(said.from.sequence, clear, &blind(&clear.rows)?));
        }
        Some(found)
    }

    /// How many more rows and bytes fit.
    pub(crate) fn room(&self) -> (usize, usize) {
        let rows = MAX_ROWS.saturating_sub(self.len());
        (rows, MAX_BYTES.saturating_sub(self.bytes))
    }

    /// Of what it holds how much, and how much it may.
    pub(crate) fn usage(&self) -> [(&'static str, usize, usize); 2] {
        [
            ("rows", self.len(), MAX_ROWS),
            ("bytes", self.bytes, MAX_BYTES),
        ]
    }

    /// The mark that a table has reached once it holds either so many `rows` or so many `bytes`.
    pub(crate) fn mark_at(rows: usize, bytes: usize) -> u64 {
        hundredths(rows, MAX_ROWS).min(hundredths(bytes, MAX_BYTES))
    }

    /// Each agent whose [share](crate::extension::Hearing::share) it counts, with its rows and bytes.
    pub(crate) fn shares(&self, now: Timestamp) -> impl Iterator<Item = (String, (usize, usize))> {
        self.with_prefix("share[", now).filter_map(|(key, used)| {
            let agent = key.strip_prefix("share[")?.strip_suffix(']')?;
            Some((agent.to_owned(), serde_json::from_str(used).ok()?))
        })
    }

    /// What the changes remove or replace makes room for what they add.
    pub(crate) fn has_room_for(&self, changes: &[RowChange]) -> bool {
        let named = changes.iter().filter_map(|it| Some((it.key.as_ref()?, it)));
        let (mut room, mut needed) = (self.room(), (0, 0));
        for (key, change) in named.collect::<BTreeMap<_, _>>() {
            if let Some(old) = self.rows.get(key) {
                room = (room.0 + 1, room.1.saturating_add(old.bytes));
            }
            if let Some(new) = &change.value {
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
        self.has_erased
    }

    /// The check value of each key under which erased words stand.
    pub(crate) fn erased_under(&self) -> &[Digest] {
        &self.erased_under
    }

    pub(crate) fn traces(&self) -> impl Iterator<Item = Trace> {
        self.log.iter().map(|(changes, _)| changes.trace())
    }

    /// Gives twins to the changes that are on the chain without any. `None` if `blind` fails.
    pub(crate) fn with_twins(
        self,
        blind: impl Fn(&[RowChange]) -> Option<RowChanges>,
    ) -> Option<Self> {
        let mut table = Self::default();
        for (mut said, time) in self.log {
            if let (Some(clear), None, true) = (&said.clear, &said.twin, said.from.is_on_chain) {
                said.twin = Some(blind(&table.by_reference(&clear.rows, time))?);
            }
            table.apply(said, time);
        }
        Some(table)
    }

    pub(crate) fn apply(&mut self, said: Said<RowChanges>, now: Timestamp) {
        self.has_hole |= said.is_hole();
        self.has_erased |= said.clear.is_none();
        let (sequence, place) = (said.from.sequence, self.log.len());
        if let Some(changes) = standing(&said) {
            self.change(sequence, changes, said.twin.as_ref(), now);
        }
        match (&said.clear, &said.twin) {
            (Some(clear), Some(twin)) => {
                self.by_twin.extend(respelt(sequence, clear, twin));
                if twin.key.is_some() {
                    self.clear_under.entry(twin.key).or_default().push(place);
                }
            }
            (Some(_), None) => self.clear_under.entry(None).or_default().push(place),
            (None, Some(twin)) => {
                let new = twin.key.filter(|it| !self.erased_under.contains(it));
                self.erased_under.extend(new);
            }
            (None, None) => {}
        }
        self.log.push((said, now));
    }

    pub(crate) fn sweep(&mut self, now: Timestamp) {
        let over = self.rows.iter().filter(|(_, row)| row.at(now).is_none());
        for key in over.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.remove(&key);
        }
    }

    fn change(
        &mut self,
        sequence: u64,
        changes: &RowChanges,
        twin: Option<&RowChanges>,
        now: Timestamp,
    ) {
        // All values are read first, since one may come from a row that goes.
        let moved = |it: &RowChange| Some(self.find(it.from?)?.1.value.clone());
        let values = (changes.rows.iter()).map(|it| it.value.clone().or_else(|| moved(it)));
        let values: Vec<_> = values.collect();
        for (index, (change, value)) in changes.rows.iter().zip(values).enumerate() {
            // Format 1 names a row only by its key, which an erasure may have changed since.
            let ends = change.ends.or_else(|| twin?.rows.get(index)?.ends);
            let ended = ends.and_then(|it| Some(self.find(it)?.0.clone()));
            for key in ended.iter().chain(&change.key) {
                self.remove(key);
            }
            let (Some(key), Some(value)) = (&change.key, value) else {
                continue;
            };
            let in_clear = changes.sizes.get(index).filter(|_| change.from.is_none());
            let lasts = change.seconds.map(Duration::from_secs);
            let row = Row {
                id: RowId(sequence, index),
                bytes: in_clear.copied().unwrap_or(key.len() + value.len()),
                value,
                forgotten: lasts.map(|lasts| now.saturating_add(lasts)),
            };
            self.bytes = self.bytes.saturating_add(row.bytes);
            self.rows.insert(key.clone(), row);
        }
    }

    fn remove(&mut self, key: &str) {
        let Some(Row { id, bytes, .. }) = self.rows.remove(key) else {
            return;
        };
        self.bytes = self.bytes.saturating_sub(bytes);
        let twin = self.logged(id).and_then(|it| key_in(it.twin.as_ref()?, id));
        if let Some(twin) = twin.filter(|it| self.by_twin.get(*it) == Some(&id)) {
            self.by_twin.remove(&twin.clone());
        }
    }

    fn find(&self, id: RowId) -> Option<(&String, &Row)> {
        let key = key_in(standing(self.logged(id)?)?, id)?;
        self.rows.get_key_value(key).filter(|(_, row)| row.id == id)
    }

    fn logged(&self, RowId(sequence, _): RowId) -> Option<&Said<RowChanges>> {
        let place = (self.log).binary_search_by_key(&sequence, |(it, _)| it.from.sequence);
        self.log.get(place.ok()?).map(|(said, _)| said)
    }
}

impl table::Row for RowTable {
    /// How many hundredths of it are full.
    fn marks(&self) -> Vec<Mark> {
        let parts = self.usage().map(|(_, used, max)| hundredths(used, max));
        vec![Mark(
            Tag::Count,
            parts.into_iter().max().unwrap_or_default(),
        )]
    }

    fn cells(&mut self, visit: VisitCell<'_>) {
        // A visit gives or takes a form, and never alters one.
        let forms = |it: &Said<_>| (it.clear.is_some(), it.twin.is_some(), it.from.is_void);
        let mut has_changed = false;
        for (changes, _) in &mut self.log {
            let before = forms(changes);
            visit(changes);
            has_changed |= forms(changes) != before;
        }
        if has_changed {
            *self = std::mem::take(self).log.into();
        }
    }
}

impl From<Vec<Logged>> for RowTable {
    fn from(log: Vec<Logged>) -> Self {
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
        let is_live = self.forgotten.is_none_or(|end| now < end);
        is_live.then_some(&self.value)
    }
}

fn hundredths(used: usize, max: usize) -> u64 {
    (used as u64).saturating_mul(100) / max as u64
}

fn standing(said: &Said<RowChanges>) -> Option<&RowChanges> {
    said.clear.as_ref().or(said.twin.as_ref())
}

fn key_in(changes: &RowChanges, RowId(_, index): RowId) -> Option<&String> {
    changes.rows.get(index)?.key.as_ref()
}

/// The rows set at `sequence` whose twins have other keys.
fn respelt(
    sequence: u64,
    clear: &RowChanges,
    twin: &RowChanges,
) -> impl Iterator<Item = (String, RowId)> {
    let pairs = clear.rows.iter().zip(&twin.rows).enumerate();
    pairs
        .filter(|(_, (clear, twin))| twin.sets() && clear.key != twin.key)
        .filter_map(move |(index, (_, twin))| Some((twin.key.clone()?, RowId(sequence, index))))
}
