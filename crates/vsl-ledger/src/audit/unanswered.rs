//! Entries that wait for a later one to answer them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::id::Id;
use crate::Entry;
use crate::entry::EntryKey;

/// The entries that one check still needs an answer to.
///
/// An answer that names its cause answers that entry alone. One that does not answers every
/// earlier entry of the same owner that is no later in time, as in vsl-core. An owner is an
/// identity's instance if `PER_INSTANCE`, and otherwise the identity as a whole.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "BTreeMap<u64, Open>", into = "BTreeMap<u64, Open>")]
pub(super) struct Unanswered<const PER_INSTANCE: bool = false> {
    /// Most entries are answered by the very next, and never need indexing.
    latest: Option<(u64, Open)>,
    open: BTreeMap<u64, Open>,
    by_id: HashMap<Id, Vec<u64>>,
    by_owner: HashMap<String, BTreeSet<(i64, u64)>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Open {
    id: Id,
    owner: String,
    time: Option<i64>,
}

impl<const P: bool> From<BTreeMap<u64, Open>> for Unanswered<P> {
    fn from(all: BTreeMap<u64, Open>) -> Self {
        let mut unanswered = Self::default();
        for open in all {
            unanswered.index_latest();
            unanswered.latest = Some(open);
        }
        unanswered
    }
}

impl<const P: bool> From<Unanswered<P>> for BTreeMap<u64, Open> {
    fn from(mut unanswered: Unanswered<P>) -> Self {
        unanswered.index_latest();
        unanswered.open
    }
}

impl<const PER_INSTANCE: bool> Unanswered<PER_INSTANCE> {
    pub(super) fn ask(&mut self, entry: &Entry) {
        self.index_latest();
        let open = Open {
            id: Id::of(entry.fields.get(EntryKey::EntryId)),
            owner: Self::owner(entry),
            time: time(entry),
        };
        self.latest = Some((entry.sequence, open));
    }

    /// Calls `answered` with the sequence of each entry that `entry` answers.
    pub(super) fn answer(&mut self, entry: &Entry, mut answered: impl FnMut(u64)) {
        let sequences = if let Some(cause) =
            entry.fields.get(EntryKey::CausedBy).non_null().map(Id::of)
        {
            if let Some((sequence, _)) = self.latest.take_if(|(_, open)| open.id == cause) {
                answered(sequence);
            }
            if self.open.is_empty() {
                return;
            }
            self.by_id.remove(&cause).unwrap_or_default()
        } else {
            self.index_latest();
            let (Some(time), Some(owned)) = (time(entry), self.by_owner.get(&Self::owner(entry)))
            else {
                return;
            };
            owned
                .range(..=(time, u64::MAX))
                .map(|(_, sequence)| *sequence)
                .collect()
        };
        for sequence in sequences {
            if self.close(sequence) {
                answered(sequence);
            }
        }
    }

    /// The sequences and ids of what was never answered, in order.
    pub(super) fn unanswered(&self) -> impl Iterator<Item = (u64, String)> {
        let latest = self.latest.iter().map(|(sequence, open)| (sequence, open));
        (self.open.iter().chain(latest)).map(|(sequence, open)| (*sequence, open.id.to_string()))
    }

    fn close(&mut self, sequence: u64) -> bool {
        let Some(open) = self.open.remove(&sequence) else {
            return false;
        };
        if let Some((owned, time)) = self.by_owner.get_mut(&open.owner).zip(open.time) {
            owned.remove(&(time, sequence));
        }
        if self
            .by_id
            .get(&open.id)
            .is_some_and(|same_id| same_id.len() == 1)
        {
            self.by_id.remove(&open.id);
        }
        true
    }

    fn index_latest(&mut self) {
        let Some((sequence, open)) = self.latest.take() else {
            return;
        };
        self.by_id
            .entry(open.id.clone())
            .or_default()
            .push(sequence);
        if let Some(time) = open.time {
            self.by_owner
                .entry(open.owner.clone())
                .or_default()
                .insert((time, sequence));
        }
        self.open.insert(sequence, open);
    }

    fn owner(entry: &Entry) -> String {
        let instance = if PER_INSTANCE {
            entry.fields.get(EntryKey::InstanceId).json()
        } else {
            ""
        };
        [
            entry.fields.get(EntryKey::IdentityKey).json(),
            ",",
            instance,
        ]
        .concat()
    }
}

/// The timestamp as an integer that sorts the same way, or `None` for NaN.
fn time(entry: &Entry) -> Option<i64> {
    let timestamp = entry.timestamp();
    let magnitude = timestamp.abs().to_bits().cast_signed();
    (!timestamp.is_nan()).then_some(if timestamp < 0.0 {
        -magnitude
    } else {
        magnitude
    })
}
