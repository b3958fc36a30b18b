//! Ledgers that are empty, broken, another library's or absurd.

use std::fs;
use std::path::Path;

use serde_json::json;
use vsl_governor::Action;
use vsl_ledger::store::JsonlStore;
use vsl_ledger::{Digest, Draft, Entry, EntryType};
use vsl_report::{Conclusion, Error, Report};

use crate::contents::OPEN_POLICY;
use crate::support::*;

const FIXTURES: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../conformance-fixtures/ledgers"
);

fn of_file(path: impl AsRef<Path>) -> Result<Report, Error> {
    Report::builder(JsonlStore::new(path)).build(equip)
}

fn fixture(name: &str) -> Report {
    of_file(format!("{FIXTURES}/{name}.jsonl")).unwrap()
}

#[test]
fn an_empty_ledger_is_no_pass_and_a_missing_one_is_an_error() {
    let report = fixture("empty");
    assert_eq!(report.conclusion(), Conclusion::Empty);
    assert!(!report.passed());
    says(&report, "result", &["The ledger has no entries"]);

    let folder = tempfile::tempdir().unwrap();
    let error = of_file(folder.path().join("lost.jsonl")).unwrap_err();
    assert!(error.to_string().contains("lost.jsonl"), "{error}");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_pipe_is_refused_and_not_taken_for_an_empty_ledger() {
    use std::os::fd::AsRawFd as _;
    let (pipe, _writer) = std::io::pipe().unwrap();
    let error = of_file(format!("/dev/fd/{}", pipe.as_raw_fd())).unwrap_err();
    assert!(error.to_string().contains("not a regular file"), "{error}");
}

#[test]
fn a_broken_ledger_is_described_only_up_to_the_break() {
    let world = World::default();
    let governor = world.open(OPEN_POLICY);
    for agent in ["first", "second", "third"] {
        act(&governor, Action::new(agent, "lookup"));
    }
    let mut lines = world.lines();
    lines[3] = lines[3].replace("second", "edited");
    let report = World::of_lines(&lines).report();
    assert_eq!(report.conclusion(), Conclusion::Failed);
    says(
        &report,
        "result",
        &["breaks at line 4", "only the 3 entries before it"],
    );
    says(&report, "check-chain_is_intact", &["failed", "line 4"]);
    says(&report, "latest", &["by first"]);
    assert!(!report.html().contains("edited") && !report.html().contains("third"));
}

#[test]
fn every_published_ledger_gets_a_page_that_fails_when_its_audit_does() {
    let files: Vec<_> = fs::read_dir(FIXTURES).unwrap().collect();
    assert!(files.len() > 20);
    for file in files {
        let path = file.unwrap().path();
        let audit = vsl_ledger::audit(&JsonlStore::new(&path), None).unwrap();
        let report = of_file(&path).unwrap();
        assert_eq!(report.chain(), audit.chain(), "{path:?}");
        assert_eq!(
            report.conclusion() != Conclusion::Failed,
            audit.passed(),
            "{path:?}"
        );
    }
    says(
        &fixture("torn"),
        "check-chain_is_intact",
        &["passed", "interrupted write"],
    );
}

#[test]
fn another_librarys_ledger_is_not_confirmed_and_its_halts_are_followed() {
    let report = fixture("every-type");
    assert_eq!(report.conclusion(), Conclusion::Unconfirmed);
    says(&report, "result", &["Another library wrote"]);
    says(&report, "replay", &["another library's gate decided it"]);
    says(&report, "policies", &["no policy of the governor"]);
    says(
        &report,
        "halts",
        &[
            "0 open and 1 ended",
            "by another library Lifted at entry 7",
            "dana typed name, not proven",
        ],
    );

    // A transition that names no cause answers its own identity's earlier halts.
    let world = World::default();
    world.forge([
        Draft::new(EntryType::Terminal, "a"),
        Draft::new(EntryType::Terminal, "b"),
        Draft::new(EntryType::HumanAuthorisedTransition, "a").with("authorised_by", "eli"),
    ]);
    let halts = [
        "agent b by another library still open",
        "agent a by another library Lifted at entry 2, 2025-03-03 00:00:00 eli",
    ];
    says(&world.report(), "halts", &halts);
}

#[test]
fn an_absurd_time_is_named_and_kept_out_of_the_period_and_the_chart() {
    let world = World::default();
    let governor = world.open(OPEN_POLICY);
    for _ in 0..2 {
        drop(governor.decide_blocking(Action::new("support", "lookup")));
    }
    for (timestamp, shown) in [
        ("NaN", "no valid time"),
        ("-Infinity", "no valid time"),
        ("1e+300", "no valid time"),
        ("\"noon\"", "no valid time"),
        ("0.0", "1970-01-01 00:00:00"),
        ("253402300799.0", "9999-12-31 23:59:59"),
    ] {
        let mut lines = world.lines();
        lines[2] = redated(&lines[2], timestamp);
        let report = World::of_lines(&lines).report();
        assert!(report.chain().is_intact(), "{timestamp}");
        says(&report, "result", &["The time of 1 entry is not plausible"]);
        let entry = format!("Entry 2: {shown}");
        says(
            &report,
            "ledger",
            &["2025-03-03 00:00:00 to 2025-03-03 00:00:00", &entry],
        );
        says(
            &report,
            "verdicts",
            &["allow 2", "per second", "plausible time: 1 decision"],
        );
    }
}

#[test]
fn entries_decades_apart_and_out_of_order_are_charted_by_year() {
    let world = World::default();
    let governor = world.open(OPEN_POLICY);
    for _ in 0..2 {
        drop(governor.decide_blocking(Action::new("support", "lookup")));
    }
    let mut lines = world.lines();
    lines[2] = redated(&lines[2], "1000000000.0");
    let report = World::of_lines(&lines).report();
    says(&report, "ledger", &["2001-09-09 01:46:40 to 2025-03-03"]);
    let rows = ["2001 1 0 0 0 2002 0 0 0 0", "2024 0 0 0 0 2025 1 0 0 0"];
    says(&report, "verdicts", &rows);
}

#[test]
fn a_record_of_an_unknown_version_is_an_error_that_names_its_entry() {
    let world = World::default();
    world.open(OPEN_POLICY);
    let future = json!({ "decision": {}, "v": 3 });
    world.forge([Draft::new(EntryType::Monitor, "support").with("vsl", &future)]);
    let error = Report::builder(world.store).build(equip).unwrap_err();
    let message = "entry 1 is not a record that this release understands (its version is unknown)";
    assert!(error.to_string().starts_with(message), "{error}");
}

/// The entry with another timestamp, which no writer of ours would accept, and a hash to match.
fn redated(line: &str, timestamp: &str) -> String {
    let entry: Entry = line.parse().unwrap();
    let (before, _) = entry.json().rsplit_once(':').unwrap();
    let (json, old) = (
        format!("{before}:{timestamp}}}"),
        entry.entry_hash().to_string(),
    );
    let new = Digest::of(json.replace(&format!("\"entry_hash\":\"{old}\","), ""));
    json.replace(&old, &new.to_string())
}
