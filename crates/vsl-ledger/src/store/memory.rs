//! A store that lasts as long as the process.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::{
    Beside, Bookmark, Durability, Line, Sidecar, Source, Store, StoreError, Transaction, Visit,
};
use crate::parts::{Doomed, Values, seal_lines};

/// A ledger in memory, for tests and trials. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    /// By position.
    lines: Mutex<BTreeMap<u64, Arc<[u8]>>>,
    /// By sequence.
    values: Mutex<BTreeMap<u64, Values>>,
    seals: Mutex<BTreeMap<u64, Vec<u8>>>,
    snapshot: Mutex<Option<Vec<u8>>>,
    sidecars: Mutex<BTreeMap<Sidecar, Vec<u8>>>,
    bookmarks: Mutex<BTreeMap<String, Arc<Marked>>>,
    locked: Mutex<bool>,
    unlocked: Condvar,
}

impl MemoryStore {
    /// An empty ledger.
    pub fn new() -> Self {
        Self::default()
    }

    fn end(&self) -> u64 {
        lock(&self.0.lines)
            .last_key_value()
            .map_or(0, |(last, _)| last + 1)
    }
}

impl Source for MemoryStore {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        let first = lock(&self.0.lines)
            .first_key_value()
            .map_or(0, |(first, _)| *first);
        for position in from.max(first)..self.end() {
            // The lock is not held during the visit, which may itself use the store.
            let line = lock(&self.0.lines).get(&position).cloned();
            let line = line.ok_or_else(StoreError::overtaken)?;
            if visit(Line::new(position, &line).with(self)).is_break() {
                break;
            }
        }
        Ok(())
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(lock(&self.0.sidecars).get(&sidecar).cloned())
    }
}

impl Beside for MemoryStore {
    fn values(&self, sequence: u64) -> Result<Values, StoreError> {
        Ok(lock(&self.0.values)
            .get(&sequence)
            .cloned()
            .unwrap_or_default())
    }

    fn seal(&self, entries: u64) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(lock(&self.0.seals).get(&entries).cloned())
    }
}

impl Store for MemoryStore {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        let unlocked = self
            .0
            .unlocked
            .wait_while(lock(&self.0.locked), |locked| *locked);
        *unlocked.unwrap_or_else(PoisonError::into_inner) = true;
        Ok(Box::new(Appending {
            store: self.clone(),
            queued: Vec::new(),
            values: Vec::new(),
            seal: None,
            sidecars: Vec::new(),
        }))
    }

    fn load_snapshot(&self) -> Option<Vec<u8>> {
        lock(&self.0.snapshot).clone()
    }

    fn save_snapshot(&self, snapshot: &[u8]) -> Result<(), StoreError> {
        *lock(&self.0.snapshot) = Some(snapshot.to_vec());
        Ok(())
    }

    fn bookmark(&self, name: &str) -> Result<Box<dyn Bookmark>, StoreError> {
        let marked = Arc::clone(lock(&self.0.bookmarks).entry(name.to_owned()).or_default());
        Ok(Box::new(MemoryBookmark {
            marked,
            holds: false,
        }))
    }

    fn destroy(&self, doomed: &Doomed) -> Result<(), StoreError> {
        lock(&self.0.values).retain(|sequence, values| {
            values.destroy(*sequence, doomed);
            !values.is_empty()
        });
        for seal in lock(&self.0.seals).values_mut() {
            *seal = seal_lines::without(seal, doomed).unwrap_or_else(|| std::mem::take(seal));
        }
        *lock(&self.0.snapshot) = None;
        Ok(())
    }

    fn drop_before(&self, entries: u64, first: Line<'_>) -> Result<(), StoreError> {
        let _locked = self.begin()?;
        let mut lines = lock(&self.0.lines);
        if lines
            .get(&first.position())
            .is_none_or(|it| **it != *first.bytes())
        {
            return Err(StoreError::new(
                "cannot shorten the ledger",
                "it changed meanwhile",
            ));
        }
        lines.retain(|position, _| *position >= first.position());
        lock(&self.0.values).retain(|sequence, _| *sequence >= entries);
        lock(&self.0.seals).retain(|sealed, _| *sealed >= entries);
        Ok(())
    }
}

#[derive(Debug, Default)]
struct Marked {
    line: Mutex<Vec<u8>>,
    is_held: AtomicBool,
}

#[derive(Debug)]
struct MemoryBookmark {
    marked: Arc<Marked>,
    holds: bool,
}

impl Bookmark for MemoryBookmark {
    fn is_saved(&mut self) -> Result<bool, StoreError> {
        Ok(!lock(&self.marked.line).is_empty())
    }

    fn try_hold(&mut self) -> Result<bool, StoreError> {
        self.holds = self.holds || !self.marked.is_held.swap(true, Ordering::SeqCst);
        Ok(self.holds)
    }

    fn load(&mut self) -> Result<Vec<u8>, StoreError> {
        Ok(lock(&self.marked.line).clone())
    }

    fn save(&mut self, line: &[u8], _: Durability) -> Result<(), StoreError> {
        *lock(&self.marked.line) = line.to_vec();
        Ok(())
    }
}

impl Drop for MemoryBookmark {
    fn drop(&mut self) {
        if self.holds {
            self.marked.is_held.store(false, Ordering::SeqCst);
        }
    }
}

struct Appending {
    store: MemoryStore,
    queued: Vec<Arc<[u8]>>,
    values: Vec<(u64, Values)>,
    seal: Option<(u64, Vec<u8>)>,
    sidecars: Vec<(Sidecar, Vec<u8>)>,
}

impl Source for Appending {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.store.read(from, visit)
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        self.store.load(sidecar)
    }
}

impl Transaction for Appending {
    fn append(&mut self, line: &[u8]) -> Result<u64, StoreError> {
        let position = self.store.end() + self.queued.len() as u64;
        self.queued.push(line.into());
        Ok(position)
    }

    fn commit(mut self: Box<Self>) -> Result<(), StoreError> {
        let end = self.store.end();
        lock(&self.store.0.seals).extend(self.seal.take());
        lock(&self.store.0.values).extend(self.values.drain(..));
        lock(&self.store.0.lines).extend((end..).zip(self.queued.drain(..)));
        lock(&self.store.0.sidecars).extend(self.sidecars.drain(..));
        Ok(())
    }

    fn keep_values(&mut self, sequence: u64, values: &Values) -> Result<bool, StoreError> {
        self.values
            .extend((!values.is_empty()).then(|| (sequence, values.clone())));
        Ok(true)
    }

    fn keep_seal(&mut self, entries: u64, seal: &[u8]) -> bool {
        self.seal = Some((entries, seal.to_vec()));
        true
    }

    fn keep(&mut self, sidecar: Sidecar, bytes: &[u8]) -> bool {
        self.sidecars.push((sidecar, bytes.to_vec()));
        true
    }
}

impl Drop for Appending {
    fn drop(&mut self) {
        *lock(&self.store.0.locked) = false;
        self.store.0.unlocked.notify_one();
    }
}

/// No caller's code runs under these locks, so a panic cannot leave their data half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
