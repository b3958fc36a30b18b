//! A store whose snapshot or pages can be lost, damaged or rolled back, that can fail to erase, and that
//! counts the lines read.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use vsl_ledger::store::{
    Beside as _, Line, MemoryStore, Pages, Sidecar, Source, Store, StoreError, Transaction, Visit,
};
use vsl_ledger::values::{Doomed, Values, value_lines};
use vsl_ledger::{Draft, Ledger};

use crate::pages::TestPages;

/// A governor saves a snapshot on opening and closing if the last is this many entries behind.
const SNAPSHOT_LAG: usize = 256;
const PAGES_LAG: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Damage {
    Delete,
    /// Keeps this many thousandths of it.
    Truncate(usize),
    /// Flips the lowest bit of the byte this many thousandths in, so that a digit stays a digit.
    Flip(usize),
    /// Puts back the snapshot from before the latest.
    RollBack,
}

impl Damage {
    /// Does the like to some pages, and returns whether there were any.
    fn befall(self, pages: &TestPages) -> bool {
        let mut held = pages.held.lock().unwrap();
        let count = held.len();
        match self {
            _ if count == 0 => return false,
            Self::Delete => held.clear(),
            Self::Truncate(part) => {
                let first_lost = *held.keys().nth(count * part / 1000).unwrap();
                held.retain(|number, _| *number < first_lost);
            }
            Self::Flip(part) => {
                let page = held.values_mut().nth(count * part / 1000).unwrap();
                let middle = page.len() / 2;
                page[middle] ^= 1;
            }
            // As a copy that was made during a save has them.
            Self::RollBack => {
                held.extend(pages.before.lock().unwrap().clone().into_iter().step_by(2));
            }
        }
        true
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TestStore {
    lines: MemoryStore,
    snapshots: Arc<Mutex<Snapshots>>,
    pages: Option<Arc<TestPages>>,
    lines_read: Arc<AtomicU64>,
    is_jammed: Arc<AtomicBool>,
}

#[derive(Debug, Default)]
struct Snapshots {
    current: Option<Vec<u8>>,
    saved: Vec<Vec<u8>>,
}

impl TestStore {
    pub(crate) fn new(has_pages: bool) -> Self {
        Self {
            pages: has_pages.then(Arc::default),
            ..Self::default()
        }
    }

    pub(crate) fn has_pages(&self) -> bool {
        self.pages.is_some()
    }

    /// The same lines, with no snapshot.
    pub(crate) fn without_snapshot(&self) -> Self {
        Self {
            lines: self.lines.clone(),
            is_jammed: self.is_jammed.clone(),
            ..Self::default()
        }
    }

    /// While it is jammed, it destroys no value in clear and drops no line.
    pub(crate) fn jam(&self, is_jammed: bool) {
        self.is_jammed.store(is_jammed, Ordering::SeqCst);
    }

    pub(crate) fn is_jammed(&self) -> bool {
        self.is_jammed.load(Ordering::SeqCst)
    }

    /// Every line, value and seal that it holds, whether or not a reader would ask for it, and the
    /// snapshot.
    pub(crate) fn contents(&self, entries: u64) -> String {
        let mut bytes = self.load_snapshot().unwrap_or_default();
        if let Some(pages) = &self.pages {
            bytes.extend(pages.held.lock().unwrap().values().flatten());
        }
        let mut add = |line: Line<'_>| {
            bytes.extend(line.bytes());
            ControlFlow::Continue(())
        };
        self.lines.read(0, &mut add).unwrap();
        for sequence in 0..=entries {
            value_lines(sequence, &self.lines.values(sequence).unwrap(), &mut bytes);
            bytes.extend(self.lines.seal(sequence).unwrap().unwrap_or_default());
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Returns whether there was a snapshot to do that to.
    pub(crate) fn damage(&self, damage: Damage) -> bool {
        if let Some(pages) = &self.pages {
            return damage.befall(pages);
        }
        let Snapshots { current, saved } = &mut *self.snapshots.lock().unwrap();
        let Some(bytes) = current.as_mut().filter(|bytes| !bytes.is_empty()) else {
            return false;
        };
        let len = bytes.len();
        match damage {
            Damage::Delete => *current = None,
            Damage::Truncate(part) => bytes.truncate(len * part / 1000),
            Damage::Flip(part) => bytes[len * part / 1000] ^= 1,
            Damage::RollBack => match saved.iter().nth_back(1) {
                Some(older) => bytes.clone_from(older),
                None => return false,
            },
        }
        true
    }

    /// Makes a snapshot due, with another library's entries. They change no state.
    pub(crate) fn pad(&self) {
        let mut ledger = Ledger::new(Arc::new(self.lines.clone()));
        let mut writer = ledger.begin(|_| {}).unwrap();
        for _ in 0..if self.has_pages() {
            PAGES_LAG
        } else {
            SNAPSHOT_LAG
        } {
            let draft = Draft::monitor("other", false);
            writer.push(draft, 0.0).unwrap();
        }
        writer.commit().unwrap();
    }

    pub(crate) fn len(&self) -> u64 {
        let mut len = 0;
        let mut count = |_: Line<'_>| {
            len += 1;
            ControlFlow::Continue(())
        };
        self.lines.read(0, &mut count).unwrap();
        len
    }

    /// Runs `open`, and says whether it read less than the whole ledger.
    pub(crate) fn skips_lines<T>(&self, open: impl FnOnce() -> T) -> (T, bool) {
        self.lines_read.store(0, Ordering::SeqCst);
        let opened = open();
        (opened, self.lines_read.load(Ordering::SeqCst) < self.len())
    }
}

impl Source for TestStore {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.lines.read(from, &mut |line| {
            self.lines_read.fetch_add(1, Ordering::SeqCst);
            visit(line)
        })
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        self.lines.load(sidecar)
    }
}

impl Store for TestStore {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        Ok(Box::new(Counted(self.clone(), self.lines.begin()?)))
    }

