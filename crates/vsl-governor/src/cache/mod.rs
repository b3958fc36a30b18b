//! Keeps the state equal to the fold of the ledger, and saves it so that opening need not fold all.
//!
//! What is saved is only a cache. A state that has misread it is thrown away, and starts again from
//! what another process has saved since or, if there is none, from the ledger's first entry.

mod fold;
mod saved;
mod tree;

use std::sync::Arc;
use std::time::{Duration, Instant};

use vsl_judge::model::Error;
use vsl_judge::retention::Wish;
use vsl_judge::state::State;
use vsl_ledger::seal::Seal;
use vsl_ledger::store::{HEAD_PAGE, Store, StoreError};
use vsl_ledger::{Cursor, Entry, Ledger, Verifier, Writer};

use self::fold::{Fold, LastSave, MAX_PAGES_LAG};
use self::saved::{Saved, Stamp, Unsaved};
pub(crate) use self::saved::{compact_and_check, is_busy};
use self::tree::Fault;
pub(crate) use self::tree::Tree;

/// After this long, others may have written so much that it is folded before the lock is taken.
const STALE_AFTER: Duration = Duration::from_secs(1);
/// How often that early fold is repeated while others go on writing.
const MAX_CATCH_UPS: usize = 4;

/// How often the same pages may fail to be read before they count as damaged.
const MAX_FAILED_READS: u32 = 3;
/// How often in a row they may be found damaged before the state stays in memory.
const MAX_REBUILDS: u32 = 2;
/// A state that is in memory since its pages could not be read looks for them this often.
const PAGES_RETRY: Duration = Duration::from_mins(1);
/// How often a save is tried while other processes overtake it, if it must be made.
const MAX_SAVES: usize = 8;

pub(crate) type Warn = Arc<dyn Fn(&str) + Send + Sync>;

pub(crate) struct StateCache {
    store: Arc<dyn Store>,
    ledger: Ledger,
    verifier: Option<Arc<dyn Verifier>>,
    /// `None` until it is first needed, and again whenever it can no longer be trusted.
    fold: Option<Fold>,
    /// Whether the last transaction succeeded. If it found the ledger cut, what is saved is the
    /// evidence, and must not be replaced.
    committed: bool,
    /// When the store was last read to its end, or the attempt began.
    looked: Instant,
    /// The head of the pages that were last misread, and how much that counts against them.
    suspect: Option<(Vec<u8>, u32)>,
    /// How often the pages were found damaged since the last transaction that read them well.
    rebuilds: u32,
    /// Why the pages could not be read. It is told only if the ledger can.
    unread: Option<StoreError>,
    /// How many entries were archived when the fold last started again for its seal's sake.
    resealed: u64,
    /// Whether it may save anything.
    pub(crate) writes: bool,
    /// Whether a missing ledger may be started. Once one has been met, it may not.
    pub(crate) creates: bool,
    /// It is called once at most.
    pub(crate) warn: Option<Warn>,
}

impl StateCache {
    pub(crate) fn new(store: Arc<dyn Store>, verifier: Option<Arc<dyn Verifier>>) -> Self {
        Self {
            ledger: Ledger::new(Arc::clone(&store)),
            store,
            verifier,
            fold: None,
            committed: false,
            looked: Instant::now(),
            suspect: None,
            rebuilds: 0,
            unread: None,
            resealed: 0,
            writes: false,
            creates: false,
            warn: None,
        }
    }

    /// Folds what is new, without taking the writers' lock, and asks about the result.
    pub(crate) fn read<T>(
        &mut self,
        mut ask: impl FnMut(&State, &Ledger) -> T,
    ) -> Result<T, Error> {
        loop {
            let fold = self.catch_up()?;
            let answer = ask(&fold.state, &self.ledger);
            if self.keep(fold) {
                return Ok(answer);
            }
        }
    }

