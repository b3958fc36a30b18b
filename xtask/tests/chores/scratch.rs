//! A scratch workspace, with a folder of its own in place of crates.io.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const MANIFEST: &str = r#"
[workspace]
resolver = "3"
members = ["crates/*"]
exclude = ["elsewhere"]
"#;

const CONFIG: &str = r#"
net.offline = true
source.crates-io.replace-with = "scratch"
source.scratch.directory = "registry"
"#;

pub(crate) struct Scratch(pub(crate) PathBuf);

impl Scratch {
    pub(crate) fn new(name: &str) -> Self {
        let root = Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join("xtask")
            .join(name);
        if root.exists() {
            fs::remove_dir_all(&root).unwrap();
        }
        fs::create_dir_all(root.join("registry")).unwrap();
        Self(root)
            .file("Cargo.toml", MANIFEST)
            .file(".cargo/config.toml", CONFIG)
    }

    /// Adds a member. Here and below, `manifest` continues a `[dependencies]` table.
    pub(crate) fn ours(self, name: &str, manifest: &str) -> Self {
        self.package("crates", name, manifest)
    }

    /// Adds a crate that cargo takes to be from crates.io.
    pub(crate) fn published(self, name: &str, manifest: &str) -> Self {
        self.package("registry", name, manifest).file(
            &format!("registry/{name}/.cargo-checksum.json"),
            r#"{"files":{}}"#,
        )
    }

    /// Adds a crate outside the workspace, for a path dependency.
    pub(crate) fn elsewhere(self, name: &str, manifest: &str) -> Self {
        self.package("elsewhere", name, manifest)
    }

    pub(crate) fn patched(self, patch: &str) -> Self {
        self.file(
            "Cargo.toml",
            &format!("{MANIFEST}[patch.crates-io]\n{patch}"),
        )
    }

    pub(crate) fn file(self, path: &str, text: &str) -> Self {
        let path = self.0.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    pub(crate) fn xtask(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
        command
            .current_dir(&self.0)
            .env("CARGO_TARGET_DIR", self.0.join("target"));
        command
    }

    fn package(self, folder: &str, name: &str, manifest: &str) -> Self {
        let manifest = format!(
            "[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2024'\n[dependencies]\n{manifest}"
        );
        // Like the real one, it has no library, which changes how cargo reports it.
        let source = if name == "vsl-cli" { "main" } else { "lib" };
        self.file(&format!("{folder}/{name}/Cargo.toml"), &manifest)
            .file(&format!("{folder}/{name}/src/{source}.rs"), "")
    }
}
