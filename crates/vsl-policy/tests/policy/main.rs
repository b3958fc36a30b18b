//! Policy files, as their authors write them and get them wrong.
#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing)]

mod check;
mod coding_agent;
mod definitions;
mod errors;
mod files;
mod identity;
mod manual;
mod pins;
mod prices;
mod server;
mod tools;
mod vetting;

use std::fs;
use std::path::{Path, PathBuf};

use vsl_policy::{LoadError, PolicyFile};

const HEAD: &str = "[specification]\nname = 'p'\nallow = ['*']\n";

/// Loads `rules` below a three-line `[specification]`, which they may add keys to.
fn parse(rules: &str) -> Result<PolicyFile, LoadError> {
    PolicyFile::parse(&format!("{HEAD}{rules}"), Path::new("."))
}

fn docs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs")
}

/// Saves a policy file alone in a folder of this name.
fn save(folder: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("policy")
        .join(folder);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("vsl.toml"), content).unwrap();
    folder.join("vsl.toml")
}
