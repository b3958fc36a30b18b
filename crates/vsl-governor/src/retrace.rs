//! Folds a ledger from its start, so that at each entry the state is the one its writer had.

use std::sync::Arc;

use vsl_ledger::store::Store;
use vsl_ledger::{Entry, EntryType};

use crate::record::Record;
use crate::state::State;
use crate::{Error, Verifier};

pub(crate) struct Retrace {
    pub(crate) store: Arc<dyn Store>,
    verifier: Option<Arc<dyn Verifier>>,
    pub(crate) state: State,
}

impl Retrace {
    pub(crate) fn new(store: Arc<dyn Store>, verifier: Option<Arc<dyn Verifier>>) -> Self {
        Self {
            store,
            verifier,
            state: State::default(),
        }
    }

    /// As [`State::take`]. After a clock correction it folds again, as the writers did.
    pub(crate) fn take(
        &mut self,
        entry: &Entry,
        record: Option<&Record>,
    ) -> Result<Result<(), String>, Error> {
        let authorised = self.state.take(entry, record, self.verifier.as_deref())?;
        if self.state.time.needs_refold() {
            self.refold_through(entry)?;
        }
        Ok(authorised)
    }

    fn refold_through(&mut self, last: &Entry) -> Result<(), Error> {
        loop {
            self.state = self.state.restarted();
            let (mut folded, mut is_same_ledger) = (Ok(()), false);
            let read = vsl_ledger::read(&*self.store, |entry| {
                is_same_ledger |= entry.checkpoint() == last.checkpoint();
                let is_wanted =
                    entry.sequence() <= last.sequence() && !self.state.time.needs_refold();
                if let (Ok(()), Some(Ok(record))) = (&folded, is_wanted.then(|| Record::of(entry)))
                {
                    let verifier = self.verifier.as_deref();
                    folded = self.state.take(entry, record.as_ref(), verifier).map(drop);
                }
            });
            drop(read.map_err(vsl_ledger::Error::from)?);
            folded?;
            if !is_same_ledger {
                return Err(Error::Cut(last.checkpoint()));
            }
            if !self.state.time.needs_refold() {
                return Ok(());
            }
        }
    }
}

/// Tells which entries lack authority. It folds nothing until a policy has members.
pub(crate) struct Acts {
    retrace: Retrace,
    has_begun: bool,
}

impl Acts {
    pub(crate) fn new(retrace: Retrace) -> Self {
        Self {
            retrace,
            has_begun: false,
        }
    }

    /// Whether the next entry's signature will be checked.
    pub(crate) fn checks_signatures(&self) -> bool {
        self.has_begun && self.retrace.state.members().is_some()
    }

    /// Takes each entry in turn. The inner error says why this one has no effect.
    pub(crate) fn check(&mut self, entry: &Entry) -> Result<Result<(), String>, Error> {
        if entry.sequence() == 0 {
            (self.retrace.state, self.has_begun) = (State::default(), false);
        }
        if !self.has_begun {
            self.has_begun = names_members(entry);
            if !self.has_begun {
                return Ok(Ok(()));
            }
            if entry.sequence() > 0 {
                return self.retrace.refold_through(entry).map(Ok);
            }
        }
        match Record::of(entry) {
            Ok(record) => self.retrace.take(entry, record.as_ref()),
            Err(unknown) => Ok(Err(unknown.to_string())),
        }
    }
}

fn names_members(entry: &Entry) -> bool {
    entry.entry_type() == EntryType::SpecificationUpdate
        && matches!(Record::of(entry), Ok(Some(Record::Activation(activation)))
            if !activation.policy.authority.members.is_empty())
}
