//! What a governor caches beside a ledger's file: pages, or else a snapshot.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::beside::{self, Audience};
use super::{JsonlStore, MAX_SIDECAR_BYTES, SEAL, if_found, if_permitted, naming, read_start};
use crate::Digest;
use crate::store::{HEAD_PAGE, PageChange, Pages, StoreError};

const STATE: &str = "state";

/// Where the [`Pages`] of a ledger in a file belong: in `FILE.state`, and in files named `FILE.state-*`.
#[derive(Clone, Debug)]
pub struct StateFile {
    ledger: Arc<Path>,
}

impl StateFile {
    /// It lies beside the ledger's real file, or beside its name if the ledger is gone.
    pub fn path(&self) -> io::Result<PathBuf> {
        let real = if_found(fs::canonicalize(&self.ledger))?;
        Ok((real.as_deref().unwrap_or(&self.ledger)).with_added_extension(STATE))
    }

    /// Opens `path` for writing. If that creates it, it is shared as the ledger's values are.
    pub fn create(&self, path: &Path) -> io::Result<File> {
        let mut options = beside::private();
        beside::open(
            path,
            options.write(true),
            &self.ledger,
            Audience::ReadersOfValues,
        )
    }
}

impl JsonlStore {
    /// Has a governor keep its state in the pages that `open` makes, such as `SqlitePages::new` of
    /// `vsl-store-sqlite`, and so out of memory.
    #[must_use]
    pub fn with_pages<P: Pages + 'static>(self, open: impl FnOnce(StateFile) -> P) -> Self {
        let ledger = self.path.clone();
        let pages = Tidying {
            store: self.clone(),
            pages: open(StateFile { ledger }),
        };
        Self {
            pages: Some(Arc::new(pages)),
            ..self
        }
    }

    /// Whether a file with this extension holds pages that no governor on this store can erase from.
    pub(super) fn is_foreign_state(&self, extension: &str) -> bool {
        let rest = extension.strip_prefix(STATE);
        self.pages.is_none() && rest.is_some_and(|it| it.is_empty() || it.starts_with('-'))
    }

    pub(super) fn start_of_state(&self) -> Result<Option<Vec<u8>>, StoreError> {
        let is_forbidden = |error: &StoreError| {
            let cause = error.cause().downcast_ref::<io::Error>();
            cause.is_some_and(|it| it.kind() == io::ErrorKind::PermissionDenied)
        };
        match self.pages.as_ref().map(|it| it.get(HEAD_PAGE)) {
            Some(Ok(Some(head))) => Ok(Some(
                (0..MAX_SIDECAR_BYTES).zip(head).map(|it| it.1).collect(),
            )),
            Some(Err(error)) if !is_forbidden(&error) => Err(error),
            _ => if_permitted(read_start(&self.beside("snapshot"))).map_err(self.failed("read")),
        }
    }

    pub(super) fn replace_snapshot(&self, snapshot: &[u8]) -> io::Result<()> {
        let path = self.beside("snapshot");
        let saved = beside::replace(
            &path,
            snapshot,
            &self.path,
            Audience::ReadersOfValues,
            |_| Ok(()),
        );
        // A save that ended meanwhile may have swept this one away, and stands in its place.
        if if_found(saved).map_err(naming(&path))?.is_some() {
            self.sweep_snapshots();
        }
        Ok(())
    }

    /// Removes what killed saves have left. What stays goes with the next save or erasure.
    fn sweep_snapshots(&self) {
        for (path, extension) in self.files_beside().unwrap_or_default() {
            let random = extension.strip_prefix("snapshot.");
            if random.is_some_and(|it| uuid::Uuid::try_parse(it).is_ok()) {
                let _ = fs::remove_file(path);
            }
        }
    }

    fn open_seal(&self, entries: u64) -> io::Result<File> {
        File::open(self.existing_beside(&format!("{SEAL}{entries}"))?)
    }

    pub(super) fn digest_of_seal(&self, entries: u64) -> io::Result<Digest> {
        Digest::of_first_line(io::BufReader::new(self.open_seal(entries)?))
    }

    pub(super) fn stamp_of_seal(&self, entries: u64) -> io::Result<String> {
        // Opening it shows that it can be read.
        let seal = self.open_seal(entries)?.metadata()?;
        #[cfg(unix)]
        let identity = {
            use std::os::unix::fs::MetadataExt as _;
            (seal.ino(), seal.ctime(), seal.ctime_nsec())
        };
        #[cfg(not(unix))]
        let identity = seal.created()?;
        let modified = seal.modified()?.duration_since(std::time::UNIX_EPOCH);
        let modified = modified.map_err(io::Error::other)?.as_nanos();
        Ok(format!("{identity:?} {} {modified}", seal.len()))
    }
}

/// Pages whose every save also clears up after the snapshots that came before them.
#[derive(Debug)]
struct Tidying<P> {
    store: JsonlStore,
    pages: P,
}

impl<P: Pages> Pages for Tidying<P> {
    fn get(&self, number: u64) -> Result<Option<Vec<u8>>, StoreError> {
        self.pages.get(number)
    }

    fn change(&self, change: &PageChange) -> Result<bool, StoreError> {
        let is_made = self.pages.change(change)?;
        if is_made {
            self.store.sweep_snapshots();
        }
        Ok(is_made)
    }

    fn compact(&self) -> Result<Option<(Vec<u8>, u64)>, StoreError> {
        self.pages.compact()
    }

    fn clear(&self) -> Result<(), StoreError> {
        self.pages.clear()
    }
}
