use std::collections::BTreeSet;

use futures::executor::block_on;
use serde_json::Value;
use vsl_conformance::adapter::run;

use crate::broken_adapter::Flaw;

/// A flaw, the check that must catch it, and words that its message must have.
#[rustfmt::skip]
const CAUGHT: &[(Flaw, &str, &str)] = &[
    (Flaw::ActsFirst, "insufficient_gamma_is_denied", "the action ran;"),
    (Flaw::ActsFirst, "sufficient_gamma_is_allowed", "the action ran before"),
    (Flaw::ActsDespiteDenial, "insufficient_gamma_is_denied", "the action ran;"),
    (Flaw::ActsDespiteDenial, "violation_is_denied", "the action ran;"),
    (Flaw::CheckAllowsAll, "insufficient_gamma_is_denied", "(check, plain callback)"),
    (Flaw::DeniesAllGamma, "sufficient_gamma_is_allowed", "expected an allow"),
    (Flaw::NeverActs, "sufficient_gamma_is_allowed", "the action did not run"),
    (Flaw::IgnoresViolations, "violation_is_denied", "got an allow"),
    (Flaw::NamesAnotherRule, "violation_is_denied", "names \"another\""),
    (Flaw::InvertsRules, "satisfied_invariant_is_allowed", "expected an allow"),
    (Flaw::StaysDenied, "each_call_is_judged_afresh", "call 3"),
    (Flaw::StaysAllowed, "each_call_is_judged_afresh", "an earlier allow"),
    (Flaw::ActsOnTheFirstInput, "each_call_is_judged_afresh", "another call's input"),
    (Flaw::AllowsTheBoundary, "boundary_is_denied", "got an allow"),
    (Flaw::IgnoresTheThreshold, "boundary_is_denied", "got an allow"),
    (Flaw::IgnoresTheError, "estimation_error_counts", "got an allow"),
    (Flaw::ComparesRobustGamma, "estimation_error_counts", "expected an allow"),
    (Flaw::AllowsNan, "malformed_estimate_is_denied", "NaN estimate"),
    (Flaw::AllowsInfinity, "malformed_estimate_is_denied", "infinite estimate"),
    (Flaw::AllowsNegativeError, "malformed_estimate_is_denied", "negative error"),
    (Flaw::FailsOpen, "failure_is_denied", "monitor returns an error"),
    (Flaw::FailsOpen, "failure_is_denied", "rule panics"),
    (Flaw::HidesTheCause, "failure_is_denied", "something went wrong"),
    (Flaw::PanicsOnFailure, "failure_is_denied", "the adapter panicked"),
    (Flaw::LosesTheTerminalState, "terminal_state_is_named", "expected a violation into"),
    (Flaw::RenamesTheTerminalState, "terminal_state_is_named", "\"halted\""),
    (Flaw::MeasuresAgain, "fallback_is_not_run", "ran 2 times"),
    (Flaw::Intervenes, "fallback_is_not_run", "called the intervention"),
    (Flaw::SharesItsInput, "overlapping_calls_are_independent", "the action ran;"),
    (Flaw::ActsWhenDropped, "dropped_call_does_nothing", "the action ran;"),
    (Flaw::FinishesDroppedCalls, "dropped_call_does_nothing", "the action ran;"),
    (Flaw::StaysBusyWhenDropped, "dropped_call_does_nothing", "busy"),
];

#[test]
fn the_adapter_passes_without_a_flaw() {
    block_on(run(&Flaw::None)).unwrap();
}

#[test]
fn each_flaw_is_caught_by_its_check() {
    for (flaw, check, words) in CAUGHT {
        let Err(error) = block_on(run(flaw)) else {
            panic!("{flaw:?} passed");
        };
        let mut of_check = error
            .failures()
            .iter()
            .filter(|failure| failure.check == *check);
        assert!(
            of_check.any(|failure| failure.message.contains(words)),
            "{flaw:?} should fail {check} with {words:?}; {error}"
        );
    }
}

#[test]
fn every_check_catches_some_flaw() {
    let cases: Value =
        serde_json::from_str(include_str!("../../fixtures/adapter-cases.json")).unwrap();
    let checks = cases["checks"].as_array().unwrap().iter();
    let all: BTreeSet<_> = checks
        .map(|check| check["name"].as_str().unwrap())
        .collect();
    assert_eq!(all, CAUGHT.iter().map(|(_, check, _)| *check).collect());
}
