//! Why something could not be done.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// Why something could not be done. A card that fails and evidence that does not hold are
/// results, not errors.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or a folder could not be read.
    #[error("cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    /// A file or a folder could not be written.
    #[error("cannot write {}: {}", .0.display(), .1)]
    Unwritable(PathBuf, io::Error),
    /// A file that would be written is already there.
    #[error("{} exists, and evidence is never overwritten; nothing was written", .0.display())]
    Exists(PathBuf),
    /// The input is not what the format allows.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    pub(crate) fn invalid(why: impl Display) -> Self {
        Self::Invalid(why.to_string())
    }

    pub(crate) fn in_file(path: &Path, why: impl Display) -> Self {
        Self::Invalid(format!("{}: {why}", path.display()))
    }
}

pub(crate) fn holds(condition: bool, otherwise: &str) -> Result<(), String> {
    condition.then_some(()).ok_or_else(|| otherwise.to_owned())
}
