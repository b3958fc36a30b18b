//! What never reaches the ledger.

use serde_json::json;
use vsl_constructs::Invariant;
use vsl_governor::orders::EndRunOrder;
use vsl_governor::policy::{Approval, Fact, Limit, Loop, Policy, Rule};
use vsl_governor::{
    Action, Decider, Error, Governor, Operator as _, Outcome, Request, Secret, rules,
};
use vsl_ledger::Digest;
use vsl_limits::LoopConfig;

use crate::support::*;

const CARD: &str = "4242424242424242";

fn private(rules: impl IntoIterator<Item = Rule>) -> Policy {
    draft(rules)
        .private(path("args.cards.number"))
        .private(path("args.pin"))
        .build()
        .unwrap()
}

fn open(world: &World, policy: &Policy, secret: u8) -> Governor {
    world
        .builder()
        .policy(policy.clone())
        .secret(Secret::new([secret; 32]))
        .open()
        .unwrap()
}

fn charge() -> Action {
    Action::new("support", "pay").with_args(
        json!({ "amount": 1, "pin": CARD, "cards": [{ "number": CARD, "kind": "visa" }] }),
    )
}

fn remembering() -> Policy {
    private([
        Rule::approval("ask", Approval::new()),
        Rule::limit("per-card", budget(1).by([field("args.pin")])),
        Rule::no_loop("stuck", Loop::new(LoopConfig::new(3).unwrap())),
    ])
}

#[test]
fn a_private_field_is_judged_but_neither_stored_nor_guessable() {
    let play = |secret| {
        let world = World::default();
        let governor = open(&world, &remembering(), secret);
        let id = governor.asks(charge(), "ask");
        assert_eq!(
            governor.status().unwrap().pending[0].args.to_string(),
            r#"{"amount":1,"cards":[{"kind":"visa","number":"[private]"}],"pin":"[private]"}"#
        );
        assert!(governor.approve(&id, "dana").unwrap().is_done());
        governor
            .allows(charge())
            .report_blocking(Outcome::success().with_result(CARD))
            .unwrap();
        governor.denies(charge(), "per-card");
        governor.denies(
            charge().with_args(json!({ "cards": format!("[{{\"number\": {CARD}}}]") })),
            "per-card",
        );
        let broken = format!(r#"{{"agent": "support", "tool": "pay", "args": {{"pin": "{CARD}""#);
        drop(governor.submit_blocking(vec![Request::parse(broken.as_bytes())]));
        let text = world.text();
        assert!(!text.contains(CARD) && !text.contains(&Digest::of(CARD).to_string()));
        let after = |key: &str| {
            text.split_once(key)
                .unwrap()
                .1
                .chars()
                .take(12)
                .collect::<String>()
        };
        ["\"digest\":", "\"text\":\"#", "\"call\":"].map(after)
    };
    let (one, other) = (play(1), play(2));
    assert_eq!(one, play(1));
    assert!(
        one.iter().zip(&other).all(|(one, other)| one != other),
        "{one:?} {other:?}"
    );
}

#[test]
fn another_secret_opens_no_new_budget_and_lifts_no_rejection() {
    let (world, policy) = (World::default(), remembering());
    let governor = open(&world, &policy, 1);
    assert!(
        governor
            .approve(&governor.asks(charge(), "ask"), "dana")
            .unwrap()
            .is_done()
    );
    governor.passes(charge());
    let rejected = || charge().with_args(json!({ "amount": 1, "pin": "other" }));
    governor
        .reject(&governor.asks(rejected(), "ask"), "dana", None)
        .unwrap();

    world
        .builder()
        .policy(policy.clone())
        .build()
        .denies(charge(), rules::POLICY);
    let other = world
        .builder()
        .policy(policy.clone())
        .secret(Secret::new([2; 32]))
        .build();
    other.denies(charge(), rules::POLICY);
    assert!(!world.text().contains(CARD));
    for reset in [&[][..], &["per-card"], &[rules::REJECTED]] {
        let refused = other.activate(&policy, "dana", reset);
        assert!(matches!(refused, Err(Error::ResetNeeded(_))));
    }
    governor.denies(rejected(), rules::REJECTED);
}

#[test]
fn a_secret_file_is_made_with_the_policy_and_never_made_again_by_deciding() {
    let (world, file) = (World::default(), scratch("secret").join("secret"));
    let open = |policy| {
        world
            .builder()
            .policy(policy)
            .secret(Secret::file(&file))
            .open()
    };
    drop(open(private([])).unwrap());
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777,
        0o600
    );
    std::fs::remove_file(&file).unwrap();
    assert!(
        open(private([]))
            .unwrap_err()
            .to_string()
            .contains("cannot read the secret")
    );
    assert!(!file.exists());
}

#[test]
fn a_rule_that_would_store_a_private_field_is_refused() {
    for rule in [
        Rule::fact("leak", Fact::on_allow(field("args.pin"))),
        Rule::fact("leak", Fact::on_success(field("args.cards"))),
        Rule::limit("leak", Limit::new(field("args.pin"))),
        Rule::limit("leak", budget(1).amount(field("args.pin.digits"))),
    ] {
        let error = draft([rule])
            .private(path("args.pin"))
            .private(path("args.cards.number"))
            .build()
            .unwrap_err();
        assert!(
            error.rule() == Some("leak") && error.message().contains("private"),
            "{error}"
        );
    }
}

#[test]
fn a_host_rules_error_message_is_withheld() {
    let chatty = Invariant::new("chatty", "Chatty.", |action: &Action| {
        Err(action.args().to_string().into())
    });
    let world = World::default();
    let reason = open(&world, &private([Rule::invariant(chatty.unwrap(), "1")]), 1)
        .denies(charge(), "chatty");
    assert!(!reason.contains(CARD) && !world.text().contains(CARD));
}

#[test]
fn long_values_are_digests_except_in_an_escalation() {
    let long = "x".repeat(5000);
    let many: serde_json::Map<_, _> = (0..9000)
        .map(|key| (key.to_string(), json!("xxxx")))
        .collect();
    for args in [
        json!({ "a": { "b": long } }),
        json!({ "a": vec!["xxxx"; 5000] }),
        many.into(),
    ] {
        let world = World::default();
        world
            .open(&policy([]))
            .passes(pay(1).with_args(args.clone()));
        assert!(!world.text().contains("xxxx") && world.text().contains(" bytes, keyed "));

        let governor = World::default().open(&policy([Rule::approval("ask", Approval::new())]));
        governor.asks(pay(1).with_args(args.clone()), "ask");
        assert_eq!(governor.status().unwrap().pending[0].args, args.into());
    }
    let world = World::default();
    world
        .open(&policy([]))
        .passes(pay(1).with_args(json!({ "a": long })));
    assert!(world.text().contains("[5000 bytes, keyed "));
    assert!(!world.text().contains(&format!("{}", Digest::of(&long))));
}

#[test]
fn a_notice_does_not_repeat_a_credential_that_was_typed_for_a_name() {
    let key = format!("ghp_{}", "a1B2c3".repeat(6));
    let governor = World::default().open(&policy([]));
    let order = EndRunOrder { run: key.clone() };
    let done = governor.carry_out(order.into(), "dana".into()).unwrap();
    let notice = done.notice().unwrap();
    assert!(
        notice.contains("never seen") && !notice.contains(&key),
        "{notice}"
    );
}
