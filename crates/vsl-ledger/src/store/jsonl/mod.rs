//! A ledger as a file of JSON lines.

mod appending;
pub(crate) mod beside;
mod bookmark;
mod flusher;
mod lines;
mod lock;
mod removal;
mod state;
mod values;

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use self::appending::Appending;
use self::beside::{Audience, flush_name};
pub use self::bookmark::FileBookmark;
use self::flusher::Flusher;
use self::lock::{Locked, Patience};
pub use self::state::StateFile;
use self::values::ValuesFile;
use super::{
    Beside, Bookmark, Line, Pages, Sidecar, Source, Store, StoreError, Transaction, Visit,
};
use crate::parts::{Doomed, Values};
use crate::{Checkpoint, Digest};

const DEFAULT_LOCK_TIMEOUT: Duration = Duration::from_secs(30);

/// A tip is padded to this length, so that one write replaces it.
const TIP_BYTES: usize = 128;
/// No sidecar is longer, and a snapshot names its last entry within this many bytes.
const MAX_SIDECAR_BYTES: u64 = 512;

/// A seal's extension is this, and how many entries it stands for.
const SEAL: &str = "seal-";

/// When a commit returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Durability {
    /// Once the disk has the lines: they survive a power cut.
    #[default]
    Flushed,
    /// Once the operating system has them: they survive the process, but not a power cut.
    Unflushed,
}

/// A ledger in a file, shared safely between threads, processes and vsl-core's writers.
///
/// Beside `FILE` it keeps `FILE.values`, `FILE.key`, `FILE.tip`, `FILE.snapshot` or
/// [`FILE.state`](Self::with_pages), two locks, a
/// `FILE.seal-N` once entries are archived, a `FILE.cursor-NAME` for each
/// [bookmark](Store::bookmark) and, after a crash, `FILE.torn`. A new ledger is for
/// its owner alone, and those files are shared as it is. Each transaction opens the file anew, so
/// one that was moved or replaced is noticed.
#[derive(Clone, Debug)]
pub struct JsonlStore {
    path: Arc<Path>,
    durability: Durability,
    patience: Arc<Patience>,
    /// The length of the values file after this store's last commit, and the entries by then. If
    /// neither has changed, the file's end need not be read.
    values_end: Arc<[AtomicU64; 2]>,
    flusher: Arc<Flusher>,
    pages: Option<Arc<dyn Pages>>,
}

impl JsonlStore {
    /// The ledger at `path`. Nothing is opened yet; the first transaction creates the file.
    pub fn new(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        // Pinned now, so that a later change of directory does not lead to another ledger.
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        Self {
            path: path.into(),
            durability: Durability::default(),
            patience: Arc::new(Patience::new(DEFAULT_LOCK_TIMEOUT)),
            values_end: Arc::default(),
            flusher: Arc::default(),
            pages: None,
        }
    }

    /// Sets when a commit returns.
    #[must_use]
    pub fn durability(self, durability: Durability) -> Self {
        Self { durability, ..self }
    }

    /// Sets how long to wait for another writer before failing; 30 seconds unless set. After such a
    /// failure, calls that find the lock held fail at once, for a fifth of that time.
    #[must_use]
    pub fn lock_timeout(self, lock_timeout: Duration) -> Self {
        Self {
            patience: Arc::new(Patience::new(lock_timeout)),
            ..self
        }
    }

