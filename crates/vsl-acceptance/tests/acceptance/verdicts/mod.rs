//! The governor against a plain model of its rules.
//!
//! Random histories go to both, and every answer and every status must agree. The model keeps a
//! list of all that happened and scans it for each question. To search further, set
//! `VSL_MODEL_CASES` and `VSL_MODEL_SEED`; `VSL_MODEL_SHRINK` bounds the tries to shorten a failure.

mod command;
mod generate;
mod model;
mod once;
mod steps;
mod store;
mod system;
mod terms;
mod trial;

use std::cell::RefCell;
use std::str::FromStr;

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};

use self::steps::Case;

/// A run that misses any of these has not shown what it claims to.
const MUST_REACH: &[&str] = &[
    "allow",
    "used an approval of large-refund",
    "used an approval of after-the-web",
    "used an approval of spend",
    "observed small-refunds",
    "escalate vsl:unlisted",
    "escalate large-refund",
    "escalate after-the-web",
    "escalate spend",
    "deny vsl:unlisted",
    "deny vsl:malformed",
    "deny vsl:rejected",
    "deny vsl:clock",
    "deny vsl:deadline",
    "deny vsl:depth",
    "deny refund-cap",
    "deny look-first",
    "deny fits-order",
    "deny refunds",
    "deny payouts",
    "deny spend",
    "deny mails",
    "deny buyers-calls",
    "deny per-customer",
    "deny flaky",
    "deny bounces",
    "deny stuck",
    "halt vsl:halted",
    "halt no-prod",
    "halt no-keys",
    "halt no-stock",
    "halt no-root",
    "Report Done",
    "Report Refused",
    "Approve Done",
    "Approve ShortOfQuorum",
    "Approve Refused",
    "Reject Done",
    "Halt Done",
    "ReEnable Done",
    "ReEnable ShortOfQuorum",
    "ReEnable Refused",
    "EndRun Done",
    "Clear Done",
    "CorrectClock Done",
    "CorrectClock ShortOfQuorum",
    "Activate Done",
    "Activate ShortOfQuorum",
    "Activate ResetNeeded",
    "Activate EarlierPolicy",
    "restart from a snapshot",
    "restart from a snapshot after RollBack",
    "restart from the start after Delete",
    "restart from the start after Flip",
    "restart from the start after Truncate",
    "restart with pages, damaged: false",
    "restart with pages, damaged: true",
    "last status from a snapshot",
    "audit passed: true",
    "audit passed: false",
];

const MUST_REACH_FORGETTING: &[&str] = &[
    "Erase Done",
    "Erase Refused",
    "Expire Done",
    "Expire Refused",
    "Archive Done",
    "Hold Done",
    "LiftHold Done",
    "ConfirmTime Done",
    "CorrectClock Done",
    "deny vsl:rejected",
    "deny per-customer",
    "deny look-first",
    "deny stuck",
    "restart from a snapshot",
    "restart with pages, damaged: false",
    "finished a jammed Erase",
    "finished a jammed Archive",
    "searched for an erased customer",
    "searched for a twin that has lapsed",
    "audited a seal",
];

#[test]
fn the_governor_and_a_plain_model_never_differ() {
    compare(&generate::case(), 60, MUST_REACH);
}

/// All that the model knows of forgetting is that an erased request is void, or cannot be approved
/// if it was rejected. Every total, fact, loop, breaker, halt and rejection must be as it was.
#[test]
fn erasures_expiries_and_seals_change_nothing_but_the_requests_that_they_void() {
    compare(&generate::forgetful_case(), 16, MUST_REACH_FORGETTING);
}

fn compare(histories: &impl Strategy<Value = Case>, cases: u32, must_reach: &[&str]) {
    let mut runner = TestRunner::new(Config {
        cases: setting("VSL_MODEL_CASES", cases),
        rng_seed: RngSeed::Fixed(setting("VSL_MODEL_SEED", 4)),
        failure_persistence: None,
        max_shrink_iters: setting("VSL_MODEL_SHRINK", 400),
        ..Config::default()
    });
    let reached = RefCell::default();
    let result = runner.run(histories, |case| {
        for has_pages in [false, true] {
            trial::run(&case, has_pages, &mut reached.borrow_mut());
        }
        Ok(())
    });
    if let Err(TestError::Fail(why, case)) = &result {
        panic!(
            "shrunk, from {:?} at minute {}: {why}",
            case.terms, case.start
        );
    }
    result.unwrap();

    let reached = reached.into_inner();
    println!("{reached:#?}");
    let missed: Vec<_> = must_reach
        .iter()
        .filter(|it| !reached.contains_key(**it))
        .collect();
    assert!(missed.is_empty(), "never reached: {missed:?}");
}

fn setting<T: FromStr<Err: std::fmt::Debug>>(name: &str, default: T) -> T {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}
