//! What the records of upkeep do to the state, and whether they may.

use vsl_ledger::Entry;
use vsl_ledger::values::Ranges;
use vsl_limits::Timestamp;

use super::Folded;
use crate::model::{Error, from_seconds};
use crate::record::{ArchiveRecord, Destroyed, Expiry, OrderRecord, Record, Repair};
use crate::state::{Job, State, earlier_by};
use crate::table::Among;

impl State {
    /// Why `record` may erase nothing, whoever signed it.
    pub(super) fn check_retention(&self, entry: &Entry, record: &Record) -> Result<(), String> {
        if let Record::Order(OrderRecord::Erasure(_)) = record {
            return self.retention.check_not_held();
        }
        let Record::Expiry(expiry) = record else {
            return Ok(());
        };
        let times = (self.time.of(entry), from_seconds(entry.timestamp()));
        self.check_expiry(expiry, entry.sequence(), times)
    }

    /// For an entry at `sequence` that counts as written `now`. It was due at its `stated` time,
    /// whatever a later correction makes of that.
    pub(crate) fn check_expiry(
        &self,
        expiry: &Expiry,
        sequence: u64,
        (now, stated): (Timestamp, Timestamp),
    ) -> Result<(), String> {
        let keep = self.keep_at(now)?;
        // The state knows only the day of each entry. The audit checks their times.
        let old = self
            .time
            .first_from_day_of(expiry.until, 1)
            .max(self.retention.expired);
        (expiry.entries <= old.min(sequence) && expiry.until <= earlier_by(stated, keep))
            .then_some(())
            .ok_or_else(|| "it takes values that `keep` still keeps".to_owned())
    }

    /// A seal counts only if the first record for its entries names it, and has authority.
    pub(super) fn meet_archive_order(
        &mut self,
        order: &ArchiveRecord,
        folded: &Folded,
    ) -> Result<(), Error> {
        let is_own = self
            .unordered_seal
            .take_if(|it| *it == order.seal)
            .is_some();
        match folded {
            Folded::Applied => {}
            Folded::Ignored(why) if is_own => {
                return Err(Error::Refused(format!(
                    "the ledger's seal was not ordered by its quorum: {why}"
                )));
            }
            Folded::Ignored(_) => self
                .retention
                .claimed
                .insert(order.entries.min(u64::MAX - 1)),
        }
        Ok(())
    }

    pub(super) fn apply_expiry(&mut self, expiry: &Expiry, entry: &Entry) {
        if expiry.entries > self.retention.expired {
            let records = (self.retention.expired..expiry.entries).into();
            self.retention.expired = expiry.entries;
            self.erase(&records, entry.sequence());
        }
    }

    pub(super) fn apply_destroyed(&mut self, destroyed: &Destroyed, entry: &Entry) {
        let retention = &mut self.retention;
        if retention.hold.is_some() {
            let waits = |order: u64, job: &Job| {
                order >= destroyed.entries || matches!(job, Job::Destroy(_))
            };
            retention.jobs.retain(|order, job| waits(*order, job));
            retention.changed = entry.sequence();
            return;
        }
        let mut gone = retention.kept.among(&destroyed.released);
        for (_, job) in retention.jobs.extract_if(..destroyed.entries, |_, _| true) {
            if let Job::Destroy(records) = job {
                gone.add(&records);
            }
        }
        retention
            .kept
            .add(&destroyed.kept.within(&retention.erased));
        retention.kept.remove(&destroyed.released);
        gone.remove(&retention.kept.among(&gone));
        retention.changed = entry.sequence();
        self.retention.twinless = self.awaiting(&self.retention.twinless, self.now());
        self.cells(Among::Entries(&gone), &mut |cell| {
            let from = *cell.origin();
            if !from.is_on_chain && gone.contains(from.sequence) {
                cell.drop_twin();
            }
        });
    }

    /// Those entries of the last transaction whose values are missing. An earlier one may have been
    /// acknowledged, so its loss is a fault.
    pub(crate) fn repairable(&self) -> Ranges {
        self.retention
            .lost
            .within(&(self.time.since..u64::MAX).into())
    }

    pub(super) fn apply_repair(&mut self, repair: &Repair) {
        let lost: Ranges = repair.without_values.within(&self.repairable());
        if !lost.is_empty() {
            self.forget(&lost, true);
        }
    }
}
