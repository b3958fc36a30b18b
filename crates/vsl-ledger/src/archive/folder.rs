//! Writes the pieces of an archive.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write as _};
use std::path::{Path, PathBuf};

use super::names::{CHAIN, failed, list, prefix, span, suffix};
use crate::json::spell::write_spaced;
use crate::store::StoreError;
use crate::store::files::{flush_folder, private};
use crate::values::value_lines;
use crate::{Checkpoint, Digest, Entry};

/// An archive's folder, which no other process changes until this is dropped.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    lock: File,
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Closing is not enough: a child forked meanwhile shares the descriptor.
        let _ = self.lock.unlock();
    }
}

impl Folder {
    /// Locks the folder at `path`. If it `creates` one, that is for its owner alone.
    pub fn lock(path: &Path, creates: bool) -> Result<Self, StoreError> {
        let open = || {
            let mut folder = fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
            if creates {
                folder.recursive(true).create(path)?;
                fs::canonicalize(path)?
                    .ancestors()
                    .skip(1)
                    .for_each(|it| drop(flush_folder(it)));
            }
            let lock = private()
                .append(true)
                .create(true)
                .open(path.join("lock"))?;
            lock.try_lock()
                .map_err(|_| io::Error::other("another process is changing it"))?;
            Ok(Self {
                path: path.to_owned(),
                lock,
            })
        };
        open().map_err(failed(path))
    }

    /// Removes what an interrupted archiving left of the ledger with this `origin`, whose orders
    /// have archived this many `entries`. A piece that it has once left stays for good: an older
    /// copy of the ledger has the same origin, and knows nothing of later orders.
    pub fn tidy(&self, origin: Digest, entries: u64) -> Result<(), StoreError> {
        let remove = |path: &Path| match fs::remove_file(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(failed(&self.path)),
        };
        for (path, name) in self.files_of(origin)? {
            let is_mark = path.extension().is_some_and(|it| it == UNCONFIRMED);
            if is_mark && span(&name).is_some_and(|it| it.end > entries) {
                let chain = path.with_extension("");
                remove(&chain)?;
                remove(&chain.with_added_extension("values"))?;
                // The mark must outlast them.
                flush_folder(&self.path).map_err(failed(&self.path))?;
            }
            if is_mark || name.starts_with(&format!("{}partial", prefix(origin))) {
                remove(&path)?;
            }
        }
        flush_folder(&self.path).map_err(failed(&self.path))
    }

    /// Starts a piece of the ledger with this `origin`.
    pub fn start(&self, origin: Digest) -> Result<Piece<'_>, StoreError> {
        let create = |extension| {
            let path = self
                .path
                .join(format!("{}partial{extension}", prefix(origin)));
            let file = private()
                .write(true)
                .create(true)
                .truncate(true)
                .open(&path);
            Ok((BufWriter::new(file.map_err(failed(&self.path))?), path))
        };
        Ok(Piece {
            folder: self,
            origin,
            files: [create(CHAIN)?, create(VALUES)?],
            span: None,
        })
    }

    fn files_of(&self, origin: Digest) -> Result<Vec<(PathBuf, String)>, StoreError> {
        let mut files = list(std::slice::from_ref(&self.path))?;
        files.retain(|(_, name)| name.starts_with(&prefix(origin)));
        Ok(files)
    }
}

const VALUES: &str = ".jsonl.values";
/// The extension of an empty file beside a piece whose order may not be on record.
const UNCONFIRMED: &str = "unconfirmed";

/// A piece that is being written. Its files get their names only once they are whole and durable.
#[derive(Debug)]
pub struct Piece<'a> {
    folder: &'a Folder,
    origin: Digest,
    /// The chain's and the values'.
    files: [(BufWriter<File>, PathBuf); 2],
    span: Option<(u64, Checkpoint)>,
}

impl Piece<'_> {
    /// Adds the next entry, with its values.
    pub fn push(&mut self, entry: &Entry) -> Result<(), StoreError> {
        let (mut line, mut values) = (Vec::new(), Vec::new());
        write_spaced(&mut line, entry.json().as_bytes());
        line.push(b'\n');
        value_lines(entry.sequence(), entry.values(), &mut values);
        self.span = Some((
            self.span.map_or(entry.sequence(), |it| it.0),
            entry.checkpoint(),
        ));
        for ((file, _), bytes) in self.files.iter_mut().zip([line, values]) {
            file.write_all(&bytes).map_err(failed(&self.folder.path))?;
        }
        Ok(())
    }

    /// Names the piece, and gives the path of its chain.
    pub fn finish(mut self) -> Result<PathBuf, StoreError> {
        let (first, last) =
            (self.span).ok_or_else(|| StoreError::new("cannot archive", "there is no entry"))?;
        let name = format!("{}{first:012}{}", prefix(self.origin), suffix(last));
        let chain = self.folder.path.join(name);
        if !chain.try_exists().map_err(failed(&self.folder.path))? {
            let mark = chain.with_added_extension(UNCONFIRMED);
            (private().append(true).create(true).open(mark)).map_err(failed(&self.folder.path))?;
            // Without its mark, a piece that a power cut left would never be tidied or erased.
            flush_folder(&self.folder.path).map_err(failed(&self.folder.path))?;
        }
        let names = [chain.clone(), chain.with_added_extension("values")];
        let mut both = self.files.iter_mut().zip(names).rev();
        let moved = both.try_for_each(|((file, partial), path)| {
            file.flush()?;
            file.get_ref().sync_all()?;
            fs::rename(partial, path)
        });
        (moved.and_then(|()| flush_folder(&self.folder.path)))
            .map_err(failed(&self.folder.path))?;
        Ok(chain)
    }
}

impl Drop for Piece<'_> {
    fn drop(&mut self) {
        for (_, partial) in &self.files {
            drop(fs::remove_file(partial));
        }
    }
}
