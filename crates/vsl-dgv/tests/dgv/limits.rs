//! What bounds the memory and the time that cards and evidence can take.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use vsl_dgv::{Card, Runner, read_json};

use crate::support::{BUILTIN, PUBLISHER, assert_says, card, deck, failure, with};

#[test]
fn names_cannot_swell_a_request_or_a_trace() {
    let pay = |args: Value| json!({ "act": { "tool": "pay", "args": { "x": args } } });
    let read = |path: &str| json!({ "read": { "entry": 1, "path": format!("vsl.decision.action.args.{path}") } });
    let name = |bytes| with(read("x.0"), "/read/as", "n".repeat(bytes));
    let taken = |steps| failure(&with(card("a"), "/test_cases/0/input/steps", steps));
    let (short, long) = (pay(json!(vec!["a"; 40])), pay(json!("a".repeat(1000))));

    assert_eq!(taken(json!([short, name(64)])), None);
    assert_says(taken(json!([short, name(65)])), "at most 64 bytes");
    assert_eq!(taken(json!([short, read("x")])), None);
    assert_says(taken(json!([short, name(64), read("x")])), "2048 bytes");
    assert_eq!(taken(json!([long, read("x"), read("x")])), None);
    assert_says(
        taken(json!([long, read("x"), read("x"), read("x")])),
        "2048 bytes",
    );
    assert_eq!(taken(json!([pay(json!(vec!["$policy"; 100]))])), None);
    assert_says(
        taken(json!([pay(json!(vec!["$policy"; 101]))])),
        "at most 100 names",
    );
}

#[test]
fn a_folder_has_a_limit_of_its_own() {
    let cards = ["a", "b", "c"].map(|id| with(card(id), "/scope", "a".repeat(800_000)));
    assert_eq!(deck(&cards[..2]).unwrap().cards().count(), 2);
    assert_says(deck(&cards), "2 MiB in all");
    let cards = ["a", "b", "c"].map(|id| with(card(id), "/unheard_of", vec![0; 40_000]));
    assert_eq!(deck(&cards[..2]).unwrap().cards().count(), 2);
    assert_says(deck(&cards), "100000 commas");
}

#[test]
fn a_file_of_too_many_values_is_neither_read_nor_written() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("many.json");
    fs::write(&file, format!("[{}0]", "0,".repeat(250_000))).unwrap();
    assert_says(read_json(&file), "250000 commas");

    let card = with(card("DGV-TC-101"), "/compliance_refs", vec![0; 250_000]);
    let card: Card = card.to_string().parse().unwrap();
    let runs = [card.run(&Runner::new())];
    let out = folder.path().join("out");
    assert_says(PUBLISHER.publish(&runs, &out), "250000 commas");
    assert!(!out.exists());
}

#[test]
fn a_card_that_is_out_of_time_fails_and_runs_no_more() {
    let runner = Runner::new().time_limit(Duration::ZERO);
    let run = BUILTIN.get("DGV-TC-009").unwrap().run(&runner);
    assert_says(run.failure(), "time limit of 0ns");
    assert!(run.cases().iter().all(|case| case.output_sample.is_empty()));
}

#[test]
fn the_time_limit_stops_a_case_between_its_steps() {
    // Each of these actions waits 50 ms for the lock, so no machine gets through them all.
    let mut steps = vec![json!({ "act": { "tool": "pay" } }); 100];
    steps[0] = json!({ "fault": "locked_store" });
    let deck = deck(&[with(card("a"), "/test_cases/0/input/steps", steps)]).unwrap();
    let runner = Runner::new().time_limit(Duration::from_millis(200));
    assert_says(
        deck.get("a").unwrap().run(&runner).failure(),
        "time limit of 200ms",
    );
}

#[test]
fn one_step_cannot_judge_any_number_of_rules() {
    let under = |rules: u32| {
        let rules = (0..rules).map(|n| json!({ "name": format!("r{n}"), "require": "true" }));
        let policy = json!({ "invariant": rules.collect::<Vec<_>>() });
        failure(&with(card("a"), "/test_cases/0/input/policy", policy))
    };
    assert_eq!(under(32), None);
    assert_says(under(33), "at most 32 rules");
}
