//! A progress bar for long reads of a ledger.

use std::io::{self, IsTerminal as _};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use vsl_ledger::store::{JsonlStore, Source, Store, StoreError, Transaction, Visit};

/// A read that ends sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(250);
const BYTES_BETWEEN_UPDATES: u64 = 256 << 10;

/// A ledger file whose long reads show on stderr, if that is a terminal. Clones know of each other's reads.
#[derive(Clone, Debug)]
pub(crate) struct Watched {
    file: JsonlStore,
    shows_bar: bool,
    was_read: Arc<AtomicBool>,
    abandoned: Arc<AtomicBool>,
}

impl Watched {
    pub(crate) fn new(file: JsonlStore) -> Self {
        Self {
            file,
            shows_bar: io::stderr().is_terminal(),
            was_read: Arc::default(),
            abandoned: Arc::default(),
        }
    }

    /// For a command that prints as it reads.
    pub(crate) fn without_bar(self) -> Self {
        Self {
            shows_bar: false,
            ..self
        }
    }

    /// Ends the reading as if the file ended here. Nothing may be concluded from such a read.
    pub(crate) fn abandon(&self) {
        self.abandoned.store(true, Ordering::Relaxed);
    }

    pub(crate) fn was_read(&self) -> bool {
        self.was_read.load(Ordering::Relaxed)
    }

    /// A second read of a pipe would find an empty ledger, or a part of one.
    fn refuse_spent_pipe(&self) -> Result<(), StoreError> {
        let path = self.file.path();
        let is_pipe = || {
            path.metadata()
                .is_ok_and(|it| !it.is_file() && !it.is_dir())
        };
        if self.was_read.swap(true, Ordering::Relaxed) && is_pipe() {
            let doing = format!("cannot read {} a second time", path.display());
            return Err(StoreError::new(
                doing,
                "it is not a regular file; save it as one",
            ));
        }
        Ok(())
    }

    fn bar(&self) -> ProgressBar {
        let length = self.file.path().metadata().map_or(0, |file| file.len());
        let style = ProgressStyle::with_template("reading {wide_bar} {bytes}/{total_bytes}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        ProgressBar::new(length)
            .with_style(style)
            .with_finish(ProgressFinish::AndClear)
    }
}

impl Source for Watched {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.refuse_spent_pipe()?;
        let (start, mut shown, mut bar) = (Instant::now(), from, None);
        self.file.read(from, &mut |line| {
            if self.abandoned.load(Ordering::Relaxed) {
                return ControlFlow::Break(());
            }
            if self.shows_bar && line.position().abs_diff(shown) > BYTES_BETWEEN_UPDATES {
                shown = line.position();
                if start.elapsed() > PATIENCE {
                    bar.get_or_insert_with(|| self.bar()).set_position(shown);
                }
            }
            visit(line)
        })
    }
}

impl Store for Watched {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        self.file.begin()
    }

    fn flush(&self) -> Result<(), StoreError> {
        self.file.flush()
    }

    fn load_snapshot(&self) -> Option<Vec<u8>> {
        self.file.load_snapshot()
    }

    fn save_snapshot(&self, snapshot: &[u8]) -> Result<(), StoreError> {
        self.file.save_snapshot(snapshot)
    }
}
