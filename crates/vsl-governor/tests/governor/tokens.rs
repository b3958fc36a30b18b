//! One-use tokens.

use serde_json::json;
use vsl_governor::policy::{Fact, Field, Requirement, Rule, Tools};
use vsl_governor::{
    Action, Governor, Outcome, Request, Revoked, Scope, Secret, TokenCode, TokenTerms, rules,
};

use crate::grants::grant;
use crate::shorthand::{Orders as _, computed};
use crate::support::*;

fn issue(governor: &Governor, action: Action, action_id: &str) -> String {
    let permit = governor.allows(action.with_token(TokenTerms::new(action_id, "bank")));
    permit.decision().token().unwrap().to_owned()
}

#[track_caller]
fn refusal(governor: &Governor, action: Action) -> TokenCode {
    let denial = governor.decide_blocking(action).unwrap_err();
    denial.code().unwrap()
}

#[test]
fn each_refusal_has_its_code_and_only_hashes_are_stored() {
    let world = World::default();
    let policy = replayable(draft([
        Rule::grant("held"),
        Rule::limit("budget", budget(40)),
    ]));
    let (one, other) = (world.open(&policy), world.open(&policy));
    let call = || pay(10).in_run("r1").with_context(json!({ "state": 1 }));
    let spend = |token: &str| pay(10).redeeming(token, "invoice-1", "bank");
    grant(&one, "support", &["pay"]);

    let old = issue(&one, call(), "invoice-1");
    drop(
        one.revoke(Revoked::Agent("support".to_owned()), "dana", "left")
            .unwrap(),
    );
    assert_eq!(refusal(&other, spend(&old)), TokenCode::AuthorityRevoked);
    grant(&one, "support", &["pay"]);
    assert_eq!(refusal(&other, spend(&old)), TokenCode::TokenVersionStale);

    let (token, twin) = (
        issue(&one, call(), "invoice-1"),
        issue(&one, call(), "invoice-1"),
    );
    for wrong in [
        pay(11).redeeming(&token, "invoice-1", "bank"),
        pay(10).redeeming(&token, "invoice-2", "bank"),
        pay(10).redeeming(&token, "invoice-1", "shop"),
        spend(&token).in_run("r2"),
        spend(&token).on_server("other"),
        Action::new("billing", "pay")
            .with_args(json!({ "amount": 10 }))
            .redeeming(&token, "invoice-1", "bank"),
    ] {
        assert_eq!(refusal(&other, wrong), TokenCode::TokenBindingMismatch);
    }
    let moved = spend(&token).with_context(json!({ "state": 2 }));
    assert_eq!(refusal(&other, moved), TokenCode::StaleContext);
    assert_eq!(
        refusal(&other, spend(&"0".repeat(64))),
        TokenCode::UnknownToken
    );
    assert_eq!(refusal(&other, spend("short")), TokenCode::InvalidRequest);
    *world.store.fault.lock() = Some(Fault::Down);
    assert_eq!(refusal(&other, spend(&token)), TokenCode::StoreUnavailable);
    *world.store.fault.lock() = None;

    let permit = other.allows(spend(&token.to_uppercase()));
    assert_eq!(permit.decision().code(), Some(TokenCode::AuthorizedAtWrite));
    assert_eq!(refusal(&one, spend(&token)), TokenCode::TokenUsed);
    assert_eq!(
        refusal(&one, spend(&twin)),
        TokenCode::ActionAlreadyCommitted
    );
    permit.report_blocking(Outcome::success()).unwrap();
    world.wait(60);
    assert_eq!(refusal(&one, spend(&twin)), TokenCode::TokenExpired);
    assert_eq!(one.status().unwrap().totals[0].used.to_string(), "30");

    let misspelt = json!({ "Redeem": token, "agent": "support", "tool": "pay" }).to_string();
    drop(submit(&one, Request::parse(misspelt.as_bytes())));
    assert!(!world.text().contains(token.get(..16).unwrap()));
    assert!(!format!("{:?}", spend(&token)).contains(&token));
    assert_sound(world.builder(), &policy);
}

#[test]
fn redeeming_judges_halts_the_policy_and_its_invariants_again() {
    let world = World::default();
    let unset = |fact: &'static str| {
        let read = Field::variable("facts").join(fact);
        let holds = computed(fact, [read], move |it| Ok(it.fact(fact)?.is_empty().into()));
        Rule::require(format!("no-{fact}"), Requirement::new(holds)).tools(Tools::named(["pay"]))
    };
    let set =
        |fact, tool| Rule::fact(fact, Fact::on_allow(field("tool"))).tools(Tools::named([tool]));
    let rules = [
        unset("hold"),
        set("hold", "hold"),
        unset("paid"),
        set("paid", "pay").tools(Tools::named(["pay", "pay_too"])),
    ];
    let governor = world.open(&policy(rules));
    let token = |run: &str| {
        let token = issue(&governor, pay(1).in_run(run), run);
        pay(1).redeeming(&token, run, "bank")
    };
    let (plain, held, halted, late) = (token("a"), token("b"), token("c"), token("d"));

    governor.passes(plain);
    let overtaken = token("e");
    governor.passes(Action::new("support", "pay_too").in_run("e"));
    governor.denies(overtaken, "no-paid");
    governor.passes(Action::new("support", "hold").in_run("b"));
    governor.denies(held, "no-hold");
    governor
        .halt(Scope::Run("c".to_owned()), "dana", "odd")
        .unwrap();
    governor.halts(halted, rules::HALTED);
    drop(
        governor
            .activate(&policy([]), "dana", &["hold", "paid"])
            .unwrap(),
    );
    assert_eq!(refusal(&governor, late), TokenCode::PolicyChanged);
}

