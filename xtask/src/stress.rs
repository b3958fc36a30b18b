//! `cargo xtask fuzz` and `cargo xtask mutants`: long searches for faults, run apart from CI.

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::install;

/// A workspace of its own, since it needs libFuzzer to build.
pub(crate) const FUZZ: &str = "crates/vsl-acceptance/fuzz";

pub(crate) fn fuzz(sh: &Shell, only: Option<String>, seconds: u32) -> Result<()> {
    install::cargo_tool(sh, "fuzz")?;
    sh.copy_file("Cargo.lock", FUZZ)?;
    let list = || cmd!(sh, "cargo fuzz list --fuzz-dir {FUZZ}").read();
    for target in only.map_or_else(list, Ok)?.lines() {
        let corpus = sh.create_dir(format!("{FUZZ}/corpus/{target}"))?;
        let limits = [format!("-max_total_time={seconds}"), "-timeout=20".into()];
        // There is no `unsafe` for a sanitizer to check, and one would need a nightly compiler.
        cmd!(
            sh,
            "cargo fuzz run --fuzz-dir {FUZZ} --sanitizer none --codegen-units 16 {target}
             {corpus} {FUZZ}/seeds/{target} -- -dict={FUZZ}/seeds/{target}.dict {limits...}"
        )
        .run()?;
    }
    Ok(())
}

/// `.cargo/mutants.toml` says what is mutated, and which tests judge it.
pub(crate) fn mutants(sh: &Shell, target: &Path) -> Result<()> {
    install::cargo_tool(sh, "mutants")?;
    Ok(cmd!(
        sh,
        "cargo mutants -p vsl-judge -p vsl-limits --output {target}"
    )
    .run()?)
}
