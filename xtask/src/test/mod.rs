//! `cargo xtask test`: every check, from a machine that has only Rust.

mod install;
mod python;

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::audit_deps;

pub(crate) fn run(sh: &Shell, target: &Path) -> Result<()> {
    install::rust_component(sh, "rustfmt", "fmt")?;
    install::rust_component(sh, "clippy", "clippy")?;
    // The tests compare our JSON with Python's.
    install::python_module(sh, "json", "python3")?;
    // They check our signatures with OpenSSH, and open the report in a browser.
    install::program(sh, "ssh-keygen", "openssh-client")?;
    install::program(sh, "chromium", "chromium")?;
    // They put real MCP clients and servers, from PyPI and npm, on either side of the proxy.
    install::python_module(sh, "ensurepip", "python3-venv")?;
    install::program(sh, "npm", "npm")?;

    cmd!(sh, "cargo fmt --all --check").run()?;
    cmd!(
        sh,
        "cargo clippy --workspace --all-targets --locked -- -D warnings"
    )
    .run()?;
    audit_deps::run(sh)?;
    cmd!(sh, "cargo doc --workspace --no-deps --locked")
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()?;
    cmd!(sh, "cargo test --workspace --locked").run()?;
    python::check(sh, target)
}
