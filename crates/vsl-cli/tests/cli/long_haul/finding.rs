//! The index, and the pages of a status.

use std::fs;

use serde_json::{Value, json};

use super::{RULES, STATE, act, ask, crowded, pay};
use crate::support::{LEDGER, Site, outcome, with};

#[test]
fn the_index_gives_what_reading_the_ledger_does() {
    let site = Site::with_rules(RULES);
    site.sh("ssh-keygen -q -t ed25519 -N '' -f key").exits(0);
    let early = site.decide(&with(
        act("long", "look", json!({})),
        "idempotency_key",
        "k",
    ));
    let held = site.decide(&act("long", "ask", json!({})));
    let id = held["approval_id"].as_str().unwrap();
    site.sh(&format!("vsl approve {id} --by dana")).exits(0);
    site.decide_all(&(0..2100).map(pay).collect::<Vec<_>>())
        .exits(0);
    let retry = with(act("long", "look", json!({})), "idempotency_key", "k");
    site.decide_all(&[
        retry,
        outcome(&early, true, 1),
        act("long", "ask", json!({})),
        pay(5),
    ]);
    site.sh("vsl halt --run long --by dana --reason enough")
        .exits(0);

    let early = early["decision_id"].as_str().unwrap();
    let commands = [
        "log -n 5".to_owned(),
        "log -n 5 --json".to_owned(),
        "log -n 3 --verdict allow --csv".to_owned(),
        "log -n 2 --verdict escalate --json".to_owned(),
        "log -n 0".to_owned(),
        "log --run long".to_owned(),
        "log --run long --json".to_owned(),
        "log --run r5 --tool pay --json".to_owned(),
        "log --run nobody".to_owned(),
        format!("receipt {early} --key key"),
        format!("receipt {id} --key key"),
    ];
    let answers = || {
        commands
            .each_ref()
            .map(|it| site.sh(&format!("vsl {it}")).exits(0).stdout)
    };
    let indexed = answers();
    assert!(
        indexed[1].contains(r#""approved_by":["dana"]"#),
        "{}",
        indexed[1]
    );

    // It reads no other entry, so it does not meet one that is broken. `verify` does.
    let ledger = site.read(LEDGER);
    site.edit(LEDGER, r#""r1000""#, r#""r1OOO""#);
    for at in [0, 5, 9] {
        assert_eq!(
            site.sh(&format!("vsl {}", commands[at])).exits(0).stdout,
            indexed[at]
        );
    }
    site.sh("vsl verify").exits(1);

    site.write(LEDGER, ledger);
    fs::remove_file(site.path(STATE)).unwrap();
    assert_eq!(indexed, answers());
    site.write("receipt.json", &indexed[9]);
    site.sh("vsl verify --receipt receipt.json --key key.pub")
        .exits(0);
}

#[test]
fn a_status_comes_in_pages_that_miss_nothing() {
    let site = crowded(130);
    site.decide_all(&(0..105).map(ask).collect::<Vec<_>>());
    let first = site.sh("vsl status --json").exits(0).json();
    let length = |status: &Value, list: &str| status[list].as_array().unwrap().len();
    assert_eq!(
        [length(&first, "pending"), length(&first, "totals")],
        [100, 100]
    );
    let next = site.sh("vsl status").offered("vsl status --after");
    site.sh(&next).exits(0).prints(r#"{"number":104}"#);

    let (mut pending, mut totals, mut after) = (Vec::new(), Vec::new(), String::new());
    loop {
        let page = site
            .sh(&format!("vsl status --json --limit 40 {after}"))
            .exits(0)
            .json();
        pending.extend(page["pending"].as_array().unwrap().clone());
        totals.extend(page["totals"].as_array().unwrap().clone());
        let Some(next) = page["next"].as_str() else {
            break;
        };
        after = format!("--after {next}");
    }
    totals.sort_by_key(|it| it["key"].as_str().unwrap().to_owned());
    let whole = site.sh("vsl status --json --all").json();
    assert_eq!((pending.len(), totals.len()), (105, 130));
    assert_eq!(
        [&whole["pending"], &whole["totals"]],
        [&json!(pending), &json!(totals)]
    );
    site.sh("vsl status --after 7b")
        .refuses("not the `next` of a status");
}
