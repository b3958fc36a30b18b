//! `cargo xtask bench`: the benchmarks, against a fresh release build.

use std::path::Path;

use anyhow::{Context, Result};
use cargo_metadata::{Message, camino::Utf8PathBuf};
use xshell::{Shell, cmd};

/// The benchmarks of other tools. They are a separate workspace, so that ours need not depend on
/// them.
pub(crate) const PEERS: &str = "crates/vsl-acceptance/peers";
const AGENTDOJO: &str = "crates/vsl-acceptance/agentdojo";

pub(crate) fn run(sh: &Shell, target: &Path, filter: Option<&str>) -> Result<()> {
    match filter {
        Some("peers") => peers(sh, target),
        Some("agentdojo") => agentdojo(sh, target),
        Some("python") => python(sh),
        Some(_) => rust(sh, filter),
        None => {
            rust(sh, None)?;
            peers(sh, target)?;
            agentdojo(sh, target)?;
            python(sh)
        }
    }
}

fn rust(sh: &Shell, filter: Option<&str>) -> Result<()> {
    let binary = build(sh)?;
    cmd!(sh, "cargo bench --locked -p vsl-acceptance -- {filter...}")
        .env("VSL_BIN", binary)
        .run()?;
    Ok(())
}

fn peers(sh: &Shell, target: &Path) -> Result<()> {
    // Dependencies that the other tools share with us keep the versions that we test.
    sh.copy_file("Cargo.lock", PEERS)?;
    cmd!(sh, "cargo run --release --manifest-path {PEERS}/Cargo.toml")
        .env("CARGO_TARGET_DIR", target)
        .run()?;
    Ok(())
}

fn agentdojo(sh: &Shell, target: &Path) -> Result<()> {
    let (binary, venv) = (build(sh)?, target.join("agentdojo"));
    let python = venv.join("bin/python");
    cmd!(sh, "python3 -m venv {venv}").run()?;
    cmd!(
        sh,
        "{python} -m pip install --quiet -r {AGENTDOJO}/requirements.txt"
    )
    .run()?;
    cmd!(sh, "{python} {AGENTDOJO}/replay.py")
        .env("VSL_BIN", binary)
        .run()?;
    Ok(())
}

/// It installs the checkout with pip, which builds a release wheel.
fn python(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "python3 crates/vsl-python/benches/decide.py .").run()?)
}

/// Cargo says where the binary is: its settings can move it, and a guess could find a stale one.
fn build(sh: &Shell) -> Result<Utf8PathBuf> {
    let format = "--message-format=json-render-diagnostics";
    let messages = cmd!(sh, "cargo build --release --locked -p vsl-cli {format}").read()?;
    Message::parse_stream(messages.as_bytes())
        .find_map(|message| match message {
            Ok(Message::CompilerArtifact(built)) if built.target.name == "vsl" => built.executable,
            _ => None,
        })
        .context("vsl-cli built no binary named `vsl`")
}
