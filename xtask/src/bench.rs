//! `cargo xtask bench`: the benchmarks, against a fresh release build.

use anyhow::{Context, Result};
use cargo_metadata::Message;
use xshell::{Shell, cmd};

/// The group that times the Python package.
const PYTHON: &str = "python";

pub(crate) fn run(sh: &Shell, filter: Option<&str>) -> Result<()> {
    if filter != Some(PYTHON) {
        rust(sh, filter)?;
    }
    if matches!(filter, None | Some(PYTHON)) {
        // It installs the checkout with pip, which builds a release wheel.
        cmd!(sh, "python3 crates/vsl-python/benches/decide.py .").run()?;
    }
    Ok(())
}

fn rust(sh: &Shell, filter: Option<&str>) -> Result<()> {
    // Cargo says where the binary is: its settings can move it, and a guess could find a stale one.
    let format = "--message-format=json-render-diagnostics";
    let messages = cmd!(sh, "cargo build --release --locked -p vsl-cli {format}").read()?;
    let binary = Message::parse_stream(messages.as_bytes())
        .find_map(|message| match message {
            Ok(Message::CompilerArtifact(built)) if built.target.name == "vsl" => built.executable,
            _ => None,
        })
        .context("vsl-cli built no binary named `vsl`")?;

    cmd!(sh, "cargo bench --locked -p vsl-acceptance -- {filter...}")
        .env("VSL_BIN", binary)
        .run()?;
    Ok(())
}
