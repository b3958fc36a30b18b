//! The names of an archive's files.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::store::StoreError;
use crate::{Checkpoint, Digest};

pub(super) const CHAIN: &str = ".jsonl";

pub(super) fn prefix(origin: Digest) -> String {
    format!("{origin:.16}-")
}

pub(super) fn suffix(last: Checkpoint) -> String {
    let end = last.sequence().saturating_add(1);
    format!("-{end:012}-{:.16}{CHAIN}", last.entry_hash())
}

/// The sequences in the piece with this name.
pub(super) fn span(name: &str) -> Option<std::ops::Range<u64>> {
    let mut numbers = name.split('-').skip(1).map(|it| it.parse().ok());
    Some(numbers.next()??..numbers.next()??)
}

pub(super) fn list(folders: &[PathBuf]) -> Result<Vec<(PathBuf, String)>, StoreError> {
    let mut files = Vec::new();
    for folder in folders {
        for file in fs::read_dir(folder).map_err(failed(folder))? {
            let file = file.map_err(failed(folder))?;
            files.push((file.path(), file.file_name().to_string_lossy().into_owned()));
        }
    }
    Ok(files)
}

pub(super) fn failed(path: &Path) -> impl Fn(io::Error) -> StoreError {
    move |error| StoreError::new(format!("cannot use the archive {}", path.display()), error)
}
