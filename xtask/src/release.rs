//! `cargo xtask release`: what must hold before a release, and takes too long for every change.

use anyhow::Result;
use cargo_metadata::Metadata;
use xshell::{Shell, cmd};

use crate::{audit_deps, install};

/// Any other crate in a user's program may turn these on for ours too.
const FOREIGN_FEATURES: &str = "serde_json/preserve_order,serde_json/arbitrary_precision";

pub(crate) fn check(sh: &Shell, workspace: &Metadata) -> Result<()> {
    install::cargo_tool(sh, "deny")?;
    cmd!(
        sh,
        "cargo deny --workspace --locked check licenses bans sources"
    )
    .run()?;
    doc(sh)?;

    let core = audit_deps::core().map(|name| format!("--package={name}"));
    cmd!(
        sh,
        "cargo test --locked {core...} --features {FOREIGN_FEATURES}"
    )
    .run()?;

    // Each crate is built from its own archive, so that a file missing from it fails the build.
    let published = workspace.workspace_packages().into_iter();
    let published = published.filter(|package| package.publish.is_none());
    let published = published.map(|package| format!("--package={}", package.name));
    cmd!(sh, "cargo package --locked {published...}").run()?;

    install_from_git(sh, workspace)
}

pub(crate) fn doc(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo doc --workspace --no-deps --locked")
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()?)
}

/// Installs the last commit from git, and runs it outside the checkout. It is not optimised, which
/// would take longer and test nothing more.
fn install_from_git(sh: &Shell, workspace: &Metadata) -> Result<()> {
    let (url, target) = (
        format!("file://{}", workspace.workspace_root),
        &workspace.target_directory,
    );
    let scratch = sh.create_temp_dir()?;
    let _elsewhere = sh.push_dir(scratch.path());
    cmd!(
        sh,
        "cargo install --debug --locked --git {url} vsl-cli --root . --target-dir {target}"
    )
    .run()?;
    let vsl = scratch.path().join("bin/vsl");
    cmd!(sh, "{vsl} demo").run()?;
    Ok(cmd!(sh, "{vsl} replay vsl-demo/vsl-ledger.jsonl").run()?)
}