    /// The ledger's absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn beside(&self, extension: &str) -> PathBuf {
        self.path.with_added_extension(extension)
    }

    fn failed(&self, verb: &'static str) -> impl Fn(io::Error) -> StoreError {
        move |error| {
            StoreError::new(
                format!("cannot {verb} the ledger {}", self.path.display()),
                error,
            )
        }
    }

    fn read_committed(&self, from: u64, visit: &mut Visit<'_>) -> io::Result<()> {
        let file = File::open(&self.path)?;
        if !file.metadata()?.is_file() {
            return match from {
                0 => lines::of_stream(&file, visit),
                _ => Err(io::Error::other("it is not a regular file")),
            };
        }
        // An archiving replaces the chain and then the values. So values that are opened while the
        // chain is still in its place belong to it.
        let (file, whole, tail) = self.open_committed(file)?;
        let values = if_permitted(self.open_values(File::options().read(true)))?;
        if !beside::is_at(&file, &self.path)? {
            return self.read_committed(from, visit);
        }
        let beside = Opened {
            store: self,
            chain: &file,
            values,
        };
        lines::of_file(&file, whole, &tail, from, &mut |line| {
            visit(line.with(&beside))
        })
    }

    /// The ledger's `file`, the length of its whole lines, and what follows them.
    fn open_committed(&self, file: File) -> io::Result<(File, u64, Vec<u8>)> {
        // Writers hold this lock while they write, so the length falls between two transactions.
        let _lock = Locked::shared(file.try_clone()?, &self.patience)?;
        let length = file.metadata()?.len();
        // Whole lines never change, but a repair may overwrite a torn one before it is reached.
        let tail = lines::unterminated_tail(&file, length)?;
        Ok((file, length - tail.len() as u64, tail))
    }

    /// The file with this extension beside the ledger's name if it is there, and otherwise beside
    /// its real file.
    fn existing_beside(&self, extension: &str) -> io::Result<PathBuf> {
        let path = self.beside(extension);
        if path.try_exists()? {
            Ok(path)
        } else {
            self.beside_target(extension)
        }
    }

    fn open_values(&self, options: &OpenOptions) -> io::Result<Option<ValuesFile>> {
        self.open_existing("values", options)?
            .map(ValuesFile::new)
            .transpose()
    }

    fn read_seal(&self, entries: u64) -> Result<Option<Vec<u8>>, StoreError> {
        let read = || {
            let path = self.existing_beside(&format!("{SEAL}{entries}"))?;
            if_found(fs::read(&path)).map_err(naming(&path))
        };
        read().map_err(self.failed("read"))
    }

    /// A path beside the ledger's real file, so that every link to the ledger gives the same one.
    fn beside_target(&self, extension: &str) -> io::Result<PathBuf> {
        Ok(fs::canonicalize(&self.path)?.with_added_extension(extension))
    }

    fn open_beside(&self, path: &Path, options: &OpenOptions) -> io::Result<File> {
        beside::open(path, options, &self.path, Audience::Readers).map_err(naming(path))
    }

    /// `None` if there is no ledger, and none is to be created.
    fn lock(&self, creates: bool) -> io::Result<Option<Appending>> {
        let (lock, mut options) = (self.beside("lock"), beside::private());
        options.read(true).append(true);
        let lock = match options.open(&lock) {
            Err(_) if !creates && !self.path.try_exists()? => return Ok(None),
            opened => opened.or_else(|_| self.open_beside(&lock, &options))?,
        };
        let lock = Locked::exclusive(lock, &self.patience)?;
        let Some(file) = if_found(options.create(creates).open(&self.path))? else {
            return Ok(None);
        };
        // `FILE.lock` is vsl-core's protocol. Locking the file too shuts out a writer that
        // reaches it by another name.
        let file = Locked::exclusive(file, &self.patience)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        // That writer may have replaced it meanwhile, and lines added to the old one would be lost.
        if if_found(fs::metadata(&self.path))?.is_none_or(|it| !beside::is_same(&it, &metadata)) {
            drop((file, lock));
            return self.lock(creates);
        }
        Ok(Some(Appending::new(
            self.clone(),
            metadata.len(),
            file,
            lock,
        )))
    }

    fn open_existing(&self, extension: &str, options: &OpenOptions) -> io::Result<Option<File>> {
        let open = |path: PathBuf| if_found(options.open(&path)).map_err(naming(&path));
        match open(self.beside(extension))? {
            None => if_found(self.beside_target(extension))?.map_or(Ok(None), open),
            found => Ok(found),
        }
    }

    fn read_tip(&self) -> io::Result<Option<Vec<u8>>> {
        // A pipe has nothing beside it, and opening one may wait.
        let ledger = if_found(fs::metadata(&self.path))?;
        if ledger.as_ref().is_some_and(|it| !it.is_file()) {
            return Ok(None);
        }
        let Some(tip) = if_permitted(self.open_existing("tip", File::options().read(true)))? else {
            return Ok(None);
        };
        // Writers hold this lock while they overwrite the tip.
        let lock = |_| Locked::shared(File::open(&self.path)?, &self.patience);
        let _lock = ledger.map(lock).transpose()?;
        tip_in(&tip).map(Some)
    }

    fn read_key(&self) -> io::Result<Option<Vec<u8>>> {
        // If the ledger was moved and a link put in its place, the key may still be beside the
        // link.
        let key =
            if_found(self.beside_target("key"))?.map_or(Ok(None), |path| read_start(&path))?;
        key.map_or_else(|| read_start(&self.beside("key")), |key| Ok(Some(key)))
    }
}

