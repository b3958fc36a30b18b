//! Installs a tool, only when it is missing.

use std::env;

use anyhow::{Context, Result, ensure};
use vsl_testkit::{Postgres, SHARED_POSTGRES};
use xshell::{Cmd, Shell, cmd};

pub(crate) fn rust_component(sh: &Shell, component: &str, subcommand: &str) -> Result<()> {
    if succeeds(cmd!(sh, "cargo {subcommand} --version")) {
        return Ok(());
    }
    cmd!(sh, "rustup component add {component}")
        .run()
        .with_context(|| format!("install {component}, then run this again"))
}

/// Makes `cargo SUBCOMMAND` work, from the crate `cargo-SUBCOMMAND`.
pub(crate) fn cargo_tool(sh: &Shell, subcommand: &str) -> Result<()> {
    if succeeds(cmd!(sh, "cargo {subcommand} --version")) {
        return Ok(());
    }
    Ok(cmd!(sh, "cargo install --locked cargo-{subcommand}").run()?)
}

/// Makes `python3` able to import a standard module, which Debian ships in `package`.
pub(crate) fn python_module(sh: &Shell, module: &str, package: &str) -> Result<()> {
    let import = format!("import {module}");
    if succeeds(cmd!(sh, "python3 -c {import}")) {
        return Ok(());
    }
    debian_package(sh, package, &format!("python3 with its {module} module"))
}

/// Puts `program`, which Debian ships in `package`, on the `PATH`.
pub(crate) fn program(sh: &Shell, program: &str, package: &str) -> Result<()> {
    // Look for the program without running it: `ssh-keygen` has no harmless option that succeeds.
    let path = sh.var_os("PATH").unwrap_or_default();
    if env::split_paths(&path).any(|folder| folder.join(program).is_file()) {
        return Ok(());
    }
    debian_package(sh, package, &format!("{program} on the PATH"))
}

/// Starts a PostgreSQL for the tests to share, unless they are given one. Those that kill a server
/// start their own, so its programs are needed either way.
pub(crate) fn postgres(sh: &Shell) -> Result<Option<Postgres>> {
    let is_given = sh.var(SHARED_POSTGRES).is_ok_and(|url| !url.is_empty());
    if !Postgres::is_installed() {
        debian_package(sh, "postgresql", "PostgreSQL's server")?;
    }
    let started = (!is_given).then(Postgres::start).transpose();
    started.context("cannot start PostgreSQL")
}

fn debian_package(sh: &Shell, package: &str, need: &str) -> Result<()> {
    let advice = format!(
        "the checks need {need}: install it \
         (on Debian, `sudo apt-get install {package}`), then run this again"
    );
    let is_root = cmd!(sh, "id -u").read().is_ok_and(|id| id == "0");
    ensure!(is_root, advice);

    let _unattended = sh.push_env("DEBIAN_FRONTEND", "noninteractive");
    cmd!(sh, "apt-get update")
        .run()
        .and_then(|()| {
            cmd!(
                sh,
                "apt-get install --yes --no-install-recommends {package}"
            )
            .run()
        })
        .context(advice)
}

fn succeeds(command: Cmd<'_>) -> bool {
    command
        .quiet()
        .ignore_stdout()
        .ignore_stderr()
        .run()
        .is_ok()
}
