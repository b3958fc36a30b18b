//! A ledger as a file of JSON lines.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use uuid::Uuid;

use super::file_lock::Locked;
use super::{Line, Source, Store, StoreError, Transaction, Visit};
use crate::MAX_LINE_BYTES;

const DEFAULT_LOCK_TIMEOUT: Duration = Duration::from_secs(30);
const READ_BUFFER_BYTES: usize = 32 << 10;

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
/// Beside `FILE` it keeps `FILE.lock`, `FILE.snapshot` and, after a crash, `FILE.torn`. Each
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
            return read_lines(&file, from, u64::MAX, visit);
        }
        // Writers hold this lock while they write, so the length falls between two transactions.
        let end = Locked::shared(file.try_clone()?, self.lock_timeout)?
            .metadata()?
            .len();
        read_lines(&file, from, end, visit)
    }

    fn lock(&self) -> io::Result<Appending> {
        let mut options = OpenOptions::new();
        options.read(true).append(true).create(true);
        let lock = Locked::exclusive(options.open(self.beside("lock"))?, self.lock_timeout)?;
        // `FILE.lock` is vsl-core's protocol. Locking the file too shuts out a writer that
        // reaches it by another name.
        let file = Locked::exclusive(options.open(&self.path)?, self.lock_timeout)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Ok(Appending {
            store: self.clone(),
            length: metadata.len(),
            torn: None,
            queued: Vec::new(),
            file,
            _lock: lock,
        })
    }

    /// Makes a new file's name as durable as its contents.
    fn flush_folder(&self) -> io::Result<()> {
        match self.path.parent() {
            Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
            _ => Ok(()),
        }
    }

    /// Files beside the ledger hold its data, so they are no more open than it is.
    fn open_beside(&self, path: &Path) -> io::Result<File> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        {
            use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
            options.mode(fs::metadata(&self.path)?.permissions().mode());
        }
        options.append(true).create(true).open(path)
    }
}

impl Source for JsonlStore {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.read_committed(from, visit)
            .map_err(self.failed("read"))
    }
}

impl Store for JsonlStore {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        Ok(Box::new(self.lock().map_err(self.failed("open"))?))
    }

    fn load_snapshot(&self) -> Option<Vec<u8>> {
        fs::read(self.beside("snapshot")).ok()
    }

    fn save_snapshot(&self, snapshot: &[u8]) -> Result<(), StoreError> {
        let partial = self.beside(&format!("snapshot-{}", Uuid::new_v4().simple()));
        let save = || {
            OpenOptions::new()
                .append(true)
                .open(&self.path)?
                .sync_data()?;
            self.open_beside(&partial)?.write_all(snapshot)?;
            fs::rename(&partial, self.beside("snapshot"))
        };
        save()
            .inspect_err(|_| drop(fs::remove_file(&partial)))
            .map_err(self.failed("snapshot"))
    }
}

struct Appending {
    store: JsonlStore,
    length: u64,
    /// Where the torn line starts that the queued bytes will replace.
    torn: Option<u64>,
    queued: Vec<u8>,
    file: Locked,
    _lock: Locked,
}

impl Appending {
    fn lacks_final_newline(&self) -> io::Result<bool> {
        if self.length == 0 || self.torn.is_some() {
            return Ok(false);
        }
        let (mut file, mut last) = (&*self.file, [0]);
        file.seek(SeekFrom::Start(self.length - 1))?;
        file.read_exact(&mut last)?;
        Ok(last != *b"\n")
    }

    fn keep(&self, position: u64, path: &Path) -> io::Result<()> {
        let (mut file, mut aside) = (&*self.file, self.store.open_beside(path)?);
        file.seek(SeekFrom::Start(position))?;
        io::copy(&mut file, &mut aside)?;
        aside.write_all(b"\n")?;
        aside.sync_data()?;
        self.store.flush_folder()
    }

    fn write(&self) -> io::Result<()> {
        if self.length == 0 {
            self.store.flush_folder()?;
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
        let mut file = &*self.file;
        let rewound = if from == 0 { file.rewind() } else { Ok(()) };
        rewound
            .and_then(|()| read_lines(file, from, self.length, visit))
            .map_err(self.store.failed("read"))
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
        self.queued.extend_from_slice(line);
        self.queued.push(b'\n');
        Ok(position)
    }

    fn commit(self: Box<Self>) -> Result<(), StoreError> {
        if self.queued.is_empty() {
            return Ok(());
        }
        self.write().map_err(self.store.failed("write"))
    }

    fn set_aside(&mut self, position: u64) -> Result<String, StoreError> {
        let path = self.store.beside("torn");
        self.keep(position, &path)
            .map_err(self.store.failed("repair"))?;
        self.torn = Some(position);
        Ok(path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned())
    }
}

/// Visits the lines that start in `from..end`. If `from` is 0, the file must be at its start.
fn read_lines(mut file: &File, from: u64, end: u64, visit: &mut Visit<'_>) -> io::Result<()> {
    if from >= end {
        return Ok(());
    }
    // Starting a byte early tells a line's start from its middle.
    let mut position = from.saturating_sub(1);
    if from > 0 {
        file.seek(SeekFrom::Start(position))?;
    }
    let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, file.take(end - position));
    if from > 0 {
        position += reader.skip_until(b'\n')? as u64;
    }
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        let length = reader
            .by_ref()
            .take(MAX_LINE_BYTES as u64 + 1)
            .read_until(b'\n', &mut buffer)?;
        let line = match buffer.strip_suffix(b"\n") {
            Some(whole) => Line::new(position, whole),
            None if length == 0 => return Ok(()),
            None => Line::unterminated(position, &buffer),
        };
        if visit(line).is_break() || !line.is_terminated() {
            return Ok(());
        }
        position += length as u64;
    }
}
