//! The state as far as the ledger has been read, and what has been saved of it.

use std::time::{Duration, Instant};

use vsl_judge::model::Error;
use vsl_judge::record::EntryRecord;
use vsl_judge::state::State;
use vsl_ledger::{Cursor, Entry, Verifier};

use super::saved::{Saved, Stamp};

/// Pages are saved once they are this many entries behind: at once on opening and closing, and
/// otherwise after a pause. Each new process folds what they lack.
const PAGES_LAG: u64 = 16;
/// A ledger with fewer entries needs none.
const FIRST_PAGES_LAG: u64 = 64;
const PAGES_PAUSE: Duration = Duration::from_secs(1);

/// No more entries than this wait in memory for the pages.
pub(super) const MAX_PAGES_LAG: u64 = 16_384;

/// A snapshot is saved on opening and closing if the last is this many entries behind.
const SNAPSHOT_LAG_AT_REST: u64 = 256;

/// Between those, a snapshot waits for this many entries, and for more if the state is large.
const SNAPSHOT_LAG_AT_WORK: u64 = 65_536;

/// Toward the next save, a long entry counts as one for each this many bytes.
const BYTES_PER_ENTRY: u64 = 4096;

pub(super) struct Fold {
    pub(super) state: State,
    /// A record that cannot be understood. Nothing after it can be judged.
    pub(super) fault: Option<Error>,
    /// Whether any entry has gone into the state.
    pub(super) begun: bool,
    /// Whether the ledger is known to hold the entry that was saved. Until then that entry is
    /// evidence of a cut, and must not be replaced.
    pub(super) is_confirmed: bool,
    /// `None` if the state stays in memory.
    pub(super) saved: Option<Saved>,
    pub(super) last_save: LastSave,
}

pub(super) struct LastSave {
    pub(super) stamp: Stamp,
    /// What [`State::values_changed`] was; `None` if nothing is saved.
    pub(super) values_changed: Option<u64>,
    pub(super) time: Instant,
    /// How much has been read since.
    bytes: u64,
    /// After a failure, the next try waits until the ledger has this many entries.
    pub(super) retry_at: u64,
}

impl LastSave {
    pub(super) fn of(stamp: Stamp, state: &State) -> Self {
        Self {
            stamp,
            values_changed: Some(state.values_changed()),
            ..Self::none()
        }
    }

    pub(super) fn none() -> Self {
        Self {
            stamp: Stamp::default(),
            values_changed: None,
            time: Instant::now(),
            bytes: 0,
            retry_at: 0,
        }
    }
}

impl Fold {
    pub(super) fn new(saved: Option<Saved>) -> Self {
        let mut fold = Self {
            state: State::default(),
            fault: None,
            begun: false,
            is_confirmed: true,
            saved,
            last_save: LastSave::none(),
        };
        if fold.has_pages() {
            fold.state = State::default().indexed();
        }
        fold
    }

    pub(super) fn take_in(&mut self, entry: &Entry, verifier: Option<&dyn Verifier>) {
        if entry.is_first() && self.begun {
            self.restart(State::default());
            self.is_confirmed = false;
        }
        self.begun = true;
        self.last_save.bytes +=
            (entry.json().len() + entry.values().said.as_ref().map_or(0, String::len)) as u64;
        // After a correction, what has authority cannot be told until the fold starts again.
        if self.is_sound() {
            self.fault = (self.state.resume_at(entry))
                .and_then(|()| EntryRecord::of(entry))
                .and_then(|record| self.state.fold(entry, &record, verifier))
                .err();
        }
    }

    /// Has a fault if, at the ledger's end, more entries are gone than an order has archived.
    pub(super) fn check_start(&mut self, cursor: Cursor) {
        let gone = cursor.archived();
        if self.is_sound() && self.state.archived().0 < gone {
            self.fault = Some(Error::Refused(format!(
                "the ledger's first {gone} entries are gone, though no order archived them; restore it from a backup"
            )));
        }
    }

    /// Starts again from an empty `state`.
    pub(super) fn restart(&mut self, state: State) {
        let state = if self.has_pages() {
            state.indexed()
        } else {
            state
        };
        (self.state, self.fault, self.begun) = (state, None, false);
        self.saved.iter_mut().for_each(Saved::detach);
        self.last_save.stamp = Stamp::default();
    }

    pub(super) fn is_sound(&self) -> bool {
        self.fault.is_none() && !self.state.needs_refold() && !self.has_misread()
    }

    /// Whether the state has read less from its pages than they should hold.
    pub(super) fn has_misread(&self) -> bool {
        self.saved.as_ref().and_then(Saved::fault).is_some()
    }

    /// Whether neither the pages nor the ledger have been read. If the store was down, both may be
    /// there next time.
    pub(super) fn is_unloaded(&self) -> bool {
        self.saved.is_none() && !self.begun
    }

    pub(super) fn has_pages(&self) -> bool {
        matches!(self.saved, Some(Saved::Paged(_)))
    }

    /// Whether what is saved may hold values that have been erased since.
    pub(super) fn is_outdated(&self) -> bool {
        (self.last_save.values_changed).is_some_and(|it| it != self.state.values_changed())
    }

    /// Whether to save it, now that the ledger has so many `entries`.
    pub(super) fn is_due(&self, entries: u64, at_work: bool) -> bool {
        let last = &self.last_save;
        let behind = entries.saturating_sub(last.stamp.cursor.entries());
        let lag = || match (self.has_pages(), at_work) {
            (true, true) if last.time.elapsed() < PAGES_PAUSE => MAX_PAGES_LAG,
            (true, _) if last.stamp.cursor.entries() == 0 => FIRST_PAGES_LAG,
            (true, _) => PAGES_LAG,
            (false, true) => SNAPSHOT_LAG_AT_WORK.max(self.state.size() * 4),
            (false, false) => SNAPSHOT_LAG_AT_REST,
        };
        let behind = behind.max(last.bytes / BYTES_PER_ENTRY);
        self.saved.is_some() && entries >= last.retry_at && (self.is_outdated() || behind >= lag())
    }
}
