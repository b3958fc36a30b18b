//! A redemption and a retry are judged by every rule, less what the action itself added.

use std::time::Duration;

use serde_json::json;
use vsl_governor::policy::{
    Approval, Breaker, Expression, Fact, Field, Limit, Policy, Requirement, Rule, Tools,
};
use vsl_governor::{Action, Governor, Outcome, Timestamp, TokenTerms, Verdict, standing_run};
use vsl_limits::BreakerConfig;

use crate::shorthand::{Orders as _, computed};
use crate::support::*;

/// Runs `story` with a token, and with an idempotency key. Its third argument has an action
/// allowed, and gives the request that leans on that allow.
fn both_ways(
    rules: impl IntoIterator<Item = Rule>,
    story: impl Fn(&World, &Governor, &dyn Fn(Action) -> Action),
) {
    let policy: Policy = replayable(draft(rules));
    for has_token in [true, false] {
        let world = World::default();
        let governor = world.open(&policy);
        let first = |action: Action| {
            let terms = TokenTerms::new("a", "bank").lifetime(Duration::from_hours(1));
            let ask = if has_token {
                action.clone().with_token(terms)
            } else {
                action.clone().with_idempotency_key("k")
            };
            let permit = governor
                .decide_blocking(ask.clone())
                .unwrap_or_else(|held| {
                    let id = held.approval_id().unwrap();
                    assert!(governor.approve(id, "dana").unwrap().is_done());
                    governor.allows(ask.clone())
                });
            let token = permit.decision().token();
            token.map_or(ask, |token| action.redeeming(token, "a", "bank"))
        };
        story(&world, &governor, &first);
        assert_sound(world.builder(), &policy);
    }
}

/// Whether the fact has any value.
fn has(fact: &'static str) -> Expression {
    let read = Field::variable("facts").join(fact);
    computed(fact, [read], move |it| {
        Ok((!it.fact(fact)?.is_empty()).into())
    })
}

fn only_pay(rule: Rule) -> Rule {
    rule.tools(Tools::named(["pay"]))
}

fn taint() -> Rule {
    Rule::fact("tainted", Fact::on_allow(field("tool"))).tools(Tools::named(["fetch"]))
}

fn fetch() -> Action {
    Action::new("support", "fetch")
}

/// No second payment, and none after the first minute.
fn once_and_soon() -> [Rule; 2] {
    let read = Field::variable("facts").join("paid");
    let holds = computed("once and soon", [read], |it| {
        let is_soon = it.now().saturating_since(Timestamp::default()).as_secs() < 1_800_000_060;
        Ok((it.fact("paid")?.is_empty() && is_soon).into())
    });
    [
        Rule::fact(
            "paid",
            Fact::on_allow(Expression::constant(true)).distinct(),
        ),
        only_pay(Rule::require("once", Requirement::new(holds))),
    ]
}

#[test]
fn a_rule_that_reads_the_actions_own_fact_is_judged_without_it() {
    both_ways(once_and_soon(), |_, governor, first| {
        governor.passes(first(pay(1)));
        governor.denies(pay(1), "once");
    });
    both_ways(once_and_soon(), |world, governor, first| {
        let again = first(pay(1));
        world.wait(60);
        governor.denies(again, "once");
    });
}

#[test]
fn a_value_that_another_action_added_too_is_not_the_actions_own() {
    both_ways(once_and_soon(), |_, governor, first| {
        let again = first(pay(1));
        governor.passes(fetch());
        governor.denies(again, "once");
    });
    both_ways(once_and_soon(), |_, governor, first| {
        let again = first(pay(1));
        assert!(governor.end_run(&standing_run("support"), "dana").unwrap());
        governor.passes(fetch());
        governor.denies(again, "once");
    });
}

#[test]
fn an_approval_stands_and_one_that_is_now_needed_is_asked_for() {
    let rules = [
        taint(),
        only_pay(Rule::approval("always", Approval::new())),
        only_pay(Rule::approval("after-the-web", Approval::new()).when(has("tainted"))),
    ];
    both_ways(rules.clone(), |_, governor, first| {
        governor.passes(first(pay(1)));
    });
    both_ways(rules, |_, governor, first| {
        let again = first(pay(1));
        governor.passes(fetch());
        let id = governor.asks(again.clone(), "after-the-web");
        assert!(governor.approve(&id, "dana").unwrap().is_done());
        governor.passes(again);
    });
}

