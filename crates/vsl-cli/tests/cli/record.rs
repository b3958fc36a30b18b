//! `vsl verify`, `audit` and `certify`.

use std::time::{Duration, SystemTime};

use serde_json::json;
use vsl_governor::Action;

use crate::support::{LEDGER, Site, lookup, refund};

fn recorded() -> Site {
    let site = Site::support();
    site.decide_all(&[refund(50), refund(5000), refund(60)]);
    site
}

#[test]
fn a_sound_ledger_is_certified_though_its_completeness_is_unproven() {
    let site = recorded();
    let chain = site.sh("vsl verify --json").exits(0).json();
    assert_eq!((&chain["ok"], &chain["entries"]), (&json!(true), &json!(6)));
    assert_eq!(chain["completeness"], "unproven");
    assert_eq!(
        site.sh("vsl certify --json").exits(0).json()["tip"],
        chain["tip"]
    );
    site.sh("vsl certify")
        .exits(0)
        .prints("covers the process, not the system");
    site.sh("head -n 2 vsl-ledger.jsonl > cut; vsl verify cut")
        .exits(0)
        .prints("Completeness is unproven");
}

#[test]
fn an_edit_is_reported_with_its_line_and_nothing_is_added_after_it() {
    for (from, to) in [
        (r#""verdict": "deny""#, r#""verdict": "allow""#),
        (r#""sequence": 2,"#, r#""sequence": 2, "note": 1,"#),
        (r#""sequence": 2,"#, r#""sequence": 2, "sequence": 2,"#),
    ] {
        let site = recorded();
        site.edit(LEDGER, from, to);
        let tampered = site.read(LEDGER);
        let chain = site.sh("vsl verify --json").exits(1).json();
        assert_eq!((&chain["ok"], &chain["line"]), (&json!(false), &json!(3)));
        for command in ["vsl verify", "vsl audit", "vsl certify"] {
            site.sh(command).exits(1).prints("line 3");
        }
        assert_eq!(site.sh("vsl certify --json").exits(1).json()["ok"], false);
        site.sh("vsl status").refuses("line 3");
        for command in ["vsl log", "vsl log -n 1"] {
            assert!(
                site.sh(command)
                    .exits(2)
                    .prints("allow")
                    .stderr
                    .contains("line 3")
            );
        }
        assert_eq!(
            site.decide_all(&[lookup()]).exits(2).rulings(),
            ["deny vsl:store"]
        );
        assert_eq!(site.read(LEDGER), tampered);
    }
}

#[test]
fn a_torn_line_is_no_tampering_and_its_repair_is_on_record() {
    let site = recorded();
    let whole = site.read(LEDGER);
    site.write(LEDGER, &whole.as_bytes()[..whole.len() - 40]);
    // That entry was acknowledged. A crash would have come before the tip named it.
    site.sh("vsl verify").exits(1).prints("was cut");
    site.forget_tip();
    for command in ["vsl verify", "vsl audit"] {
        site.sh(command)
            .exits(0)
            .prints("Line 6 is an interrupted write");
    }
    assert_eq!(site.ask(&lookup()), "allow");
    let torn = site.read("vsl-ledger.jsonl.torn");
    assert!(whole.contains(torn.lines().next().unwrap()));
    site.sh("vsl log")
        .prints("an interrupted write was repaired");
    assert_eq!(
        site.sh("vsl verify --json")
            .exits(0)
            .json()
            .get("interrupted_write"),
        None
    );
}

#[test]
fn a_ledger_that_an_editor_saved_reads_and_extends_like_a_clean_one() {
    let site = recorded();
    let saved = site.read(LEDGER).trim_end().replace('\n', "\r\n\r\n");
    site.write(LEDGER, format!("\u{feff}{saved}"));
    assert_eq!(site.ask(&refund(1)), "allow");
    assert_eq!(site.used(), "111");
    assert_eq!(site.sh("vsl audit --json").exits(0).json()["entries"], 7);
}

#[test]
fn the_gap_check_says_when_it_was_not_run() {
    let site = Site::support();
    let earlier = site.writer_at(SystemTime::now() - Duration::from_hours(2));
    assert!(
        earlier
            .decide_blocking(Action::new("support", "lookup_order"))
            .is_ok()
    );
    site.decide(&lookup());
    site.sh("vsl audit")
        .exits(0)
        .prints("not run   no_monitoring_gaps");
    site.sh("vsl audit --max-gap 1d")
        .exits(0)
        .prints("ok        no_monitoring_gaps");
    let audit = site.sh("vsl audit --max-gap 1h30m --json").exits(1).json();
    assert_eq!(audit["checks"]["no_monitoring_gaps"]["passed"], false);
    site.sh("vsl certify --max-gap 60s")
        .exits(1)
        .prints("no_monitoring_gaps");
    for (unclear, cause) in [
        ("60", "a number and a unit"),
        ("1:30", "a number and a unit"),
        ("1M", "minutes or months"),
        ("1mo", "differ in length"),
        ("-1s", "not negative"),
    ] {
        site.sh(&format!("vsl audit --max-gap={unclear}"))
            .refuses(cause);
    }
}

#[test]
fn an_empty_ledger_verifies_and_is_not_certified() {
    let site = Site::empty();
    site.write(LEDGER, "");
    site.sh("vsl verify").exits(0).prints("0 entries");
    site.sh("vsl certify").exits(1).prints("empty");
    site.sh("vsl status").exits(0).prints("No policy is active");
}

#[test]
fn rules_that_were_only_observed_are_disclosed() {
    let site =
        Site::with_rules("[[invariant]]\nname = 'trial'\nrequire = 'false'\nmode = 'observe'");
    site.decide_all(&[lookup()]).exits(0);
    site.sh("vsl certify")
        .exits(0)
        .prints("trial")
        .prints("not enforced");
    site.sh("vsl audit")
        .exits(0)
        .prints("1 decision would have been stricter");
    site.sh("vsl log --rule trial")
        .prints("not enforced: trial would deny");
}
