use serde_json::json;
use vsl_ledger::json::{Value, spelling};

use super::{Condition, Phrase};
use crate::model::PolicyError;
use crate::policy::{Compiler, Policy, Source};

fn phrase(text: &str) -> Phrase {
    Phrase::new(text).unwrap()
}

/// `text` as a string of JSON, in the ledger's spelling.
fn quoted(text: &str) -> String {
    spelling(&text).unwrap()
}

#[test]
fn a_blank_phrase_is_refused() {
    for blank in ["", " ", "\t\n", "\u{a0}\u{3000}"] {
        assert!(Phrase::new(blank).is_err(), "{blank:?}");
    }
    assert_eq!(phrase(" Ann\n"), phrase("ann"));
}

#[test]
fn a_text_is_found_in_any_case_and_under_any_escapes() {
    for (typed, written) in [
        ("ann@example.com", "Ann@Example.COM"),
        ("ann@example.com", r"ann\u0040example.com"),
        ("RENÉ", "rené"),
        ("rené", r"REN\u00C9"),
        ("STRASSE", "Straße"),
        ("straße", "STRAẞE"),
        ("ΟΔΥΣΣΕΥΣ", "οδυσσευς"),
        ("istanbul", "İSTANBUL"),
        ("İstanbul", "i\u{307}stanbul"),
        ("IŞIK", "ışık"),
        ("kelvin", "\u{212a}elvin"),
        ("𐐨😀", "𐐀😀"),
        ("a/b", r"a\/b"),
        (r#"the "boss""#, r#"The "Boss""#),
        (r"C:\new\table", r"c:\New\table"),
        (r"\\host\u0041", r"\\host\u0041"),
        ("one\ntwo", "one\ntwo"),
    ] {
        let (phrase, mut text) = (phrase(typed), format!("<{written}>"));
        assert_eq!(phrase.replace_in(&text, "_"), "<_>", "{typed}");
        for _ in 0..4 {
            assert!(phrase.is_in_text(&text), "{typed} in {text}");
            assert!(phrase.replace_in(&text, "_").contains("<_>"), "{text}");
            text = quoted(&text);
            assert!(phrase.is_in(&text), "{typed} in {text}");
        }
    }
}

#[test]
fn other_texts_are_not_found() {
    for (typed, written) in [
        ("rene", "rené"),
        ("ann lee", "ann  lee"),
        ("a.c", "abc"),
        ("A", r"\u+041"),
        ("annabel", "ann"),
    ] {
        assert!(!phrase(typed).is_in(&quoted(written)), "{typed}");
        assert_eq!(phrase(typed).replace_in(written, "_"), written);
    }
}

#[test]
fn a_value_matches_by_its_strings_keys_and_numbers_alone() {
    let value = Value::from(json!({ "Ann": [{ "n": -4521.5 }, "Bo", true, null] }));
    for (typed, is_found) in [
        ("ann", true),
        ("bo", true),
        ("4521.5", true),
        ("true", false),
        ("null", false),
        (":", false),
        ("\"", false),
    ] {
        assert!(phrase(typed).is_in(&value.to_string()), "{typed}");
        assert_eq!(phrase(typed).is_in_value(&value), is_found, "{typed}");
    }
}

#[test]
fn a_match_is_found_at_every_place_in_a_long_text() {
    for typed in ["Needle".to_owned(), "Ne".repeat(256), "Ne".repeat(600)] {
        let phrase = phrase(&typed);
        for before in 0..2100 {
            assert!(phrase.is_in(&(".".repeat(before) + &typed)), "{before}");
        }
        assert!(!phrase.is_in(&".".repeat(5000)));
    }
}

#[test]
fn every_match_is_replaced_once() {
    for (typed, text, replaced) in [
        ("ann", r"Ann, \u0041nn and annANN.", "_, _ and __."),
        ("s", "aßb", "a_b"),
        (r"a\", r"a\\b", "_b"),
    ] {
        assert_eq!(phrase(typed).replace_in(text, "_"), replaced);
    }
}

/// Every text of up to five pieces, which are chosen to break escapes apart.
#[test]
fn the_quick_test_and_replacing_agree_with_the_exact_test() {
    let pieces = ["\\", "\"", "u0041", "ud83d", "n", "ß"];
    let phrases = ["a", "a\\", "\\n", "\"s", "n\nn", "\u{fffd}"].map(phrase);
    let mut texts = vec![String::new()];
    for _ in 0..5 {
        let longer = |text: &String| pieces.map(|piece| format!("{text}{piece}"));
        texts = texts.iter().flat_map(longer).collect();
        for text in &texts {
            let record = format!(r#"["\\",{},1]"#, quoted(text));
            for phrase in &phrases {
                let is_found = phrase.is_in_text(text);
                assert!(!is_found || phrase.is_in(&record), "{text}");
                assert_eq!(phrase.replace_in(text, "_").contains('_'), is_found);
            }
        }
    }
}

/// Each would take minutes if the work grew with the square of the length.
#[test]
fn hostile_texts_take_linear_time() {
    let endless_layers = format!("\\{}", "u005c".repeat(100_000));
    let near_misses = "a".repeat(500_000);
    for text in [endless_layers, near_misses, "\\".repeat(500_000)] {
        for length in [20, 500, 100_000] {
            assert!(!phrase(&("a".repeat(length) + "b")).is_in(&text));
        }
    }
}

#[test]
fn a_language_without_conditions_refuses_them() {
    struct Plain;
    impl Compiler for Plain {
        fn compile(&self, _: &Source) -> Result<Policy, PolicyError> {
            Err(PolicyError::new("unused"))
        }
    }
    let refusal = Condition::new("true", &Plain).unwrap_err().to_string();
    assert!(refusal.contains("has no conditions"), "{refusal}");
}
