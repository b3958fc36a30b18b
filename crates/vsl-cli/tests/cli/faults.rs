//! A store that fails, and a saved state that cannot be trusted.

use std::fs;

use serde_json::Value;

use crate::limits::{capped, spend};
use crate::support::{LEDGER, Site, lines, lookup, outcome, refund, ruling, text};

const STATE: &str = "vsl-ledger.jsonl.state";

#[test]
fn with_the_store_down_each_line_is_denied() {
    let site = Site::support();
    site.write("folder/keep", "");
    for ledger in ["absent/ledger", "folder", "vsl.toml/ledger"] {
        let command = format!("vsl decide --ledger {ledger}");
        let ran = site.feed(&command, lines(&[lookup(), refund(50)])).exits(2);
        assert_eq!(ran.rulings(), ["deny vsl:store"; 2]);
        assert!(ran.stderr.contains(ledger) && !ran.stderr.contains("created"));
        assert!(text(&ran.json_lines()[0], "reason").contains(ledger));
        site.sh(&command).refuses(ledger);
    }
    let unmounted = site.feed("vsl decide --ledger absent/ledger", lines(&[lookup()]));
    assert!(text(&unmounted.json(), "reason").contains("vsl activate"));
    assert!(!site.path("absent").exists());
}

#[test]
fn a_store_that_comes_back_is_used_again() {
    let site = Site::support();
    let mut vsl = site.start("vsl decide");
    let allowed = vsl.ask(&refund(50));
    site.sh("mv vsl-ledger.jsonl away && mkdir vsl-ledger.jsonl")
        .exits(0);
    assert_eq!(ruling(&vsl.ask(&refund(50))), "deny vsl:store");
    assert!(vsl.ask(&outcome(&allowed, true, 1))["error"].is_string());
    site.sh("rmdir vsl-ledger.jsonl && mv away vsl-ledger.jsonl")
        .exits(0);
    assert_eq!(ruling(&vsl.ask(&refund(50))), "allow");
    assert_eq!(vsl.finish(), Some(2));
    assert_eq!(site.used(), "100");
}

#[test]
fn a_write_that_fails_gives_no_allow_and_is_repaired() {
    let site = Site::support();
    site.decide(&lookup());
    // Blocks are of 512 or 1024 bytes, as the shell likes. Either way a line is cut.
    let blocks = site.read(LEDGER).len() / 512 + 3;
    let cramped = format!("ulimit -f {blocks}; vsl decide");
    let ran = site.feed(&cramped, lines(&vec![refund(1); 100])).exits(2);
    assert_eq!(ran.rulings(), ["deny vsl:store"; 100]);
    assert_eq!(ran.json_lines()[0]["decision_id"], Value::Null);
    site.sh("vsl verify").exits(0);
    site.sh("ulimit -f 1; vsl halt --all --by dana --reason why")
        .refuses("cannot");

    assert_eq!(site.ask(&lookup()), "allow");
    site.sh("vsl audit").exits(0);
}

/// A ledger with 0.6 of 1 spent, which is long enough for its state to be saved.
fn saved() -> Site {
    let site = capped("max = 1");
    site.decide_all(&vec![spend(0.002); 300]).exits(0);
    assert!(site.path(STATE).exists());
    site
}

#[test]
fn a_saved_state_that_is_corrupt_behind_or_deleted_changes_no_verdict() {
    let site = saved();
    let behind = fs::read(site.path(STATE)).unwrap();
    site.decide_all(&vec![spend(0.001); 300]).exits(0);
    let mut edited = fs::read(site.path(STATE)).unwrap();
    assert_ne!(edited, behind);
    let total = edited.windows(4).position(|it| it == b"\"0.9").unwrap();
    edited[total + 3] = b'1';
    for state in [Some(edited), Some(behind), Some(vec![0, 0]), None] {
        match state {
            Some(state) => site.write(STATE, state),
            None => fs::remove_file(site.path(STATE)).unwrap(),
        }
        assert_eq!(site.used(), "0.9");
        assert_eq!(site.ask(&spend(0.11)), "deny cap");
    }
    assert_eq!(site.ask(&spend(0.1)), "allow");
}

#[test]
fn a_saved_state_that_is_ahead_means_a_cut_ledger() {
    let site = saved();
    let cut: String = site.read(LEDGER).split_inclusive('\n').take(101).collect();
    site.write(LEDGER, &cut);
    fs::remove_file(site.path("vsl-ledger.jsonl.tip")).unwrap();
    let ran = site.decide_all(&[spend(0.5)]).exits(2);
    assert_eq!(ran.rulings(), ["deny vsl:store"]);
    assert!(ran.stderr.contains("cut") && ran.stderr.contains("FILE.state"));
    site.sh("vsl status").refuses("cut");
    assert_eq!(site.read(LEDGER), cut);
    site.sh("vsl verify").exits(1).prints("was cut");

    fs::remove_file(site.path(STATE)).unwrap();
    assert_eq!(site.ask(&spend(0.5)), "allow");
}
