//! The policy, the actions and the ledgers that the benchmarks share.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::{BufWriter, Write as _};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::measure::{Run, run};

pub(crate) const POLICY: &str = include_str!("policy.toml");
pub(crate) const CONTEXT: &str = r#"{"order_total":800}"#;
pub(crate) const MILLION: usize = 1_000_000;

pub(crate) struct Bench {
    binary: PathBuf,
    /// Under the target folder, since the system's temporary one may not be on a disk.
    folder: TempDir,
    million: OnceCell<Run>,
}

impl Bench {
    pub(crate) fn new(binary: PathBuf) -> Self {
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        fs::write(folder.path().join("vsl.toml"), POLICY).unwrap();
        Self {
            binary,
            folder,
            million: OnceCell::new(),
        }
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn vsl(&self, command: &str, ledger: &str) -> Command {
        let mut vsl = Command::new(&self.binary);
        vsl.args([command, "--ledger", ledger])
            .current_dir(self.folder());
        vsl.stderr(Stdio::null());
        vsl
    }

    /// Starts `ledger` under the file `policy`.
    pub(crate) fn create(&self, ledger: &str, policy: &str) {
        run(self
            .vsl("activate", ledger)
            .args(["--policy", policy, "--by", "bench"]));
    }

    /// Decides `count` allowed actions on `ledger`, flushing to disk.
    pub(crate) fn decide(&self, ledger: &str, count: usize) -> Run {
        let actions = self.folder().join(format!("actions-{count}"));
        if !actions.exists() {
            let mut file = BufWriter::new(File::create(&actions).unwrap());
            for index in 0..count {
                let (args, run) = (refund(index), index / 100);
                writeln!(file, r#"{{"agent":"support","run":"r{run}","tool":"send_refund","args":{args},"context":{CONTEXT}}}"#).unwrap();
            }
            file.into_inner().unwrap().sync_all().unwrap();
        }
        if !self.folder().join(ledger).exists() {
            self.create(ledger, "vsl.toml");
        }
        run(self
            .vsl("decide", ledger)
            .args(["--policy", "vsl.toml"])
            .arg(actions))
    }

    /// Makes the ledger `million` once, and says what that took.
    pub(crate) fn million(&self) -> &Run {
        self.million.get_or_init(|| self.decide("million", MILLION))
    }

    pub(crate) fn remove(&self, ledger: &str) {
        for ending in ["", ".snapshot", ".state", ".tip", ".values"] {
            let _ = fs::remove_file(self.folder().join(format!("{ledger}{ending}")));
        }
    }
}

pub(crate) fn refund(index: usize) -> Value {
    json!({ "order": format!("A{index}"), "amount": 1 + index % 200, "currency": "EUR" })
}
