//! A ledger as a file of JSON lines.

use std::cell::{Cell, OnceCell};
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::beside::{self, Audience, flush_name};
use super::file_lock::Locked;
use super::{Sidecar, Source, Store, StoreError, Transaction, Visit, file_lines};
use crate::Checkpoint;

const DEFAULT_LOCK_TIMEOUT: Duration = Duration::from_secs(30);

/// A tip is padded to this length, so that one write replaces it.
const TIP_BYTES: usize = 128;
/// No sidecar is longer, and a snapshot names its last entry within this many bytes.
const MAX_SIDECAR_BYTES: u64 = 512;

/// A file longer than this is assumed to hold a line, which saves each transaction a read.
const SHORT_FILE_BYTES: u64 = 512;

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
/// Beside `FILE` it keeps `FILE.lock`, `FILE.tip`, `FILE.key`, `FILE.snapshot` and, after a crash,
/// `FILE.torn`. A new ledger is for its owner alone, and those files are shared as it is. Each
/// transaction opens the file anew, so one that was moved or replaced is noticed.
#[derive(Clone, Debug)]
pub struct JsonlStore {
    path: Arc<Path>,
    durability: Durability,
    lock_timeout: Duration,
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
            lock_timeout: DEFAULT_LOCK_TIMEOUT,
        }
    }

    /// Sets when a commit returns.
    #[must_use]
    pub fn durability(self, durability: Durability) -> Self {
        Self { durability, ..self }
    }

    /// Sets how long to wait for another writer before failing; 30 seconds unless set.
    #[must_use]
    pub fn lock_timeout(self, lock_timeout: Duration) -> Self {
        Self {
            lock_timeout,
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
                0 => file_lines::of_stream(&file, visit),
                _ => Err(io::Error::other("it is not a regular file")),
            };
        }
        // Writers hold this lock while they write, so the length falls between two transactions.
        let lock = Locked::shared(file.try_clone()?, self.lock_timeout)?;
        let length = file.metadata()?.len();
        // Whole lines never change, but a repair may overwrite a torn one before it is reached.
        let tail = file_lines::unterminated_tail(&file, length)?;
        drop(lock);
        file_lines::of_file(&file, length - tail.len() as u64, &tail, from, visit)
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
        let lock = Locked::exclusive(lock, self.lock_timeout)?;
        let Some(file) = if_found(options.create(creates).open(&self.path))? else {
            return Ok(None);
        };
        // `FILE.lock` is vsl-core's protocol. Locking the file too shuts out a writer that
        // reaches it by another name.
        let file = Locked::exclusive(file, self.lock_timeout)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Ok(Some(Appending {
            store: self.clone(),
            length: metadata.len(),
            is_seen_whole: Cell::new(false),
            torn: None,
            queued: Vec::new(),
            tip_file: OnceCell::new(),
            tip: None,
            key: None,
            file,
            _lock: lock,
        }))
    }

    fn open_tip(&self, options: &OpenOptions) -> io::Result<Option<File>> {
        let open = |path: PathBuf| if_found(options.open(&path)).map_err(naming(&path));
        match open(self.beside("tip"))? {
            None => if_found(self.beside_target("tip"))?.map_or(Ok(None), open),
            found => Ok(found),
        }
    }

    fn read_tip(&self) -> io::Result<Option<Vec<u8>>> {
        // A pipe has nothing beside it, and opening one may wait.
        let ledger = if_found(fs::metadata(&self.path))?;
        if ledger.as_ref().is_some_and(|it| !it.is_file()) {
            return Ok(None);
        }
        let Some(tip) = if_permitted(self.open_tip(File::options().read(true)))? else {
            return Ok(None);
        };
        // Writers hold this lock while they overwrite the tip.
        let lock = |_| Locked::shared(File::open(&self.path)?, self.lock_timeout);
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
            Sidecar::Snapshot => if_permitted(read_start(&self.beside("snapshot"))),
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
            file.sync_data().and_then(|()| flush_name(&self.path))
        };
        flush().map_err(self.failed("flush"))
    }

    fn load_snapshot(&self) -> Option<Vec<u8>> {
        fs::read(self.beside("snapshot")).ok()
    }

    fn save_snapshot(&self, snapshot: &[u8]) -> Result<(), StoreError> {
        self.flush()?;
        let path = self.beside("snapshot");
        beside::replace(&path, snapshot, &self.path, Audience::Readers, |_| Ok(()))
            .map_err(self.failed("snapshot"))
    }
}

struct Appending {
    store: JsonlStore,
    length: u64,
    /// Whether a line was read that ends the file with its line feed.
    is_seen_whole: Cell<bool>,
    /// Where the torn line starts that the queued bytes will replace.
    torn: Option<u64>,
    queued: Vec<u8>,
    /// The tip's file, once it has been read.
    tip_file: OnceCell<File>,
    tip: Option<Vec<u8>>,
    key: Option<Vec<u8>>,
    file: Locked,
    _lock: Locked,
}

