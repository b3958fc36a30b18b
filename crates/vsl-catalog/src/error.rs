//! Why a catalog could not be loaded.

use std::path::PathBuf;
use std::{io, str};

use crate::Catalog;
use crate::text::Escaped;

/// A catalog file that could not be loaded. The message names the file and the cause.
#[derive(Debug, thiserror::Error)]
#[error("cannot load {}: {}", Escaped(file.display()), Escaped(cause))]
pub struct LoadError {
    pub(crate) file: PathBuf,
    pub(crate) cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is larger than the limit of {} MiB", Catalog::MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("it is not UTF-8 text ({0})")]
    Encoding(#[from] str::Utf8Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("the entry under {key:?} has the code {code:?}")]
    Misfiled { key: String, code: String },
    #[error("the code {0:?} is used twice")]
    RepeatedCode(String),
    #[error("the legion {0:?} is not written like \"L1: Name\"")]
    Legion(String),
    #[error("the operators {0:?} are not written like \"SO-1, SO-2 (remark)\"")]
    Remedies(String),
}
