//! The caps that remain, and what lapses.

use std::thread;
use std::time::{Duration, SystemTime};

use serde_json::json;
use vsl_governor::Action;

use super::{RULES, act, ask, pay};
use crate::support::{Site, lines, outcome, ruling, text, with};

const LOOP: &str = r#"
[[loop]]
name = "stuck"
tools = ["look"]
repeats = 3
"#;

#[test]
fn a_seal_holds_what_has_lapsed_and_is_not_yet_swept() {
    let site = Site::with_rules(&format!("[run]\nidle = '1s'\n{RULES}{LOOP}"));
    let mut running = site.start("vsl decide");
    let request = running.ask(&ask(0));
    let id = text(&request, "decision_id");
    site.sh(&format!("vsl reject {id} --by dana --reason no"))
        .exits(0);
    let mut rounds = || {
        for _ in 0..2 {
            let answer = running.ask(&act("asking", "look", json!({})));
            running.ask(&outcome(&answer, true, "same"));
        }
    };
    rounds();
    thread::sleep(Duration::from_millis(1100));
    site.ask(&pay(0));
    site.sh("vsl archive --before 0s --to archive --by dana")
        .exits(0);
    rounds();
    site.sh("vsl replay && vsl replay --archive archive")
        .exits(0);
}

#[test]
fn a_loop_that_an_activation_trips_outlasts_idleness() {
    let site = Site::with_rules(&LOOP.replace("repeats = 3", "repeats = 5"));
    let (mut running, look) = (site.start("vsl decide"), act("r", "look", json!({})));
    for _ in 0..3 {
        let answer = running.ask(&look);
        running.ask(&outcome(&answer, true, "same"));
    }
    site.edit("vsl.toml", "repeats = 5", "repeats = 3");
    site.sh("vsl activate --by dana").exits(0);
    let later = site.writer_at(SystemTime::now() + Duration::from_hours(24 * 40));
    let denial = later.decide_blocking(Action::new("support", "look").in_run("r"));
    assert_eq!(denial.unwrap_err().rule(), Some("stuck"));
}

#[test]
fn requests_that_have_expired_leave_room_at_once() {
    let site = Site::with_rules(&format!("[capacity]\nrequests = 2\n{RULES}"));
    let earlier = site.writer_at(SystemTime::now());
    site.decide_all(&[ask(0), ask(1)]);
    assert_eq!(earlier.status().unwrap().capacity.len(), 1);
    let later = site.writer_at(SystemTime::now() + Duration::from_hours(24 * 20));
    assert_eq!(later.status().unwrap().capacity, []);
    let answer = later.decide_blocking(Action::new("support", "ask"));
    assert_eq!(answer.unwrap_err().rule(), Some("asks"));
}

#[test]
fn the_agents_near_a_cap_come_in_pages_and_the_fullest_first() {
    let site = Site::with_rules(&format!("[capacity]\nrequests = 5\n{RULES}"));
    for (agent, count) in [("a", 4), ("b", 5), ("c", 4)] {
        let asks = (0..count).map(|it| with(ask(it), "agent", agent));
        site.decide_all(&asks.collect::<Vec<_>>());
    }
    let first = site.sh("vsl status --json --limit 2").json();
    let after = text(&first, "next");
    let second = site.sh(&format!("vsl status --json --limit 2 --after {after}"));
    let rows = [&first, &second.json()].map(|it| it["capacity"].as_array().unwrap().clone());
    let agents: Vec<_> = rows.iter().flatten().map(|it| text(it, "agent")).collect();
    assert_eq!(agents, ["b", "a", "c"]);
}

#[test]
fn an_activation_says_that_restrictions_will_lapse() {
    let site = Site::with_rules(&format!("[run]\n{RULES}"));
    site.edit("vsl.toml", "[run]", "[run]\nidle = '30d'");
    site.sh("vsl activate --by dana")
        .prints("what restricts an idle run");
}

#[test]
fn an_agent_at_its_cap_stops_no_other_and_status_warns_first() {
    let site = Site::with_rules(&format!("[capacity]\nrequests = 5\n{RULES}"));
    let near = || site.sh("vsl status --json").json()["capacity"].clone();
    site.feed("vsl decide", lines(&(0..3).map(ask).collect::<Vec<_>>()));
    assert_eq!(near(), json!([]));
    assert_eq!(site.ask(&ask(3)), "escalate asks");
    assert_eq!(
        near(),
        json!([{ "cap": "requests", "agent": "support", "used": 4, "max": 5 }])
    );
    site.sh("vsl status")
        .prints("agent support, capacity.requests: 4 of 5");
    assert_eq!(site.ask(&ask(4)), "escalate asks");
    let denial = site.decide(&ask(5));
    assert_eq!(ruling(&denial), "deny vsl:capacity");
    assert!(
        denial["reason"]
            .as_str()
            .unwrap()
            .contains("capacity.requests")
    );
    assert_eq!(site.ask(&with(ask(5), "agent", "other")), "escalate asks");
    assert_eq!(site.ask(&pay(1)), "allow");

    site.edit("vsl.toml", "requests = 5", "requests = 50");
    site.sh("vsl activate --by dana")
        .exits(0)
        .prints("requests 50");
    site.sh("vsl replay").exits(0);
}

#[test]
fn what_restricts_a_run_outlasts_idleness_unless_the_policy_asks() {
    let step = |run: &str, tool: &str, expect: &str| {
        format!(
            "{{ action = {{ agent = 'a', run = '{run}', tool = '{tool}' }}, expect = '{expect}' }}"
        )
    };
    for (setting, tainted) in [
        ("", "escalate"),
        ("idle = '30d'", "allow"),
        ("idle = '2d'", "allow"),
    ] {
        let steps = [
            step("tainted", "fetch", "allow"),
            step("rejected", "fetch", "allow"),
            step("rejected", "mail", "escalate"),
            "{ reject = 'dana' }, { wait = '400d' }".to_owned(),
            step("other", "look", "allow").replace(" expect", " repeat = 40, expect"),
            step("rejected", "mail", "deny"),
            step("tainted", "mail", tainted),
        ];
        let test = format!("[[test]]\nname = 'idle'\nsteps = [{}]", steps.join(", "));
        Site::with_rules(&format!("[run]\n{setting}\n{RULES}\n{test}"))
            .sh("vsl check")
            .exits(0);
    }
}
