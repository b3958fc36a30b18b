//! Enforcement verdicts.

use serde_json::Value;
use vsl_ledger::Enforcement;
use vsl_ledger::EnforcementVerdict::{AfterAction, BeforeAction, NotObserved};

use crate::support::{Bytes, action, entries, forged, gate};

fn observed(mut enforcement: Enforcement, ledger: &[Value]) -> Enforcement {
    for entry in entries(&Bytes(forged(ledger))) {
        enforcement.observe(&entry);
    }
    enforcement
}

#[test]
fn a_verdict_follows_from_the_order_of_gates_and_actions() {
    // A capital is an allow by that gate, a small letter its denial, and `!` the action.
    for (steps, by_all, by_a) in [
        ("", NotObserved, NotObserved),
        ("A", NotObserved, NotObserved),
        ("a", BeforeAction, BeforeAction),
        ("aaA", NotObserved, NotObserved),
        ("Ab", BeforeAction, NotObserved),
        ("!", AfterAction, NotObserved),
        ("!A", AfterAction, AfterAction),
        ("!A!", AfterAction, AfterAction),
        ("A!!", BeforeAction, BeforeAction),
        ("A!a", BeforeAction, BeforeAction),
        ("a!", AfterAction, AfterAction),
        ("aA!", BeforeAction, BeforeAction),
        ("A!a!", AfterAction, AfterAction),
        ("abA!", AfterAction, BeforeAction),
        ("abAB!", BeforeAction, BeforeAction),
        ("B!", BeforeAction, NotObserved),
    ] {
        let step = |step: char| match step {
            '!' => action("dé"),
            _ => gate("dé", &step.to_lowercase().to_string(), step.is_uppercase()),
        };
        let ledger: Vec<_> = steps.chars().map(step).collect();
        assert_eq!(
            observed(Enforcement::new(), &ledger).verdict("dé"),
            by_all,
            "{steps}"
        );
        assert_eq!(
            observed(Enforcement::of_gate("a"), &ledger).verdict("dé"),
            by_a,
            "{steps}"
        );
    }
}

#[test]
fn decisions_are_kept_apart_and_listed_in_order() {
    let ledger = [
        gate("z", "a", false),
        gate("m", "a", true),
        action(""),
        action("b"),
        action("m"),
    ];
    let expected = [("z", BeforeAction), ("m", BeforeAction), ("b", AfterAction)];
    assert_eq!(
        observed(Enforcement::new(), &ledger).verdicts(),
        expected.map(|(id, verdict)| (id.to_owned(), verdict))
    );
}
