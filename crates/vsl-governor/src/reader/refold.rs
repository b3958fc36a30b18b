//! Folds a ledger from its start, so that at each entry the state is the one its writer had.

use std::sync::Arc;

use vsl_judge::fold::Folded;
use vsl_judge::model::Error;
use vsl_judge::record::EntryRecord;
use vsl_judge::state::State;
use vsl_ledger::store::Store;
use vsl_ledger::{Entry, Verifier};

pub(crate) struct Refold {
    store: Arc<dyn Store>,
    verifier: Option<Arc<dyn Verifier>>,
    pub(crate) state: State,
}

impl Refold {
    /// `state` is an empty one, which may know the ledger's clock corrections.
    pub(crate) fn new(
        store: Arc<dyn Store>,
        verifier: Option<Arc<dyn Verifier>>,
        state: State,
    ) -> Self {
        Self {
            store,
            verifier,
            state,
        }
    }

    /// As [`State::fold`]. After a clock correction it folds again, as the writers did.
    pub(crate) fn take(&mut self, entry: &Entry, record: &EntryRecord) -> Result<Folded, Error> {
        let folded = self.state.fold(entry, record, self.verifier.as_deref())?;
        if self.state.needs_refold() {
            self.refold_through(entry)?;
        }
        Ok(folded)
    }

    /// Gives what became of `last`.
    pub(super) fn refold_through(&mut self, last: &Entry) -> Result<Folded, Error> {
        loop {
            self.state = self.state.restarted();
            let (mut folded, mut is_same_ledger) = (Ok(Folded::Applied), false);
            let read = vsl_ledger::read(&*self.store, |entry| {
                is_same_ledger |= entry.checkpoint() == last.checkpoint();
                let is_wanted = entry.sequence() <= last.sequence() && !self.state.needs_refold();
                if let (Ok(_), Some(Ok(record))) =
                    (&folded, is_wanted.then(|| EntryRecord::of(entry)))
                {
                    let verifier = self.verifier.as_deref();
                    folded = (self.state.resume_at(entry))
                        .and_then(|()| self.state.fold(entry, &record, verifier));
                }
            });
            drop(read.map_err(vsl_ledger::Error::from)?);
            let folded = folded?;
            if !is_same_ledger {
                return Err(Error::Cut(last.checkpoint()));
            }
            if !self.state.needs_refold() {
                return Ok(folded);
            }
        }
    }
}
