//! Folds a ledger from its start, so that at each entry the state is the one its writer had.

use std::sync::Arc;

use vsl_judge::fold::Folded;
use vsl_judge::model::Error;
use vsl_judge::record::EntryRecord;
use vsl_judge::state::State;
use vsl_ledger::store::Store;
use vsl_ledger::{Entry, Verifier};

pub(crate) struct Refold {
    pub(super) store: Arc<dyn Store>,
    pub(super) verifier: Option<Arc<dyn Verifier>>,
    pub(crate) state: State,
}

impl Refold {
    /// As [`State::fold`]. After a clock correction it folds again, as the writers did.
    pub(crate) fn take(&mut self, entry: &Entry, record: &EntryRecord) -> Result<Folded, Error> {
        let folded = self.state.fold(entry, record, self.verifier.as_deref())?;
        if self.state.needs_refold() {
            self.refold_through(entry)?;
        }
        Ok(folded)
    }

    pub(super) fn refold_through(&mut self, last: &Entry) -> Result<(), Error> {
        loop {
            self.state = self.state.restarted();
            let (mut folded, mut is_same_ledger) = (Ok(()), false);
            let read = vsl_ledger::read(&*self.store, |entry| {
                is_same_ledger |= entry.checkpoint() == last.checkpoint();
                let is_wanted = entry.sequence() <= last.sequence() && !self.state.needs_refold();
                if let (Ok(()), Some(Ok(record))) =
                    (&folded, is_wanted.then(|| EntryRecord::of(entry)))
                {
                    let verifier = self.verifier.as_deref();
                    folded = self.state.fold(entry, &record, verifier).map(drop);
                }
            });
            drop(read.map_err(vsl_ledger::Error::from)?);
            folded?;
            if !is_same_ledger {
                return Err(Error::Cut(last.checkpoint()));
            }
            if !self.state.needs_refold() {
                return Ok(());
            }
        }
    }
}
