//! Lints and type-checks the repository's Python, if it has any.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

use super::install;

const LINTERS: [&str; 2] = ["ruff==0.17.8", "mypy==2.5.0"];

pub(super) fn check(sh: &Shell, target: &Path) -> Result<()> {
    let files = tracked_files(sh)?;
    if files.is_empty() {
        return Ok(());
    }

    install::python_module(sh, "ensurepip", "python3-venv")?;
    let venv = target.join("python-linters");
    let python = venv.join("bin/python");
    cmd!(sh, "python3 -m venv {venv}").run()?;
    cmd!(
        sh,
        "{python} -m pip install --quiet --disable-pip-version-check {LINTERS...}"
    )
    .run()?;

    let _ruff_cache = sh.push_env("RUFF_CACHE_DIR", venv.join("ruff-cache"));
    let _mypy_cache = sh.push_env("MYPY_CACHE_DIR", venv.join("mypy-cache"));
    let files = &files;
    cmd!(sh, "{python} -m ruff check -- {files...}").run()?;
    cmd!(sh, "{python} -m ruff format --check -- {files...}").run()?;

    let typed: Vec<_> = files.iter().filter(|file| !in_test_folder(file)).collect();
    if !typed.is_empty() {
        cmd!(sh, "{python} -m mypy --strict -- {typed...}").run()?;
    }
    Ok(())
}

fn tracked_files(sh: &Shell) -> Result<Vec<PathBuf>> {
    if !sh.path_exists(".git") {
        eprintln!("skipped the Python linters: this is not a git checkout");
        return Ok(Vec::new());
    }
    let listing = cmd!(sh, "git ls-files -z -- *.py").read()?;
    let files = listing.split_terminator('\0').map(PathBuf::from);
    // Git lists a deleted file until the deletion is staged.
    Ok(files.filter(|file| sh.path_exists(file)).collect())
}

fn in_test_folder(file: &Path) -> bool {
    file.iter().any(|part| part == "tests" || part == "test")
}
