//! `vsl log`.

use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};
use vsl_governor::Action;

use crate::limits::{capped, spend};
use crate::support::{LEDGER, Site, call, lookup, outcome, refund, with};

#[test]
fn filters_narrow_the_log_together() {
    let site = Site::support();
    // 2020-01-01T12:00:00Z
    let earlier = site.writer_at(UNIX_EPOCH + Duration::from_hours(438_300));
    assert!(
        earlier
            .decide_blocking(Action::new("old", "lookup_order"))
            .is_ok()
    );
    let paid = site.decide(&refund(50));
    let other = with(with(refund(5000), "agent", "other"), "run", "r2");
    site.decide_all(&[outcome(&paid, true, 1), refund(500), other]);
    let (all, recent) = (
        "note allow allow outcome escalate deny",
        "allow outcome escalate deny",
    );
    for (filters, expected) in [
        ("", all),
        ("--agent other", "deny"),
        ("--tool send_refund", recent),
        ("--verdict DENY,escalate", "escalate deny"),
        ("--rule large-refund", "escalate"),
        ("--run r1 --verdict allow", "allow"),
        ("--run r1 -n 2", "outcome escalate"),
        ("--agent other --verdict allow", ""),
        ("-n 0", ""),
        ("--since 1h", recent),
        ("--since 2020-01-01", all),
        ("--since '2020-01-01 12:01'", recent),
        ("--since 2020-01-01T13:00+02:00", all),
    ] {
        let log = site.sh(&format!("vsl log {filters}")).exits(0).stdout;
        let kinds: Vec<_> = log
            .lines()
            .filter_map(|it| it.split_whitespace().nth(1))
            .collect();
        assert_eq!(kinds.join(" "), expected, "{filters}");
    }
    site.sh("vsl log --since 01/02/2020").refuses("2026-05-31");
    site.sh("vsl log --verdict maybe").refuses("escalate");
}

#[test]
fn following_shows_each_new_event_once() {
    let site = Site::support();
    site.decide_all(&[refund(1), refund(2)]);
    let log = site.start("vsl log -f -n 1 --json");
    assert_eq!(log.next()["args"]["amount"], 2);
    site.decide(&refund(3));
    assert_eq!(log.next()["args"]["amount"], 3);

    site.write("saved", site.read(LEDGER).replace('\n', "\r\n"));
    site.sh("mv saved vsl-ledger.jsonl").exits(0);
    site.decide(&refund(4));
    assert_eq!(log.next()["args"]["amount"], 4);
}

fn beneath(parent: &Value, action: Value) -> Value {
    with(action, "parent", parent["decision_id"].clone())
}

#[test]
fn a_run_is_a_tree_with_its_calls_cost_retries_and_depth() {
    let site = capped("max = 1\ntools = ['buy']\non_failure = 'release'");
    let mut vsl = site.start("vsl decide");
    let plan = vsl.ask(&call("plan", json!({})));
    vsl.ask(&call("report", json!({})));
    vsl.ask(&with(spend(0.1), "run", "other"));
    let failed = vsl.ask(&beneath(&plan, spend(0.4)));
    vsl.ask(&outcome(&failed, false, json!({})));
    let retried = vsl.ask(&beneath(&plan, spend(0.4)));
    vsl.ask(&beneath(&retried, spend(0.1)));
    vsl.ask(&outcome(&retried, true, json!({ "cost": 0.25 })));
    assert_eq!(
        site.sh("vsl log --run r1").exits(0).stdout,
        r#"run r1: 5 calls (5 allowed), 1 retry, depth 2, cap 0.35
├─ allow     support plan
│  ├─ allow     support buy {"cost":0.4}  [failed, cap 0]
│  └─ allow     support buy {"cost":0.4}  [retry 1, succeeded, cap 0.25]
│     └─ allow     support buy {"cost":0.1}  [cap 0.1]
└─ allow     support report
"#
    );
    let run = site.sh("vsl log --run r1 --json").exits(0).json();
    assert_eq!(
        (&run["calls"], &run["cost"]),
        (&json!(5), &json!({ "cap": "0.35" }))
    );
    assert_eq!(run["events"][3]["parent"], plan["decision_id"]);
    site.sh("vsl log --run none").exits(0).prints("0 calls");
}

#[test]
fn a_long_chain_is_drawn_at_a_bounded_width() {
    let site = Site::with_rules("");
    let mut vsl = site.start("vsl decide --sync none");
    let first = vsl.ask(&lookup());
    (0..200).fold(first, |parent, _| vsl.ask(&beneath(&parent, lookup())));
    let tree = site
        .sh("vsl log --run r1")
        .exits(0)
        .prints("[depth 200]")
        .stdout;
    assert!(tree.lines().all(|line| line.chars().count() < 150));
}
