//! What an entry adds to the index.

use vsl_ledger::Entry;

use super::Folded;
use crate::record::{FallbackStep, Handover, Record, locate_decision};
use crate::state::{Index, State};

impl State {
    /// Has it keep an index. It must be empty.
    #[must_use]
    pub fn indexed(mut self) -> Self {
        self.index = Some(Index::default());
        self
    }

    pub(super) fn index_entry(&mut self, entry: &Entry, record: Option<&Record>, folded: &Folded) {
        let (sequence, has_members) = (entry.sequence(), self.members().is_some());
        let Some(index) = &mut self.index else { return };
        if let Folded::Ignored(why) = folded {
            index.ignore(sequence, why);
        }
        let of_order;
        let run = match record {
            Some(Record::Decision(decision)) => Some(&decision.run),
            Some(Record::Outcome(outcome)) => Some(&outcome.run),
            Some(
                Record::Fallback(FallbackStep { run, .. }) | Record::Handover(Handover { run, .. }),
            ) => Some(run),
            Some(Record::Order(order)) => {
                of_order = order.note(entry).run;
                of_order.as_ref()
            }
            Some(
                Record::Delegation(_)
                | Record::Ballot(_)
                | Record::Follower(_)
                | Record::Repair(_)
                | Record::Expiry(_)
                | Record::Destroyed(_),
            )
            | None => None,
        };
        if let Some(run) = run {
            index.name(sequence, run);
        }
        // An id says where its first entry is, and the rest of that block is read with it.
        let is_far =
            |id: &str| locate_decision(id).is_some_and(|it| Index::end_of_block(it.1) <= sequence);
        let of_allow = record.and_then(|it| {
            let Record::Outcome(outcome) = it else {
                return None;
            };
            outcome
                .instead
                .is_some()
                .then(|| outcome.allow_id(entry).into())
        });
        for id in [entry.decision_id(), of_allow]
            .iter()
            .flatten()
            .filter(|it| is_far(it))
        {
            index.name(sequence, id);
        }
        index.push(
            (sequence, entry.entry_hash()),
            has_members,
            self.retention.archived,
        );
    }
}
