//! The ledger's time, which moves forward except by an authorised correction.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_ledger::Entry;
use vsl_limits::Timestamp;

use crate::model::from_seconds;

/// A longer gap between two entries may be a clock that ran ahead.
pub(crate) const LONGEST_GAP: Duration = Duration::from_hours(48);

const DAY_MICROS: i64 = 86_400_000_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LedgerTime {
    pub(super) now: Timestamp,
    /// By sequence: no earlier entry counts as later than this.
    corrections: BTreeMap<u64, Timestamp>,
    /// By each day that has entries, the sequence of its first.
    days: BTreeMap<i64, u64>,
    /// The times before and after the first long gap that no person has confirmed.
    pub(crate) jump: Option<(Timestamp, Timestamp)>,
    /// The time after the latest of them.
    last_jump: Timestamp,
    /// The sequence of the first entry of this time. A transaction has one time.
    pub(crate) since: u64,
    /// A correction was met that the entries before it were folded without. Their windows may
    /// have lapsed too soon, and only folding them again brings those charges back.
    #[serde(skip)]
    pub(super) needs_refold: bool,
}

impl LedgerTime {
    /// When the entry with `sequence`, which says `stated`, counts as written.
    pub(crate) fn corrected(&self, sequence: u64, stated: Timestamp) -> Timestamp {
        self.corrections
            .range(sequence..)
            .map(|(_, time)| *time)
            .fold(stated, Timestamp::min)
    }

    /// Whether a correction has dated `entry` back. A grant or token that it gave is then void, since
    /// nobody knows when its lifetime began.
    pub(crate) fn is_redated(&self, entry: &Entry) -> bool {
        let stated = from_seconds(entry.timestamp());
        self.corrected(entry.sequence(), stated) < stated
    }

    /// When `entry`, which comes next, counts as written.
    pub(crate) fn of(&self, entry: &Entry) -> Timestamp {
        self.now
            .max(self.corrected(entry.sequence(), from_seconds(entry.timestamp())))
    }

    /// The start of a fold that knows the corrections met so far.
    pub(crate) fn restarted(&self) -> Self {
        Self {
            corrections: self.corrections.clone(),
            ..Self::default()
        }
    }

    /// The [jump](Self::jump), once the ledger's time is `now`.
    pub(crate) fn jump_by(&self, now: Timestamp) -> Option<(Timestamp, Timestamp)> {
        let is_long = !self.days.is_empty() && now.saturating_since(self.now) > LONGEST_GAP;
        self.jump.or(is_long.then_some((self.now, now)))
    }

    /// The time after an unconfirmed jump that is too recent, at `now`, to be believed for good.
    pub(crate) fn recent_jump(&self, now: Timestamp) -> Option<Timestamp> {
        let is_recent = now.saturating_since(self.last_jump) < LONGEST_GAP;
        self.jump.filter(|_| is_recent).map(|_| self.last_jump)
    }

    /// No entry before this sequence is from the last `span`, and those after it are at most a day older.
    pub(crate) fn first_since(&self, now: Timestamp, span: Duration) -> u64 {
        self.first_from_day_of(earlier_by(now, span), 0)
    }

    /// The sequence of the first entry from the day of `time`, or from this many `days` later.
    pub(crate) fn first_from_day_of(&self, time: Timestamp, days: i64) -> u64 {
        let first = self.days.range(day_of(time).saturating_add(days)..).next();
        first.map_or(u64::MAX, |(_, sequence)| *sequence)
    }

    /// Goes on from a seal that stands for this many `entries`, and knows the corrections that this
    /// one has met.
    pub(crate) fn resume(&self, mut sealed: Self, entries: u64) -> Self {
        sealed.corrections.extend(&self.corrections);
        let now = sealed.corrected(entries, sealed.now);
        if now < sealed.now {
            sealed.now = now;
            sealed.days.retain(|day, _| *day <= day_of(now));
        }
        sealed
    }

    /// Forgets the corrections that the entries from `sequence` on make.
    pub(super) fn forget_corrections_from(&mut self, sequence: u64) {
        self.corrections.retain(|at, _| *at < sequence);
    }

    pub(crate) fn advance(&mut self, entry: &Entry) -> Timestamp {
        let now = self.of(entry);
        if now > self.now {
            self.since = entry.sequence();
        }
        if now.saturating_since(self.now) > LONGEST_GAP {
            self.last_jump = now;
        }
        (self.jump, self.now) = (self.jump_by(now), now);
        (self.days.entry(day_of(now))).or_insert(entry.sequence());
        self.now
    }

    pub(crate) fn correct(&mut self, sequence: u64, time: Timestamp) {
        self.needs_refold |= self.corrections.insert(sequence, time).is_none();
    }
}

pub(crate) fn earlier_by(time: Timestamp, span: Duration) -> Timestamp {
    let span = i64::try_from(span.as_micros()).unwrap_or(i64::MAX);
    Timestamp::from_micros(time.as_micros().saturating_sub(span))
}

fn day_of(time: Timestamp) -> i64 {
    time.as_micros().div_euclid(DAY_MICROS)
}
