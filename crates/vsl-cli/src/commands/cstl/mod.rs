//! `vsl cstl`

mod check;
mod listen;
mod read;
mod send;
mod sign;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use vsl_cstl::{Diagnostic, MAX_BYTES, Report, SigningKey};
use vsl_handover::{Council, Desk};
use vsl_ledger::store::Durability;

use super::{Exit, examples};
use crate::context::Context;
use crate::failure::Failure;
use crate::target::Target;
use crate::{keys, output};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Check a message, and give its canonical hash
    #[command(after_help = examples(&["vsl cstl check task.cstl --strict"]))]
    Check(check::Args),
    /// Print a message with a signature added
    #[command(after_help = examples(&["vsl cstl sign task.cstl --key planner > signed.cstl"]))]
    Sign(sign::Args),
    /// Register an agent's key, or rotate it
    #[command(after_help = examples(&["vsl cstl register planner --key planner"]))]
    Register(send::RegisterArgs),
    /// Hand a message over
    #[command(after_help = examples(&["vsl cstl send task.cstl --key planner"]))]
    Send(send::Args),
    /// Show what has been released to an agent
    #[command(after_help = examples(&["vsl cstl fetch worker"]))]
    Fetch(read::FetchArgs),
    /// Deliver now what the council has approved
    #[command(after_help = examples(&["vsl cstl release"]))]
    Release,
    /// Take a delivered message back; its prohibitions stay
    #[command(after_help = examples(&["vsl cstl revoke HASH --by dana --key dana"]))]
    Revoke(send::RevokeArgs),
    /// Show the registered agents, and their accuracy by domain
    #[command(after_help = examples(&["vsl cstl agents"]))]
    Agents(read::AgentsArgs),
    /// Compare agents' solo decisions with their joint one
    #[command(after_help = examples(&["vsl cstl emergence JOINT_HASH SOLO_HASH"]))]
    Emergence(read::EmergenceArgs),
    /// Answer CSTL over TCP
    #[command(after_help = examples(&["vsl cstl listen"]))]
    Listen(listen::Args),
}

pub(super) fn run(command: &Command, cx: &mut Context) -> Result<Exit, Failure> {
    match command {
        Command::Check(args) => check::run(args, cx),
        Command::Sign(args) => sign::run(args, cx),
        Command::Register(args) => send::register(args, cx),
        Command::Send(args) => send::run(args, cx),
        Command::Fetch(args) => read::fetch(args, cx),
        Command::Release => send::release(cx),
        Command::Revoke(args) => send::revoke(args, cx),
        Command::Agents(args) => read::agents(args, cx),
        Command::Emergence(args) => read::emergence(args, cx),
        Command::Listen(args) => listen::run(args, cx),
    }
}

/// The message that a command takes.
#[derive(clap::Args)]
struct Input {
    /// The message, or - for stdin
    file: PathBuf,
}

impl Input {
    /// Reads just enough of a long message for it to be refused.
    fn read(&self) -> Result<Vec<u8>, Failure> {
        let read = || {
            let from: Box<dyn Read> = match self.file.to_str() {
                Some("-") => Box::new(io::stdin()),
                _ => Box::new(File::open(&self.file)?),
            };
            let mut bytes = Vec::new();
            from.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        read().map_err(|error| Failure::unreadable(&self.file, &error))
    }

    /// A mistyped operator is only a warning, and may leave a prohibition without force.
    fn warn(&self, report: &Report) {
        for warning in report.warnings() {
            output::note(self.target(warning));
        }
    }

    fn target(&self, finding: &Diagnostic) -> String {
        let (file, line) = (self.file.display(), finding.line());
        format!("{file}:{line}: {}: {}", finding.code(), finding.detail())
    }
}

fn desk(target: &Target) -> Result<Desk, Failure> {
    // While the store is down, every call of the desk fails and says why.
    let (governor, _) = target.governor(Durability::Flushed)?;
    Ok(Desk::new(
        governor,
        Council::new(&target.reader(), target.store().without_bar()),
    ))
}

fn signing_key(path: &Path) -> Result<SigningKey, Failure> {
    Ok(keys::private(path)?.as_ed25519().clone())
}