    fn pages(&self) -> Option<Arc<dyn Pages>> {
        Some(self.pages.clone()?)
    }

    fn load_snapshot(&self) -> Option<Vec<u8>> {
        self.snapshots.lock().unwrap().current.clone()
    }

    fn save_snapshot(&self, snapshot: &[u8]) -> Result<(), StoreError> {
        let mut snapshots = self.snapshots.lock().unwrap();
        snapshots.current = Some(snapshot.to_vec());
        snapshots.saved.push(snapshot.to_vec());
        Ok(())
    }

    fn destroy(&self, doomed: &Doomed) -> Result<(), StoreError> {
        if self.is_jammed() && !doomed.said.is_empty() {
            return Err(StoreError::new("cannot erase", "it is jammed"));
        }
        self.snapshots.lock().unwrap().current = None;
        self.lines.destroy(doomed)
    }

    fn drop_before(&self, entries: u64, first: Line<'_>) -> Result<(), StoreError> {
        if self.is_jammed() {
            return Err(StoreError::new("cannot archive", "it is jammed"));
        }
        self.lines.drop_before(entries, first)
    }
}

/// A transaction whose reads are counted too.
struct Counted(TestStore, Box<dyn Transaction>);

impl Source for Counted {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.0.read(from, visit)
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        self.1.load(sidecar)
    }
}

impl Transaction for Counted {
    /// It keeps no tip, since the test cuts lines off as a crash would.
    fn keep(&mut self, sidecar: Sidecar, bytes: &[u8]) -> bool {
        sidecar == Sidecar::Key && self.1.keep(sidecar, bytes)
    }

    fn append(&mut self, line: &[u8]) -> Result<u64, StoreError> {
        self.1.append(line)
    }

    fn commit(self: Box<Self>) -> Result<(), StoreError> {
        self.1.commit()
    }

    fn keep_values(&mut self, sequence: u64, values: &Values) -> Result<bool, StoreError> {
        self.1.keep_values(sequence, values)
    }

    fn keep_seal(&mut self, entries: u64, seal: &[u8]) -> bool {
        self.1.keep_seal(entries, seal)
    }
}
