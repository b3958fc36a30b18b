//! The official packages, installed once under the target folder. That takes `npm`, and `python3`
//! with `venv`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const FROM_PYPI: &str = "mcp==2.4.1 mcp-server-time==2026.10.19 standardwebhooks==1.4.2";
const FROM_NPM: &str = "@modelcontextprotocol/server-filesystem@2026.8.31";

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("official-mcp");
    let script = format!(
        "python3 -m venv --clear venv && venv/bin/python -m pip install --quiet {FROM_PYPI} && \
         npm install --prefix npm --ignore-scripts --no-audit --no-fund {FROM_NPM}"
    );
    fs::create_dir_all(&folder).unwrap();
    // Another run of the tests may be installing.
    let lock = File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    // A venv does not survive a move.
    let (stamp, done) = (
        folder.join("installed"),
        format!("{}: {script}", folder.display()),
    );
    if !fs::read_to_string(&stamp).is_ok_and(|stamp| stamp == done) {
        let ran = Command::new("sh")
            .args(["-c", &script])
            .current_dir(&folder)
            .output();
        let ran = ran.unwrap();
        let stderr = String::from_utf8_lossy(&ran.stderr);
        assert!(ran.status.success(), "{script}\n{stderr}");
        fs::write(stamp, done).unwrap();
    }
    folder
});

pub(crate) fn python() -> String {
    quoted("venv/bin/python")
}

pub(super) fn time_server() -> String {
    format!("{} -m mcp_server_time --local-timezone UTC", python())
}

pub(super) fn filesystem_server() -> String {
    quoted("npm/node_modules/.bin/mcp-server-filesystem")
}

fn quoted(file: &str) -> String {
    let path = FOLDER.join(file);
    shlex::try_quote(path.to_str().unwrap())
        .unwrap()
        .into_owned()
}
