//! A progress bar for long reads of a ledger.

use std::io::{self, IsTerminal as _};
use std::mem;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use vsl_front::ledger::AnyStore;
use vsl_ledger::archive::Archived;
use vsl_ledger::store::{Line, Pages, Sidecar, Source, Store, StoreError, Transaction, Visit};
use vsl_ledger::values::Doomed;
use vsl_ledger::{Digest, Verification};

/// A read that ends sooner shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(250);
const BYTES_BETWEEN_UPDATES: usize = 256 << 10;

/// A ledger whose long reads show on stderr, if that is a terminal. Clones know of each other's reads.
#[derive(Clone, Debug)]
pub(crate) struct ProgressStore {
    store: AnyStore,
    /// The ledger with its archives, if that is what is read.
    whole: Option<Archived>,
    shows_bar: bool,
    was_read: Arc<AtomicBool>,
    abandoned: Arc<AtomicBool>,
}

impl ProgressStore {
    pub(crate) fn new(store: AnyStore) -> Self {
        Self {
            store,
            whole: None,
            shows_bar: io::stderr().is_terminal(),
            was_read: Arc::default(),
            abandoned: Arc::default(),
        }
    }

    pub(crate) fn reading(self, whole: Archived) -> Self {
        Self {
            whole: Some(whole),
            ..self
        }
    }

    pub(crate) fn whole(&self) -> Option<&Archived> {
        self.whole.as_ref()
    }

    /// Says in which file a whole history breaks, since its lines are counted across them all.
    pub(crate) fn locate(&self, chain: &Verification) {
        if let Some((whole, at)) = self.whole().zip(chain.broken()) {
            let (file, line) = whole.locate(at.line());
            let place = file.map_or_else(
                || self.store.to_string(),
                |it| format!("the archive {}", it.display()),
            );
            crate::output::note(format_args!(
                "line {} of the whole history is line {line} of {place}",
                at.line()
            ));
        }
    }

    /// For a command that prints as it reads.
    pub(crate) fn without_bar(self) -> Self {
        Self {
            shows_bar: false,
            ..self
        }
    }

    /// Ends the reading as if the ledger ended here. Nothing may be concluded from such a read.
    pub(crate) fn abandon(&self) {
        self.abandoned.store(true, Ordering::Relaxed);
    }

    pub(crate) fn was_read(&self) -> bool {
        self.was_read.load(Ordering::Relaxed)
    }

    /// Whether it can be read only once.
    pub(crate) fn is_pipe(&self) -> bool {
        let metadata = self.store.file().and_then(|path| path.metadata().ok());
        metadata.is_some_and(|it| !it.is_file() && !it.is_dir())
    }

    /// A second read of a pipe would find an empty ledger, or a part of one.
    fn refuse_spent_pipe(&self) -> Result<(), StoreError> {
        let was_read = self.was_read.swap(true, Ordering::Relaxed);
        if let Some(path) = self.store.file().filter(|_| was_read && self.is_pipe()) {
            let doing = format!("cannot read {} a second time", path.display());
            return Err(StoreError::new(
                doing,
                "it is not a regular file; save it as one",
            ));
        }
        Ok(())
    }

    /// Only a file's length is known, and only its positions count bytes.
    fn bar(&self, from: u64) -> ProgressBar {
        let (bar, template) = match &self.store {
            AnyStore::File(file, _) if self.whole.is_none() => (
                ProgressBar::new(file.path().metadata().map_or(0, |file| file.len()))
                    .with_position(from),
                "reading {wide_bar} {bytes}/{total_bytes}",
            ),
            _ => (ProgressBar::no_length(), "reading {bytes}"),
        };
        let style = ProgressStyle::with_template(template);
        bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_finish(ProgressFinish::AndClear)
    }
}

impl Source for ProgressStore {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.refuse_spent_pipe()?;
        let (start, mut unshown, mut bar) = (Instant::now(), 0, None);
        let source: &dyn Source = self.whole.as_ref().map_or(&self.store, |it| it);
        source.read(from, &mut |line| {
            if self.abandoned.load(Ordering::Relaxed) {
                return ControlFlow::Break(());
            }
            unshown += line.bytes().len() + 1;
            if self.shows_bar && unshown > BYTES_BETWEEN_UPDATES && start.elapsed() > BAR_DELAY {
                let bar = bar.get_or_insert_with(|| self.bar(from));
                bar.inc(mem::take(&mut unshown) as u64);
            }
            visit(line)
        })
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        self.store.load(sidecar)
    }
}

impl Store for ProgressStore {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        self.store.begin()
    }

    fn begin_existing(&self) -> Result<Box<dyn Transaction>, StoreError> {
        self.store.begin_existing()
    }

    fn flush(&self) -> Result<(), StoreError> {
        self.store.flush()
    }

    fn load_snapshot(&self) -> Option<Vec<u8>> {
        self.store.load_snapshot()
    }

    fn save_snapshot(&self, snapshot: &[u8]) -> Result<(), StoreError> {
        self.store.save_snapshot(snapshot)
    }

    /// They hold positions in the live ledger, which are not those of its whole history.
    fn pages(&self) -> Option<Arc<dyn Pages>> {
        self.store.pages().filter(|_| self.whole.is_none())
    }

    fn seal_digest(&self, entries: u64) -> Option<Digest> {
        self.store.seal_digest(entries)
    }

    fn seal_stamp(&self, entries: u64) -> Option<String> {
        self.store.seal_stamp(entries)
    }

    fn destroy(&self, doomed: &Doomed) -> Result<(), StoreError> {
        self.store.destroy(doomed)
    }

    fn drop_before(&self, entries: u64, first: Line<'_>) -> Result<(), StoreError> {
        self.store.drop_before(entries, first)
    }
}
