//! A transaction on a ledger's files.

use std::cell::{Cell, OnceCell};
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::Ordering;

use super::beside::{self, Audience, flush_name};
use super::lock::Locked;
use super::values::ValuesFile;
use super::{Durability, JsonlStore, SEAL, TIP_BYTES, lines, naming, tip_in};
use crate::parts::{Values, value_lines};
use crate::store::{Beside, Sidecar, Source, StoreError, Transaction, Visit};

/// A file longer than this is assumed to hold a line, which saves each transaction a read.
const SHORT_FILE_BYTES: u64 = 512;

pub(super) struct Appending {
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
    /// The values file, once it has been needed.
    values: OnceCell<Option<ValuesFile>>,
    queued_values: Vec<u8>,
    /// The sequences of the queued entries.
    sequences: Option<std::ops::Range<u64>>,
    seal: Option<(u64, Vec<u8>)>,
    file: Locked,
    _lock: Locked,
}

impl Appending {
    pub(super) fn new(store: JsonlStore, length: u64, file: Locked, lock: Locked) -> Self {
        Self {
            store,
            length,
            is_seen_whole: Cell::new(false),
            torn: None,
            queued: Vec::new(),
            tip_file: OnceCell::new(),
            tip: None,
            key: None,
            values: OnceCell::new(),
            queued_values: Vec::new(),
            sequences: None,
            seal: None,
            file,
            _lock: lock,
        }
    }

    /// A file that was blanked, or whose first write was torn, is no ledger.
    pub(super) fn holds_a_line(&self) -> Result<bool, StoreError> {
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

    fn copy_aside(&self, mut file: &File, position: u64, path: &Path) -> io::Result<()> {
        let mut aside = self
            .store
            .open_beside(path, beside::private().append(true))?;
        file.seek(SeekFrom::Start(position))?;
        io::copy(&mut file, &mut aside)?;
        aside.write_all(b"\n")?;
        aside.sync_data()?;
        flush_name(path)
    }

    fn read_tip(&self) -> io::Result<Option<Vec<u8>>> {
        let file = self
            .store
            .open_existing("tip", File::options().read(true).write(true))?;
        let tip = file.as_ref().map(tip_in).transpose()?;
        drop(file.map(|file| self.tip_file.set(file)));
        Ok(tip)
    }

    fn values_file(&self) -> io::Result<Option<&ValuesFile>> {
        if self.values.get().is_none() {
            let opened = self
                .store
                .open_values(File::options().read(true).append(true))?;
            drop(self.values.set(opened));
        }
        Ok(self.values.get().and_then(Option::as_ref))
    }

    fn queue_values(&mut self, sequence: u64, values: &Values) -> io::Result<()> {
        let first = self.sequences.as_ref().map_or(sequence, |it| it.start);
        if !values.is_empty() && self.values_file()?.is_none() {
            let path = self.store.beside_target("values")?;
            let file =
                (self.store).open_beside(&path, beside::private().read(true).append(true))?;
            self.values = OnceCell::from(Some(ValuesFile::new(file)?));
        }
        self.sequences = Some(first..sequence.saturating_add(1));
        value_lines(sequence, values, &mut self.queued_values);
        Ok(())
    }

    /// Appends the queued values, and returns their file if it must be flushed. They are written
    /// before their lines, so that only a power cut can leave a line without them.
    fn write_values(&self) -> io::Result<Option<&File>> {
        let Some(sequences) = &self.sequences else {
            return Ok(None);
        };
        let values = match self.values_file() {
            // Someone who may write only the ledger itself can still halt.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => None,
            opened => opened?,
        };
        let Some(values) = values else {
            return Ok(None);
        };
        let (mut file, mut end) = (values.file(), values.length());
        let known = self
            .store
            .values_end
            .each_ref()
            .map(|it| it.load(Ordering::Relaxed));
        if known != [end, sequences.start] {
            end = values.end_of(sequences.start)?;
            if end < values.length() {
                self.copy_aside(file, end, &self.store.beside("torn"))?;
                file.set_len(end)?;
                // Otherwise a power cut could bring them back, among those of other entries.
                file.sync_data()?;
            }
            if !values.ends_a_line(end)? {
                file.write_all(b"\n")?;
                end += 1;
            }
        }
        file.write_all(&self.queued_values)?;
        let now = [end + self.queued_values.len() as u64, sequences.end];
        for (known, now) in self.store.values_end.iter().zip(now) {
            known.store(now, Ordering::Relaxed);
        }
        if end == 0 && !self.queued_values.is_empty() {
            file.sync_data()?;
            flush_name(&self.store.existing_beside("values")?)?;
            return Ok(None);
        }
        Ok(Some(file).filter(|_| !self.queued_values.is_empty()))
    }

    /// Writes the key and the seal, then the lines, then the tip: the order that [`Sidecar`] requires.
    fn write(mut self) -> io::Result<()> {
        if let Some((entries, seal)) = &self.seal {
            let path = self.store.beside_target(&format!("{SEAL}{entries}"))?;
            beside::replace(
                &path,
                seal,
                &self.store.path,
                Audience::ReadersOfValues,
                File::sync_all,
            )
            .map_err(naming(&path))?;
            flush_name(&path)?;
        }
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
        let is_first = self.tip_file.get().is_none();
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
        file.write_all(&tip)?;
        // Values that a power cut took are told from lost ones by the tip, so there must be one.
        if is_first && self.store.durability == Durability::Flushed {
            file.sync_data()?;
            flush_name(&self.store.existing_beside("tip")?)?;
        }
        Ok(())
    }

    fn write_lines(&self) -> io::Result<()> {
        if self.queued.is_empty() {
            return Ok(());
        }
        if self.length == 0 {
            flush_name(&self.store.path)?;
        }
        let values = self.write_values()?;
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
        match (self.store.durability, values) {
            (Durability::Flushed, Some(values)) => self.store.flusher.flush(values, &self.file),
            (Durability::Flushed, None) => self.file.sync_data(),
            (Durability::Unflushed, _) => Ok(()),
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
            visit(line.with(self))
        };
        lines::of_file(&self.file, self.length, &[], from, visit).map_err(self.store.failed("read"))
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        match sidecar {
            Sidecar::Tip => self.read_tip().map_err(self.store.failed("open")),
            Sidecar::Key | Sidecar::Snapshot => self.store.load(sidecar),
        }
    }
}

impl Beside for Appending {
    fn values(&self, sequence: u64) -> Result<Values, StoreError> {
        let values = self
            .values_file()
            .and_then(|it| it.map(|it| it.get(sequence)).transpose());
        Ok(values
            .map_err(self.store.failed("read the values of"))?
            .unwrap_or_default())
    }

    fn seal(&self, entries: u64) -> Result<Option<Vec<u8>>, StoreError> {
        self.store.read_seal(entries)
    }
}

impl Transaction for Appending {
    fn keep_values(&mut self, sequence: u64, values: &Values) -> Result<bool, StoreError> {
        (self.queue_values(sequence, values)).map_err(self.store.failed("write the values of"))?;
        Ok(true)
    }

    fn keep_seal(&mut self, entries: u64, seal: &[u8]) -> bool {
        self.seal = Some((entries, seal.to_vec()));
        true
    }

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
        self.copy_aside(&self.file, position, &path)
            .map_err(self.store.failed("repair"))?;
        self.torn = Some(position);
        Ok(path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned())
    }
}
