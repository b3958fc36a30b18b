//! What outcomes settle, and what runs remember.

use std::time::Duration;

use serde_json::json;
use vsl_governor::policy::{Expression, Fact, Gamma, Limit, Loop, Requirement, Rule, Tools};
use vsl_governor::{
    Action, Decider, Governor, Outcome, Request, Response, Secret, Value, rules, standing_run,
};
use vsl_limits::{LoopConfig, Similarity};
use vsl_metrics::GammaThreshold;

use crate::shorthand::{Orders as _, computed};
use crate::support::*;

fn charged(amount: i64) -> Outcome {
    Outcome::success().with_result(json!({ "charged": amount }))
}

fn report(governor: &Governor, id: &str, outcome: Outcome) -> Result<(), String> {
    match governor
        .submit_blocking(vec![Request::outcome(id, outcome)])
        .remove(0)
    {
        Response::Recorded(_) => Ok(()),
        other => Err(format!("{other:?}")),
    }
}

fn used(governor: &Governor) -> String {
    governor
        .status()
        .unwrap()
        .totals
        .first()
        .map_or("0".into(), |total| total.used.to_string())
}

#[test]
fn a_charge_follows_its_outcome_only_as_far_as_the_limit_says() {
    let failed = |amount: i64| Outcome::failure().with_result(json!({ "charged": amount }));
    for (releases, outcome, expected) in [
        (false, charged(4), "4"),
        (false, charged(400), "400"),
        (false, charged(-1), "40"),
        (false, Outcome::success(), "40"),
        (false, failed(0), "40"),
        (false, failed(50), "50"),
        (true, Outcome::failure(), "0"),
        (true, failed(3), "3"),
    ] {
        let limit = budget(100).actual(field("result.charged"));
        let limit = if releases {
            limit.release_on_failure()
        } else {
            limit
        };
        let governor = World::default().open(&policy([Rule::limit("budget", limit)]));
        governor.allows(pay(40)).report_blocking(outcome).unwrap();
        assert_eq!(used(&governor), expected);
    }
}

#[test]
fn any_process_can_report_an_old_decision_once_within_a_day() {
    let world = World::default();
    let policy = policy([Rule::limit(
        "budget",
        budget(10_000).actual(field("result.charged")),
    )]);
    let answers = world
        .open(&policy)
        .submit_blocking(vec![pay(10).into(); 500]);
    let id = |index: usize| match &answers[index] {
        Response::Decided(decision) => decision.id().unwrap(),
        other => panic!("{other:?}"),
    };
    let governor = world.open(&policy);
    for index in [0, 250, 499] {
        report(&governor, id(index), charged(0)).unwrap();
        assert!(
            report(&governor, &id(index).to_uppercase(), charged(0))
                .unwrap_err()
                .contains("already")
        );
    }
    let guessed = format!("00000000{}", id(1).get(8..).unwrap());
    assert!(
        report(&governor, &guessed, charged(0))
            .unwrap_err()
            .contains("no decision")
    );
    world.wait(25 * HOUR);
    assert!(
        report(&governor, id(1), charged(0))
            .unwrap_err()
            .contains("24 hours")
    );
    assert_eq!(
        (used(&governor), world.failed_checks()),
        ("4970".into(), vec![])
    );
}

#[test]
fn an_outcome_from_before_a_reset_frees_nothing_after_it() {
    let policy = policy([Rule::limit("budget", budget(100).release_on_failure())]);
    let governor = World::default().open(&policy);
    let early = governor.allows(pay(100));
    drop(governor.activate(&policy, "dana", &["budget"]).unwrap());
    governor.passes(pay(100));
    early.report_blocking(Outcome::failure()).unwrap();
    governor.denies(pay(1), "budget");
}

#[test]
fn a_child_joins_its_parents_run_within_its_depth_and_deadline() {
    let world = World::default();
    let limits = draft([Rule::limit("per-run", budget(3).by([field("run")]))]);
    let governor = world.open(
        &limits
            .run_depth(1)
            .run_deadline(Duration::from_hours(1))
            .build()
            .unwrap(),
    );
    let child = |parent: &str| {
        Action::new("worker", "pay")
            .with_args(json!({ "amount": 1 }))
            .with_parent(parent)
    };
    let root = governor.allows(pay(2).in_run("r1"));
    governor.denies(child(root.id()).in_run("r2"), rules::MALFORMED);
    governor.denies(child("nobody"), rules::MALFORMED);
    let first = governor.allows(child(root.id()));
    governor.denies(child(first.id()), rules::DEPTH);
    governor.denies(child(root.id()), "per-run");
    world.wait(HOUR);
    governor.denies(pay(0).in_run("r1"), rules::DEADLINE);
    governor.passes(pay(0).in_run("r2"));
}

fn remembers(fact: Fact, holds: impl Fn(&[Value]) -> bool + Send + Sync + 'static) -> [Rule; 2] {
    let check = computed("check", [path("facts.seen")], move |scene| {
        Ok(holds(scene.fact("seen")?).into())
    });
    [
        Rule::fact("seen", fact).tools(Tools::named(["read"])),
        Rule::require("check", Requirement::new(check)).tools(Tools::named(["pay"])),
    ]
}

#[test]
fn a_fact_keeps_every_digit_through_a_restart() {
    let value = "1000.0000000000000001";
    let policy = policy(remembers(Fact::on_success(field("args.n")), move |seen| {
        seen == [exactly(value)]
    }));
    let world = World::default();
    let read = Action::new("support", "read").with_args(exactly(&format!("{{\"n\": {value}}}")));
    world
        .open(&policy)
        .allows(read)
        .report_blocking(Outcome::success())
        .unwrap();
    world.open(&policy).passes(pay(1));
}

