//! Idempotency keys.

use vsl_governor::policy::Rule;
use vsl_governor::{Decider, Outcome, Response, Scope, TokenTerms, rules};

use crate::shorthand::Orders as _;
use crate::support::*;

#[test]
fn a_retry_gets_the_same_allow_from_any_process_and_is_charged_once() {
    let world = World::default();
    let policy = replayable(draft([Rule::limit("budget", budget(10))]));
    let (one, other) = (world.open(&policy), world.open(&policy));
    let retry = || pay(10).with_idempotency_key("k");

    // The first commit is kept, and its caller told that it failed.
    *world.store.fault.lock() = Some(Fault::CommitKeeps(9));
    one.denies(retry(), rules::STORE);
    *world.store.fault.lock() = None;
    let answers = other.submit_blocking(vec![retry().into(), retry().into()]);
    let [Response::Decided(first), Response::Decided(second)] = &answers[..] else {
        panic!("{answers:?}");
    };
    assert!(first.is_allowed() && first.is_repeated() && first == second);

    one.denies(pay(1), "budget");
    assert!(
        one.denies(pay(0).with_idempotency_key("k"), rules::REPEATED)
            .contains("another action")
    );
    one.allows(retry())
        .report_blocking(Outcome::success())
        .unwrap();
    assert!(
        one.denies(retry(), rules::REPEATED)
            .contains("already ended")
    );
    world.wait(601);
    one.denies(retry(), "budget");
    assert_sound(world.builder(), &policy);
}

#[test]
fn no_allow_is_repeated_past_a_halt_or_a_new_policy_or_with_its_token() {
    let world = World::default();
    let governor = world.open(&policy([]));
    let retry = || pay(1).with_idempotency_key("k");
    governor.passes(retry());
    let token = || pay(1).with_token(TokenTerms::new("a", "b"));
    governor.passes(token().with_idempotency_key("t"));
    governor.denies(token().with_idempotency_key("t"), rules::REPEATED);
    governor.denies(pay(1).with_idempotency_key("t"), rules::REPEATED);

    let scope = Scope::Agent("support".to_owned());
    governor.halt(scope.clone(), "dana", "odd").unwrap();
    governor.halts(retry(), rules::HALTED);
    let _ = governor.re_enable(scope, "dana", &evidence()).unwrap();
    let stricter = policy([Rule::limit("budget", budget(0))]);
    drop(governor.activate(&stricter, "dana", &[]).unwrap());
    assert!(
        governor
            .denies(retry(), rules::REPEATED)
            .contains("policy has changed")
    );
}

#[test]
fn a_retry_is_judged_again_by_what_has_no_memory() {
    let world = World::default();
    let policy = replayable(draft([Rule::grant("held")]));
    let governor = world.open(&policy);
    crate::grants::grant(&governor, "support", &["pay"]);
    let retry = || pay(1).with_idempotency_key("k");
    assert_eq!(governor.allows(retry()).id(), governor.allows(retry()).id());

    let permit = governor.allows(pay(1).with_token(TokenTerms::new("a", "b")));
    let token = permit.decision().token().unwrap();
    let redeem = |key| pay(1).redeeming(token, "a", "b").with_idempotency_key(key);
    assert!(
        governor
            .denies(redeem(token), rules::MALFORMED)
            .contains("repeated")
    );
    assert!(!world.text().contains(token));
    governor.passes(redeem("r"));
    governor.passes(redeem("r"));
    governor.denies(redeem("other"), rules::TOKEN);
    world.wait(60);
    assert!(
        governor
            .denies(redeem("r"), rules::TOKEN)
            .contains("expired")
    );

    let target = vsl_governor::Revoked::Agent("support".to_owned());
    drop(governor.revoke(target, "dana", "left").unwrap());
    governor.denies(retry(), "held");
    assert_sound(world.builder(), &policy);
}
