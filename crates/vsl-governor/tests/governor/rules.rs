//! Each kind of rule, at the edge between an allow and none.

use std::time::Duration;

use serde_json::json;
use vsl_constructs::{GammaThreshold, HaltScope};
use vsl_governor::policy::{
    Approval, Breaker, Environment, Expression, Fact, Gamma, Limit, Loop, Policy, Requirement,
    Rule, Tools,
};
use vsl_governor::{Action, Governor, Outcome, Secret, Value, Verdict, rules};
use vsl_limits::{BreakerConfig, LoopConfig, Similarity, Window};

use crate::shorthand::computed;
use crate::support::*;

fn open(rules: impl IntoIterator<Item = Rule>) -> (World, Governor) {
    let world = World::default();
    let governor = world.open(&policy(rules));
    (world, governor)
}

fn with(args: &str) -> Action {
    Action::new("support", "pay").with_args(exactly(args))
}

#[track_caller]
fn ends(governor: &Governor, action: Action, outcome: Outcome) {
    governor.allows(action).report_blocking(outcome).unwrap();
}

#[test]
fn a_tool_that_is_not_listed_is_denied_or_held() {
    let listed = || Policy::builder("p", "1", Tools::named(["pay"]));
    let governor = World::default().open(&listed().build().unwrap());
    governor.passes(pay(1));
    governor.denies(Action::new("support", "wipe"), rules::UNLISTED);
    let governor = World::default().open(&listed().escalate_unlisted().build().unwrap());
    governor.asks(Action::new("support", "wipe"), rules::UNLISTED);
}

