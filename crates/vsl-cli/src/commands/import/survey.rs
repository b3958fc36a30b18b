//! What an import must know of each ledger before it changes anything.

use std::path::Path;
use std::sync::Arc;

use tempfile::TempDir;
use vsl_governor::Governor;
use vsl_governor::history::Happening;
use vsl_ledger::seal::Seal;
use vsl_ledger::store::{JsonlStore, Sidecar, Source, Store, StoreError, Transaction, Visit};
use vsl_ledger::{Checkpoint, Entry};

use crate::commands::absent::Absent;
use crate::commands::copy::{self, ChainOf};
use crate::failure::Failure;
use crate::target::Target;

pub(super) struct Survey {
    pub(super) ledger: Target,
    /// Its lines, which can be read again.
    pub(super) lines: Box<dyn Source>,
    /// The sequence of its first line, and the archived entry before that.
    pub(super) first: u64,
    pub(super) sealed: Option<Checkpoint>,
    /// Its last entry.
    pub(super) tip: Option<Checkpoint>,
    pub(super) tip_position: u64,
    pub(super) tip_line: Vec<u8>,
    /// An entry that it is known to have held, and has lost.
    pub(super) lost: Option<Checkpoint>,
    pub(super) absent: Absent,
}

impl Survey {
    pub(super) fn of_source(ledger: Target) -> Result<Self, Failure> {
        let is_pipe = |path: &&Path| {
            path.metadata()
                .is_ok_and(|it| !it.is_file() && !it.is_dir())
        };
        let store = match ledger.ledger().file().filter(is_pipe) {
            Some(pipe) => View::saved_from(pipe)?,
            None => View::of(&ledger, true),
        };
        Self::unread(ledger, &store, None).read(&store)
    }

    pub(super) fn of_target(ledger: Target) -> Result<Self, Failure> {
        let kept = match Checkpoint::kept_by(&ledger.store()) {
            Err(error) if error.is_absent() => None,
            kept => kept?,
        };
        // An import may be what mends a cut.
        let (store, is_vacant) = (View::of(&ledger, false), ledger.ledger().is_vacant()?);
        let survey = Self::unread(ledger, &store, kept);
        if is_vacant {
            Ok(survey)
        } else {
            survey.read(&store)
        }
    }

    /// The sequence after its last entry.
    pub(super) fn end(&self) -> u64 {
        self.tip.map_or(0, |tip| tip.sequence().saturating_add(1))
    }

    /// Whether it holds `wanted`, or its seal ends with it.
    pub(super) fn holds(&self, wanted: Checkpoint) -> Result<bool, Failure> {
        let mut is_held = [self.tip, self.sealed].contains(&Some(wanted));
        if !is_held && (self.first..self.end()).contains(&wanted.sequence()) {
            let chain = vsl_ledger::read(&ChainOf(&*self.lines), |it| {
                is_held |= it.checkpoint() == wanted;
            })?;
            is_held &= chain.is_intact();
        }
        Ok(is_held)
    }

    /// Fails if an archiving or an erasure has overtaken the survey.
    pub(super) fn require_as_surveyed(&self, entry: &Entry) -> Result<(), Failure> {
        let (sequence, absent) = (entry.sequence(), &self.absent.parts);
        let has_moved = entry.is_first() && sequence != self.first;
        let was_whole = !absent.said.contains(sequence) && !absent.keyed.contains(sequence);
        if has_moved || (was_whole && entry.opened().lacks_any()) {
            return Err(self.changed());
        }
        Ok(())
    }

    pub(super) fn changed(&self) -> Failure {
        let changed = format!("{} changed during the import", self.ledger.ledger());
        Failure::new(changed).help("stop whatever writes to it")
    }

    fn unread(ledger: Target, store: &View, lost: Option<Checkpoint>) -> Self {
        Self {
            ledger,
            lines: Box::new(store.clone()),
            first: 0,
            sealed: None,
            tip: None,
            tip_position: 0,
            tip_line: Vec::new(),
            lost,
            absent: Absent::default(),
        }
    }

    /// Refuses a torn last line: the file may be a truncated copy that has lost many entries.
    fn read(mut self, store: &View) -> Result<Self, Failure> {
        let name = self.ledger.ledger();
        let chain = copy::verified(store, name, |entry, line| {
            self.sealed = entry.seal().map(Seal::last).or(self.sealed);
            self.lost.take_if(|it| {
                *it == entry.checkpoint() || (entry.is_first() && it.sequence() < entry.sequence())
            });
            self.absent.take(entry);
            self.tip_position = line.position();
            line.bytes().clone_into(&mut self.tip_line);
            Ok(())
        })?;
        if let Some(torn) = chain.torn() {
            let cut = format!("{name} stops short in line {}", torn.line());
            return Err(Failure::new(cut).help(
                "if a crash did that, `vsl export` gives the whole lines; if not, copy it again",
            ));
        }
        (self.first, self.tip) = (chain.archived(), chain.tip());
        self.drop_forged_removals(store)?;
        Ok(self)
    }

    /// An erasure that lacked authority erases nothing, here as in a governor.
    fn drop_forged_removals(&mut self, store: &View) -> Result<(), Failure> {
        let removals = &mut self.absent.removals;
        let Some(last) = removals.keys().next_back().copied() else {
            return Ok(());
        };
        let reader = self
            .ledger
            .equip(Governor::builder(store.clone()))
            .read_only();
        let (mut history, mut checked) = (reader.history(), Ok(false));
        let _ = vsl_ledger::read(store, |entry| {
            if checked.is_ok() && entry.sequence() <= last {
                checked = history.event(entry).map(|event| {
                    if event.is_some_and(|it| matches!(it.what, Happening::Unauthorised { .. })) {
                        removals.remove(&entry.sequence());
                    }
                    entry.sequence() == last
                });
            }
        })?;
        checked?.then_some(()).ok_or_else(|| self.changed())
    }
}

/// A ledger that is only read, with its tip or without.
#[derive(Clone, Debug)]
struct View {
    store: Arc<dyn Store>,
    shows_tip: bool,
    /// Holds the lines of a pipe, which gives them only once.
    _saved: Option<Arc<TempDir>>,
}

impl View {
    fn of(ledger: &Target, shows_tip: bool) -> Self {
        Self {
            store: Arc::new(ledger.store()),
            shows_tip,
            _saved: None,
        }
    }

    fn saved_from(pipe: &Path) -> Result<Self, Failure> {
        let save = || {
            let folder = TempDir::new()?;
            let path = folder.path().join("ledger");
            let mut file = tempfile::NamedTempFile::new_in(folder.path())?.persist(&path)?;
            std::io::copy(&mut std::fs::File::open(pipe)?, &mut file)?;
            Ok(Self {
                store: Arc::new(JsonlStore::new(path)),
                shows_tip: true,
                _saved: Some(folder.into()),
            })
        };
        save().map_err(|error| Failure::unreadable(pipe, &error))
    }
}

impl Source for View {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.store.read(from, visit)
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        if self.shows_tip {
            self.store.load(sidecar)
        } else {
            Ok(None)
        }
    }
}

impl Store for View {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        Err(StoreError::new(
            "cannot write the ledger",
            "it is only read here",
        ))
    }
}
