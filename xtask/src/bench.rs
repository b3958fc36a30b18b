//! `cargo xtask bench`: the benchmarks, against a fresh release build.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Message, camino::Utf8PathBuf};
use wait4::Wait4 as _;
use xshell::{Shell, cmd};

/// The benchmarks of other tools. They are a separate workspace, so that ours need not depend on
/// them.
pub(crate) const PEERS: &str = "crates/vsl-acceptance/peers";
const AGENTDOJO: &str = "crates/vsl-acceptance/agentdojo";
/// The commit whose clean build ours is compared with.
const BUILD_BASELINE: &str = "7ee8419";

pub(crate) fn run(sh: &Shell, target: &Path, filter: Option<&str>) -> Result<()> {
    match filter {
        Some("peers") => peers(sh, target),
        Some("agentdojo") => agentdojo(sh, target),
        Some("python") => python(sh),
        Some("build") => clean_builds(sh),
        Some(_) => rust(sh, filter),
        None => {
            rust(sh, None)?;
            peers(sh, target)?;
            agentdojo(sh, target)?;
            python(sh)?;
            clean_builds(sh)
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

fn clean_builds(sh: &Shell) -> Result<()> {
    let baseline = sh.create_temp_dir()?;
    let (folder, archive) = (baseline.path(), baseline.path().join("source.tar"));
    cmd!(sh, "git archive --output {archive} {BUILD_BASELINE}").run()?;
    cmd!(sh, "tar -xf {archive} -C {folder}").run()?;

    let (wall_then, cpu_then) = clean_build(sh, folder)?;
    let (wall, cpu) = clean_build(sh, &sh.current_dir())?;
    println!("\nbuild");
    for (what, now, then) in [("time", wall, wall_then), ("CPU time", cpu, cpu_then)] {
        let ratio = now / then;
        println!("  {what}: {now:.0} s, {ratio:.2} of {BUILD_BASELINE}'s {then:.0} s");
    }
    Ok(())
}

/// The seconds on the clock and of the CPU that `vsl` takes to build, once its sources are fetched.
fn clean_build(sh: &Shell, checkout: &Path) -> Result<(f64, f64)> {
    let (target, _there) = (sh.create_temp_dir()?, sh.push_dir(checkout));
    cmd!(sh, "cargo fetch --quiet --locked").run()?;
    let build = cmd!(sh, "cargo build --quiet --release --frozen")
        .env("CARGO_TARGET_DIR", target.path())
        // A wrapper may be a cache.
        .env("RUSTC_WRAPPER", "");
    let start = Instant::now();
    let used = Command::from(build).spawn()?.wait4()?;
    ensure!(used.status.success(), "cannot build {}", checkout.display());
    let cpu = used.rusage.utime + used.rusage.stime;
    Ok((start.elapsed().as_secs_f64(), cpu.as_secs_f64()))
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
