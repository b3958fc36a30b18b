//! Budgets, loops and retries, as a caller of `vsl decide` meets them.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use vsl_governor::Action;

use crate::support::{LEDGER, Site, call, lines, outcome, refund, ruling, text, with};

pub(crate) fn capped(terms: &str) -> Site {
    Site::with_rules(&format!(
        "[[limit]]\nname = 'cap'\namount = 'args.cost'\nactual = 'result.cost'\n{terms}"
    ))
}

pub(crate) fn spend(cost: f64) -> Value {
    call("buy", json!({ "cost": cost }))
}

#[test]
fn tenths_add_up_exactly() {
    let ran = capped("max = 0.30").decide_all(&vec![spend(0.10); 4]);
    assert_eq!(ran.rulings(), ["allow", "allow", "allow", "deny cap"]);
}

#[test]
fn a_denied_call_costs_nothing() {
    let site = Site::support();
    let ran = site.decide_all(&[refund(5000), refund(50)]);
    assert_eq!(ran.rulings(), ["deny refund-cap", "allow"]);
    assert_eq!(site.used(), "50");
}

#[test]
fn a_senseless_amount_is_denied_and_changes_no_total() {
    let site = capped("max = 1");
    site.decide(&spend(0.5));
    for cost in ["-1", "NaN", "1e400", "99999999999999999999999999999999999"] {
        let line = format!(r#"{{"agent":"support","tool":"buy","args":{{"cost":{cost}}}}}"#);
        assert_eq!(
            site.feed("vsl decide", line).exits(1).json()["verdict"],
            "deny"
        );
    }
    assert_eq!(site.used(), "0.5");
}

#[test]
fn a_reservation_outlives_its_process_and_is_settled_once() {
    let site = capped("max = 1");
    let reserved = site.start("vsl decide").ask(&spend(0.9));
    assert_eq!(site.ask(&spend(0.2)), "deny cap");
    assert_eq!(site.used(), "0.9");
    let settle = |cost: f64| site.decide_all(&[outcome(&reserved, true, json!({ "cost": cost }))]);
    settle(0.4).exits(0);
    settle(0.0).exits(1).prints("the first counts");
    assert_eq!(site.used(), "0.4");
}

#[test]
fn a_new_month_starts_fresh() {
    let site = capped("max = 1\nwindow = 'month'");
    let earlier = site.writer_at(SystemTime::now() - Duration::from_hours(32 * 24));
    let buy = || Action::new("support", "buy").with_args(json!({ "cost": 1 }));
    assert!(earlier.decide_blocking(buy()).is_ok() && earlier.decide_blocking(buy()).is_err());
    assert_eq!(site.ask(&spend(1.0)), "allow");
}

#[test]
fn sub_agents_share_their_runs_cap_and_its_halt() {
    let site = Site::with_rules("[[limit]]\nname = 'steps'\nmax = 12\nby = ['run']");
    let mut vsl = site.start("vsl decide");
    let mut allowed = vec![vsl.ask(&call("spawn", json!({})))];
    let child = |parent: &Value, name: String| json!({ "agent": name, "tool": "spawn", "parent": parent["decision_id"] });
    for index in 0..60 {
        let answer = vsl.ask(&child(&allowed[index / 5], format!("sub-{index}")));
        allowed.extend((answer["verdict"] == "allow").then_some(answer));
    }
    assert_eq!(allowed.len(), 12);
    site.sh("vsl halt --run r1 --by dana --reason why").exits(0);
    assert_eq!(
        ruling(&vsl.ask(&child(&allowed[11], "last".into()))),
        "halt vsl:halted"
    );
}

#[test]
fn a_step_limit_counts_failed_calls_and_outlasts_a_caller_that_ignores_it() {
    let site = Site::with_rules("[[limit]]\nname = 'steps'\nmax = 3");
    let mut vsl = site.start("vsl decide");
    let ran = (0..10).filter(|_| {
        let decision = vsl.ask(&call("step", json!({})));
        vsl.ask(&outcome(&decision, false, ""))
            .get("recorded")
            .is_some()
    });
    assert_eq!(ran.count(), 3);
}

#[test]
fn a_cycle_with_no_change_is_denied_by_name() {
    for cycle in [&["fetch_a"][..], &["fetch_a", "fetch_b"]] {
        let site = Site::support();
        let mut vsl = site.start("vsl decide");
        for tool in cycle.repeat(3) {
            let decision = vsl.ask(&call(tool, json!({})));
            assert_eq!(ruling(&decision), "allow");
            vsl.ask(&outcome(&decision, true, ""));
        }
        let denial = vsl.ask(&call("fetch_a", json!({})));
        assert_eq!(ruling(&denial), "deny stuck");
        assert!(
            cycle
                .iter()
                .all(|tool| text(&denial, "reason").contains(tool)),
            "{denial}"
        );
    }
}

#[test]
fn two_layers_of_retries_share_one_budget() {
    let site = Site::example("step-down");
    let ask = call("ask_model", json!({ "max_cost": 0.01 }));
    let attempts: Vec<_> = (1..=16)
        .map(|attempt| with(ask.clone(), "context", json!({ "attempt": attempt })))
        .collect();
    let rulings = site.feed("vsl decide", lines(&attempts)).rulings();
    assert_eq!(rulings[..4], ["allow"; 4]);
    assert_eq!(rulings[4..], ["deny retries"; 12]);
    assert_eq!(site.read(LEDGER).matches(r#""allowed": true"#).count(), 4);
}

#[test]
fn an_outcome_that_says_it_is_readable_is_read() {
    let site = Site::with_rules("[[limit]]\nname = 'spend'\nmax = 10\nactual = 'result.cost'");
    let allow = site.decide(&crate::support::lookup());
    let line = serde_json::json!({ "outcome": allow["decision_id"], "ok": true, "unreadable": false, "ran": null, "result": { "cost": 50 } });
    site.decide_all(&[line]).exits(0);
    assert_eq!(site.ask(&crate::support::lookup()), "deny spend");
}

#[test]
fn a_paused_call_meets_a_limit_that_a_fact_brings_and_no_rule_before_that() {
    let site = Site::with_rules(
        r#"[[fact]]
        name = "read"
        tools = ["lookup_order"]
        value = "tool"
        [[limit]]
        name = "none-after"
        tools = ["send"]
        when = "size(facts.read) > 0"
        max = 0
        [[invariant]]
        name = "unquoted"
        tools = ["mail"]
        require = "!facts.read.exists(it, args.body.contains(it))""#,
    );
    let call = crate::support::call;
    let paused = [
        call("send", serde_json::json!({})),
        call("mail", serde_json::json!({ "body": "x".repeat(1_100_000) })),
    ]
    .map(|it| site.decide(&it));
    let goes_on = |allow: &serde_json::Value| {
        site.decide(&serde_json::json!({ "resume": allow["decision_id"] }))
            .get("resumed")
            .is_some()
    };
    assert_eq!(paused.each_ref().map(goes_on), [true, true]);
    site.decide(&crate::support::lookup());
    assert_eq!(paused.each_ref().map(goes_on), [false, false]);
}
