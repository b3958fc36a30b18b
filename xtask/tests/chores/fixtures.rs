//! The generated fixtures.

use std::fs;
use std::process::Command;

use crate::scratch::Scratch;

/// What `fixtures --check` complains of, if anything.
fn complaint(mut xtask: Command) -> Option<String> {
    let output = xtask.args(["fixtures", "--check"]).output().unwrap();
    (!output.status.success()).then(|| String::from_utf8(output.stderr).unwrap())
}

#[test]
fn the_committed_fixtures_are_current() {
    assert_eq!(complaint(Command::new(env!("CARGO_BIN_EXE_xtask"))), None);
}

#[test]
fn an_edited_missing_or_leftover_fixture_is_stale_until_they_are_written_again() {
    let scratch = Scratch::new("fixtures").ours("vsl-metrics", "");
    let write = || assert!(scratch.xtask().arg("fixtures").status().unwrap().success());
    write();
    for (name, text) in [
        ("adapter-cases.json", Some("{}")),
        ("ledger-cases.json", None),
        ("ledgers/torn.jsonl", Some("")),
        ("ledgers/empty.jsonl", None),
        ("ledgers/leftover.jsonl", Some("")),
    ] {
        let path = scratch.0.join("conformance-fixtures").join(name);
        text.map_or_else(|| fs::remove_file(&path), |text| fs::write(&path, text))
            .unwrap();
        assert!(complaint(scratch.xtask()).unwrap().contains(name), "{name}");
        write();
        assert_eq!(complaint(scratch.xtask()), None);
    }
}