#[test]
fn a_token_whose_charge_was_given_back_is_spent() {
    let world = World::default();
    let governor = world.open(&policy([Rule::limit(
        "budget",
        budget(10).release_on_failure(),
    )]));
    let permit = governor.allows(pay(10).with_token(TokenTerms::new("a", "bank")));
    let token = permit.decision().token().unwrap().to_owned();
    permit.report_blocking(Outcome::failure()).unwrap();
    assert_eq!(
        refusal(&governor, pay(10).redeeming(&token, "a", "bank")),
        TokenCode::TokenUsed
    );

    // A failure that is reported for the redemption settles the charge of the issue.
    let token = issue(&governor, pay(10), "a");
    let permit = governor.allows(pay(10).redeeming(&token, "a", "bank"));
    permit.report_blocking(Outcome::failure()).unwrap();
    governor.passes(pay(10));
}

#[test]
fn a_token_is_bound_to_private_and_long_arguments_too() {
    let (world, policy) = (
        World::default(),
        replayable(draft([]).private(path("args.card"))),
    );
    let builder = || world.builder().secret(Secret::new([7; 16]));
    let governor = builder().policy(policy.clone()).open().unwrap();
    let call =
        |card, fill: &str| pay(1).with_args(json!({ "card": card, "memo": fill.repeat(9000) }));
    let token = issue(&governor, call("4111", "a"), "a");
    for wrong in [call("4222", "a"), call("4111", "b")] {
        let code = refusal(&governor, wrong.redeeming(&token, "a", "bank"));
        assert_eq!(code, TokenCode::TokenBindingMismatch);
    }
    governor.passes(call("4111", "a").redeeming(&token, "a", "bank"));
    let replay = builder()
        .compiler(Always(policy))
        .read_only()
        .replay()
        .unwrap();
    assert!(
        replay.agrees() && replay.confirmed == 1,
        "{:?}",
        replay.findings
    );
}

#[test]
fn a_redemption_keeps_its_tokens_depth_and_cannot_leave_a_fixed_context() {
    let world = World::default();
    let governor = world.open(&draft([]).run_depth(1).build().unwrap());
    let root = governor.allows(pay(1).in_run("r1"));
    let tenant = |name: &str| json!({ "tenant": name });
    let token = issue(
        &governor,
        pay(1).with_parent(root.id()).with_context(tenant("b")),
        "a",
    );
    let redeem = pay(1).in_run("r1").redeeming(&token, "a", "bank");

    let other = vsl_governor::Principal::executor()
        .with_context([("tenant".to_owned(), "a".into())].into());
    let line = Request::from(redeem.clone()).to_json();
    let answer = submit(&governor, Request::parse_as(line.as_bytes(), &other));
    assert_eq!(json!(answer)["code"], "STALE_CONTEXT");
    let redeemed = governor.allows(redeem);
    governor.denies(pay(1).with_parent(redeemed.id()), rules::DEPTH);
}

#[test]
fn a_host_rule_sees_the_context_that_a_redemption_takes_from_its_token() {
    let is_frozen = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false));
    let frozen = std::sync::Arc::clone(&is_frozen);
    let rule = vsl_constructs::Invariant::new(
        "not-frozen",
        "The account is open.",
        move |action: &Action| {
            Ok(action.context().get("account").is_none()
                || !frozen.load(std::sync::atomic::Ordering::SeqCst))
        },
    );
    let governor = World::default().open(&policy([Rule::invariant(rule.unwrap(), "1")]));
    let token = issue(&governor, pay(1).with_context(json!({ "account": 7 })), "a");
    is_frozen.store(true, std::sync::atomic::Ordering::SeqCst);
    governor.denies(pay(1).redeeming(&token, "a", "bank"), "not-frozen");
}

#[test]
fn a_made_up_redemption_does_not_hide_a_forged_allow_from_replay() {
    let (world, policy) = (World::default(), replayable(draft([])));
    let governor = world.open(&policy);
    let long = || pay(1).with_args(json!({ "memo": "a".repeat(9000) }));
    let permit = governor.allows(pay(1).with_token(TokenTerms::new("early", "bank")));
    let ended = permit.decision().token().unwrap().to_owned();
    permit.report_blocking(Outcome::success()).unwrap();
    governor.denies(pay(1).redeeming(&ended, "early", "bank"), rules::TOKEN);
    assert_sound(world.builder(), &policy);

    let token = issue(&governor, long(), "a");
    let fork = world.cut_to(world.lines().len());
    governor.passes(long().redeeming(&token, "a", "bank"));
    let mut forged = crate::members::last(&world, "decision");
    forged["payload"]["vsl"]["decision"]["action"]["redeem"]["hash"] = json!("1".repeat(64));
    crate::members::append(&fork, &forged);
    let changed = |world: &World| {
        world
            .builder()
            .compiler(Always(policy.clone()))
            .read_only()
            .replay()
            .unwrap()
            .changed
    };
    assert_eq!((changed(&world), changed(&fork)), (0, 1));
}
