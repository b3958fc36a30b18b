//! Removes what has lapsed, at points that the ledger alone decides. The few queries that see
//! it meanwhile are only the stricter for that.

use std::time::Duration;

use vsl_ledger::Entry;
use vsl_limits::Timestamp;

use crate::state::{RowTable, State, Swept};
use crate::table::Sweep;

/// How long the next sweep waits, unless the last left something over.
const INTERVAL: Duration = Duration::from_mins(1);

/// A sweep waits for so many entries, and takes more rows from each table than those can have added.
/// So no decision pays for a burst that lapses at once.
const ENTRIES: u64 = 16;
const ROWS: usize = 64;

/// Version 1 swept everything, after one entry for each this many things held. Its caps counted what
/// was not yet swept, so its replay depends on this.
const RATIO_OF_VERSION_1: u64 = 8;

impl State {
    /// `was_full` if `entry` was denied at a cap.
    pub(super) fn sweep_if_due(&mut self, entry: &Entry, now: Timestamp, was_full: bool) {
        let (sequence, last) = (entry.sequence(), self.swept);
        let entries = sequence.saturating_sub(last.sequence);
        let has_waited = now.saturating_since(last.time) >= INTERVAL;
        let mut sweep = if self.is_past_version_1 {
            if !(has_waited || last.is_behind) || (entries < ENTRIES && !was_full) {
                return;
            }
            Sweep::of(ROWS)
        } else {
            if !has_waited
                || (entries.saturating_mul(RATIO_OF_VERSION_1) < self.size() && !was_full)
            {
                return;
            }
            let tables = self.tables.values_mut();
            tables.for_each(|it| it.change(|rows: &mut RowTable| rows.sweep(now)));
            Sweep::of_all()
        };
        self.sweep(&mut sweep, now);
        self.swept = Swept {
            sequence,
            time: now,
            is_behind: sweep.is_behind,
        };
    }
}