impl Appending {
    /// A file that was blanked, or whose first write was torn, is no ledger.
    fn holds_a_line(&self) -> Result<bool, StoreError> {
        let mut is_found = self.length > SHORT_FILE_BYTES;
        if !is_found {
            self.read(0, &mut |line| {
                is_found |= line.is_terminated() && !line.bytes().trim_ascii().is_empty();
                ControlFlow::Continue(())
            })?;
        }
        Ok(is_found)
    }

    fn lacks_final_newline(&self) -> io::Result<bool> {
        if self.length == 0 || self.torn.is_some() || self.is_seen_whole.get() {
            return Ok(false);
        }
        let (mut file, mut last) = (&*self.file, [0]);
        file.seek(SeekFrom::Start(self.length - 1))?;
        file.read_exact(&mut last)?;
        Ok(last != *b"\n")
    }

    fn copy_aside(&self, position: u64, path: &Path) -> io::Result<()> {
        let mut aside = self
            .store
            .open_beside(path, beside::private().append(true))?;
        let mut file = &*self.file;
        file.seek(SeekFrom::Start(position))?;
        io::copy(&mut file, &mut aside)?;
        aside.write_all(b"\n")?;
        aside.sync_data()?;
        flush_name(path)
    }

    fn read_tip(&self) -> io::Result<Option<Vec<u8>>> {
        let file = self
            .store
            .open_tip(File::options().read(true).write(true))?;
        let tip = file.as_ref().map(tip_in).transpose()?;
        drop(file.map(|file| self.tip_file.set(file)));
        Ok(tip)
    }

    /// Writes the key, then the lines, then the tip: the order that [`Sidecar`] requires.
    fn write(mut self) -> io::Result<()> {
        if let Some(key) = &self.key {
            let (path, ledger) = (self.store.beside_target("key")?, &self.store.path);
            beside::replace(&path, key, ledger, Audience::Writers, File::sync_all)
                .map_err(naming(&path))?;
            flush_name(&path)?;
        }
        let Some(mut tip) = self.tip.take() else {
            return self.write_lines();
        };
        let create = || {
            (self.store).open_beside(
                &self.store.beside_target("tip")?,
                beside::private().write(true),
            )
        };
        let mut file = match self.tip_file.take().map_or_else(create, Ok) {
            // Skip the tip, so that someone who may write the ledger but not its folder can still
            // halt.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                return self.write_lines();
            }
            file => file?,
        };
        self.write_lines()?;
        tip.resize(TIP_BYTES.max(tip.len()), b' ');
        file.rewind()?;
        file.write_all(&tip)
    }

    fn write_lines(&self) -> io::Result<()> {
        if self.queued.is_empty() {
            return Ok(());
        }
        if self.length == 0 {
            flush_name(&self.store.path)?;
        }
        if let Some(position) = self.torn {
            // One torn byte stays until it is overwritten, so that a crash here still leaves a
            // torn line, and a repair for the next writer to record.
            let mut file = OpenOptions::new().write(true).open(&self.store.path)?;
            file.set_len(position + 1)?;
            file.seek(SeekFrom::Start(position))?;
            file.write_all(&self.queued)?;
        } else {
            (&*self.file).write_all(&self.queued)?;
        }
        match self.store.durability {
            Durability::Flushed => self.file.sync_data(),
            Durability::Unflushed => Ok(()),
        }
    }
}

impl Source for Appending {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        let visit: &mut Visit<'_> = &mut |line| {
            let end = line.position() + line.bytes().len() as u64 + 1;
            if line.is_terminated() && end == self.length {
                self.is_seen_whole.set(true);
            }
            visit(line)
        };
        file_lines::of_file(&self.file, self.length, &[], from, visit)
            .map_err(self.store.failed("read"))
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        match sidecar {
            Sidecar::Tip => self.read_tip().map_err(self.store.failed("open")),
            Sidecar::Key | Sidecar::Snapshot => self.store.load(sidecar),
        }
    }
}

impl Transaction for Appending {
    fn append(&mut self, line: &[u8]) -> Result<u64, StoreError> {
        if self.queued.is_empty()
            && self
                .lacks_final_newline()
                .map_err(self.store.failed("read"))?
        {
            self.queued.push(b'\n');
        }
        let position = self.torn.unwrap_or(self.length) + self.queued.len() as u64;
        self.queued.reserve(line.len() + 1);
        self.queued.extend_from_slice(line);
        self.queued.push(b'\n');
        Ok(position)
    }

    fn commit(self: Box<Self>) -> Result<(), StoreError> {
        let store = self.store.clone();
        self.write().map_err(store.failed("write"))
    }

    fn keep(&mut self, sidecar: Sidecar, bytes: &[u8]) -> bool {
        match sidecar {
            Sidecar::Tip => self.tip = Some(bytes.to_vec()),
            Sidecar::Key => self.key = Some(bytes.to_vec()),
            Sidecar::Snapshot => return false,
        }
        true
    }

    fn set_aside(&mut self, position: u64) -> Result<String, StoreError> {
        let path = self.store.beside("torn");
        self.copy_aside(position, &path)
            .map_err(self.store.failed("repair"))?;
        self.torn = Some(position);
        Ok(path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned())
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