    /// Locks the ledger, folds what is new, and hands both to `work`, which must commit what it
    /// applies to the state, and use nothing that it has read since the tree had a fault. If it fails
    /// or panics, the state is folded again from the store.
    pub(crate) fn write(
        &mut self,
        work: impl FnOnce(Writer<'_>, &mut State, Option<&Tree>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.committed = false;
        loop {
            // A long fold must not hold up other writers. Any real failure recurs below.
            for _ in 0..MAX_CATCH_UPS {
                if !self.is_stale() || self.read(|_, _| ()).is_err() {
                    break;
                }
            }
            self.looked = Instant::now();
            let mut fold = self.take_fold()?;
            let resealed = self.resealed;
            let take_in = |entry: &Entry| fold.take_in(entry, self.verifier.as_deref());
            let writer = if self.creates {
                self.ledger.begin(take_in)
            } else {
                self.ledger.begin_existing(take_in)
            };
            if let Ok(writer) = &writer {
                fold.check_start(writer.cursor());
            }
            let is_spoilt = fold.has_misread() || must_restart(&fold.state, resealed);
            let failure = match (writer, fold.fault.clone().filter(|_| !fold.has_misread())) {
                (Ok(writer), None) if !is_spoilt => {
                    let tree = fold.saved.as_ref().and_then(Saved::tree);
                    let worked = work(writer, &mut fold.state, tree.map(|it| &**it));
                    fold.begun = self.ledger.cursor().entries() > 0;
                    fold.is_confirmed = true;
                    self.creates &= !(fold.begun && worked.is_ok());
                    self.committed = self.keep(fold) && worked.is_ok();
                    self.fold.take_if(|_| worked.is_err());
                    self.rebuilds *= u32::from(!self.committed);
                    return worked;
                }
                (Ok(_), fault) => fault,
                (Err(error), _) if fold.is_unloaded() => return Err(error.into()),
                (Err(error), _) => Some(error.into()),
            };
            self.keep(fold);
            failure.map_or(Ok(()), Err)?;
        }
    }

    /// The fold so far, unless it cannot be trusted. Ask it nothing that takes a row of a table.
    pub(crate) fn state(&self) -> Option<&State> {
        (self.fold.as_ref().filter(|it| it.is_sound())).map(|it| &it.state)
    }

    /// How many entries the state in the store's pages has folded. None of the ledger is read for that.
    pub(crate) fn paged_entries(&mut self) -> u64 {
        if self.store.pages().is_none() {
            return 0;
        }
        let Ok(fold) = self.take_fold() else { return 0 };
        let cursor = self.fold.insert(fold).last_save.stamp.cursor;
        cursor.entries().saturating_sub(cursor.archived())
    }

    /// The view that the state was last read with.
    pub(crate) fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// Saves the state if that is worth it. A failure costs only time.
    pub(crate) fn save_if_due(&mut self, at_work: bool) {
        if let Some(error) = self.unread.take_if(|_| self.committed) {
            self.warn_of(&error);
        }
        // Pages that could not be read may have come back.
        let is_waiting =
            |it: &&mut Fold| it.saved.is_none() && it.last_save.time.elapsed() > PAGES_RETRY;
        if let Some(fold) = self
            .fold
            .as_mut()
            .filter(is_waiting)
            .filter(|_| self.rebuilds < MAX_REBUILDS)
        {
            fold.last_save = LastSave::none();
            let pages = self.store.pages().filter(|it| it.get(HEAD_PAGE).is_ok());
            self.fold.take_if(|_| pages.is_some());
        }
        let is_due = |this: &Self| {
            let entries = this.ledger.cursor().entries();
            this.committed
                && (this.fold.as_ref())
                    .is_some_and(|it| it.is_sound() && it.is_due(entries, at_work))
        };
        for _ in 0..MAX_SAVES {
            if !is_due(self) {
                return;
            }
            drop(self.catch_up().map(|fold| self.save(fold)));
            // Another process may have erased what this state holds, while it was saved.
            if self.read(|_, _| ()).is_err() {
                return;
            }
        }
    }

    /// Leaves in the store's pages nothing that the ledger has erased, if need be by removing them all.
    /// Returns false instead if they are busy and it `may_wait`.
    pub(crate) fn scrub_pages(&mut self, may_wait: bool) -> Result<bool, Error> {
        let Some(pages) = self.store.pages() else {
            return Ok(true);
        };
        for _ in 0..MAX_SAVES {
            match pages.get(HEAD_PAGE) {
                Ok(Some(_)) => {}
                // They may be the only evidence of a cut.
                Err(error) if is_busy(&error) => return Err(vsl_ledger::Error::from(error).into()),
                Ok(None) | Err(_) => break,
            }
            let fold = self.catch_up()?;
            match self.save(fold) {
                Ok(()) => return Ok(true),
                Err(Unsaved::Overtaken) => {}
                Err(Unsaved::Failed(error)) if may_wait && is_busy(&error) => return Ok(false),
                Err(Unsaved::Failed(_)) => break,
            }
        }
        pages.clear().map_err(vsl_ledger::Error::from)?;
        Ok(true)
    }

    /// Folds the ledger again if values were missing from it, since they may be back.
    pub(crate) fn look_for_missing_values(&mut self) -> Result<(), Error> {
        if !self.read(|state, _| state.misses_values())? {
            return Ok(());
        }
        // Otherwise another process's saves could overtake this fold for ever.
        if let Some(pages) = self.store.pages() {
            pages.clear().map_err(vsl_ledger::Error::from)?;
        }
        let mut fold = self.load()?;
        fold.restart(State::default());
        self.ledger.seek(Cursor::default());
        self.fold = Some(fold);
        let fold = self.catch_up()?;
        drop(self.save(fold));
        Ok(())
    }

    /// Notes that the store has no snapshot any more.
    pub(crate) fn forget_snapshot(&mut self) {
        if let Some(fold) = self.fold.as_mut().filter(|it| !it.has_pages()) {
            fold.last_save = LastSave::none();
        }
    }

    /// Takes the fold, once it has reached the ledger's end.
    fn catch_up(&mut self) -> Result<Fold, Error> {
        self.looked = Instant::now();
        loop {
            let mut fold = self.take_fold()?;
            let take_in = |entry: &Entry| fold.take_in(entry, self.verifier.as_deref());
            let read = self.ledger.catch_up_by(MAX_PAGES_LAG, take_in);
            if matches!(read, Ok(true)) {
                fold.is_confirmed = true;
                fold.check_start(self.ledger.cursor());
            }
            let failure = match read {
                Err(error) if fold.is_unloaded() => return Err(error.into()),
                Err(error) => Some(error.into()),
                Ok(_) if fold.has_misread() => None,
                Ok(true) if must_restart(&fold.state, self.resealed) => {
                    if fold.state.wants_seal() {
                        self.resealed = fold.state.archived().0;
                    }
                    // It knows the clock corrections that lie ahead.
                    fold.restart(fold.state.restarted());
                    self.ledger.seek(Cursor::default());
                    None
                }
                Ok(true) if fold.fault.is_none() => return Ok(fold),
                Ok(true) => fold.fault.clone(),
                Ok(false) => {
                    // So a long fold takes little memory, and one that is killed is not in vain.
                    let is_due = fold.is_due(self.ledger.cursor().entries(), false);
                    let may_save = fold.is_confirmed && !fold.state.awaits_its_seals_order();
                    if self.writes && fold.has_pages() && fold.is_sound() && may_save && is_due {
                        drop(self.save(fold));
                        continue;
                    }
                    None
                }
            };
            self.keep(fold);
            failure.map_or(Ok(()), Err)?;
        }
    }

    /// Puts the fold back, unless it has misread its pages.
    fn keep(&mut self, fold: Fold) -> bool {
        let Some((saved, fault)) = (fold.saved.as_ref()).and_then(|it| Some((it, it.fault()?)))
        else {
            self.fold = Some(fold);
            return true;
        };
        let head = saved.head().unwrap_or_default().to_vec();
        let before = self
            .suspect
            .take()
            .filter(|it| it.0 == head)
            .map_or(0, |it| it.1);
        let count = match fault {
            Fault::Wrong => MAX_FAILED_READS,
            Fault::Failed(error) => {
                if before + 1 == MAX_FAILED_READS {
                    self.warn_of(error);
                }
                before + 1
            }
        };
        self.suspect = Some((head, count));
        false
    }

    /// Saves the fold, and puts it back unless it must start again from what is saved.
    fn save(&mut self, mut fold: Fold) -> Result<(), Unsaved> {
        let cursor = self.ledger.cursor();
        let known = fold.last_save.stamp.seal.as_deref();
        let has_stamps = self.store.seal_stamp(fold.state.archived().0).is_some();
        let seal = has_stamps.then(|| self.check_seal(&fold.state, known).ok());
        let stamp = Stamp {
            cursor,
            seal: seal.flatten().flatten(),
        };
        let nowhere = || Unsaved::Failed(StoreError::new("cannot save", "the pages were given up"));
        let saved = (fold.saved.as_mut().ok_or_else(nowhere))
            .and_then(|it| it.save(&*self.store, &stamp, &mut fold.state));
        match &saved {
            Ok(()) => fold.last_save = LastSave::of(stamp, &fold.state),
            Err(Unsaved::Overtaken) if !fold.has_misread() => return saved,
            Err(Unsaved::Overtaken) => {}
            Err(Unsaved::Failed(error)) => {
                self.warn_of(error);
                let behind =
                    (cursor.entries()).saturating_sub(fold.last_save.stamp.cursor.entries());
                fold.last_save.retry_at = cursor.entries().saturating_add(behind.max(1));
            }
        }
        self.keep(fold);
        saved
    }

    fn take_fold(&mut self) -> Result<Fold, Error> {
        self.fold.take().map_or_else(|| self.load(), Ok)
    }

    fn load(&mut self) -> Result<Fold, Error> {
        self.resealed = 0;
        let loaded = match Saved::load(&*self.store) {
            // They may be sound, and the only evidence of a cut.
            Err(error) if is_busy(&error) => return Err(vsl_ledger::Error::from(error).into()),
            loaded => loaded,
        };
        self.unread = loaded.as_ref().err().cloned();
        let (saved, found) = loaded.map_or((None, None), |(saved, found)| (Some(saved), found));
        let is_damaged = self.suspect.as_ref().is_some_and(|(head, count)| {
            saved.as_ref().and_then(Saved::head) == Some(head) && *count >= MAX_FAILED_READS
        });
        self.rebuilds += u32::from(is_damaged);
        // Pages that go wrong as soon as they are made are of no use.
        let mut fold = Fold::new(saved.filter(|_| self.rebuilds < MAX_REBUILDS));
        let Some((stamp, state)) = found else {
            self.ledger.seek(Cursor::default());
            return Ok(fold);
        };
        self.ledger.leap(stamp.cursor);
        let seal = self.check_seal(&state, stamp.seal.as_deref());
        fold.last_save = LastSave::of(stamp, &state);
        match seal {
            Ok(seal) if !is_damaged && fold.saved.is_some() => {
                (fold.state, fold.begun, fold.last_save.stamp.seal) = (state, true, seal);
            }
            _ => {
                fold.restart(State::default());
                fold.is_confirmed = self.ledger.holds_tip();
                self.ledger.seek(Cursor::default());
            }
        }
        Ok(fold)
    }

    /// A seal is no cache: a ledger that has lost it must be refused, whatever was saved. Gives the
    /// store's stamp of it. If that is the `known` one, the seal is not read.
    fn check_seal(&self, state: &State, known: Option<&str>) -> Result<Option<String>, ()> {
        let (entries, Some(wanted)) = state.archived() else {
            return Ok(None);
        };
        let stamp = self.store.seal_stamp(entries);
        if stamp.is_some() && stamp.as_deref() == known {
            return Ok(stamp);
        }
        // Until an archiving is finished, the chain starts from another seal or from none.
        let first = match state.wish() {
            Wish::Now => Seal::entries_before(&*self.store).map_err(drop)?,
            _ => entries,
        };
        if first == entries && self.store.seal_digest(entries) == Some(wanted) {
            return Ok(stamp);
        } else if first < entries && self.store.seal_stamp(first).is_some() {
            return Ok(None);
        }
        match Seal::of(&*self.store).map_err(drop)? {
            Some(seal) if seal.digest() == wanted => Ok(stamp),
            _ if state.wish() == Wish::Now => Ok(None),
            _ => Err(()),
        }
    }

    fn is_stale(&self) -> bool {
        (self.fold.as_ref()).is_none_or(|fold| must_restart(&fold.state, self.resealed))
            || self.looked.elapsed() > STALE_AFTER
    }

    fn warn_of(&mut self, error: &StoreError) {
        if let Some(warn) = self.warn.take() {
            warn(&format!(
                "{error}. Verdicts are not affected, but each new process must read more of the ledger"
            ));
        }
    }
}

/// A clock correction calls for that, and once for each seal, so do the twins that only it has.
fn must_restart(state: &State, resealed: u64) -> bool {
    state.needs_refold() || (state.wants_seal() && state.archived().0 != resealed)
}
