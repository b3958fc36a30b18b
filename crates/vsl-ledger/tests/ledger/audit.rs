//! The audit's checks, other than those on halts.

use std::time::Duration;

use serde_json::{Value, json};
use vsl_ledger::CheckName::{
    ActionHasEarlierAllow, ChainIsIntact, DriftFlaggedMonitorHasPreNode,
    InsufficientVerificationHasSpecificationUpdate, NoMonitoringGaps, NoReusedIds,
    PreNodeHasVerification, TerminalHasHumanAuthorisedTransition,
};
use vsl_ledger::{CheckName, audit};

use crate::support::{Bytes, Edit, action, assert_fails, audited, forged, gate, of_type};

/// Each check with an entry that needs an answer, and one that gives it.
fn pairs() -> [(CheckName, Value, Value); 4] {
    let insufficient = of_type("VERIFICATION").with("payload", json!({ "result": "INSUFFICIENT" }));
    [
        (
            DriftFlaggedMonitorHasPreNode,
            json!({ "payload": { "drift_detected": true } }),
            of_type("PRE_NODE"),
        ),
        (
            PreNodeHasVerification,
            of_type("PRE_NODE"),
            of_type("VERIFICATION"),
        ),
        (
            InsufficientVerificationHasSpecificationUpdate,
            insufficient,
            of_type("SPECIFICATION_UPDATE"),
        ),
        (
            TerminalHasHumanAuthorisedTransition,
            of_type("TERMINAL"),
            of_type("HUMAN_AUTHORISED_TRANSITION"),
        ),
    ]
}

#[test]
fn only_a_later_entry_answers_an_earlier_one() {
    for (check, ask, answer) in pairs() {
        for early in [
            answer.clone().with("caused_by", "e1"),
            answer.clone().with("timestamp", 1),
            answer.clone().with("timestamp", 99),
            answer.clone().with("timestamp", "=NaN"),
        ] {
            assert_eq!(
                audited(&[early, ask.clone()]).violations(check),
                ["e1"],
                "{check}"
            );
        }
    }
}

#[test]
fn an_answer_goes_by_its_cause_or_else_by_owner_and_time() {
    for (check, ask, answer) in pairs() {
        let per_instance = matches!(
            check,
            DriftFlaggedMonitorHasPreNode | PreNodeHasVerification
        );
        let all = &["e0", "e1", "e2"][..];
        for (changes, open) in [
            (json!({}), &[][..]),
            (json!({ "timestamp": 1 }), &["e2"]),
            (json!({ "timestamp": -1 }), all),
            (json!({ "timestamp": "=NaN" }), all),
            (json!({ "identity_key": "other" }), all),
            (
                json!({ "instance_id": "other" }),
                if per_instance { all } else { &[] },
            ),
            (
                json!({ "caused_by": "e0", "identity_key": "other", "timestamp": -1 }),
                &["e1", "e2"],
            ),
            (json!({ "caused_by": "e2" }), &["e0", "e1"]),
            (json!({ "caused_by": "" }), all),
        ] {
            let answer = changes
                .clone()
                .with("entry_type", answer["entry_type"].clone());
            let audit = audited(&[ask.clone(), ask.clone(), ask.clone(), answer]);
            assert_eq!(audit.violations(check), open, "{check} {changes}");
        }
        let timeless = ask.with("timestamp", "=NaN");
        assert_eq!(audited(&[timeless, answer]).violations(check), ["e0"]);
    }
}

#[test]
fn drift_is_whatever_python_takes_for_true() {
    let drift = |flag| [json!({ "payload": { "drift_detected": flag } })];
    for falsy in json!([null, false, 0, 0.0, -0.0, "", [], {}])
        .as_array()
        .unwrap()
    {
        assert_fails(&drift(falsy.clone()), &[]);
    }
    for truthy in json!([true, 1, 0.5, "false", "=NaN", [0], { "a": 0 }])
        .as_array()
        .unwrap()
    {
        assert_fails(
            &drift(truthy.clone()),
            &[(DriftFlaggedMonitorHasPreNode, &["e0"])],
        );
    }
    let decoys = json!({ "a": { "drift_detected": true }, "b": "\",\"drift_detected\":true\\", "drift_detected": false });
    assert_fails(&[json!({ "payload": decoys })], &[]);
}

