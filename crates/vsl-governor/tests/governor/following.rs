//! One ledger, one active policy.

use std::num::NonZeroU32;

use vsl_constructs::Invariant;
use vsl_governor::policy::{Compiler, Policy, PolicyError, Rule, Source, Tools};
use vsl_governor::{Action, Error, rules};
use vsl_limits::Window;

use crate::support::*;

/// A language whose whole text is the maximum of one budget.
struct Maximum;

impl Compiler for Maximum {
    fn compile(&self, source: &Source) -> Result<Policy, PolicyError> {
        let max = source
            .text()
            .parse()
            .map_err(|_| PolicyError::new("not a number"))?;
        draft([Rule::limit("budget", budget(max))]).build_from(source.clone(), source.text())
    }
}

fn written(max: &str) -> Policy {
    Maximum.compile(&Source::new("maximum/1", max)).unwrap()
}

fn host_rule(version: &str) -> Rule {
    let is_payment = |action: &Action| Ok(action.tool() == "pay");
    Rule::invariant(
        Invariant::new("only-pay", "Only payments.", is_payment).unwrap(),
        version,
    )
}

#[test]
fn only_the_first_policy_takes_effect_by_itself() {
    let world = World::default();
    assert!(matches!(world.builder().open(), Err(Error::NoPolicy)));
    world.open(&written("10"));
    let other = || world.builder().policy(written("1000")).compiler(Maximum);
    assert!(matches!(other().open(), Err(Error::PolicyDiffers { .. })));
    assert!(
        other()
            .build()
            .denies(pay(1), rules::POLICY)
            .contains("vsl activate")
    );
}

#[test]
fn a_running_governor_follows_an_activation_or_denies() {
    let world = World::default();
    let follower = world
        .builder()
        .policy(written("100"))
        .compiler(Maximum)
        .open()
        .unwrap();
    let without_compiler = world.open(&written("100"));
    follower.passes(pay(10));
    assert!(
        world
            .builder()
            .build()
            .activate(&written("15"), "dana", &[])
            .unwrap()
            .tally()
            .is_done()
    );
    follower.denies(pay(6), "budget");
    without_compiler.denies(pay(1), rules::POLICY);
    follower.passes(pay(5));
}

#[test]
fn a_process_without_the_policys_host_rules_denies() {
    let world = World::default();
    let with = |max, version| written(max).with_rules([host_rule(version)]).unwrap();
    let governor = world
        .builder()
        .policy(with("100", "1"))
        .compiler(Maximum)
        .open()
        .unwrap();
    assert!(
        world
            .builder()
            .compiler(Maximum)
            .build()
            .denies(pay(1), rules::POLICY)
            .contains("host rules")
    );

    let operator = world.builder().build();
    drop(operator.activate(&with("200", "1"), "dana", &[]).unwrap());
    governor.passes(pay(150));
    governor.denies(
        Action::new("support", "wipe").with_args(exactly(r#"{"amount": 1}"#)),
        "only-pay",
    );
    drop(operator.activate(&with("200", "2"), "dana", &[]).unwrap());
    governor.denies(pay(1), rules::POLICY);
}

#[test]
fn a_total_is_dropped_only_when_told() {
    let world = World::default();
    let governor = world.open(&policy([Rule::limit("budget", budget(100))]));
    governor.passes(pay(100));
    for changed in [
        policy([]),
        policy([Rule::limit("renamed", budget(100))]),
        policy([Rule::limit("budget", budget(100).by([]))]),
        policy([Rule::limit(
            "budget",
            budget(100).amount(field("args.cost")),
        )]),
        policy([Rule::limit("budget", budget(100).window(Window::DAY))]),
    ] {
        assert!(
            matches!(governor.activate(&changed, "dana", &[]), Err(Error::ResetNeeded(rules)) if rules == ["budget"])
        );
        governor.denies(pay(1), "budget");
    }
    let daily = policy([Rule::limit("budget", budget(100).window(Window::DAY))]);
    assert!(governor.activate(&daily, "dana", &["typo"]).is_err());
    drop(governor.activate(&daily, "dana", &["budget"]).unwrap());
    governor.passes(pay(100));
}

#[test]
fn the_quorum_in_force_decides_and_votes_are_for_one_motion() {
    let strict = draft([Rule::limit("budget", budget(1))]).authority(
        "leads",
        "",
        NonZeroU32::new(2).unwrap(),
    );
    let governor = World::default().open(&strict.build().unwrap());
    let done = |policy: &Policy, by, reset: &[&str]| {
        governor
            .activate(policy, by, reset)
            .unwrap()
            .tally()
            .is_done()
    };
    assert!(!done(&written("50"), "dana", &[]));
    assert!(!done(&written("60"), "eli", &[]));
    assert!(!done(&written("50"), "eli", &["budget"]));
    governor.denies(pay(2), "budget");
    assert!(done(&written("50"), "eli", &[]));
    governor.passes(pay(2));
    let renamed = Policy::builder("other", "1", Tools::all()).build().unwrap();
    assert!(governor.activate(&renamed, "dana", &["budget"]).is_err());
}
