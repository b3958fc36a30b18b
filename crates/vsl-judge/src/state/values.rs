//! The users' values in the state: erasing them, and telling which are still needed.

use std::time::Duration;

use vsl_ledger::values::Ranges;
use vsl_limits::Timestamp;

use super::{Job, PERMIT_LIFETIME, State};
use crate::rules::memories;
use crate::said::{Need, VisitCell, VisitNeed};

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

    /// Visits every value that the state holds.
    pub(crate) fn cells(&mut self, visit: VisitCell<'_>) {
        // No field is left out, so that a new one must say whether it holds values.
        let Self {
            halts,
            counters,
            runs,
            approvals,
            calls,
            stopped,
            repeats,
            tokens,
            tables,
            // They are written with their first entry, or before any other.
            followers: _,
            time: _,
            policy: _,
            secret: _,
            key: _,
            key_since: _,
            unordered_seal: _,
            past_policies: _,
            unauthorised: _,
            ballots: _,
            permits: _,
            awaited: _,
            awaited_under_key: _,
            grants: _,
            last_act: _,
            unanswered: _,
            swept: _,
            retention: _,
        } = self;
        halts.cells(visit);
        memories().for_each(|memory| memory.cells(counters, runs, visit));
        let rejections = runs.all_mut().flat_map(|(_, run)| &mut run.rejected);
        rejections.for_each(|it| visit(&mut it.question));
        approvals.cells(visit);
        calls.cells(visit);
        stopped.cells(visit);
        repeats.cells(visit);
        tokens.cells(visit);
        for table in tables.values_mut() {
            table.cells(visit);
        }
    }

    /// Visits every value that a restriction in force at `now` rests on.
    pub(crate) fn needs<'a>(&'a self, now: Timestamp, visit: VisitNeed<'a, '_>) {
        let held = self.held(now);
        memories().for_each(|memory| memory.needs(&held, visit));
        for request in self.runs.rejections(now) {
            visit(
                Need::Rejection { run: &request.run },
                request.question.trace(),
            );
        }
        let recent = self.time.first_since(now, PERMIT_LIFETIME);
        let stopped = self.stopped.calls().filter(|it| it.from.sequence >= recent);
        for call in self.calls.live(&self.permits, now).chain(stopped) {
            visit(Need::Outcome, call.trace());
        }
        (self.repeats.live(now)).for_each(|it| visit(Need::IdempotencyKey, it.trace()));
        (self.tokens.committed(now)).for_each(|it| visit(Need::ActionId, it.trace()));
        for (name, table) in &self.tables {
            table
                .traces()
                .for_each(|it| visit(Need::Extension(name), it));
        }
    }

    /// The allows among `entries` that may still report.
    pub(crate) fn awaiting(&self, entries: &Ranges, now: Timestamp) -> Ranges {
        let recent = self.time.first_since(now, PERMIT_LIFETIME);
        (self
            .permits
            .open_from(recent)
            .filter(|it| entries.contains(*it)))
        .collect()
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
        self.cells(&mut |cell| {
            let from = cell.origin();
            if !from.is_on_chain && records.contains(from.sequence) {
                from.is_void |= void;
                cell.erase();
            }
        });
        (self.approvals).remove_all(|it| {
            it.question.clear.is_none() && records.contains(it.question.from.sequence)
        });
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
