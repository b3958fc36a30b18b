//! `cargo xtask test`: every check, from a machine that has only Rust.

mod python;

use std::path::Path;
use std::thread;

use anyhow::{Result, anyhow};
use cargo_metadata::Metadata;
use vsl_testkit::{Postgres, SHARED_POSTGRES};
use xshell::{Shell, cmd};

use crate::{audit_deps, bench, cycles, install, stress};

const CLIPPY: &str = "build.rustc-workspace-wrapper='xtask/clippy-rustc'";
/// Every cargo command gets these, so that they share one build, which clippy has passed.
const WORKSPACE: [&str; 4] = ["--workspace", "--locked", "--config", CLIPPY];

pub(crate) fn run(sh: &Shell, workspace: &Metadata) -> Result<()> {
    let target = workspace.target_directory.as_std_path();
    install::rust_component(sh, "rustfmt", "fmt")?;
    install::rust_component(sh, "clippy", "clippy")?;
    // The tests compare our JSON with Python's, and building the extension asks it for its version.
    install::python_module(sh, "json", "python3")?;
    cmd!(sh, "cargo fmt --all --check").run()?;
    for manifest in [stress::FUZZ, bench::PEERS].map(|folder| format!("{folder}/Cargo.toml")) {
        cmd!(sh, "cargo fmt --check --manifest-path {manifest}").run()?;
    }
    audit_deps::run(sh)?;
    cycles::run(workspace)?;

    let (built, postgres) = side_by_side(sh, build, |sh| equip(sh, target))?;
    if let Some(postgres) = &postgres {
        sh.set_var(SHARED_POSTGRES, postgres.url());
    }
    let tests = |sh: &Shell| Ok(cmd!(sh, "cargo test {WORKSPACE...} --tests --examples").run()?);
    let the_rest = |sh: &Shell| {
        python::check(sh, target, &built)?;
        Ok(cmd!(sh, "cargo test {WORKSPACE...} --doc").run()?)
    };
    side_by_side(sh, tests, the_rest).map(drop)
}

/// Lints the command without its features, builds and lints every target, and returns cargo's
/// messages about those.
fn build(sh: &Shell) -> Result<String> {
    let lean = ["--package=vsl-cli", "--no-default-features"];
    cmd!(sh, "cargo check --locked --config {CLIPPY} {lean...}").run()?;

    let targets = ["--lib", "--bins", "--tests", "--examples", "--bench=*"];
    let format = "--message-format=json-render-diagnostics";
    Ok(cmd!(sh, "cargo build {WORKSPACE...} {targets...} {format}").read()?)
}

/// Installs and starts what the tests run against.
fn equip(sh: &Shell, target: &Path) -> Result<Option<Postgres>> {
    // They check our signatures with OpenSSH, open our pages in a browser, and try the manual.
    install::program(sh, "ssh-keygen", "openssh-client")?;
    install::program(sh, "chromium", "chromium")?;
    install::program(sh, "curl", "curl")?;
    install::program(sh, "openssl", "openssl")?;
    // They fail a writer's system calls, and stop a database.
    install::program(sh, "strace", "strace")?;
    install::program(sh, "ps", "procps")?;
    // They put real MCP clients and servers, from PyPI and npm, on either side of the proxy.
    install::python_module(sh, "ensurepip", "python3-venv")?;
    install::program(sh, "npm", "npm")?;
    python::install(sh, target)?;
    install::postgres(sh)
}

/// Runs two jobs at once, since neither keeps every core busy, and waits for both.
fn side_by_side<A, B: Send>(
    sh: &Shell,
    one: impl FnOnce(&Shell) -> Result<A>,
    other: impl FnOnce(&Shell) -> Result<B> + Send,
) -> Result<(A, B)> {
    let others_shell = sh.clone();
    thread::scope(|scope| {
        let other = scope.spawn(move || other(&others_shell));
        let one = one(sh);
        let other = other.join().map_err(|_| anyhow!("a job panicked"))?;
        Ok((one?, other?))
    })
}