impl Source for JsonlStore {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.read_committed(from, visit)
            .map_err(self.failed("read"))
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        let loaded = match sidecar {
            Sidecar::Tip => self.read_tip(),
            Sidecar::Key => self.read_key(),
            Sidecar::Snapshot => return self.start_of_state(),
        };
        loaded.map_err(self.failed("read"))
    }
}

impl Store for JsonlStore {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        let locked = self
            .lock(true)
            .and_then(|it| Ok(it.ok_or(io::ErrorKind::NotFound)?));
        Ok(Box::new(locked.map_err(self.failed("open"))?))
    }

    fn begin_existing(&self) -> Result<Box<dyn Transaction>, StoreError> {
        let locked = self.lock(false).map_err(self.failed("open"))?;
        // An empty file with a tip beside it is a ledger that was cut.
        match locked {
            Some(it) if it.holds_a_line()? || Checkpoint::kept_by(&it)?.is_some() => {
                Ok(Box::new(it))
            }
            _ => Err(StoreError::absent(self.path.display())),
        }
    }

    fn flush(&self) -> Result<(), StoreError> {
        let flush = || {
            if !fs::metadata(&self.path)?.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            // Only Windows needs the right to write for this.
            let file = File::options()
                .read(true)
                .write(cfg!(windows))
                .open(&self.path)?;
            let values =
                if_permitted(self.open_values(File::options().read(true).write(cfg!(windows))))?;
            values.iter().try_for_each(|it| it.file().sync_data())?;
            file.sync_data().and_then(|()| flush_name(&self.path))
        };
        flush().map_err(self.failed("flush"))
    }

    fn load_snapshot(&self) -> Option<Vec<u8>> {
        fs::read(self.beside("snapshot")).ok()
    }

    fn save_snapshot(&self, snapshot: &[u8]) -> Result<(), StoreError> {
        self.flush()?;
        self.replace_snapshot(snapshot)
            .map_err(self.failed("snapshot"))
    }

    fn pages(&self) -> Option<Arc<dyn Pages>> {
        self.pages.clone()
    }

    fn bookmark(&self, name: &str) -> Result<Box<dyn Bookmark>, StoreError> {
        Ok(Box::new(self.open_bookmark(name)?))
    }

    fn seal_stamp(&self, entries: u64) -> Option<String> {
        self.stamp_of_seal(entries).ok()
    }

    fn seal_digest(&self, entries: u64) -> Option<Digest> {
        self.digest_of_seal(entries).ok()
    }

    fn destroy(&self, doomed: &Doomed) -> Result<(), StoreError> {
        self.destroy_values(doomed)
            .map_err(self.failed("erase from"))
    }

    fn drop_before(&self, entries: u64, first: Line<'_>) -> Result<(), StoreError> {
        self.drop_lines(entries, first)
            .map_err(self.failed("shorten"))
    }
}

/// What lay beside the ledger when a read began.
struct Opened<'a> {
    store: &'a JsonlStore,
    chain: &'a File,
    values: Option<ValuesFile>,
}

impl Beside for Opened<'_> {
    fn values(&self, sequence: u64) -> Result<Values, StoreError> {
        let values = self.values.as_ref().map(|it| it.get(sequence)).transpose();
        Ok(values
            .map_err(self.store.failed("read the values of"))?
            .unwrap_or_default())
    }

    fn seal(&self, entries: u64) -> Result<Option<Vec<u8>>, StoreError> {
        let seal = self.store.read_seal(entries)?;
        let is_at =
            || beside::is_at(self.chain, &self.store.path).map_err(self.store.failed("read"));
        // Without its seal the chain would look broken.
        if seal.is_none() && !is_at()? {
            return Err(StoreError::overtaken());
        }
        Ok(seal)
    }
}

fn start_of(file: &File) -> io::Result<Vec<u8>> {
    let mut start = Vec::with_capacity(2 * TIP_BYTES);
    file.take(MAX_SIDECAR_BYTES).read_to_end(&mut start)?;
    Ok(start)
}

fn tip_in(file: &File) -> io::Result<Vec<u8>> {
    let mut tip = start_of(file)?;
    tip.truncate(tip.trim_ascii_end().len());
    Ok(tip)
}

fn read_start(path: &Path) -> io::Result<Option<Vec<u8>>> {
    if_found(File::open(path).and_then(|it| start_of(&it))).map_err(naming(path))
}

/// Treats a forbidden file as absent, so that someone who may read only the ledger can verify it.
fn if_permitted<T>(result: io::Result<Option<T>>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(None),
        other => other,
    }
}

fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Says which of the files beside the ledger an error is about.
fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