#[test]
fn gaps_lie_between_observations_in_order_of_time() {
    let at = |time: Value| json!({ "timestamp": time });
    let gaps = |entries: &[Value]| {
        audit(&Bytes(forged(entries)), Some(Duration::from_mins(1)))
            .unwrap()
            .violations(NoMonitoringGaps)
            .to_vec()
    };
    assert_eq!(
        gaps(&[at(json!(120.5)), at(json!(0)), at(json!(60))]),
        ["e2->e0"]
    );
    assert_eq!(gaps(&[at(json!(0)), at(json!("=NaN"))]), ["e0->e1"]);
    assert_eq!(gaps(&[at(json!(0)), at(json!("1"))]), ["e0->e1"]);
    for filler in [
        action("d"),
        json!({ "payload": { "handover": {} } }),
        of_type("PRE_NODE"),
    ] {
        assert_eq!(
            gaps(&[at(json!(0)), filler.with("timestamp", 50), at(json!(100))]),
            ["e0->e2"]
        );
    }
}

#[test]
fn a_check_that_was_not_run_says_so() {
    let audit = audited(&[json!({})]);
    let skipped = audit.checks().iter().filter(|check| !check.was_run());
    assert_eq!(
        skipped.map(vsl_ledger::Check::name).collect::<Vec<_>>(),
        [NoMonitoringGaps]
    );
    assert_eq!(
        json!(audit)["checks"]["no_monitoring_gaps"],
        json!({ "passed": true, "violations": [], "skipped": "not run: no maximum gap was given" })
    );
}

#[test]
fn a_broken_chain_fails_the_audit() {
    let text = forged(&[json!({}), json!({ "payload": { "drift_detected": true } })]);
    let audit = audit(&Bytes(text.replace("true", "false")), None).unwrap();
    assert!(!audit.passed() && audit.violations(ChainIsIntact)[0].starts_with("line 2: "));
    assert_eq!(
        (&json!(audit)["ok"], &json!(audit)["chain"]["line"]),
        (&json!(false), &json!(2))
    );
}

#[test]
fn an_id_is_used_once() {
    let uuid = "0b7a3e1c-5d2f-4c6a-9e8b-1f0d2c3b4a59";
    let named = |id: &str| json!({ "entry_id": id });
    assert_fails(
        &[named(uuid), named("a"), named(uuid), named("a")],
        &[(NoReusedIds, &[uuid, "a"])],
    );
    assert_fails(
        &[
            named(uuid),
            named(&uuid.to_uppercase()),
            named(&uuid.replace('-', "")),
        ],
        &[],
    );
}

#[test]
fn the_governor_gives_a_decision_one_verdict_and_one_outcome() {
    let theirs = [
        gate("d", "vsl", false),
        gate("d", "vsl", true),
        action("d"),
        action("d"),
    ];
    assert_fails(&theirs, &[]);
    let ours = theirs.map(|entry| entry.recording("decision", json!({})));
    assert_fails(&ours, &[(NoReusedIds, &["e1", "e3"])]);
}

#[test]
fn an_action_needs_an_earlier_allow_and_no_standing_denial() {
    let (allow, act) = (|| gate("d", "cap", true), || action("d"));
    assert_fails(&[allow(), act()], &[]);
    let mut denied_itself = act();
    denied_itself["payload"] = json!({ "action": {}, "primitive_name": "cap", "allowed": false });
    for (entries, id) in [
        (vec![act(), allow()], "e0"),
        (vec![gate("other", "cap", true), act()], "e1"),
        (vec![gate("", "cap", true), action("")], "e1"),
        (
            vec![
                allow().with("decision_id", Value::Null),
                act().with("decision_id", Value::Null),
            ],
            "e1",
        ),
        (
            vec![allow().with("entry_type", "SPECIFICATION_UPDATE"), act()],
            "e1",
        ),
        (vec![allow(), denied_itself], "e1"),
        (vec![allow(), gate("d", "cap", false), act()], "e2"),
        (vec![gate("d", "fit", false), allow(), act()], "e2"),
    ] {
        assert_fails(&entries, &[(ActionHasEarlierAllow, &[id])]);
    }
}
