//! Keeps the state equal to the fold of the ledger, and saves it so that opening need not fold all.

use std::sync::Arc;
use std::time::{Duration, Instant};

use vsl_judge::model::Error;
use vsl_judge::record::EntryRecord;
use vsl_judge::retention::Wish;
use vsl_judge::state::State;
use vsl_ledger::seal::Seal;
use vsl_ledger::store::Store;
use vsl_ledger::{Cursor, Digest, Entry, Ledger, Verifier, Writer};

/// Change the number whenever the state, or the fold that makes it, changes.
const SNAPSHOT_HEADER: &str = "vsl-snapshot 3";

/// After this long, others may have written so much that it is folded before the lock is taken.
const STALE_AFTER: Duration = Duration::from_secs(1);
/// How often that early fold is repeated while others go on writing.
const MAX_CATCH_UPS: usize = 4;

/// Toward the next snapshot, a long entry counts as one for each this many bytes.
const BYTES_PER_ENTRY: u64 = 4096;

pub(crate) struct StateCache {
    store: Arc<dyn Store>,
    ledger: Ledger,
    verifier: Option<Arc<dyn Verifier>>,
    /// `None` until it is first needed, and again whenever it can no longer be trusted.
    fold: Option<Cached>,
    /// How many entries the store's snapshot covers, as far as this process knows.
    snapshotted: u64,
    /// Whether the last transaction succeeded. If it found the ledger cut, the old snapshot is the
    /// evidence, and must not be replaced.
    committed: bool,
    /// When the store was last read to its end, or the attempt began.
    looked: Instant,
    /// The store's snapshot may hold values that have been erased since it was made.
    is_outdated: bool,
    /// How many entries were archived when the fold last started again for its seal's sake.
    resealed: u64,
    /// Whether a missing ledger may be started. Once one has been met, it may not.
    pub(super) creates: bool,
}

#[derive(Default)]
struct Cached {
    state: State,
    /// Whether any entry has gone into the state.
    begun: bool,
    /// How much has been read since the last snapshot.
    bytes_read: u64,
    /// A record that cannot be understood. Nothing after it can be judged.
    fault: Option<Error>,
}

impl StateCache {
    pub(crate) fn new(store: Arc<dyn Store>, verifier: Option<Arc<dyn Verifier>>) -> Self {
        Self {
            ledger: Ledger::new(Arc::clone(&store)),
            store,
            verifier,
            fold: None,
            snapshotted: 0,
            committed: false,
            looked: Instant::now(),
            is_outdated: false,
            resealed: 0,
            creates: false,
        }
    }

    /// Folds what is new, without taking the writers' lock.
    pub(crate) fn read(&mut self) -> Result<(&State, &Ledger), Error> {
        self.looked = Instant::now();
        let is_loaded = self.fold.is_none();
        let mut fold = self.fold.take().unwrap_or_else(|| self.load());
        let loaded = (is_loaded && fold.begun).then(|| fold.state.values_changed());
        let read = loop {
            let read = self
                .ledger
                .catch_up(|entry| fold.take_in(entry, self.verifier.as_deref()));
            if read.is_err() || !must_restart(&fold.state, self.resealed) {
                break read;
            }
            if fold.state.wants_seal() {
                self.resealed = fold.state.archived().0;
            }
            fold.restart(&mut self.ledger);
        };
        self.is_outdated |= loaded.is_some_and(|it| it != fold.state.values_changed());
        let fold = self.fold.insert(fold);
        read?;
        fold.fault
            .clone()
            .map_or(Ok((&fold.state, &self.ledger)), Err)
    }

