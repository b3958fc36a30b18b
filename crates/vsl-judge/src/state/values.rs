//! The users' values in the state: erasing them, and telling which are still needed.

use std::time::Duration;

use vsl_ledger::values::Ranges;
use vsl_limits::Timestamp;

use super::{Job, PERMIT_LIFETIME, State};
use crate::rules::approval::OpenRequest;
use crate::rules::memories;
use crate::said::{Need, VisitCell, VisitNeed};
use crate::table::Among;

impl State {
    /// After how long values expire under the active policy.
    pub fn keep(&self) -> Option<Duration> {
        self.policy.as_ref()?.keep_seconds.map(Duration::from_secs)
    }

    /// The same, or why nothing may expire at `now`.
    pub(crate) fn keep_at(&self, now: Timestamp) -> Result<Duration, String> {
        let keep = self.keep().ok_or("the active policy has no `keep`")?;
        self.retention.check_not_held()?;
        self.check_time_confirmed(now).map(|()| keep)
    }

    /// Why the time must first be confirmed, if values or twins would otherwise go with it.
    pub(crate) fn check_may_expire(&self, now: Timestamp) -> Result<(), String> {
        if self.keep().is_none() && self.retention.kept.is_empty() {
            return Ok(());
        }
        self.check_time_confirmed(now)
    }

    pub(crate) fn check_time_confirmed(&self, now: Timestamp) -> Result<(), String> {
        self.time.jump_by(now).map_or(Ok(()), |(from, to)| {
            Err(format!(
                "the time jumped from {from} to {to}, so nothing expires; if the clock is right, run \
                 `vsl confirm-time`, and if it ran ahead, `vsl correct-clock`"
            ))
        })
    }

    /// Visits the values `among` these, and perhaps others.
    pub(crate) fn cells(&mut self, among: Among<'_>, visit: VisitCell<'_>) {
        self.tables(&mut |table| table.cells(among, visit));
    }

    /// Visits those of them that a restriction in force at `now` rests on.
    pub(crate) fn needs(&self, among: Among<'_>, now: Timestamp, visit: VisitNeed<'_>) {
        let held = self.held(now);
        memories().for_each(|memory| memory.needs(&held, among, visit));
        for (_, run) in self.runs.live_among(among, now) {
            memories().for_each(|memory| memory.needs_in(&run, visit));
            (run.rejected.iter()).for_each(|it| visit(&Need::Rejection, it.question.trace()));
        }
        let stopped = self
            .stopped
            .traces(self.time.first_since(now, PERMIT_LIFETIME));
        for call in self.calls.traces(among, &self.permits, now).chain(stopped) {
            visit(&Need::Outcome, call);
        }
        (self.repeats.traces(among, now)).for_each(|it| visit(&Need::IdempotencyKey, it));
        (self.tokens.traces(among, now)).for_each(|it| visit(&Need::ActionId, it));
        for (name, table) in &self.tables {
            let (need, table) = (Need::Extension(name.clone()), table.among(among));
            (table.iter().flat_map(|it| it.traces())).for_each(|it| visit(&need, it));
        }
    }

    /// The allows among `entries` that may still report.
    pub(crate) fn awaiting(&self, entries: &Ranges, now: Timestamp) -> Ranges {
        let recent = self.time.first_since(now, PERMIT_LIFETIME);
        let open = self.permits.open_among(recent..entries.end());
        open.filter(|it| entries.contains(*it)).collect()
    }

    /// What the order at `sequence` does, which erases `records`.
    pub(crate) fn erase(&mut self, records: &Ranges, sequence: u64) {
        let records = records.within(&(0..sequence).into());
        self.forget(&records, false);
        self.retention.changed = sequence;
        self.retention.jobs.insert(sequence, Job::Destroy(records));
    }

    /// Takes the values of `records` from the state. If they are `void`, their actions never ran.
    pub(crate) fn forget(&mut self, records: &Ranges, void: bool) {
        let among = Among::Entries(records);
        self.cells(among, &mut |cell| {
            let from = cell.origin();
            if !from.is_on_chain && records.contains(from.sequence) {
                from.is_void |= void;
                cell.erase();
            }
        });
        let is_erased =
            |it: &OpenRequest| it.question.clear.is_none() && records.contains(it.sequence());
        self.approvals.remove_among(among, is_erased);
        self.runs.end_remembered(is_erased);
        let retention = &mut self.retention;
        if void {
            retention
                .repaired
                .add(&records.clone().without(&retention.erased));
            retention.twinless.remove(records);
        } else {
            retention.repaired.remove(records);
        }
        self.retention.erased.add(records);
        self.retention.lost.remove(records);
    }
}
