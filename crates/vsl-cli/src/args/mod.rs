//! Arguments that several commands share.

mod caller;
mod person;
mod server;
pub(crate) mod time;

use std::path::PathBuf;
use std::time::Duration;

pub(crate) use self::caller::Caller;
pub(crate) use self::person::Person;
pub(crate) use self::server::ServerArgs;
use crate::context::Context;
use crate::failure::Failure;
use crate::target::{Paths, Target};

/// The argument of a command that only reads.
#[derive(clap::Args)]
pub(crate) struct LedgerArg {
    /// The ledger's file or URL, in place of --ledger
    #[arg(value_name = "LEDGER")]
    file: Option<PathBuf>,
    /// Read the whole history, with the archives in this folder
    #[arg(long = "archive", value_name = "FOLDER")]
    archives: Vec<PathBuf>,
}

impl LedgerArg {
    pub(crate) fn target(&self, cx: &Context) -> Result<Target, Failure> {
        let paths = Paths {
            ledger: self.file.clone().or_else(|| cx.paths.ledger.clone()),
            policy: cx.paths.policy.clone(),
        };
        Target::find(&cx.program, paths)?
            .existing()?
            .with_archives(&self.archives)
    }
}

/// What to audit, and how strictly.
#[derive(clap::Args)]
pub(crate) struct AuditArgs {
    #[command(flatten)]
    pub(crate) ledger: LedgerArg,
    /// Also check that observations are never further apart than this, such as 60s
    #[arg(long, value_name = "DURATION", value_parser = time::duration)]
    pub(crate) max_gap: Option<Duration>,
}
