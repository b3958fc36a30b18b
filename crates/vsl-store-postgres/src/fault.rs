//! What can go wrong with the database.

use std::error::Error;
use std::time::Duration;
use std::{io, iter};

use tokio_postgres::error::SqlState;

#[derive(Debug, thiserror::Error)]
pub(crate) enum DbError {
    #[error("{}", describe(.0))]
    Database(#[from] tokio_postgres::Error),
    #[error("the database did not answer within the deadline of {0:?}")]
    Timeout(Duration),
    #[error("another writer held the lock past the deadline of {0:?}")]
    Locked(Duration),
    #[error("another process was saving the state past the deadline of {0:?}")]
    Saving(Duration),
    #[error("the database has no such ledger")]
    Absent,
    #[error(
        "the database's schema is version {found}, and this program knows none after version {known}"
    )]
    Version { found: i32, known: i32 },
    #[error(
        "the database has an earlier release's tables, and only their owner can upgrade them: run \
         `vsl expire` once as that role"
    )]
    NotUpgraded,
    #[error("the database's tables were upgraded meanwhile; try again")]
    Upgraded,
    #[error(
        "this role may not remove entries: run `vsl expire` as the tables' owner, or with UPDATE on \
         vsl.ledgers and DELETE on vsl.entries, vsl.values and vsl.snapshots"
    )]
    MayNotArchive,
    #[error("it changed meanwhile")]
    Changed,
    #[error("entries were archived while they were being read; try again")]
    Archived,
    #[error("lines were removed while they were being read")]
    Shrunk,
    #[error("the transaction has already failed")]
    Abandoned,
    #[error("the transaction belongs to the process that this one was forked from")]
    Forked,
    #[error("a position is out of range")]
    Position,
    #[error(transparent)]
    System(#[from] io::Error),
}

impl DbError {
    /// Whether the role lacks a right.
    pub(crate) fn is_denied(&self) -> bool {
        matches!(self, Self::Database(it) if it.code() == Some(&SqlState::INSUFFICIENT_PRIVILEGE))
    }

    /// Whether there are no tables yet, or only those of an earlier release.
    pub(crate) fn lacks_table(&self) -> bool {
        matches!(self, Self::Absent)
            || matches!(self, Self::Database(it) if it.code() == Some(&SqlState::UNDEFINED_TABLE))
    }

    /// `instead`, if the role lacks a right.
    pub(crate) fn if_denied(self, instead: Self) -> Self {
        if self.is_denied() { instead } else { self }
    }

    /// The cause without the words of the database, the driver or TLS, which name hosts and accounts.
    pub(crate) fn summary(&self) -> String {
        match self {
            Self::Database(error) => error.code().map_or_else(
                || "the database cannot be reached".to_owned(),
                |code| format!("the database refused, with SQLSTATE {}", code.code()),
            ),
            Self::System(error) => error.kind().to_string(),
            other => other.to_string(),
        }
    }
}

/// The driver's own message names only the kind of error.
pub(crate) fn describe(error: &tokio_postgres::Error) -> String {
    if let Some(refusal) = error.as_db_error() {
        return refusal.message().to_owned();
    }
    let causes = iter::successors(Some(error as &dyn Error), |&error| error.source());
    let messages: Vec<_> = causes.map(ToString::to_string).collect();
    messages.join(": ")
}
