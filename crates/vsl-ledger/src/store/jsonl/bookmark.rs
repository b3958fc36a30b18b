//! A bookmark in a file.

use std::fs::{File, TryLockError};
use std::io::{self, Read as _, Seek as _, Write as _};
use std::path::{Path, PathBuf};

use super::beside::{self, Audience, flush_name};
use super::{Durability, JsonlStore};
use crate::store::{Bookmark, StoreError};

/// A bookmark's extension is this, and its name.
const CURSOR: &str = "cursor-";

/// A line is padded to this length, so that one write replaces it.
const BYTES: usize = 1024;

/// A [`Bookmark`] in a file, held by a lock on that file.
#[derive(Debug)]
pub struct FileBookmark {
    file: File,
    path: PathBuf,
}

impl FileBookmark {
    /// The one with this `name` in `folder`, for a ledger that has no place for it.
    pub fn in_folder(folder: &Path, name: &str) -> Result<Self, StoreError> {
        Self::open(folder.join(format!("{CURSOR}{name}")), Path::new(""))
    }

    fn open(path: PathBuf, shared_as: &Path) -> Result<Self, StoreError> {
        let mut options = beside::private();
        options.read(true).write(true);
        let file = beside::open(&path, &options, shared_as, Audience::Writers);
        let file = file.map_err(failed("open", &path))?;
        Ok(Self { file, path })
    }
}

impl JsonlStore {
    /// The files of the [bookmarks](crate::store::Store::bookmark) that lie beside the ledger.
    pub fn bookmark_files(&self) -> io::Result<Vec<PathBuf>> {
        let files = self.files_beside()?.into_iter();
        let own = files.filter(|(_, extension)| extension.starts_with(CURSOR));
        Ok(own.map(|(path, _)| path).collect())
    }

    pub(super) fn open_bookmark(&self, name: &str) -> Result<FileBookmark, StoreError> {
        let path = self.beside_target(&format!("{CURSOR}{name}"));
        FileBookmark::open(path.map_err(self.failed("read"))?, &self.path)
    }
}

impl Bookmark for FileBookmark {
    fn is_saved(&mut self) -> Result<bool, StoreError> {
        let metadata = self.file.metadata().map_err(failed("read", &self.path))?;
        Ok(metadata.len() > 0)
    }

    fn try_hold(&mut self) -> Result<bool, StoreError> {
        match self.file.try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(failed("lock", &self.path)(error)),
        }
    }

    fn load(&mut self) -> Result<Vec<u8>, StoreError> {
        let (mut file, mut line) = (&self.file, Vec::with_capacity(BYTES));
        (file.rewind())
            .and_then(|()| file.take(BYTES as u64).read_to_end(&mut line))
            .map_err(failed("read", &self.path))?;
        line.truncate(line.trim_ascii_end().len());
        Ok(line)
    }

    fn save(&mut self, line: &[u8], durability: Durability) -> Result<(), StoreError> {
        let mut padded = line.to_vec();
        padded.resize(line.len().max(BYTES - 1), b' ');
        padded.push(b'\n');
        let save = |mut file: &File| {
            file.rewind()?;
            file.write_all(&padded)?;
            match durability {
                Durability::Flushed => file.sync_data().and_then(|()| flush_name(&self.path)),
                Durability::Unflushed => Ok(()),
            }
        };
        save(&self.file).map_err(failed("write", &self.path))
    }
}

impl Drop for FileBookmark {
    fn drop(&mut self) {
        // Closing is not enough: a child forked meanwhile shares the descriptor.
        let _ = self.file.unlock();
    }
}

fn failed(verb: &'static str, path: &Path) -> impl Fn(io::Error) -> StoreError {
    move |error| StoreError::new(format!("cannot {verb} {}", path.display()), error)
}
