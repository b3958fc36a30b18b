//! What `test` and `bench` run, with a stub in place of each tool that builds or installs.

use std::os::unix::fs::symlink;
use std::process::Command;
use std::{env, fs};

use crate::scratch::Scratch;

const ROOT: &str = "0";
const USER: &str = "1000";
const LINTED: &str =
    "--workspace --locked --config build.rustc-workspace-wrapper='xtask/clippy-rustc'";

#[test]
fn a_ready_machine_installs_nothing_and_runs_every_check() {
    let scratch = workspace("ready");
    let run = run(&scratch, &["test"], "", ROOT);
    assert!(
        run.passed && run.stderr.contains("keep to their layers"),
        "{}",
        run.stderr
    );
    assert_eq!(run.calls_to(&["rustup", "apt-get"]), [""; 0]);
    for check in [
        "cargo fmt --all --check",
        &format!("cargo build {LINTED} --lib --bins --tests --examples --bench=*"),
        &format!("cargo test {LINTED} --tests --examples"),
        &format!("cargo test {LINTED} --doc"),
        "python -m ruff check",
        "python -m ruff format --check",
        "python -m mypy --strict",
        "python -m pytest",
    ] {
        assert_eq!(run.calls_to(&[check]).len(), 1, "{check}");
    }
}

#[test]
fn any_failing_check_fails_the_run() {
    let scratch = workspace("failing");
    let calls = run(&scratch, &["test"], "", ROOT).calls;
    let is_probe = |call: &&String| call.ends_with("--version") || call.starts_with("python3 -c");
    let checks: Vec<_> = calls.iter().filter(|call| !is_probe(call)).collect();
    assert!(checks.len() > 8);
    for check in checks {
        assert!(!run(&scratch, &["test"], check, ROOT).passed, "{check}");
    }
    assert!(!run(&scratch.ours("in-no-layer", ""), &["test"], "", ROOT).passed);
}

#[test]
fn a_cycle_of_modules_fails_the_run() {
    let source = "mod a { use crate::b; } mod b { use crate::a; }";
    let scratch = workspace("cyclic").ours("vsl-limits", "");
    let scratch = scratch.file("crates/vsl-limits/src/lib.rs", source);
    let run = run(&scratch, &["test"], "", ROOT);
    assert!(
        !run.passed && run.stderr.contains("a -> b"),
        "{}",
        run.stderr
    );
}

#[test]
fn the_compiler_of_the_checks_refuses_what_clippy_warns_of() {
    let scratch = Scratch::new("lints");
    let passes = |source: &str| {
        fs::write(scratch.0.join("lib.rs"), source).unwrap();
        let mut compiler = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/clippy-rustc"));
        compiler.args(["rustc", "--crate-type=lib", "lib.rs"]);
        let ran = compiler.current_dir(&scratch.0).output().unwrap();
        ran.status.success()
    };
    assert!(passes(
        "pub fn none(text: &str) -> bool { text.is_empty() }"
    ));
    assert!(!passes(
        "pub fn none(text: &str) -> bool { text.len() == 0 }"
    ));
}

#[test]
fn installs_only_what_is_missing() {
    let scratch = workspace("missing");
    let apt = "apt-get update; apt-get install --yes --no-install-recommends";
    for (probe, installs) in [
        ("cargo fmt --version", "rustup component add rustfmt"),
        ("cargo clippy --version", "rustup component add clippy"),
        ("python3 -c import json", &format!("{apt} python3")),
        (
            "python3 -c import ensurepip",
            &format!("{apt} python3-venv"),
        ),
    ] {
        let run = run(&scratch, &["test"], probe, ROOT);
        assert!(run.passed, "{}", run.stderr);
        assert_eq!(run.calls_to(&["rustup", "apt-get"]).join("; "), installs);
    }
}

#[test]
fn without_root_it_says_what_to_install() {
    let run = run(
        &workspace("no-root"),
        &["test"],
        "python3 -c import json",
        USER,
    );
    assert!(!run.passed && run.stderr.contains("sudo apt-get install python3"));
    assert!(run.calls_to(&["apt-get"]).is_empty());
}

#[test]
fn bench_passes_on_the_binary_and_the_filter() {
    let run = run(&workspace("bench"), &["bench", "verify"], "", USER);
    assert!(run.passed, "{}", run.stderr);
    assert_eq!(run.calls_to(&["cargo build --release"]).len(), 1);
    assert_eq!(
        run.calls.last().unwrap(),
        "VSL_BIN=/built/vsl cargo bench --locked -p vsl-acceptance -- verify"
    );
}

/// A workspace with the stubs in `stubs/`.
fn workspace(name: &str) -> Scratch {
    let scratch = Scratch::new(name).ours("vsl-metrics", "");
    let stub = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/chores/stub.sh");
    fs::create_dir(scratch.0.join("stubs")).unwrap();
    for tool in [
        "apt-get",
        "cargo",
        "chromium",
        "curl",
        "id",
        "initdb",
        "openssl",
        "npm",
        "ps",
        "python3",
        "rustup",
        "ssh-keygen",
        "strace",
    ] {
        symlink(stub, scratch.0.join("stubs").join(tool)).unwrap();
    }
    scratch
}

fn run(scratch: &Scratch, arguments: &[&str], failing_call: &str, user_id: &str) -> Run {
    let log = scratch.0.join("calls.log");
    fs::write(&log, "").unwrap();
    let path = format!(
        "{}/stubs:{}",
        scratch.0.display(),
        env::var("PATH").unwrap()
    );
    let output = scratch
        .xtask()
        .args(arguments)
        .envs([
            ("PATH", path.as_str()),
            ("STUB_FAILS", failing_call),
            ("STUB_UID", user_id),
            ("VSL_TEST_POSTGRES", "postgres://given"),
        ])
        .env("STUB_LOG", &log)
        .env_remove("RUSTDOCFLAGS")
        .env_remove("VSL_BIN")
        .output()
        .unwrap();
    Run {
        passed: output.status.success(),
        stderr: String::from_utf8(output.stderr).unwrap(),
        calls: fs::read_to_string(log)
            .unwrap()
            .lines()
            .map(str::to_owned)
            .collect(),
    }
}

struct Run {
    passed: bool,
    stderr: String,
    calls: Vec<String>,
}

impl Run {
    fn calls_to(&self, tools: &[&str]) -> Vec<&str> {
        let calls = self.calls.iter().map(String::as_str);
        calls
            .filter(|call| tools.iter().any(|tool| call.starts_with(tool)))
            .collect()
    }
}