#[test]
fn a_value_of_the_wrong_type_denies() {
    let (_, governor) = open([Rule::require("r", Requirement::new(field("args.ok")))]);
    governor.passes(with(r#"{"ok":true}"#));
    let reason = governor.denies(with(r#"{"ok":"true"}"#), "r");
    assert_eq!(reason, "`args.ok` is a string, and must be true or false");
}

#[test]
fn gamma_must_exceed_both_its_threshold_and_its_error() {
    let gamma = Gamma::new(field("args.gamma"), GammaThreshold::DEFAULT).error(field("args.error"));
    let (_, governor) = open([Rule::gamma("r", gamma)]);
    let at = |gamma, error| with(&format!(r#"{{"gamma":{gamma},"error":{error}}}"#));
    governor.passes(at("1.11", "0"));
    governor.passes(at("1.37", "0.36"));
    assert_eq!(
        governor.denies(at("1.1", "0"), "r"),
        "Gamma is 1.1, and must exceed 1.1"
    );
    governor.denies(at("1.36", "0.36"), "r");
    governor.denies(at("9", "-0.1"), "r");
}

#[test]
fn a_limit_advises_from_its_step_and_says_when_to_return() {
    let hour = Window::rolling(Duration::from_hours(1)).unwrap();
    let limit = budget(10)
        .window(hour)
        .step_down("0.8".parse().unwrap(), "slow");
    let large = Rule::approval("large", Approval::new()).tools(Tools::named(["large"]));
    let (world, governor) = open([Rule::limit("r", limit), large]);
    assert!(governor.allows(pay(7)).decision().advice().is_empty());
    assert_eq!(governor.allows(pay(1)).decision().advice().len(), 1);
    governor.passes(pay(2));
    let held_too = Action::new("support", "large").with_args(json!({ "amount": 1 }));
    let denial = governor.stops(held_too, Verdict::Deny, "r");
    assert!(denial.is_throttled() && denial.reason().contains("maximum of 10 per 1h"));
    world.wait(denial.retry_after().unwrap().as_secs().cast_signed() + 1);
    governor.passes(pay(1));
}

#[test]
fn each_key_of_a_limit_has_a_total_of_its_own() {
    for by in [vec!["args.a"], vec!["args.a", "args.b"]] {
        let limit = Limit::new(Expression::constant(1)).by(by.into_iter().map(field));
        let (_, governor) = open([Rule::limit("r", limit)]);
        governor.passes(with(r#"{"a":1,"b":1}"#));
        governor.passes(with(r#"{"a":2,"b":1}"#));
        governor.denies(with(r#"{"a":1,"b":1}"#), "r");
    }
}

#[test]
fn a_breaker_counts_only_the_failures_that_it_is_told_to_and_lets_one_probe_through() {
    let config = BreakerConfig::new(2, Duration::from_mins(1)).unwrap();
    let (world, governor) = open([Rule::breaker(
        "r",
        Breaker::new(config).counts(field("result")),
    )]);
    let failure = |counts: Value| Outcome::failure().with_result(counts);
    for counts in [true.into(), false.into(), false.into(), "an error".into()] {
        ends(&governor, pay(1), failure(counts));
    }
    let denial = governor.stops(pay(1), Verdict::Deny, "r");
    assert_eq!(denial.retry_after(), Some(Duration::from_mins(1)));
    world.wait(60);
    let probe = governor.allows(pay(1));
    governor.denies(pay(1), "r");
    probe.report_blocking(Outcome::success()).unwrap();
    governor.passes(pay(1));
    governor.passes(pay(1));
}

#[test]
fn a_loop_is_the_same_calls_with_the_same_results_or_much_the_same_text() {
    let twice = || Loop::new(LoopConfig::new(2).unwrap());
    let text = twice().on_text(field("result"), Similarity::new(0.9).unwrap());
    for repetition in [twice(), text] {
        let world = World::default();
        let builder = world.builder().secret(Secret::new([7; 16]));
        let governor = builder
            .policy(policy([Rule::no_loop("r", repetition)]))
            .build();
        for result in ["one thing", "another matter", "another matter"] {
            ends(&governor, pay(1), Outcome::success().with_result(result));
        }
        governor.denies(pay(1), "r");
        governor.passes(pay(1).in_run("another"));
    }
}

#[test]
fn a_fact_keeps_each_item_once_and_only_of_a_success() {
    let known = |environment: &dyn Environment| {
        let known = environment.fact("seen")?;
        Ok((known == [Value::from("a"), Value::from("b")]).into())
    };
    let known = Requirement::new(computed("known", [path("facts.seen")], known));
    let seen = Rule::fact("seen", Fact::on_success(field("result")).distinct());
    let (_, governor) = open([
        seen.tools(Tools::named(["look"])),
        Rule::require("r", known).tools(Tools::named(["pay"])),
    ]);
    let look = || Action::new("support", "look");
    ends(
        &governor,
        look(),
        Outcome::failure().with_result(json!(["a", "b"])),
    );
    governor.denies(pay(1), "r");
    ends(
        &governor,
        look(),
        Outcome::success().with_result(json!(["a", "b"])),
    );
    ends(&governor, look(), Outcome::success().with_result("b"));
    governor.passes(pay(1));
    ends(
        &governor,
        look(),
        Outcome::success().with_result("x".repeat(2 << 20)),
    );
    assert!(
        governor
            .denies(pay(1), "r")
            .contains("larger than the limit")
    );
}

#[test]
fn expressions_see_the_run_the_cluster_and_the_ledgers_time() {
    let placed = |environment: &dyn Environment| {
        let is_late = environment.now().as_micros() >= 1_800_000_060_000_000;
        Ok(((environment.run(), environment.cluster(), is_late) != ("r1", "desk", true)).into())
    };
    let rule = Rule::require("r", Requirement::new(computed("placed", [], placed)));
    let world = World::default();
    let governor = world.open(&draft([rule]).cluster("desk", ["support"]).build().unwrap());
    governor.passes(pay(1).in_run("r1"));
    world.wait(60);
    governor.passes(pay(1).in_run("r2"));
    governor.passes(Action::new("other", "pay").in_run("r1"));
    governor.denies(pay(1).in_run("r1"), "r");
}

#[test]
fn an_outcome_is_judged_with_the_cluster_the_time_and_the_facts_too() {
    let cost = |environment: &dyn Environment| {
        let is_whole = environment.cluster() == "desk"
            && environment.now().as_micros() > 0
            && environment.fact("seen")?.len() == 1;
        Ok(if is_whole { 10 } else { 0 }.into())
    };
    let limit = budget(10).actual(computed("cost", [], cost));
    let rules = [
        Rule::limit("r", limit),
        Rule::fact("seen", Fact::on_allow(field("tool"))),
    ];
    let governor =
        World::default().open(&draft(rules).cluster("desk", ["support"]).build().unwrap());
    ends(&governor, pay(1), Outcome::success());
    governor.denies(pay(1), "r");
}

#[test]
fn a_rule_in_observe_mode_is_noted_only_if_it_is_stricter() {
    let never = |name| Rule::require(name, Requirement::new(Expression::constant(false)));
    let (_, governor) = open([
        never("observed").observe(),
        never("r").tools(Tools::named(["wipe"])),
    ]);
    let allow = governor.allows(pay(1));
    assert_eq!(allow.decision().not_enforced().unwrap().rule(), "observed");
    let denial = governor.stops(Action::new("support", "wipe"), Verdict::Deny, "r");
    assert!(denial.not_enforced().is_none());
}

#[test]
fn two_rules_that_halt_one_scope_open_one_halt_and_two_scopes_two() {
    let (_, governor) = open([
        no_wiping(HaltScope::Agent),
        no_wiping(HaltScope::Cluster),
        no_wiping(HaltScope::Run),
    ]);
    governor.halts(
        Action::new("support", "wipe").in_run("r1"),
        "no-wiping-Agent",
    );
    assert_eq!(governor.status().unwrap().halts.len(), 2);
}

#[test]
fn a_rejection_stands_against_that_call_of_that_agent_and_no_other() {
    let rules = [
        Rule::approval("loose", Approval::new().ignore(path("args.id"))).when(field("args.loose")),
        Rule::approval("exact", Approval::new()).when(field("args.exact")),
    ];
    let (_, governor) = open(rules);
    let call = |agent, loose: bool, exact: bool, id: u8| {
        let args = json!({ "loose": loose, "exact": exact, "id": id });
        Action::new(agent, "pay").in_run("r1").with_args(args)
    };
    for (action, rule) in [
        (call("a", false, true, 1), "exact"),
        (call("a", true, false, 1), "loose"),
    ] {
        governor
            .reject(&governor.asks(action, rule), "dana", None)
            .unwrap();
    }
    governor.denies(call("a", false, true, 1), rules::REJECTED);
    governor.denies(call("a", true, false, 2), rules::REJECTED);
    governor.asks(call("a", false, true, 2), "exact");
    governor.asks(call("b", false, true, 1), "exact");
    governor.passes(call("a", false, false, 1));
}

#[test]
fn a_rejection_goes_with_its_secret_only_when_that_is_accepted() {
    let world = World::default();
    let private = |version| {
        let builder = Policy::builder("p", version, Tools::all()).private(path("args.card"));
        let asks = Rule::approval("r", Approval::new()).when(field("args.asks"));
        builder.rule(asks).build().unwrap()
    };
    let writer = |secret| world.builder().secret(Secret::new([secret; 16]));
    let call = |agent, tool, asks: bool| {
        Action::new(agent, tool)
            .in_run("r1")
            .with_args(json!({ "card": 1, "asks": asks }))
    };
    let first = writer(1).policy(private("1")).open().unwrap();
    first
        .reject(&first.asks(call("a", "pay", true), "r"), "dana", None)
        .unwrap();
    first.denies(call("a", "pay", true), rules::REJECTED);
    first.passes(call("a", "pay", false));

    let second = writer(2).build();
    let refusal = second.activate(&private("2"), "dana", &[]).unwrap_err();
    assert!(refusal.to_string().contains("--reset vsl:rejected"));
    first.denies(call("a", "pay", true), rules::REJECTED);
    drop(
        second
            .activate(&private("2"), "dana", &[rules::REJECTED])
            .unwrap(),
    );
    second.asks(call("a", "pay", true), "r");
    second.passes(call("a", "pay", false));
    second.passes(call("a", "look", false));
    second.passes(call("b", "pay", false));
}

#[test]
fn an_allow_that_needed_no_approval_uses_up_one_that_ignores_a_field() {
    let loose = Approval::new().ignore(path("args.asks"));
    let (_, governor) = open([Rule::approval("r", loose).when(field("args.asks"))]);
    let id = governor.asks(with(r#"{"asks":true}"#), "r");
    assert!(governor.approve(&id, "dana").unwrap().is_done());
    governor.passes(with(r#"{"asks":false}"#));
    assert_ne!(governor.asks(with(r#"{"asks":true}"#), "r"), id);
}

#[test]
fn an_approval_covers_only_the_rules_that_asked() {
    let rules = [
        Rule::approval("r", Approval::new()).when(field("args.asks")),
        Rule::limit("budget", budget(10).escalate_when_over()),
    ];
    let (_, governor) = open(rules);
    let call =
        |asks: bool| Action::new("support", "pay").with_args(json!({ "amount": 6, "asks": asks }));
    let id = governor.asks(call(true), "r");
    assert!(governor.approve(&id, "dana").unwrap().is_done());
    governor.passes(call(false));
    assert_ne!(governor.asks(call(true), "r"), id);
}

#[test]
fn a_fact_that_a_new_policy_takes_from_a_value_that_was_not_stored_is_unknown() {
    let remembering = |value| {
        let readable =
            |environment: &dyn Environment| environment.fact("seen").map(|_| true.into());
        let readable = computed("readable", [path("facts.seen")], readable);
        policy([
            Rule::fact("seen", Fact::on_success(field(value))),
            Rule::require("r", Requirement::new(readable)),
        ])
    };
    let governor = World::default().open(&remembering("tool"));
    let permit = governor.allows(pay(1).with_args(json!({ "text": "x".repeat(3000) })));
    let activation = governor.activate(&remembering("args.text"), "dana", &[]);
    assert!(activation.unwrap().tally().is_done());
    permit.report_blocking(Outcome::success()).unwrap();
    assert!(governor.denies(pay(1), "r").contains("was not stored"));
}
