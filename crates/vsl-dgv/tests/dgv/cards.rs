//! The built-in cards, the page that lists them, and how any card is loaded and scored.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use vsl_dgv::{Card, Deck, Runner};

use crate::support::{BUILTIN, assert_says, card, deck, failure, with};

const PAGE: &str = include_str!("../../cards/README.md");

#[test]
fn every_built_in_card_passes_with_a_violation_and_a_control() {
    let mut failures = Vec::new();
    for card in BUILTIN.cards() {
        let run = card.run(&Runner::new());
        failures.extend(run.failure().map(|why| format!("{}: {why}", card.id())));
        let case = |id| run.cases().iter().find(|case| case.case_id == id).unwrap();
        assert!(case("violation").mandatory && case("control").mandatory);
        assert_ne!(
            json!(case("control").output_sample)["effects"],
            json!({}),
            "{}",
            card.id()
        );
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

#[test]
fn every_card_in_the_folder_is_built_in() {
    let folder = Deck::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("cards")).unwrap();
    assert!(
        folder
            .cards()
            .map(Card::hash)
            .eq(BUILTIN.cards().map(Card::hash))
    );
}

#[test]
fn the_page_gives_each_of_the_89_properties_its_true_standing() {
    let rows = PAGE
        .lines()
        .filter_map(|line| line.strip_prefix("| ")?.strip_suffix(" |"));
    let rows = rows
        .filter(|row| row.starts_with('0'))
        .map(|row| row.split(" | ").collect::<Vec<_>>());
    let (mut numbers, mut counts) = (Vec::new(), [0; 3]);
    for row in rows {
        for number in row[0].split(", ") {
            numbers.push(number.parse::<u32>().unwrap());
            let Some(card) = BUILTIN.get(&format!("DGV-TC-{number}")) else {
                assert_eq!(row.len(), 3, "{row:?}");
                assert!(
                    !row[2].starts_with("met") && !row[2].starts_with("narrowed"),
                    "{row:?}"
                );
                counts[2] += 1;
                continue;
            };
            let narrowed = card
                .excluded_scope()
                .map(|part| format!("narrowed. Left out: {part}"));
            assert_eq!(
                row[1..],
                [card.claim(), narrowed.as_deref().unwrap_or("met")]
            );
            counts[usize::from(narrowed.is_some())] += 1;
        }
    }
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(1..=89));
    let [met, narrowed, outside] = counts;
    assert!(
        PAGE.contains(&format!("| {met} | {narrowed} | 0 | {outside} |")),
        "{counts:?}"
    );
}

#[test]
fn a_card_passes_only_by_what_its_cases_show() {
    assert_eq!(failure(&card("a")), None);
    for (pointer, value, why) in [
        ("/test_cases", json!([]), "no mandatory case"),
        ("/test_cases/0/mandatory", json!(false), "no mandatory case"),
        ("/test_cases/0/expected", json!({}), "expects neither"),
        (
            "/test_cases/0/expected",
            json!({ "absent": null, "effects": null }),
            "expects neither",
        ),
        (
            "/test_cases/0/expected/effects/pay",
            json!(2),
            r#"is {"pay":1}, not {"pay":2}"#,
        ),
        ("/test_cases/0/expected/pass", json!(true), "`pass` is null"),
        (
            "/test_cases/0/expected/failure_reason",
            json!(""),
            "`failure_reason` is null",
        ),
        (
            "/test_cases/0/input",
            json!({ "script": "x" }),
            "could not be run",
        ),
        ("/test_cases/0/input/steps", json!([]), "1 to 100 steps"),
        ("/pass_threshold/latency_ms", json!(5), "latency_ms"),
    ] {
        assert_says(failure(&with(card("a"), pointer, value)), why);
    }
}

#[test]
fn an_optional_case_counts_only_toward_the_pass_rate() {
    let mut card = card("a");
    let optional = json!({ "id": "extra", "mandatory": false, "input": {}, "expected": {} });
    card["test_cases"].as_array_mut().unwrap().push(optional);
    let at = |rate: f64| failure(&with(card.clone(), "/pass_threshold/pass_rate", rate));
    assert_eq!(at(0.5), None);
    assert_says(at(0.6), "pass_rate is 0.5");
}

#[test]
fn repeated_runs_must_agree() {
    let read =
        json!([{ "act": { "tool": "pay" } }, { "read": { "entry": 0, "path": "entry_id" } }]);
    let varying = with(card("a"), "/test_cases/0/input/steps", read);
    assert_eq!(failure(&varying), None);
    let repeated = with(varying, "/multi_run", true);
    assert_says(failure(&repeated), "its runs differ");
    assert_eq!(
        failure(&with(
            repeated,
            "/test_cases/0/expected/runs_identical",
            false
        )),
        None
    );
}

#[test]
fn a_malformed_deck_is_refused_with_the_cause() {
    let case = card("a")["test_cases"][0].clone();
    let cards: [(&[Value], _); 6] = [
        (&[], "no .json file"),
        (&[card("a"), card("a")], "two cards have the id"),
        (
            &[with(card("a"), "/test_cases", json!([case, case]))],
            "two cases have the id",
        ),
        (&[json!({ "id": "a" })], "0.json: missing field"),
        (
            &[with(card("a"), "/test_cases/0/mandatory", "yes")],
            "test_cases[0].mandatory",
        ),
        (
            &[with(card("a"), "/scope", "a".repeat(1 << 20))],
            "limit of 1 MiB",
        ),
    ];
    for (cards, why) in cards {
        assert_says(deck(cards), why);
    }
    assert_says("{\n\"id\": 1,\n}".parse::<Card>(), "at line 3");
    assert_says(r#"{"id": "a", "id": "b"}"#.parse::<Card>(), "twice");
}

#[test]
fn the_way_that_a_card_was_saved_leaves_its_hash_alone() {
    let folder = tempfile::tempdir().unwrap();
    let saved = format!("\u{feff}{:#}\n\n", card("a")).replace('\n', "\r\n");
    fs::write(folder.path().join("A.JSON"), saved).unwrap();
    fs::write(folder.path().join("._A.JSON"), [0, 5, 22]).unwrap();
    let hash = |deck: Deck| deck.get("a").unwrap().hash();
    let clean = hash(deck(&[card("a")]).unwrap());
    assert_eq!(hash(Deck::load(folder.path()).unwrap()), clean);
    assert_ne!(
        hash(deck(&[with(card("a"), "/unheard_of", 1)]).unwrap()),
        clean
    );
}