    /// Locks the ledger, folds what is new, and hands both to `work`, which must commit what it
    /// applies to the state. If it fails or panics, the state is folded again from the store.
    pub(crate) fn write(
        &mut self,
        work: impl FnOnce(Writer<'_>, &mut State) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.committed = false;
        loop {
            // A long fold must not hold up other writers. Any real failure recurs below.
            for _ in 0..MAX_CATCH_UPS {
                if !self.is_stale() || self.read().is_err() {
                    break;
                }
            }
            self.looked = Instant::now();
            let mut fold = self.fold.take().unwrap_or_default();
            let resealed = self.resealed;
            let take_in = |entry: &Entry| fold.take_in(entry, self.verifier.as_deref());
            let writer = if self.creates {
                self.ledger.begin(take_in)
            } else {
                self.ledger.begin_existing(take_in)
            };
            let writer = writer.map_err(Error::from);
            match writer.and_then(|writer| fold.fault.clone().map_or(Ok(writer), Err)) {
                Ok(_) if must_restart(&fold.state, resealed) => self.fold = Some(fold),
                Ok(writer) => {
                    work(writer, &mut fold.state)?;
                    fold.begun = self.ledger.cursor().entries() > 0;
                    self.creates &= !fold.begun;
                    (self.fold, self.committed) = (Some(fold), true);
                    return Ok(());
                }
                Err(error) => {
                    self.fold = Some(fold);
                    return Err(error);
                }
            }
        }
    }

    /// The fold so far, unless it cannot be trusted.
    pub(crate) fn state(&self) -> Option<&State> {
        (self
            .fold
            .as_ref()
            .filter(|it| it.fault.is_none() && !it.state.needs_refold()))
        .map(|it| &it.state)
    }

    /// Notes that the store has no snapshot any more.
    pub(crate) fn forget_snapshot(&mut self) {
        self.snapshotted = 0;
    }

    /// Saves a snapshot if the last one is at least `lag` entries behind. Failing to is harmless.
    pub(crate) fn snapshot_if_behind(&mut self, lag: impl FnOnce(&State) -> u64) {
        let Some((state, fold)) = self
            .state()
            .zip(self.fold.as_ref())
            .filter(|_| self.committed)
        else {
            return;
        };
        let behind = (self.ledger.cursor().entries())
            .saturating_sub(self.snapshotted.max(state.archived().0));
        if behind.max(fold.bytes_read / BYTES_PER_ENTRY) < lag(state) && !self.is_outdated {
            return;
        }
        // Another process may erase what this state holds, before or while it is saved.
        let mut saved = None;
        while let Ok((state, ledger)) = self.read()
            && saved.replace(state.values_changed()) != Some(state.values_changed())
        {
            let cursor = ledger.cursor();
            if let Some(snapshot) = encode_snapshot(cursor, state) {
                let _ = self.store.save_snapshot(&snapshot);
            }
            (self.snapshotted, self.is_outdated) = (cursor.entries(), false);
            self.fold.iter_mut().for_each(|it| it.bytes_read = 0);
        }
    }

    fn is_stale(&self) -> bool {
        (self.fold.as_ref()).is_none_or(|fold| must_restart(&fold.state, self.resealed))
            || self.looked.elapsed() > STALE_AFTER
    }

    /// A seal is no cache: a ledger that has lost it must be refused, whatever a snapshot knows.
    fn has_seal_of(&self, state: &State) -> bool {
        let (_, wanted) = state.archived();
        let is_there = |seal: Option<Arc<Seal>>| {
            seal.map(|it| it.digest()) == wanted || state.wish() == Wish::Now
        };
        wanted.is_none() || Seal::of(&*self.store).is_ok_and(is_there)
    }

    fn load(&mut self) -> Cached {
        let (cursor, state) = self
            .store
            .load_snapshot()
            .and_then(|bytes| decode_snapshot(&bytes))
            .filter(|(_, state)| self.has_seal_of(state))
            .unwrap_or_default();
        self.ledger.seek(cursor);
        self.snapshotted = cursor.entries();
        Cached {
            state,
            begun: cursor.entries() > 0,
            ..Cached::default()
        }
    }
}

impl Cached {
    fn take_in(&mut self, entry: &Entry, verifier: Option<&dyn Verifier>) {
        if entry.is_first() && self.begun {
            *self = Self::default();
        }
        self.begun = true;
        self.bytes_read +=
            (entry.json().len() + entry.values().said.as_ref().map_or(0, String::len)) as u64;
        // After a correction, what has authority cannot be told until the fold starts again.
        if self.fault.is_none() && !self.state.needs_refold() {
            self.fault = (self.state.resume_at(entry))
                .and_then(|()| EntryRecord::of(entry))
                .and_then(|record| self.state.fold(entry, &record, verifier))
                .err();
        }
    }

    /// Starts again, knowing the clock corrections that lie ahead.
    fn restart(&mut self, ledger: &mut Ledger) {
        *self = Self {
            state: self.state.restarted(),
            ..Self::default()
        };
        ledger.seek(Cursor::default());
    }
}

/// A clock correction calls for that, and once for each seal, so do the twins that only it has.
fn must_restart(state: &State, resealed: u64) -> bool {
    state.needs_refold() || (state.wants_seal() && state.archived().0 != resealed)
}

/// A snapshot is the state at a known entry: a header line with a checksum, then JSON.
fn encode_snapshot(cursor: Cursor, state: &State) -> Option<Vec<u8>> {
    let body = serde_json::to_string(&(cursor, state)).ok()?;
    Some(format!("{SNAPSHOT_HEADER} {}\n{body}", Digest::of(&body)).into_bytes())
}

/// `None` for a snapshot that is damaged or of another version. It is only a cache.
fn decode_snapshot(snapshot: &[u8]) -> Option<(Cursor, State)> {
    let (header, body) = str::from_utf8(snapshot).ok()?.split_once('\n')?;
    if header != format!("{SNAPSHOT_HEADER} {}", Digest::of(body)) {
        return None;
    }
    serde_json::from_str(body).ok()
}