#[test]
fn the_list_of_a_fact_that_errs_or_is_full_is_unknown_until_the_run_ends() {
    let too_many = json!({ "n": vec![1; 10_001] });
    let unknown = "unknown for the rest of this run";
    for (args, why) in [
        (json!({}), unknown),
        (too_many, "what it did not keep"),
        (json!({ "n": "x".repeat(2 << 20) }), unknown),
    ] {
        let governor = World::default()
            .open(&policy(remembers(Fact::on_allow(field("args.n")), |_| {
                true
            })));
        governor.passes(Action::new("support", "read").with_args(args));
        assert!(governor.denies(pay(1), "check").contains(why));
        governor.passes(pay(1).in_run("another"));
        assert!(
            governor
                .end_run(&standing_run("support"), "support")
                .is_err()
        );
        assert!(governor.end_run(&standing_run("support"), "dana").unwrap());
        governor.passes(pay(1));
    }
}

#[test]
fn a_distinct_fact_holds_each_value_once_and_an_idle_run_is_forgotten() {
    let world = World::default();
    let rules = remembers(Fact::on_allow(field("args.n")).distinct(), |seen| {
        seen.len() != 2
    });
    let governor = world.open(
        &draft(rules)
            .run_idle(Duration::from_hours(2))
            .build()
            .unwrap(),
    );
    governor
        .passes(Action::new("support", "read").with_args(exactly(r#"{"n": [1, 1.0, "1", 1]}"#)));
    for _ in 0..3 {
        world.wait(HOUR);
        governor.denies(pay(1), "check");
    }
    world.wait(2 * HOUR + 1);
    governor.passes(pay(1));
}

#[test]
fn near_identical_replies_are_a_loop_until_a_person_clears_it() {
    let repetition = Loop::new(LoopConfig::new(2).unwrap())
        .on_text(field("result"), Similarity::new(0.7).unwrap());
    let world = World::default();
    let builder = world
        .builder()
        .policy(policy([Rule::no_loop("stuck", repetition)]));
    let governor = builder.secret(Secret::new([7; 32])).open().unwrap();
    for (index, reply) in (0..).zip([
        "quite another matter",
        "I will now try to fix the build",
        "i will try to fix the BUILD",
    ]) {
        governor
            .allows(pay(index))
            .report_blocking(Outcome::success().with_result(reply))
            .unwrap();
    }
    assert!(governor.denies(pay(9), "stuck").contains("near-identical"));
    assert!(!world.text().contains("build"));
    assert!(
        !governor
            .clear("stuck", Some("another run"), "dana")
            .unwrap()
    );
    assert!(governor.clear("stuck", None, "dana").unwrap());
    governor.passes(pay(9));
}

#[test]
fn gamma_must_exceed_its_error_in_decimals_not_in_floats() {
    let gamma = Gamma::new(field("args.gamma"), GammaThreshold::DEFAULT).error(field("args.error"));
    let governor = World::default().open(&policy([Rule::gamma("margin", gamma)]));
    let with = |gamma: &str, error: &str| {
        pay(1).with_args(exactly(&format!(
            "{{\"gamma\": {gamma}, \"error\": {error}}}"
        )))
    };
    for (gamma, error) in [("1.36", "0.36"), ("1.1", "0"), ("5", "-0.1")] {
        governor.denies(with(gamma, error), "margin");
    }
    governor.passes(with("1.37", "0.36"));
}

#[test]
fn a_limit_advises_as_it_fills_and_one_in_observe_mode_stops_nothing() {
    let steps = budget(100)
        .step_down("0.9".parse().unwrap(), "pause")
        .step_down("0.5".parse().unwrap(), "economise");
    let world = World::default();
    let governor = world.open(&policy([Rule::limit("budget", steps).observe()]));
    for (amount, advice, enforced) in [
        (49, None, true),
        (1, Some("economise"), true),
        (40, Some("pause"), true),
        (11, Some("pause"), false),
    ] {
        let permit = governor.allows(pay(amount));
        assert_eq!(
            permit
                .decision()
                .advice()
                .first()
                .map(vsl_governor::Advice::text),
            advice
        );
        assert_eq!(permit.decision().not_enforced().is_none(), enforced);
    }
    let certificate = serde_json::to_value(
        vsl_ledger::audit(&world.store, None)
            .unwrap()
            .certify()
            .unwrap(),
    )
    .unwrap();
    assert_eq!(
        certificate["observe_mode"],
        json!({ "rules": ["budget"], "decisions_not_enforced": 1 })
    );
}

#[test]
fn a_cost_that_cannot_be_used_gives_nothing_back() {
    for (cost, left) in [
        (json!(null), "0"),
        (json!(-5), "10"),
        (json!("50"), "10"),
        (json!(1e16), "1000000000000000"),
    ] {
        let limit = Limit::new(Expression::constant(100))
            .amount(Expression::constant(10))
            .actual(field("result.cost"));
        let governor =
            World::default().open(&policy([Rule::limit("spend", limit.release_on_failure())]));
        let failed = Outcome::failure().with_result(json!({ "cost": cost }));
        governor
            .allows(Action::new("a", "t"))
            .report_blocking(failed)
            .unwrap();
        let used = governor
            .status()
            .unwrap()
            .totals
            .first()
            .map(|it| it.used.to_string());
        assert_eq!(used.as_deref().unwrap_or("0"), left, "{cost}");
    }
}
