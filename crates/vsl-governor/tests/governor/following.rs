//! One ledger, one active policy.

use std::num::NonZeroU32;
use std::time::Duration;

use vsl_constructs::Invariant;
use vsl_governor::policy::{
    Approval, Breaker, Compiler, Expression, Fact, Field, Loop, Policy, PolicyBuilder, PolicyError,
    Requirement, Rule, Source, Tools,
};
use vsl_governor::{Action, Error, Governor, Outcome, Secret, rules};
use vsl_limits::{BreakerConfig, LoopConfig, Similarity, Window};

use crate::shorthand::computed;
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

/// What must be reset for `next` to take effect. With that, it does.
#[track_caller]
fn losses(governor: &Governor, next: &Policy) -> Vec<String> {
    let tip = governor.tip().unwrap();
    let lost = match governor.activate(next, "dana", &[]) {
        Err(Error::ResetNeeded(lost)) => lost,
        other => return other.map(|_| Vec::new()).unwrap(),
    };
    assert_eq!(governor.tip().unwrap(), tip);
    let reset: Vec<&str> = lost.iter().map(String::as_str).collect();
    assert!(
        governor
            .activate(next, "dana", &reset)
            .unwrap()
            .tally()
            .is_done()
    );
    lost
}

#[test]
fn a_fact_that_a_run_holds_or_awaits_is_dropped_only_when_told() {
    let taint = |name: &str| {
        let fact = Fact::on_success(Expression::constant(true));
        policy([Rule::fact(name, fact).tools(Tools::named(["pay"]))])
    };
    for (outcome, wait, is_lost) in [
        (Some(Outcome::success()), 0, true),
        (Some(Outcome::success()), 31 * 24 * HOUR, true),
        (Some(Outcome::failure()), 0, false),
        (None, 0, true),
        (None, 25 * HOUR, false),
    ] {
        let world = World::default();
        let governor = world.open(&taint("taint"));
        governor.passes(Action::new("support", "read"));
        let permit = governor.allows(pay(1));
        if let Some(outcome) = outcome {
            permit.report_blocking(outcome).unwrap();
        }
        world.wait(wait);
        let lost = losses(&world.builder().build(), &taint("renamed"));
        assert_eq!(lost, ["taint"][..usize::from(is_lost)]);
    }
}

#[test]
fn a_fact_stays_under_its_name_until_it_is_reset() {
    let is_clean = computed("clean", [path("facts.paid")], |scene| {
        Ok(scene.fact("paid")?.is_empty().into())
    });
    let once = |value| {
        policy([
            Rule::fact("paid", Fact::on_allow(Expression::constant(value))),
            Rule::require("once", Requirement::new(is_clean.clone())),
        ])
    };
    let governor = World::default().open(&once(1));
    governor.passes(pay(1));
    assert!(losses(&governor, &once(2)).is_empty());
    governor.denies(pay(1), "once");
    drop(governor.activate(&once(2), "dana", &["paid"]).unwrap());
    governor.passes(pay(1));
}

#[test]
fn failures_and_tripped_loops_are_dropped_only_when_told() {
    let breaker = || Breaker::new(BreakerConfig::new(5, Duration::from_mins(1)).unwrap());
    let calls = || Loop::new(LoopConfig::new(2).unwrap());
    let texts = || calls().on_text(field("result"), Similarity::new(0.9).unwrap());
    for (old, new, least) in [
        (
            Rule::breaker("r", breaker()),
            Rule::breaker("s", breaker()),
            1,
        ),
        (
            Rule::breaker("r", breaker()),
            Rule::breaker("r", breaker().by([])),
            1,
        ),
        (Rule::no_loop("r", calls()), Rule::no_loop("s", calls()), 2),
        (Rule::no_loop("r", calls()), Rule::no_loop("r", texts()), 2),
        (Rule::no_loop("r", texts()), Rule::no_loop("r", calls()), 2),
        (Rule::no_loop("r", texts()), Rule::no_loop("s", texts()), 2),
    ] {
        for failures in 0..=2 {
            let builder = World::default().builder().secret(Secret::new([7; 32]));
            let governor = builder.policy(policy([old.clone()])).open().unwrap();
            for _ in 0..failures {
                let failure = Outcome::failure().with_result("it is down");
                governor.allows(pay(1)).report_blocking(failure).unwrap();
            }
            let lost = losses(&governor, &policy([new.clone()]));
            assert_eq!(lost, ["r"][..usize::from(failures >= least)], "{new:?}");
        }
    }
}

