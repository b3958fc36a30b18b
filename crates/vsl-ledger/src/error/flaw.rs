//! Where and why a chain fails.

use std::fmt;

use super::JsonError;
use crate::{Checkpoint, MAX_LINE_BYTES};

/// The first line at which a chain fails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Break {
    pub(crate) line: u64,
    pub(crate) flaw: Flaw,
}

impl Break {
    /// The chain ended, after this many `lines`, without the entry `lost`.
    pub(crate) fn cut(lines: u64, lost: Checkpoint) -> Self {
        Self {
            line: lines.saturating_add(1),
            flaw: Flaw::Cut(lost),
        }
    }

    /// The line's number, from 1, blank lines included.
    pub fn line(&self) -> u64 {
        self.line
    }
}

impl fmt::Display for Break {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.flaw)
    }
}

/// Why a line is not the next entry of its chain.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("the line is longer than the limit of {} MiB", MAX_LINE_BYTES >> 20)]
    TooLong,
    #[error("the line is not UTF-8")]
    NotUtf8(#[from] std::str::Utf8Error),
    #[error(transparent)]
    Json(#[from] JsonError),
    #[error("the entry has a key, {0:?}, that its hash does not cover")]
    UnknownKey(String),
    #[error("the line is not a ledger entry: it has no `{0}`")]
    MissingKey(&'static str),
    #[error("the entry's type is not one of the seven")]
    UnknownType,
    #[error("the entry's `sequence` is not a whole number")]
    BadSequence,
    #[error("the entry does not match its hash: it was changed after it was written")]
    WrongHash,
    #[error(
        "entry {found} stands where entry {expected} should: entries were removed, added or moved"
    )]
    WrongSequence { expected: u64, found: u64 },
    #[error(
        "entry {0} stands where entry 0 should, and no seal stands for those before it: entries were \
         removed, or an archived ledger has lost FILE.seal-{0} (in PostgreSQL, the row `NAME seal {0}` \
         of vsl.snapshots)"
    )]
    NoSeal(u64),
    #[error("the ledger's seal is damaged, or is not the one that its `archive` record names")]
    WrongSeal,
    #[error("the entry's `prev_hash` is not the hash of the entry before it")]
    WrongLink,
    #[error(
        "the ledger was cut or replaced: it no longer holds entry {} with hash {}. Restore it from \
         a backup. To go on without the lost entries, and their halts and charges, delete FILE.tip, \
         FILE.state and any FILE.snapshot (in PostgreSQL, the rows `NAME tip` and `NAME` of \
         vsl.snapshots, and the ledger's rows of vsl.pages) and restart",
        .0.sequence(),
        .0.entry_hash()
    )]
    Cut(Checkpoint),
}