#[test]
fn a_rule_that_would_now_count_something_else_denies() {
    let read = Field::variable("facts").join("tainted");
    let price = computed("price", [read], |it| {
        Ok(if it.fact("tainted")?.is_empty() { 1 } else { 2 }.into())
    });
    for rule in [
        Rule::limit("late", budget(10)).when(has("tainted")),
        Rule::limit("late", budget(10).by([has("tainted")])),
        Rule::limit("late", Limit::new(Expression::constant(10)).amount(price)),
        Rule::fact("late", Fact::on_allow(field("tool"))).when(has("tainted")),
        Rule::fact("late", Fact::on_success(field("tool"))).when(has("tainted")),
    ] {
        both_ways([taint(), only_pay(rule)], |_, governor, first| {
            let again = first(pay(1));
            governor.passes(fetch());
            assert!(governor.denies(again, "late").contains("ask anew"));
        });
    }
}

#[test]
fn a_full_limit_admits_what_it_has_charged_and_an_overdrawn_one_does_not() {
    let rules = [Rule::limit("budget", budget(10).actual(field("result")))];
    both_ways(rules.clone(), |_, governor, first| {
        governor.passes(first(pay(10)));
        assert_eq!(governor.status().unwrap().totals[0].used.to_string(), "10");
    });
    both_ways(rules, |_, governor, first| {
        let again = first(pay(5));
        let dearer = Outcome::success().with_result(50);
        governor.allows(pay(1)).report_blocking(dearer).unwrap();
        governor.denies(again, "budget");
    });
}

#[test]
fn an_open_breaker_admits_only_its_probe() {
    let config = BreakerConfig::new(1, Duration::from_secs(30)).unwrap();
    let rules = [Rule::breaker("flaky", Breaker::new(config))];
    let fail = |governor: &Governor| {
        let permit = governor.allows(pay(2));
        permit.report_blocking(Outcome::failure()).unwrap();
    };
    both_ways(rules.clone(), |world, governor, first| {
        let again = first(pay(1));
        fail(governor);
        let denial = governor.stops(again.clone(), Verdict::Deny, "flaky");
        assert!(denial.is_throttled());
        world.wait(30);
        governor.denies(again, "flaky");
    });
    both_ways(rules, |world, governor, first| {
        fail(governor);
        world.wait(30);
        governor.passes(first(pay(1)));
    });
}

#[test]
fn a_retry_that_an_earlier_release_judged_by_fewer_rules_replays_as_it_did() {
    let (world, policy) = (World::default(), replayable(draft(once_and_soon())));
    let governor = world.open(&policy);
    let retry = || pay(1).with_idempotency_key("k");
    governor.passes(retry());
    let old = world.cut_to(world.lines().len());
    governor.passes(retry());
    let mut entry = crate::members::last(&world, "decision");
    entry["payload"]["vsl"]["decision"]["results"] = json!({});
    for version in [1, 2] {
        let old = old.cut_to(old.lines().len());
        entry["payload"]["vsl"]["v"] = json!(version);
        crate::members::append(&old, &entry);
        let reader = old.builder().compiler(Always(policy.clone())).read_only();
        assert_eq!(reader.replay().unwrap().confirms_all(), version == 1);
    }
}

#[test]
fn a_paused_action_is_stopped_by_what_others_have_added_and_not_by_its_own() {
    let asks = only_pay(Rule::approval("ask", Approval::new()).when(has("tainted")));
    let world = World::default();
    let governor = world.open(&policy(
        once_and_soon()
            .map(only_pay)
            .into_iter()
            .chain([taint(), asks]),
    ));
    let paused = governor.allows(pay(1));
    let resume = || {
        let answer = submit(&governor, vsl_governor::Request::resume(paused.id()));
        json!(answer).to_string()
    };
    assert!(resume().contains("resumed"), "{}", resume());
    governor.passes(fetch());
    assert!(
        resume().contains("the rule `ask` has come to stop it"),
        "{}",
        resume()
    );
}
