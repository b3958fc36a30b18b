//! A ledger file that a test can take down or hold up.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex};

use vsl_ledger::store::{JsonlStore, Line, Source, Store, StoreError, Transaction, Visit};
use vsl_ledger::values::Doomed;

#[derive(Clone, Debug)]
pub(crate) struct Faulty(pub(crate) JsonlStore, pub(crate) Arc<Faults>);

#[derive(Debug, Default)]
pub(crate) struct Faults {
    pub(crate) is_down: AtomicBool,
    pub(crate) is_locked: AtomicBool,
    /// Outside transactions.
    pub(crate) lines_read: AtomicUsize,
    pub(crate) reading: Gate,
    pub(crate) writing: Gate,
}

#[derive(Debug, Default)]
pub(crate) struct Gate {
    is_shut: Mutex<bool>,
    opened: Condvar,
    waiting: AtomicUsize,
}

impl Gate {
    pub(crate) fn shut(&self, is_shut: bool) {
        *self.is_shut.lock().unwrap() = is_shut;
        self.opened.notify_all();
    }

    pub(crate) fn waiting(&self) -> usize {
        self.waiting.load(SeqCst)
    }
}

impl Faulty {
    fn pass(&self, gate: &Gate) -> Result<(), StoreError> {
        let is_shut = gate.is_shut.lock().unwrap();
        gate.waiting.fetch_add(1, SeqCst);
        let is_shut = gate.opened.wait_while(is_shut, |is_shut| *is_shut);
        gate.waiting.fetch_sub(1, SeqCst);
        drop(is_shut);
        if self.1.is_down.load(SeqCst) {
            return Err(StoreError::new("cannot reach db.internal", "it is down"));
        }
        Ok(())
    }
}

impl Source for Faulty {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.pass(&self.1.reading)?;
        self.0.read(from, &mut |line| {
            self.1.lines_read.fetch_add(1, SeqCst);
            visit(line)
        })
    }
}

impl Store for Faulty {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        self.pass(&self.1.writing)?;
        if self.1.is_locked.load(SeqCst) {
            return Err(StoreError::new("cannot lock", "another writer holds it"));
        }
        self.0.begin()
    }

    fn destroy(&self, doomed: &Doomed) -> Result<(), StoreError> {
        self.0.destroy(doomed)
    }

    fn drop_before(&self, entries: u64, first: Line<'_>) -> Result<(), StoreError> {
        self.0.drop_before(entries, first)
    }
}
