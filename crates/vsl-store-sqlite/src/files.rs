//! The database's file, and those that lie beside it during a change.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use crate::fault::Fault;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Files {
    pub(crate) main: PathBuf,
    /// SQLite's copy of what a change overwrites.
    pub(crate) journal: PathBuf,
    /// A whole new database, until it takes the place of `main`.
    pub(crate) new: PathBuf,
}

impl Files {
    pub(crate) fn at(main: PathBuf) -> Self {
        Self {
            journal: with_ending(&main, "-journal"),
            new: with_ending(&main, "-new"),
            main,
        }
    }

    /// What is at `main`, if anything.
    pub(crate) fn look(&self) -> Result<Option<Metadata>, Fault> {
        let (main, journal) = (metadata(&self.main)?, metadata(&self.journal)?);
        // SQLite would wait for ever to open a pipe, and would write through a link.
        if main.iter().chain(&journal).any(|it| !it.is_file()) {
            return Err(Fault::Damaged);
        }
        Ok(main)
    }

    /// Whether `main` is still the file that was `seen`.
    pub(crate) fn holds(&self, seen: &Metadata) -> io::Result<bool> {
        Ok(metadata(&self.main)?.is_some_and(|it| is_same(&it, seen)))
    }

    /// Whether a change is under way, or was killed.
    pub(crate) fn has_leftovers(&self) -> bool {
        self.journal.exists() || self.new.exists()
    }

    pub(crate) fn remove_leftovers(&self) -> io::Result<()> {
        remove(&self.journal).and(remove(&self.new))
    }

    /// It needs no lock, which a damaged file cannot give.
    pub(crate) fn remove_all(&self) -> io::Result<()> {
        // Another program may have given the file a log. `main` goes twice: first so that no change
        // gets further, and last in case one had already got as far as its renaming.
        let [log, index] = ["-wal", "-shm"].map(|it| with_ending(&self.main, it));
        let all = [
            &self.main,
            &self.new,
            &self.journal,
            &log,
            &index,
            &self.main,
        ];
        all.into_iter().try_for_each(|it| remove(it))?;
        self.flush_folder()
    }

    pub(crate) fn flush_folder(&self) -> io::Result<()> {
        let folder = self.main.parent().filter(|_| cfg!(unix));
        let folder = folder.map_or(Ok(None), |it| if_found(File::open(it)))?;
        folder.map_or(Ok(()), |it| it.sync_all())
    }
}

/// Whether they describe one file, and nothing was written to it in between.
pub(crate) fn is_unchanged(one: &Metadata, other: &Metadata) -> bool {
    is_same(one, other) && (one.len(), one.modified().ok()) == (other.len(), other.modified().ok())
}

fn is_same(one: &Metadata, other: &Metadata) -> bool {
    #[cfg(unix)]
    let identity = std::os::unix::fs::MetadataExt::ino;
    #[cfg(not(unix))]
    let identity = |it: &Metadata| it.created().ok();
    identity(one) == identity(other)
}

pub(crate) fn metadata(path: &Path) -> io::Result<Option<Metadata>> {
    if_found(fs::symlink_metadata(path))
}

fn remove(path: &Path) -> io::Result<()> {
    if_found(fs::remove_file(path)).map(drop)
}

fn with_ending(path: &Path, ending: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(ending);
    path.into()
}

fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
