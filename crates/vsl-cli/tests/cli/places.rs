//! Which policy and which ledger a command uses.

use std::sync::Arc;

use vsl_ledger::store::JsonlStore;
use vsl_ledger::{Draft, Ledger};

use crate::support::{LEDGER, Site, VALUES, lines, lookup, refund};

const READERS: [&str; 6] = ["verify", "audit", "certify", "replay", "status", "log"];
const OPERATORS: [&str; 7] = [
    "halt a --by dana --reason why",
    "re-enable a --by dana --root-cause why --proposal how",
    "end-run a --by dana",
    "approve 1 --by dana",
    "reject 1 --by dana",
    "clear stuck --by dana",
    "correct-clock --by dana",
];

#[test]
fn the_ledger_is_the_flags_then_the_variables_then_the_policys_then_beside_it() {
    let site = Site::empty();
    let policy = "[specification]\nname = 'p'\nallow = ['*']\n";
    site.write("plain/p.toml", policy);
    site.write("named/p.toml", format!("{policy}ledger = 'own.jsonl'"));
    for (command, ledger) in [
        ("vsl --policy plain/p.toml", "plain/vsl-ledger.jsonl"),
        ("VSL_POLICY=named/p.toml vsl", "named/own.jsonl"),
        (
            "VSL_LEDGER=env.jsonl vsl --policy named/p.toml",
            "env.jsonl",
        ),
        (
            "VSL_LEDGER=env.jsonl vsl --policy named/p.toml --ledger flag.jsonl",
            "flag.jsonl",
        ),
    ] {
        let first = site.sh(&format!("{command} activate --by dana")).exits(0);
        assert_eq!(first.stderr, format!("note: created the ledger {ledger}\n"));
        let decided = site.feed(&format!("{command} decide"), lookup().to_string());
        assert_eq!(decided.exits(0).stderr, "");
        assert_eq!(site.read(ledger).lines().count(), 2);
    }
}

#[test]
fn neither_reading_nor_an_order_creates_a_ledger() {
    let site = Site::support().without_ledger();
    for command in READERS.iter().chain(&OPERATORS) {
        site.sh(&format!("vsl {command}"))
            .refuses("no ledger at vsl-ledger.jsonl");
    }
    site.sh("vsl check").exits(0);
    site.sh("vsl decide absent.jsonl")
        .refuses("cannot read absent.jsonl");
    assert_eq!(site.files(), ["vsl.toml"]);
    let activated = site.sh("vsl activate --by dana").exits(0);
    assert!(activated.stderr.contains("created the ledger"));
}

#[test]
fn readers_take_the_ledger_as_their_argument_and_leave_no_trace() {
    let (site, auditor) = (Site::support(), Site::with_policy("not a policy"));
    site.decide_all(&vec![lookup(); 300]);
    auditor.write("copy", site.read(LEDGER));
    auditor.write("copy.values", site.read(VALUES));
    for command in READERS {
        auditor
            .sh(&format!("VSL_LEDGER=other vsl {command} copy"))
            .exits(0);
        // A pipe gives the chain alone, which has nothing to replay.
        auditor
            .sh(&format!("cat copy | vsl {command} /dev/stdin"))
            .exits((command == "replay").into());
    }
    assert_eq!(auditor.files(), ["copy", "copy.values", "vsl.toml"]);
}

#[test]
fn a_given_ledger_needs_no_policy_file_but_a_named_one_must_match() {
    let site = Site::support();
    site.decide(&lookup());
    site.write("actions", lines(&[refund(5000)]));
    site.edit("vsl.toml", "<= 1000", "<= 9000");
    let before = site.read(LEDGER);
    for command in [
        "vsl decide actions",
        "vsl decide actions --ledger vsl-ledger.jsonl --policy vsl.toml",
        "VSL_POLICY=vsl.toml vsl decide actions --ledger vsl-ledger.jsonl",
    ] {
        site.sh(command).refuses("vsl activate");
    }
    assert_eq!(site.read(LEDGER), before);
    for setting in ["true", "echo broken > vsl.toml", "rm vsl.toml"] {
        let ran = site.sh(&format!("{setting}; vsl decide actions --ledger {LEDGER}"));
        assert_eq!(ran.exits(1).rulings(), ["deny refund-cap"]);
    }
    site.sh("vsl decide actions --policy absent.toml")
        .refuses("absent.toml");
}

#[test]
fn a_given_ledger_without_a_policy_takes_the_default_file() {
    let site = Site::support();
    let foreign = Draft::gate("other", "rule", true).unwrap();
    let store = JsonlStore::new(site.path("foreign"));
    Ledger::new(Arc::new(store)).append(foreign).unwrap();
    let ran = site.feed("vsl decide --ledger foreign", lines(&[refund(5000)]));
    assert_eq!(ran.rulings(), ["deny refund-cap"]);
}

#[test]
fn with_no_policy_at_all_nothing_is_decided() {
    let site = Site::empty();
    site.feed("vsl decide", lines(&[lookup()]))
        .refuses("vsl activate");
    assert!(site.files().is_empty());
    site.write("empty", "");
    site.feed("vsl decide --ledger empty", lines(&[lookup()]))
        .refuses("vsl activate");
}

#[test]
fn a_broken_policy_stops_deciding_but_not_halting_or_auditing() {
    let site = Site::with_rules("ledger = 'own.jsonl'");
    site.vsl("activate --by dana");
    site.decide(&lookup());
    site.write(
        "vsl.toml",
        site.read("vsl.toml") + "[[invariant]\nrequire = ",
    );
    site.feed("vsl decide", lines(&[lookup()]))
        .refuses("vsl.toml:5");
    site.sh("vsl audit").exits(0);
    site.sh("vsl halt --all --by dana --reason why")
        .exits(0)
        .prints("own.jsonl");

    // Where the ledger itself is in doubt, none is guessed.
    site.edit("vsl.toml", "'own.jsonl'", "'own.jsonl");
    site.sh("vsl status").refuses("--ledger");
    site.sh("vsl halt support --by dana --reason why --ledger own.jsonl")
        .exits(0);
}

#[test]
fn a_url_in_the_wrong_place_is_refused_without_its_password() {
    let url = "postgres://dana:hunter2@localhost/vsl?password=hunter2";
    let site = Site::support().without_ledger();
    for slip in [
        "--help",
        "decide $VSL_LEDGER --ledger a",
        "check $VSL_LEDGER --json",
    ] {
        let ran = site.sh(&format!("export VSL_LEDGER='{url}'; vsl {slip}"));
        assert!(!format!("{ran:?}").contains("hunter2"), "{ran:?}");
    }
    assert_eq!(site.files(), ["vsl.toml"]);
}

#[test]
fn with_json_every_error_is_json() {
    let site = Site::empty();
    let others = [
        "decide",
        "check",
        "activate --by dana",
        "catalog show X",
        "halt",
        "nonsense",
    ];
    for command in READERS.iter().chain(&OPERATORS).chain(&others) {
        let error = site.sh(&format!("vsl {command} --json")).exits(2).json();
        assert_eq!(error["ok"], false, "{command}");
        assert!(error["error"].is_string(), "{command}");
    }
}

#[test]
fn help_is_a_yes_and_a_slip_is_not() {
    let site = Site::empty();
    site.sh("vsl --help").exits(0).prints("re-enable");
    site.sh("vsl --version")
        .exits(0)
        .prints(env!("CARGO_PKG_VERSION"));
    site.sh("vsl").refuses("Usage");
    site.sh("vsl verfy").refuses("verify");
    site.sh("vsl verify --ledger ''")
        .refuses("a value is required");
}
