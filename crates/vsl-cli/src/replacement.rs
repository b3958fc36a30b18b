//! A new ledger in the place of one that is lost.
//!
//! The lost one's tip, pages and snapshot keep an older copy from passing for it, and would have the new
//! one taken for it, cut short. So they are hidden, and stay until the new one's first entry is durable.

use std::ops::ControlFlow;
use std::time::SystemTime;

use vsl_front::ledger::AnyStore;
use vsl_ledger::store::{Sidecar, Source, Store, StoreError, Transaction, Visit};
use vsl_ledger::values::Values;

const CANNOT: &str = "cannot start a new ledger";

#[derive(Debug)]
pub(crate) struct Replacement(pub(crate) AnyStore);

struct FirstWrite {
    store: AnyStore,
    transaction: Box<dyn Transaction>,
    old_tip: Option<Vec<u8>>,
    has_lines: bool,
}

impl Replacement {
    /// Whether a failed write has left a file with no whole entry, which looks like a cut ledger.
    pub(crate) fn is_stub(store: &AnyStore) -> bool {
        let mut has_entry = false;
        let read = store.read(0, &mut |line| {
            has_entry = line.is_terminated();
            ControlFlow::Break(())
        });
        store.file().is_some() && read.is_ok() && !has_entry
    }
}

/// It is empty until it is written to.
impl Source for Replacement {
    fn read(&self, _: u64, _: &mut Visit<'_>) -> Result<(), StoreError> {
        Ok(())
    }
}

impl Store for Replacement {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        let (transaction, mut is_back) = (self.0.begin()?, false);
        transaction.read(0, &mut |_| {
            is_back = true;
            ControlFlow::Break(())
        })?;
        if is_back {
            let why = "one has just been put there; try again";
            return Err(StoreError::new(CANNOT, why));
        }
        Ok(Box::new(FirstWrite {
            store: self.0.clone(),
            // Asking also has the store open what it will overwrite.
            old_tip: transaction.load(Sidecar::Tip)?,
            transaction,
            has_lines: false,
        }))
    }
}

impl Source for FirstWrite {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.transaction.read(from, visit)
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        match sidecar {
            Sidecar::Tip | Sidecar::Snapshot => Ok(None),
            Sidecar::Key => self.transaction.load(sidecar),
        }
    }
}

impl Transaction for FirstWrite {
    fn append(&mut self, line: &[u8]) -> Result<u64, StoreError> {
        self.has_lines = true;
        self.transaction.append(line)
    }

    fn commit(self: Box<Self>) -> Result<(), StoreError> {
        if !self.has_lines {
            return Ok(());
        }
        self.transaction.commit()?;
        // A store may let its tip lag, and then the state is still the better evidence.
        if self.store.load(Sidecar::Tip)? == self.old_tip {
            return Err(StoreError::new(
                CANNOT,
                "the lost one's tip cannot be written",
            ));
        }
        self.store.save_snapshot(&[])?;
        self.store.pages().map_or(Ok(()), |it| it.clear())
    }

    fn keep(&mut self, sidecar: Sidecar, bytes: &[u8]) -> bool {
        self.transaction.keep(sidecar, bytes)
    }

    fn now(&self) -> Option<SystemTime> {
        self.transaction.now()
    }

    fn keep_values(&mut self, sequence: u64, values: &Values) -> Result<bool, StoreError> {
        self.transaction.keep_values(sequence, values)
    }

    fn keep_seal(&mut self, entries: u64, seal: &[u8]) -> bool {
        self.transaction.keep_seal(entries, seal)
    }
}