#[test]
fn a_rule_that_a_program_added_is_dropped_only_when_told() {
    let never = Rule::require("never", Requirement::new(Expression::constant(false)));
    let added = written("10").with_rules([host_rule("1"), never]).unwrap();
    for has_compiler in [true, false] {
        let world = World::default();
        let mut governor = world.open(&added);
        if has_compiler {
            governor = world.builder().compiler(Maximum).build();
        }
        assert_eq!(losses(&governor, &written("10")), ["never", "only-pay"]);
    }
    let in_code = || World::default().open(&policy([host_rule("1"), Rule::grant("held")]));
    assert_eq!(losses(&in_code(), &written("10")), ["held", "only-pay"]);
    assert_eq!(losses(&in_code(), &policy([])), ["only-pay"]);
    assert!(losses(&in_code(), &policy([host_rule("2")])).is_empty());
}

#[test]
fn a_cluster_takes_no_new_budget_by_a_rename_or_a_move() {
    let shared = |clusters: &[(&str, &[&str])]| {
        let draft = draft([Rule::limit("budget", budget(10).by([field("cluster")]))]);
        let add = |draft: PolicyBuilder, &(name, members): &(&str, &[&str])| {
            draft.cluster(name, members.iter().copied())
        };
        clusters.iter().fold(draft, add).build().unwrap()
    };
    for (next, is_lost) in [
        (shared(&[("renamed", &["support"]), ("idle", &["b"])]), true),
        (shared(&[("idle", &["b", "support"])]), true),
        (shared(&[("desk", &["support", "b", "c"])]), false),
    ] {
        let governor = World::default().open(&shared(&[("desk", &["support"]), ("idle", &["b"])]));
        governor.passes(pay(10));
        assert_eq!(losses(&governor, &next), ["budget"][..usize::from(is_lost)]);
    }
}

#[test]
fn runs_that_restrict_are_forgotten_sooner_only_when_told() {
    let idle = |hours| {
        let taint = Rule::fact("taint", Fact::on_allow(Expression::constant(true)));
        let ask = Rule::approval("ask", Approval::new()).tools(Tools::named(["pay"]));
        draft([taint, ask])
            .run_idle(Duration::from_hours(hours))
            .build()
            .unwrap()
    };
    let governor = World::default().open(&idle(10));
    assert!(losses(&governor, &idle(9)).is_empty());
    governor
        .reject(&governor.asks(pay(1), "ask"), "dana", None)
        .unwrap();
    assert!(
        losses(&governor, &idle(8)).is_empty(),
        "a rejection outlasts any idleness"
    );
    governor.passes(Action::new("support", "read").in_run("tainted"));
    assert!(losses(&governor, &idle(11)).is_empty());
    assert_eq!(losses(&governor, &idle(1)), ["run.idle"]);
}

#[test]
fn a_rule_in_code_that_would_guard_nothing_never_takes_effect() {
    for name in ["*", "send_*", "pay, read", "pay,read", "", " pay"] {
        assert!(
            Policy::builder("p", "1", Tools::named([name]))
                .build()
                .is_err()
        );
        assert!(
            written("1")
                .with_rules([host_rule("1").tools(Tools::named([name]))])
                .is_err()
        );
    }
    let guarding = |tools: &[&str]| {
        let draft = Policy::builder("p", "1", Tools::named(["pay", "send_mail"]));
        draft
            .rule(host_rule("1").tools(Tools::named(tools.iter().copied())))
            .build()
            .unwrap()
    };
    for tools in [
        &["pays"][..],
        &[],
        &["pay", "send_mial"],
        &["pay", "SendMail"],
        &["pay", "send_mails"],
    ] {
        let world = World::default();
        let governor = world.builder().policy(guarding(tools)).build();
        assert!(governor.decide_blocking(pay(1)).is_err());
        assert!(!world.text().contains("activation"));
        let governor = World::default().open(&guarding(&["pay", "wipe"]));
        let refusal = governor
            .activate(&guarding(tools), "dana", &[])
            .unwrap_err();
        assert!(refusal.to_string().contains("only-pay"), "{refusal}");
    }
}

#[test]
fn policies_that_read_alike_and_differ_have_two_hashes() {
    let hash = |draft: PolicyBuilder| draft.build().unwrap().hash();
    assert_ne!(
        hash(draft([]).cluster("c", ["a, b"])),
        hash(draft([]).cluster("c", ["a", "b"]))
    );
    let uses: [fn(Field) -> PolicyBuilder; 3] = [
        |field| draft([]).private(field),
        |field| draft([Rule::approval("r", Approval::new().ignore(field))]),
        |field| draft([Rule::grant("r").when(Expression::field(field))]),
    ];
    for using in uses {
        assert_ne!(
            hash(using(path("args.a.b"))),
            hash(using(path("args").join("a.b")))
        );
    }
}
