//! The audit's checks on halts and re-enablement.

use serde_json::{Value, json};
use vsl_ledger::CheckName::{
    NoAllowWhileHalted, ReEnablementHasAuthorisation, TerminalHasHumanAuthorisedTransition,
};

use crate::support::{Edit, action, assert_fails, audited, gate, of_type};

fn terminal() -> Value {
    of_type("TERMINAL")
}

fn transition() -> Value {
    of_type("HUMAN_AUTHORISED_TRANSITION")
}

fn re_enablement() -> Value {
    of_type("RE_ENABLEMENT")
}

fn halt(id: &str, scope: &Value) -> Value {
    terminal()
        .with("entry_id", id)
        .recording("halt", json!({ "id": id, "scope": scope }))
}

fn lift(id: &str) -> Value {
    transition()
        .with("caused_by", id)
        .recording("lift", json!({}))
}

fn allow(agent: &str, run: &str, cluster: &str) -> Value {
    let record = json!({ "run": run, "cluster": cluster });
    gate(&format!("{agent} {run} {cluster}"), "vsl", true)
        .with("identity_key", agent)
        .recording("decision", record)
}

#[test]
fn another_writers_halt_stops_its_identity_until_it_is_answered() {
    let allow = |decision| gate(decision, "cap", true);
    let other = allow("o").with("identity_key", "other");
    assert_fails(
        &[
            allow("a"),
            terminal(),
            action("a"),
            other,
            gate("b", "cap", false),
            allow("c"),
            transition(),
            allow("d"),
        ],
        &[(NoAllowWhileHalted, &["e5"])],
    );
    let answer = |id| transition().with("caused_by", id);
    assert_fails(
        &[
            terminal(),
            terminal(),
            answer("e0"),
            answer("e0"),
            allow("a"),
            answer("e1"),
            allow("b"),
        ],
        &[(NoAllowWhileHalted, &["e4"])],
    );
}

#[test]
fn the_governors_halt_stops_its_scope() {
    for (scope, stopped) in [
        (json!({ "agent": "a" }), &["e1"][..]),
        (json!({ "run": "r" }), &["e2"]),
        (json!({ "cluster": "c" }), &["e3"]),
        (json!("all"), &["e1", "e2", "e3"]),
    ] {
        let during = [
            allow("a", "1", "1"),
            allow("2", "r", "2"),
            allow("3", "3", "c"),
        ];
        let entries = [
            &[halt("h", &scope)][..],
            &during,
            &[lift("h"), allow("a", "r", "c")],
        ]
        .concat();
        assert_fails(&entries, &[(NoAllowWhileHalted, stopped)]);
    }
}

#[test]
fn a_halting_decision_holds_without_its_terminal_and_for_a_clusters_members() {
    let halts = json!({ "halts": [{ "id": "h", "scope": { "cluster": "c" }, "members": ["a"] }] });
    let decision = gate("d", "vsl", false).recording("decision", halts);
    assert_fails(
        &[decision.clone(), allow("a", "r", "moved")],
        &[
            (TerminalHasHumanAuthorisedTransition, &["h"]),
            (NoAllowWhileHalted, &["e1"]),
        ],
    );
    assert_fails(
        &[
            decision,
            halt("h", &json!({ "cluster": "c" })),
            lift("h"),
            allow("a", "r", "c"),
        ],
        &[],
    );
}

#[test]
fn only_the_governors_lift_ends_its_halt_and_an_approval_ends_none() {
    let ours = || halt("h", &json!({ "agent": "support" }));
    let approval = || transition().recording("answer", json!({}));
    for (opened, answer) in [
        (ours(), transition()),
        (ours(), transition().with("caused_by", "h")),
        (ours(), approval().with("caused_by", "h")),
        (ours(), lift("other")),
        (terminal().with("entry_id", "h"), approval()),
    ] {
        assert_fails(
            &[opened, answer, allow("support", "r", "c")],
            &[
                (TerminalHasHumanAuthorisedTransition, &["h"]),
                (NoAllowWhileHalted, &["e2"]),
            ],
        );
    }
    assert_fails(&[terminal(), lift("e0"), allow("support", "r", "c")], &[]);
}

#[test]
fn a_re_enablement_may_name_its_transition_its_terminal_or_nothing() {
    for cause in [json!("e0"), json!("e1"), Value::Null] {
        let renamed = re_enablement()
            .with("identity_key", "successor")
            .with("caused_by", cause);
        assert_fails(
            &[terminal(), transition().with("caused_by", "e0"), renamed],
            &[],
        );
    }
    assert_fails(
        &[
            halt("h", &json!("all")),
            lift("h"),
            re_enablement().with("caused_by", "e1"),
        ],
        &[],
    );
}

#[test]
fn a_re_enablement_needs_an_earlier_authorisation_of_its_own() {
    let naming = |id| re_enablement().with("caused_by", id);
    let all = json!("all");
    for (entries, id) in [
        (vec![terminal(), re_enablement(), transition()], "e1"),
        (
            vec![terminal(), transition(), re_enablement(), re_enablement()],
            "e3",
        ),
        (
            vec![
                terminal(),
                transition().with("caused_by", "e0"),
                naming("e0"),
                naming("e1"),
            ],
            "e3",
        ),
        (vec![terminal(), transition(), naming("other")], "e2"),
        (
            vec![transition().recording("answer", json!({})), naming("e0")],
            "e1",
        ),
        // One that was given before the halt cannot be for it.
        (
            vec![transition(), terminal(), re_enablement(), transition()],
            "e2",
        ),
        (
            vec![transition(), terminal(), naming("e0"), transition()],
            "e2",
        ),
        // The governor answers two TERMINAL entries with two transitions and one re-enablement.
        (
            vec![
                halt("g", &all),
                halt("h", &all),
                lift("g"),
                lift("h"),
                naming("e3"),
                re_enablement(),
            ],
            "e5",
        ),
    ] {
        assert_eq!(
            audited(&entries).violations(ReEnablementHasAuthorisation),
            [id]
        );
    }
}
