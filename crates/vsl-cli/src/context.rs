//! What every command is given.

use std::ffi::OsString;

use crate::failure::Failure;
use crate::output::Output;
use crate::target::{Paths, Target};

pub(crate) struct Context {
    /// This program's name, as it was typed.
    pub(crate) program: OsString,
    pub(crate) paths: Paths,
    pub(crate) out: Output,
}

impl Context {
    /// Finds the ledger, which need not exist yet.
    pub(crate) fn target(&self) -> Result<Target, Failure> {
        Target::find(&self.program, self.paths.clone())
    }

    /// Finds the ledger for a command that must not create one.
    pub(crate) fn existing_target(&self) -> Result<Target, Failure> {
        self.target()?.existing()
    }
}
