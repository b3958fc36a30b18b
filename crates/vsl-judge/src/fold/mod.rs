//! The one place that changes the state: what each record does to it.

mod authorise;
mod decision;
mod index;
mod sweep;
mod upkeep;

use vsl_ledger::{Entry, Verifier};
use vsl_limits::Timestamp;

use crate::model::{Error, built_in, version_of};
use crate::orders::Act;
use crate::record::{DelegationRecord, EntryRecord, Lack, OrderRecord, Record};
use crate::rules::{FoldEvent, OutcomeRecord};
use crate::state::{Follower, State};

/// What became of an entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Folded {
    /// It has had its effect.
    Applied,
    /// It lacks authority, for this reason, and has changed nothing.
    Ignored(String),
}

impl State {
    /// Folds in the next entry. It fails if the entry is signed and there is no `verifier`.
    pub fn fold(
        &mut self,
        entry: &Entry,
        record: &EntryRecord,
        verifier: Option<&dyn Verifier>,
    ) -> Result<Folded, Error> {
        if record
            .0
            .as_ref()
            .is_some_and(|it| it.may_have_values(entry))
        {
            self.retention.said_until = entry.sequence() + 1;
            if entry.has_values_on_chain() || (entry.values().is_empty() && version_of(entry) == 1)
            {
                self.retention.whole_until = entry.sequence() + 1;
            }
        }
        if record.1 != Lack::None {
            self.retention.lost.insert(entry.sequence());
            if entry.opened().lacks_keyed() {
                self.retention.twinless.insert(entry.sequence());
            }
        }
        let folded = self.authorise(entry, record.0.as_ref(), verifier)?;
        if let Some(Record::Order(OrderRecord::Archive(order))) = &record.0 {
            self.meet_archive_order(order, &folded)?;
        }
        match folded {
            Folded::Applied => self.apply(entry, record.0.as_ref()),
            Folded::Ignored(_) => self.unauthorised = self.unauthorised.saturating_add(1),
        }
        if !self.is_past_version_1 {
            self.runs.follow_version_1(self.now());
        }
        self.index_entry(entry, record.0.as_ref(), &folded);
        Ok(folded)
    }

    /// Folds in what is known to have authority.
    pub(crate) fn apply(&mut self, entry: &Entry, record: Option<&Record>) {
        let Some(record) = record else {
            return self.halts.apply_foreign(entry);
        };
        // Any user of the ledger crate may repair it, so a repair's time is not believed.
        if let Record::Repair(repair) = record {
            return self.apply_repair(repair);
        }
        if self.accept_follower(entry, record) {
            return;
        }
        if !self.is_past_version_1 && version_of(entry) > 1 {
            self.is_past_version_1 = true;
            self.runs.leave_version_1(self.now());
        }
        let (now, mut was_full) = (self.time.advance(entry), false);
        self.followers = None;
        match record {
            Record::Decision(decision) => {
                was_full = decision.rule.as_deref() == Some(built_in::CAPACITY);
                self.apply_decision(entry, decision, now);
            }
            Record::Fallback(step) => {
                self.expect_followers(entry, Follower::of_stop(&step.rule, "intervene", false));
            }
            Record::Outcome(outcome) => self.apply_outcome(entry, outcome, now),
            Record::Delegation(DelegationRecord { from, terms, .. }) => {
                if !self.time.is_redated(entry) {
                    let by = entry.identity_key().into_owned();
                    (self.grants).add(&entry.entry_id(), terms, by, Some(from), now);
                }
            }
            Record::Order(order) => {
                order.apply(self, entry, now);
                if let Some(carried) = order.motion() {
                    self.ballots.close(&carried);
                }
            }
            Record::Ballot(ballot) => self.ballots.cast(ballot, now),
            Record::Expiry(expiry) => self.apply_expiry(expiry, entry),
            Record::Destroyed(destroyed) => self.apply_destroyed(destroyed, entry),
            Record::Handover(_) | Record::Follower(_) | Record::Repair(_) => {}
        }
        if Act::of(record).is_some() {
            self.last_act = Some(entry.entry_hash());
        }
        self.sweep_if_due(entry, now, was_full);
    }

    fn apply_outcome(&mut self, entry: &Entry, outcome: &OutcomeRecord, now: Timestamp) {
        // What ran in spite of a denial has no permit, and its facts still count.
        if !self.permits.close(outcome.decision) && outcome.instead.is_none() {
            return;
        }
        self.awaited.close(outcome.decision);
        self.awaited_under_key.close(outcome.decision);
        self.calls.close(outcome.decision);
        self.stopped.forget(outcome.decision);
        self.change_key(outcome.key, entry, now);
        self.runs.touch(&outcome.run, now);
        let decided_at = self.time.corrected(outcome.decision, outcome.decided_at);
        self.fold_rules(
            FoldEvent::Outcome {
                outcome,
                decided_at,
            },
            entry,
            now,
        );
    }
}
