//! What an approval or a rejection covers.

use std::num::NonZeroU32;

use serde_json::json;
use vsl_governor::orders::{ActivateOrder, ApproveOrder};
use vsl_governor::policy::{Approval, Policy, Rule};
use vsl_governor::{Action, Operator as _, Order, Person, Scope, SignedOrder, rules};

use crate::shorthand::Orders as _;
use crate::support::*;

fn asking() -> Policy {
    policy([Rule::approval(
        "ask",
        Approval::new().ignore(path("args.items.note")),
    )])
}

fn order(args: &str) -> Action {
    Action::new("support", "order").with_args(exactly(args))
}

#[test]
fn an_approval_covers_one_action_once_less_its_ignored_fields() {
    let governor = World::default().open(&asking());
    let asked = || order(r#"{"items": [{"n": 500, "note": "a"}]}"#);
    let id = governor.asks(asked(), "ask");
    assert!(governor.approve(&id, "Support").is_err());
    assert!(governor.approve(&id, "dana").unwrap().is_done());
    for other in [
        order(r#"{"items": [{"n": 500.0000000000000000001}]}"#),
        order(r#"{"items": [{"n": "500"}]}"#),
        order(r#"{"items": [{"n": 500}, {"n": 500}]}"#),
        order(r#"{"items": [{"n": 500}], "note": "a"}"#),
        asked().in_run("r2"),
        asked().on_server("other"),
        asked().with_context(json!({ "user": "x" })),
        Action::new("other", "order").with_args(asked().args().clone()),
    ] {
        assert_ne!(governor.asks(other, "ask"), id);
    }
    governor.passes(order(r#"{"items": [{"note": "b", "n": 5e2}]}"#));
    assert_ne!(governor.asks(asked(), "ask"), id);
    assert!(
        governor
            .approve(&id, "dana")
            .unwrap_err()
            .to_string()
            .contains("no longer open")
    );
}

#[test]
fn a_rejection_outlasts_its_rule_and_the_end_of_the_run() {
    let world = World::default();
    let governor = world.open(&asking());
    let id = governor.asks(pay(500).in_run("r1"), "ask");
    governor.reject(&id, "dana", Some("no")).unwrap();
    drop(governor.activate(&policy([]), "dana", &[]).unwrap());
    assert!(governor.end_run("r1", "dana").unwrap());
    world.wait(48 * HOUR);
    governor.denies(pay(500).in_run("r1"), rules::REJECTED);
    governor.passes(pay(500).in_run("r2"));

    drop(governor.roll_back(&asking(), "dana", &[]).unwrap());
    assert!(governor.approve(&id, "dana").unwrap().is_done());
    assert_ne!(
        governor.asks(pay(500).in_run("r1"), "ask"),
        id,
        "its approval is void"
    );
    assert_eq!(world.failed_checks(), []);
}

#[test]
fn an_agent_cannot_make_the_status_weigh_without_end() {
    let ask = vsl_governor::policy::Approval::new();
    let governor = World::default().open(&policy([Rule::approval("ask", ask)]));
    let heavy = serde_json::json!({ "items": vec![serde_json::json!({}); 100_000] });
    let id = governor.asks(pay(1).with_args(heavy), "ask");
    governor.denies(pay(2), vsl_governor::rules::CAPACITY);
    governor.asks(vsl_governor::Action::new("other", "pay"), "ask");
    governor.reject(&id, "dana", None).unwrap();
    governor.asks(pay(2), "ask");
}

fn approval_of(id: &str) -> Order {
    Order::Approve(ApproveOrder {
        approval_id: id.to_owned(),
        ..ApproveOrder::default()
    })
}

#[test]
fn names_count_apart_only_if_they_cannot_be_one_person_typing() {
    let policy = draft([Rule::approval("ask", Approval::new())]).authority(
        "leads",
        "",
        NonZeroU32::new(2).unwrap(),
    );
    let policy = policy.build().unwrap();
    for (first, second, counts) in [
        ("a", "a", false),
        ("a", "b", true),
        ("a", "open", false),
        ("open", "a", false),
        ("open", "open", false),
        ("open", "token", true),
        ("token", "token", true),
        ("a", "token", true),
        ("a", "program", true),
    ] {
        let world = World::default();
        let governor = world.open(&policy);
        let id = governor.asks(pay(1), "ask");
        let vote = |name: &str, via| {
            // Each vote is read back from the ledger.
            let (governor, order) = (world.open(&policy), approval_of(&id));
            match via {
                "open" => governor.execute(SignedOrder::new(order, name)),
                "token" => governor.execute(SignedOrder::new(order, name).authenticated()),
                "program" => governor.carry_out(order, Person::named(name)),
                account => governor.carry_out(order, Person::named(name).on_account(account)),
            }
        };
        assert!(!vote("dana", first).unwrap().tally().is_done());
        assert_eq!(vote("dana2", second).is_ok(), counts, "{first}, {second}");
        assert_eq!(governor.decide_blocking(pay(1)).is_ok(), counts);
        let audit = world.builder().read_only().audit(None).unwrap();
        let by_token = u8::from((first, second) == ("token", "token"));
        assert_eq!(
            json!(audit.certify().unwrap())["identities"],
            json!({ "signed": 0, "by_token": by_token, "unchecked": u8::from(counts) - by_token })
        );
    }
}

#[test]
fn an_activation_counts_what_it_voids_and_an_approval_says_what_it_cannot_do() {
    let governor = World::default().open(&asking());
    let ids = [1, 2, 3, 4].map(|amount| governor.asks(pay(amount), "ask"));
    assert!(
        !governor
            .approve(&ids[0], "dana")
            .unwrap()
            .only_lifts_rejection()
    );
    governor.reject(&ids[1], "dana", None).unwrap();
    let activate = Order::Activate(ActivateOrder {
        policy: (&policy([Rule::approval("ask", Approval::new())])).into(),
        reset: Vec::new(),
        roll_back: false,
    });
    let done = governor.carry_out(activate, "dana".into()).unwrap();
    assert_eq!((done.voided_requests(), done.voided_approvals()), (2, 1));
    assert!(
        done.notice()
            .unwrap()
            .contains("voids 2 waiting requests and 1 unused approval;")
    );

    assert!(
        governor
            .approve(&ids[1], "dana")
            .unwrap()
            .only_lifts_rejection()
    );
    let again = governor.asks(pay(2), "ask");
    governor.halt(Scope::All, "dana", "odd").unwrap();
    let done = governor
        .carry_out(approval_of(&again), "dana".into())
        .unwrap();
    assert!(done.notice().unwrap().contains("is halted"));
}
