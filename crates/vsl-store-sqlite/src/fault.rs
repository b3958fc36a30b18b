//! Tells damage from the failures that leave the file as it is.

use std::io;

use rusqlite::{Error, ErrorCode, ffi};

#[derive(Debug)]
pub(crate) enum Fault {
    /// The file is not what this crate wrote.
    Damaged,
    /// Another process holds the lock, or has just replaced the file.
    Busy,
    Other(io::Error),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Other(error)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let code = match &error {
            Error::SqliteFailure(code, _) | Error::SqlInputError { error: code, .. } => *code,
            Error::InvalidColumnType(..) => return Self::Damaged,
            _ => return io::Error::other(error).into(),
        };
        match (code.code, code.extended_code.get()) {
            // A connection to a file that was just replaced may meet the new one's journal as it goes.
            (ErrorCode::DatabaseBusy, _)
            | (_, ffi::SQLITE_READONLY_DBMOVED | ffi::SQLITE_IOERR_DELETE_NOENT) => Self::Busy,
            // The statements are fixed, so a plain error means that the table is not ours. A writer
            // has checked its rights, so only the file's header can have made it read-only.
            (
                ErrorCode::DatabaseCorrupt
                | ErrorCode::NotADatabase
                | ErrorCode::ConstraintViolation
                | ErrorCode::TypeMismatch,
                _,
            )
            | (_, ffi::SQLITE_ERROR | ffi::SQLITE_READONLY | ffi::SQLITE_IOERR_SHORT_READ) => {
                Self::Damaged
            }
            (ErrorCode::ReadOnly | ErrorCode::PermissionDenied, _) => {
                io::Error::new(io::ErrorKind::PermissionDenied, error).into()
            }
            _ => io::Error::other(error).into(),
        }
    }
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Damaged => Self::new(io::ErrorKind::InvalidData, "it is damaged"),
            Fault::Busy => Self::new(io::ErrorKind::TimedOut, "another process is using it"),
            Fault::Other(error) => error,
        }
    }
}
