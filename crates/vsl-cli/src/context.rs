//! What every command is given.

use std::ffi::OsString;

use crate::failure::Failure;
use crate::output::Output;
use crate::place::{Paths, Place};

pub(crate) struct Context {
    /// This program's name, as it was typed.
    pub(crate) program: OsString,
    pub(crate) paths: Paths,
    pub(crate) out: Output,
}

impl Context {
    /// Finds the ledger, which need not exist yet.
    pub(crate) fn place(&self) -> Result<Place, Failure> {
        Place::find(&self.program, self.paths.clone())
    }

    /// Finds the ledger for a command that must not create one.
    pub(crate) fn existing_place(&self) -> Result<Place, Failure> {
        self.place()?.existing()
    }
}
