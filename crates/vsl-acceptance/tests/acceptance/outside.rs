//! A crate outside the workspace, which depends on ours by a git URL.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Output;

use url::Url;
use xshell::{Shell, cmd};

/// What the manual writes for the repository's URL.
pub(crate) const URL: &str = "https://example.com/vsl.git";

/// What building our crates reads.
const PUBLISHED: [&str; 6] = [
    ".gitattributes",
    "Cargo.toml",
    "catalog-data",
    "conformance-fixtures",
    "crates",
    "xtask",
];

pub(crate) struct Outside {
    sh: Shell,
    commit: String,
    /// These crates share a repository and their build products, so they take turns.
    _turn: File,
}

impl Outside {
    /// An empty crate with these tables of dependencies, in which [`URL`] stands for ours.
    pub(crate) fn new(name: &str, dependencies: &str) -> Self {
        let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside");
        fs::create_dir_all(&home).unwrap();
        let turn = File::create(home.join("lock")).unwrap();
        turn.lock().unwrap();

        let repository = home.join("vsl.git");
        let commit = commit_working_tree(&repository);
        let url = Url::from_file_path(repository).unwrap();
        let dependencies = dependencies.replace(URL, url.as_str());

        let sh = Shell::new().unwrap();
        sh.remove_path(home.join(name)).unwrap();
        sh.change_dir(sh.create_dir(home.join(name)).unwrap());
        sh.set_var("CARGO_TARGET_DIR", home.join("target"));
        sh.set_var("CARGO_PROFILE_DEV_DEBUG", "false");
        sh.set_var("CARGO_INCREMENTAL", "0");
        // Others' crates keep the versions that the workspace has tested and downloaded.
        sh.copy_file(workspace().join("Cargo.lock"), ".").unwrap();

        let outside = Self {
            sh,
            commit,
            _turn: turn,
        };
        let package = format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n[workspace]");
        outside.write("Cargo.toml", &format!("{package}\n{dependencies}"));
        outside.write("src/lib.rs", "");
        outside
    }

    pub(crate) fn write(&self, path: &str, text: &str) {
        self.sh.write_file(path, text).unwrap();
    }

    /// Runs cargo, which must succeed, and returns what it printed.
    pub(crate) fn cargo(&self, arguments: &str) -> String {
        let Output {
            status,
            stdout,
            stderr,
        } = self.try_cargo(arguments);
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(status.success(), "cargo {arguments}\n{stderr}{stdout}");
        stdout
    }

    pub(crate) fn try_cargo(&self, arguments: &str) -> Output {
        let cargo = self.sh.cmd(env!("CARGO")).args(arguments.split(' '));
        cargo.ignore_status().output().unwrap()
    }

    /// The names of our crates that it depends on.
    pub(crate) fn pulls_in(&self) -> Vec<String> {
        let tree = self.cargo("tree --prefix=none");
        let mut names = Vec::new();
        for line in tree.lines().filter(|line| line.starts_with("vsl-")) {
            assert!(
                line.contains(self.commit.get(..8).unwrap()),
                "not the working tree: {line}"
            );
            names.extend(line.split(' ').next().map(str::to_owned));
        }
        names.sort();
        names.dedup();
        names
    }
}

/// Makes the files as they stand the only commit of `repository`, and returns its id. The same
/// files give the same id, so cargo builds them once. The project's own history is not needed.
fn commit_working_tree(repository: &Path) -> String {
    let sh = Shell::new().unwrap();
    sh.change_dir(workspace());
    sh.set_var("GIT_DIR", repository);
    sh.set_var("GIT_INDEX_FILE", repository.join("index"));
    for role in ["AUTHOR", "COMMITTER"] {
        sh.set_var(format!("GIT_{role}_NAME"), "VSL");
        sh.set_var(format!("GIT_{role}_EMAIL"), "vsl@example.com");
        sh.set_var(format!("GIT_{role}_DATE"), "2026-01-01T00:00:00Z");
    }
    cmd!(sh, "git init --quiet --bare").read().unwrap();
    cmd!(sh, "git --work-tree=. add --all -- {PUBLISHED...}")
        .read()
        .unwrap();
    let tree = cmd!(sh, "git write-tree").read().unwrap();
    let commit = cmd!(sh, "git commit-tree -m Snapshot {tree}")
        .read()
        .unwrap();
    cmd!(sh, "git update-ref HEAD {commit}").read().unwrap();
    commit
}

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}
