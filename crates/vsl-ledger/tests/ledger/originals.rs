//! Ledgers that vsl-core wrote and judged, where a copy of them is at hand.

use std::fs;
use std::time::Duration;

use serde_json::{Map, Value, json};
use vsl_ledger::store::JsonlStore;
use vsl_ledger::{CheckName, Enforcement, NotCertified, Spelling, audit, read, verify};

use crate::support::{Scratch, note, shared};

/// Each ledger's number, its store, and vsl-core's answers.
fn originals() -> Vec<(u32, JsonlStore, Value)> {
    let Some(folder) = shared("data/vsl-ledgers") else {
        return Vec::new();
    };
    let expected: Value =
        serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let ledgers = expected["ledgers"].as_object().unwrap();
    assert_eq!(ledgers.len(), 20);
    ledgers
        .iter()
        .map(|(name, answers)| {
            (
                name[..2].parse().unwrap(),
                JsonlStore::new(folder.join(name)),
                answers.clone(),
            )
        })
        .collect()
}

#[test]
fn chains_verify_or_break_at_the_right_line() {
    for (number, store, theirs) in originals() {
        let chain = verify(&store).unwrap();
        let found = (
            chain.broken().map(vsl_ledger::Break::line),
            chain.torn().map(vsl_ledger::Torn::line),
        );
        match number {
            13 => assert_eq!(found, (Some(2), None)),
            14 => assert_eq!(found, (Some(3), None)),
            19 => assert_eq!((found, chain.entries()), ((None, Some(9)), 8)),
            _ => {
                assert_eq!(found, (None, None), "{number}");
                assert_eq!(chain.entries(), theirs["entries"], "{number}");
                assert_eq!(json!(chain.tip()), theirs["checkpoint"], "{number}");
            }
        }
        let spelling = match number {
            17 => Spelling::NineKey,
            18 => Spelling::TypeScript,
            _ => Spelling::Python,
        };
        assert_eq!(chain.spelling(), spelling, "{number}");
    }
}

#[test]
fn the_five_checks_and_the_certificates_match() {
    for (number, store, theirs) in originals() {
        for expected in theirs["audits"].as_array().unwrap() {
            let gap = expected["max_monitor_gap_seconds"]
                .as_f64()
                .map(Duration::from_secs_f64);
            let audit = audit(&store, gap).unwrap();
            let refusal = audit.certify().err();
            match number {
                13 | 14 => assert!(matches!(refusal, Some(NotCertified::Broken(_)))),
                15 => assert_eq!(refusal, Some(NotCertified::Empty)),
                16 => {
                    assert_eq!(audit.violations(CheckName::ActionHasEarlierAllow).len(), 2);
                    assert!(matches!(refusal, Some(NotCertified::Failed(_))));
                }
                19 => assert!(audit.chain().is_intact()),
                20 => {
                    let terminal = CheckName::TerminalHasHumanAuthorisedTransition;
                    assert_eq!(
                        audit.violations(terminal),
                        ["11111111-1111-4111-8111-111111111111"]
                    );
                    assert_eq!(refusal, Some(NotCertified::Failed(vec![terminal])));
                }
                _ => assert_eq!(
                    refusal.is_none(),
                    expected["certificate_issued"],
                    "{number}: {refusal:?}"
                ),
            }
            if matches!(number, 13 | 14 | 19 | 20) {
                continue;
            }
            let ours = json!(audit);
            for (name, passed) in expected["checks"].as_object().unwrap() {
                let violations = expected["violations"]
                    .get(name)
                    .cloned()
                    .unwrap_or(json!([]));
                assert_eq!(ours["checks"][name]["passed"], *passed, "{number} {name}");
                assert_eq!(
                    ours["checks"][name]["violations"], violations,
                    "{number} {name}"
                );
            }
        }
    }
}

#[test]
fn enforcement_verdicts_match() {
    for (number, store, theirs) in originals().into_iter().filter(|(number, ..)| *number != 19) {
        let mut enforcement = Enforcement::new();
        let _ = read(&store, |entry| enforcement.observe(entry)).unwrap();
        let ours: Map<_, _> = enforcement
            .verdicts()
            .into_iter()
            .map(|(id, verdict)| (id, json!(verdict)))
            .collect();
        assert_eq!(json!(ours), theirs["enforcement_by_decision"], "{number}");
    }
}

#[test]
fn only_sound_ledgers_in_the_current_spelling_are_extended() {
    for (number, store, _) in originals() {
        let original = fs::read_to_string(store.path()).unwrap();
        let copy = Scratch::holding("originals", &original);
        let appended = copy.ledger().append(note(0));
        if matches!(number, 13 | 14 | 17 | 18) {
            assert!(appended.is_err() && copy.text() == original, "{number}");
        } else {
            assert_eq!(
                copy.verify().tip(),
                Some(appended.unwrap().checkpoint()),
                "{number}"
            );
        }
    }
}
