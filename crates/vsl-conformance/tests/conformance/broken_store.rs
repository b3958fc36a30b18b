//! A store with one flaw.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use parking_lot::Mutex;
use vsl_ledger::store::{
    Bookmark, Line, MemoryStore, Sidecar, Source, Store, StoreError, Transaction, Visit,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    None,
    MixesUpNames,
    SortsLines,
    ReadsOnePage,
    TrimsLines,
    ReplacesInvalidText,
    CutsLongLines,
    ForgetsOnReopening,
    KeepsTheFirstSnapshot,
    LosesSidecars,
    CreatesOnLooking,
    StartsAtOne,
    PromisesWrongPositions,
    RoundsPositionsDown,
    TakesPositionsAsSigned,
    IgnoresBreaks,
    SeesItsOwnLines,
    ShowsQueuedLines,
    CommitsOnDrop,
    LocksOnlyItsHandle,
    ReadsBeforeLocking,
    CommitsLineByLine,
    SkipsRepeatedHashes,
    PanicsOnSnapshots,
    HoldsBookmarksAlone,
}

/// Opens ledgers by name. Line `n` has position `10 * n`.
pub(crate) fn opener(flaw: Flaw) -> impl FnMut(&str) -> Result<Broken, StoreError> {
    let mut ledgers = HashMap::<String, Broken>::new();
    move |name| {
        let name = if flaw == Flaw::MixesUpNames {
            name.trim_end_matches(char::is_numeric)
        } else {
            name
        };
        let new = || Broken {
            flaw,
            data: Arc::default(),
            lock: MemoryStore::new(),
        };
        let ledger = ledgers.entry(name.to_owned()).or_insert_with(new).clone();
        Ok(match flaw {
            Flaw::ForgetsOnReopening => new(),
            Flaw::LocksOnlyItsHandle => Broken {
                lock: MemoryStore::new(),
                ..ledger
            },
            _ => ledger,
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Broken {
    flaw: Flaw,
    data: Arc<Mutex<Data>>,
    /// Only its transactions' mutual exclusion is used.
    lock: MemoryStore,
}

#[derive(Debug, Default)]
struct Data {
    lines: Vec<Arc<[u8]>>,
    snapshot: Option<Vec<u8>>,
    was_sought: bool,
}

impl Broken {
    fn lines(&self) -> Vec<Arc<[u8]>> {
        self.data.lock().lines.clone()
    }

    fn position(&self, index: usize) -> u64 {
        index as u64 * 10 + u64::from(self.flaw == Flaw::StartsAtOne)
    }

    fn visit(&self, mut lines: Vec<Arc<[u8]>>, mut from: u64, visit: &mut Visit<'_>) {
        match self.flaw {
            Flaw::SortsLines => lines.sort(),
            Flaw::ReadsOnePage => lines.truncate(1000),
            Flaw::RoundsPositionsDown => from -= from % 10,
            Flaw::TakesPositionsAsSigned if from.cast_signed() < 0 => from = 0,
            Flaw::SkipsRepeatedHashes => lines.dedup_by(|later, earlier| {
                let first = "\"prev_hash\": \"0000";
                [later, earlier]
                    .iter()
                    .all(|line| line.len() < 1000 && String::from_utf8_lossy(line).contains(first))
            }),
            _ => {}
        }
        for (index, line) in lines
            .iter()
            .enumerate()
            .filter(|(index, _)| self.position(*index) >= from)
        {
            if visit(Line::new(self.position(index), line)).is_break()
                && self.flaw != Flaw::IgnoresBreaks
            {
                break;
            }
        }
    }
}

impl Source for Broken {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.visit(self.lines(), from, visit);
        Ok(())
    }
}

impl Store for Broken {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        let early = self.lines();
        let lock = self.lock.begin()?;
        let seen = if self.flaw == Flaw::ReadsBeforeLocking {
            early
        } else {
            self.lines()
        };
        Ok(Box::new(Open {
            store: self.clone(),
            seen,
            queued: Vec::new(),
            _lock: lock,
        }))
    }

    fn bookmark(&self, name: &str) -> Result<Box<dyn Bookmark>, StoreError> {
        if self.flaw == Flaw::HoldsBookmarksAlone {
            return MemoryStore::new().bookmark(name);
        }
        Err(StoreError::new("cannot keep a cursor", "it keeps none"))
    }

    fn begin_existing(&self) -> Result<Box<dyn Transaction>, StoreError> {
        if self.flaw == Flaw::CreatesOnLooking
            && !std::mem::replace(&mut self.data.lock().was_sought, true)
        {
            return Err(StoreError::absent("this name"));
        }
        self.begin()
    }

    fn load_snapshot(&self) -> Option<Vec<u8>> {
        self.data.lock().snapshot.clone()
    }

    fn save_snapshot(&self, snapshot: &[u8]) -> Result<(), StoreError> {
        assert_ne!(self.flaw, Flaw::PanicsOnSnapshots);
        let saved = &mut self.data.lock().snapshot;
        if saved.is_none() || self.flaw != Flaw::KeepsTheFirstSnapshot {
            *saved = Some(snapshot.to_vec());
        }
        Ok(())
    }
}

struct Open {
    store: Broken,
    seen: Vec<Arc<[u8]>>,
    queued: Vec<Arc<[u8]>>,
    _lock: Box<dyn Transaction>,
}

impl Source for Open {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        let own = if self.store.flaw == Flaw::SeesItsOwnLines {
            &self.queued[..]
        } else {
            &[]
        };
        self.store.visit([&self.seen, own].concat(), from, visit);
        Ok(())
    }
}

impl Transaction for Open {
    fn append(&mut self, line: &[u8]) -> Result<u64, StoreError> {
        let position = self.store.position(self.seen.len() + self.queued.len());
        let line: Arc<[u8]> = match self.store.flaw {
            Flaw::TrimsLines => line.trim_ascii_end().into(),
            Flaw::ReplacesInvalidText => String::from_utf8_lossy(line).as_bytes().into(),
            Flaw::CutsLongLines => line[..line.len().min(16 << 20)].into(),
            _ => line.into(),
        };
        if self.store.flaw == Flaw::ShowsQueuedLines {
            self.store.data.lock().lines.push(line.clone());
        }
        self.queued.push(line);
        Ok(if self.store.flaw == Flaw::PromisesWrongPositions {
            position / 10
        } else {
            position
        })
    }

    fn keep(&mut self, _: Sidecar, _: &[u8]) -> bool {
        self.store.flaw == Flaw::LosesSidecars
    }

    fn commit(mut self: Box<Self>) -> Result<(), StoreError> {
        let mut queued = std::mem::take(&mut self.queued);
        if self.store.flaw == Flaw::CommitsLineByLine && !queued.is_empty() {
            self.store.data.lock().lines.push(queued.remove(0));
            sleep(Duration::from_millis(10));
        }
        if self.store.flaw != Flaw::ShowsQueuedLines {
            self.store.data.lock().lines.extend(queued);
        }
        Ok(())
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        if self.store.flaw == Flaw::CommitsOnDrop {
            self.store.data.lock().lines.append(&mut self.queued);
        }
    }
}
