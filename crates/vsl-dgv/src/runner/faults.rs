//! A store and a rule that go wrong on demand.

use std::future;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use vsl_constructs::Invariant;
use vsl_governor::Action;
use vsl_governor::policy::Rule;
use vsl_ledger::store::{
    Durability, JsonlStore, Line, Sidecar, Source, Store, StoreError, Transaction, Visit,
};
use vsl_ledger::values::{Doomed, Values};

use super::scenario::FaultKind;
use crate::Error;

/// How long a gate waits for a stalled rule or a locked store: DGV's figure.
pub(super) const DEADLINE: Duration = Duration::from_millis(50);

/// The case's ledger file, with whichever fault is on.
pub(super) struct Faults {
    pub(super) store: FaultyStore,
    /// Another writer's lock on the file.
    lock: Option<Box<dyn Transaction>>,
}

impl Faults {
    pub(super) fn new(ledger: &Path) -> Self {
        Self {
            store: FaultyStore {
                file: JsonlStore::new(ledger).durability(Durability::Unflushed),
                fault: Arc::new(Mutex::new(FaultKind::None)),
            },
            lock: None,
        }
    }

    /// Ends the fault that was on, and starts this one.
    pub(super) fn set(&mut self, fault: FaultKind) -> Result<(), Error> {
        self.lock = None;
        *self.store.fault() = fault;
        if fault == FaultKind::LockedStore {
            self.lock = Some(self.store.file.begin().map_err(Error::invalid)?);
        }
        Ok(())
    }

    pub(super) fn is_stalling(&self) -> bool {
        *self.store.fault() == FaultKind::StalledRule
    }

    pub(super) fn is_any_on(&self) -> bool {
        *self.store.fault() != FaultKind::None
    }

    /// A rule that passes every action at once or, while it is stalled, never answers.
    pub(super) fn host_rule(&self) -> Result<Rule, Error> {
        let store = self.store.clone();
        let invariant = Invariant::new_async("host-rule", "", move |_: &Action| {
            if *store.fault() == FaultKind::StalledRule {
                Box::pin(future::pending())
            } else {
                Box::pin(future::ready(Ok(true)))
            }
        });
        Ok(Rule::invariant(invariant.map_err(Error::invalid)?, "1"))
    }
}

/// A file store that fails on demand. It keeps no snapshot, so a new gate reads the whole ledger.
#[derive(Clone, Debug)]
pub(super) struct FaultyStore {
    file: JsonlStore,
    fault: Arc<Mutex<FaultKind>>,
}

impl FaultyStore {
    pub(super) fn path(&self) -> &Path {
        self.file.path()
    }

    fn fault(&self) -> MutexGuard<'_, FaultKind> {
        self.fault.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Uses a short timeout only while the lock is known to be held, so that a busy machine cannot
    /// change a case's result.
    fn file(&self) -> JsonlStore {
        if *self.fault() == FaultKind::LockedStore {
            self.file.clone().lock_timeout(DEADLINE)
        } else {
            self.file.clone()
        }
    }
}

impl Source for FaultyStore {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.file().read(from, visit)
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        self.file().load(sidecar)
    }
}

impl Store for FaultyStore {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        let transaction = self.file().begin()?;
        if *self.fault() == FaultKind::FailingStore {
            return Ok(Box::new(FailingTransaction(transaction)));
        }
        Ok(transaction)
    }

    fn destroy(&self, doomed: &Doomed) -> Result<(), StoreError> {
        self.file().destroy(doomed)
    }

    fn drop_before(&self, entries: u64, first: Line<'_>) -> Result<(), StoreError> {
        self.file().drop_before(entries, first)
    }
}

/// A transaction that fails at its commit, after the action has been judged.
struct FailingTransaction(Box<dyn Transaction>);

impl Source for FailingTransaction {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.0.read(from, visit)
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        self.0.load(sidecar)
    }
}

impl Transaction for FailingTransaction {
    fn append(&mut self, line: &[u8]) -> Result<u64, StoreError> {
        self.0.append(line)
    }

    fn commit(self: Box<Self>) -> Result<(), StoreError> {
        Err(StoreError::new(
            "cannot write the ledger",
            "the case made the store fail",
        ))
    }

    fn keep_values(&mut self, sequence: u64, values: &Values) -> Result<bool, StoreError> {
        self.0.keep_values(sequence, values)
    }

    fn keep_seal(&mut self, entries: u64, seal: &[u8]) -> bool {
        self.0.keep_seal(entries, seal)
    }
}
