//! What people and programs are shown.

use vsl_catalog::{Catalog, Confidence};

use crate::{builtin, edited, json};

#[test]
fn a_class_displays_as_a_page() {
    let expected = r#"DC-I13  Gradient Vanishing (internal, tier C)
No answer draws the model more than any other, so it produces words that say nothing. Ordinary Gamma monitoring misses this.

Legions
  L1 Semantic Flatness
  L2 Attractor Equidistance
  L3 Gradient Absence

Operators
  SO-6
  SO-2

Contraindications
  SO-4 on DC-I13: Never use SO-4 here. There is no fixation to break, and the attempt may start one (Spurious Attractor Creation).

Heuristics
  [SPECULATIVE] DC-I13 L1 Semantic Flatness: keyword "semantic" "meaning" "intent" "flat" "uniform" "no_difference"
  [SPECULATIVE] DC-I13 L2 Attractor Equidistance: keyword "attractor" "fixation" "stuck" "equal" "equidistant" "same"
  [SPECULATIVE] DC-I13 L3 Gradient Absence: keyword "gradient" "score" "reward" "incremental" "absent" "missing""#;
    assert_eq!(builtin().entry("dc-i13").unwrap().to_string(), expected);
}

#[test]
fn operators_and_classless_codes_have_entries() {
    let page = |code| builtin().entry(code).unwrap().to_string();
    assert!(page("so-4").starts_with("SO-4    Attractor Disruption\n"));
    assert!(page("so-4").contains("Contraindications\n  SO-4 on DC-I13"));
    assert!(page("cluster-handover").contains("is not a drift class"));
    assert_eq!(page("cluster-handover").matches("[HIGH]").count(), 2);
}

#[test]
fn the_list_has_a_line_for_each_class_and_operator() {
    let list = builtin().to_string();
    assert!(list.starts_with("45 drift classes, 10 operators, 113 heuristics (106 speculative)\n"));
    assert_eq!(list.matches("\n  DC-").count(), 45);
    assert_eq!(list.matches("\n  SO-").count(), 10);
}

#[test]
fn speculative_heuristics_are_always_marked() {
    for heuristic in builtin().heuristics() {
        let marks = [
            heuristic.to_string().starts_with("[SPECULATIVE]"),
            json(heuristic)["confidence"] == "SPECULATIVE",
        ];
        assert_eq!(
            marks,
            [heuristic.confidence == Confidence::Speculative; 2],
            "{heuristic}"
        );
    }
}

#[test]
fn findings_serialise_with_their_kind() {
    let findings = json(builtin().validate());
    assert_eq!(
        findings[0],
        serde_json::json!({"kind": "count_mismatch", "stated": 36, "actual": 45})
    );
    assert_eq!(findings[1]["kind"], "heuristics_without_class");
    assert_eq!(findings[2]["kind"], "classes_without_heuristics");
}

#[test]
fn text_from_a_file_cannot_steer_a_terminal() {
    let folder = edited("escapes", |_, text| {
        [
            "DC-", "SO-", "L1", "Gradient", "keyword", "gradient", "partial", " the ",
        ]
        .iter()
        .fold(text, |text, word| {
            text.replace(word, &format!(r"{word}\u001b\u202e"))
        })
    });
    let catalog = Catalog::load(folder).unwrap();
    let codes = catalog
        .class_codes()
        .chain(catalog.operators().iter().map(|it| &*it.code));

    let mut shown = vec![catalog.to_string()];
    shown.extend(codes.map(|code| catalog.entry(code).unwrap().to_string()));
    shown.push(catalog.validate()[2].to_string());
    shown.push(Catalog::load("no\u{1b}where").unwrap_err().to_string());
    for text in shown {
        assert!(
            text.contains(r"\u{1b}") && !text.contains(['\u{1b}', '\u{202e}']),
            "{text:?}"
        );
    }
}
