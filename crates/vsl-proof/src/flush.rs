//! Makes what was read durable before it is signed.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use vsl_ledger::store::{JsonlStore, MemoryStore, Source, StoreError};

/// A ledger that can be signed.
///
/// A reader may see lines that no disk holds yet: their writer did not flush, or died first. Were
/// they signed and then lost in a power cut, an honest ledger would look cut or rewritten.
pub trait Flush: Source {
    /// Returns once every line that has been read will last as long as the ledger does.
    fn flush(&self) -> Result<(), StoreError>;
}

impl Flush for MemoryStore {
    fn flush(&self) -> Result<(), StoreError> {
        Ok(())
    }
}

impl Flush for JsonlStore {
    fn flush(&self) -> Result<(), StoreError> {
        flush_file(self.path()).map_err(|error| {
            let doing = format!("cannot flush the ledger {}", self.path().display());
            StoreError::new(doing, error)
        })
    }
}

fn flush_file(path: &Path) -> io::Result<()> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    // Only Windows needs the right to write for this.
    let file = File::options().read(true).write(cfg!(windows)).open(path)?;
    file.sync_data()?;
    // The file's name may be as new as its lines.
    if let Some(folder) = fs::canonicalize(path)?.parent().filter(|_| cfg!(unix)) {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}
