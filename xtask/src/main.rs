//! The workspace's chores. Each works on the workspace that holds the current folder.

mod audit_deps;
mod bench;
mod cycles;
mod fixtures;
mod install;
mod release;
mod stress;
mod test;

use std::process::ExitCode;

use anyhow::{Context, Result};
use cargo_metadata::MetadataCommand;
use clap::Parser;
use xshell::Shell;

/// The workspace's chores
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Install what the tests need, then check format, lints, dependencies and tests
    Test,
    /// Build the API's documentation, and fail on a broken link
    Doc,
    /// Check that every crate keeps to its layer, and the core to its allow-list
    AuditDeps,
    /// Check that no crate's top-level modules form a cycle
    Cycles,
    /// Write the files in conformance-fixtures/
    Fixtures {
        /// Write nothing, and fail if any is stale
        #[arg(long)]
        check: bool,
    },
    /// Build `vsl` in release and run the benchmarks
    Bench {
        /// Run only the benchmarks that match this
        filter: Option<String>,
    },
    /// Fuzz the readers of ledgers, actions, policies, MCP and CSTL
    Fuzz {
        /// Only this target
        target: Option<String>,
        /// How long to fuzz each
        #[arg(long, default_value_t = 600)]
        seconds: u32,
    },
    /// Break the governor's judging and the limits in small ways, and list what no test notices
    Mutants,
    /// Check what a release needs: packages, an install from git, licences and documentation
    Release,
}

fn main() -> ExitCode {
    // Returned from `main`, the error would bring a backtrace under RUST_BACKTRACE, burying the report.
    if let Err(error) = run(Chore::parse()) {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run(chore: Chore) -> Result<()> {
    let workspace = MetadataCommand::new()
        .no_deps()
        .exec()
        .context("cannot find the workspace")?;
    let sh = Shell::new()?;
    sh.change_dir(&workspace.workspace_root);

    let target = workspace.target_directory.as_std_path();
    match chore {
        Chore::Test => test::run(&sh, &workspace),
        Chore::Doc => release::doc(&sh),
        Chore::AuditDeps => audit_deps::run(&sh),
        Chore::Cycles => cycles::run(&workspace),
        Chore::Fixtures { check: false } => fixtures::write(&sh),
        Chore::Fixtures { check: true } => fixtures::check(&sh),
        Chore::Bench { filter } => bench::run(&sh, target, filter.as_deref()),
        Chore::Fuzz { target, seconds } => stress::fuzz(&sh, target, seconds),
        Chore::Mutants => stress::mutants(&sh, target),
        Chore::Release => release::check(&sh, &workspace),
    }
}
