//! Turns a ledger's entries into events, and tells which lack authority.

use std::fmt;

use vsl_judge::fold::Folded;
use vsl_judge::history::{Event, folded_event};
use vsl_judge::model::Error;
use vsl_judge::record::EntryRecord;
use vsl_judge::state::State;
use vsl_ledger::Entry;

use super::refold::Refold;

/// Turns a ledger's entries into events, and marks those that lack authority; see
/// [`Reader::history`](crate::Reader::history).
pub struct History {
    refold: Box<Refold>,
    /// Nothing is folded until a policy says who may answer, or something is erased or archived.
    has_begun: bool,
    pub(super) folds_all: bool,
}

impl History {
    pub(super) fn new(refold: Refold) -> Self {
        Self {
            refold: Box::new(refold),
            has_begun: false,
            folds_all: false,
        }
    }

    /// What `entry` tells of; `None` if it only completes an earlier entry for the audit's sake.
    /// Give it every entry, in order, from the first.
    pub fn event(&mut self, entry: &Entry) -> Result<Option<Event>, Error> {
        let was_checked = self.checks_signatures();
        Ok(match self.check(entry)? {
            // An unknown record stops every governor, so it cannot be said to have had no effect.
            Folded::Ignored(_) if EntryRecord::of(entry).is_err() => Event::of(entry),
            folded => folded_event(entry, folded, was_checked),
        })
    }

    /// Whether the next entry's signature will be checked.
    pub(super) fn checks_signatures(&self) -> bool {
        self.has_begun && self.refold.state.members().is_some()
    }

    /// The fold so far, if it has begun.
    pub(super) fn state(&self) -> Option<&State> {
        self.has_begun.then_some(&self.refold.state)
    }

    /// Whether `entry` had authority. Give it each entry in turn.
    pub(super) fn check(&mut self, entry: &Entry) -> Result<Folded, Error> {
        if entry.is_first() {
            (self.refold.state, self.has_begun) =
                (State::default(), self.folds_all || entry.seal().is_some());
            self.refold.state.resume_at(entry)?;
        }
        if !self.has_begun {
            self.has_begun = EntryRecord::takes_a_fold(entry);
            if !self.has_begun {
                return Ok(Folded::Applied);
            }
            if entry.sequence() > 0 {
                return self.refold.refold_through(entry);
            }
        }
        match EntryRecord::of(entry) {
            Ok(record) => self.refold.take(entry, &record),
            Err(unknown) => Ok(Folded::Ignored(unknown.to_string())),
        }
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History").finish_non_exhaustive()
    }
}
