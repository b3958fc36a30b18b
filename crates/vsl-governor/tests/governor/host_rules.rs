//! Closures as rules: deadlines, failures and Fallback.

use std::sync::Arc;
use std::time::Duration;

use futures::executor::block_on;
use parking_lot::Mutex;
use vsl_constructs::{Fallback, GammaEstimate, Invariant, PreNode, TerminalState};
use vsl_governor::policy::Rule;
use vsl_governor::{Action, Outcome, Scope, rules};
use vsl_ledger::{CheckName, EntryType};

use crate::support::*;

/// The deltas that an intervention was called with, and how long the ledger was at each call.
type Calls = Arc<Mutex<Vec<(f64, usize)>>>;

/// A pre-node whose Gamma is sufficient once it has had `needed` interventions.
fn weak(world: &World, needed: usize, fallback: Fallback) -> (Rule, Calls) {
    let calls = Calls::default();
    let (measured, intervened, world) = (Arc::clone(&calls), Arc::clone(&calls), world.clone());
    let monitor = move |_: &Action| {
        Ok(GammaEstimate::new(if measured.lock().len() >= needed {
            2.0
        } else {
            1.1
        }))
    };
    let pre_node = PreNode::new("margin", "Margin is thin.", monitor)
        .unwrap()
        .with_fallback(fallback);
    let pre_node = pre_node.with_intervention(move |_, delta| {
        intervened.lock().push((delta, world.lines().len()));
        Ok(true)
    });
    (Rule::pre_node(pre_node, "1"), calls)
}

#[test]
fn each_fallback_step_is_on_record_before_its_intervention_runs() {
    let world = World::default();
    let (rule, calls) = weak(&world, 2, Fallback::new(3, 2.0).unwrap());
    let permit = world.open(&policy([rule])).allows(pay(1));
    assert_eq!(*calls.lock(), [(2.0, 4), (4.0, 7)]);
    assert_eq!(world.text().matches(permit.id()).count(), 7);
    permit.report_blocking(Outcome::success()).unwrap();
    assert_eq!(world.failed_checks(), []);
}

#[test]
fn retries_that_run_out_deny_and_fail_the_audit_until_the_next_activation() {
    let world = World::default();
    let (rule, calls) = weak(&world, usize::MAX, Fallback::default());
    let policy = policy([rule]);
    let governor = world.open(&policy);
    for _ in 0..2 {
        assert!(
            governor
                .denies(pay(1), "margin")
                .contains("after 3 interventions")
        );
    }
    assert_eq!(
        calls
            .lock()
            .iter()
            .map(|(delta, _)| *delta)
            .collect::<Vec<_>>(),
        [1.5, 2.25, 3.375].repeat(2)
    );
    assert_eq!(
        world.failed_checks(),
        [CheckName::InsufficientVerificationHasSpecificationUpdate]
    );
    assert_eq!(governor.status().unwrap().exhausted_fallbacks, 2);

    assert!(
        !governor
            .activate(&policy, "dana", &[])
            .unwrap()
            .was_needless()
    );
    assert_eq!(world.failed_checks(), []);
    assert!(
        governor
            .activate(&policy, "dana", &[])
            .unwrap()
            .was_needless()
    );
}

#[test]
fn retries_that_run_out_can_enter_a_terminal_state() {
    let world = World::default();
    let state = TerminalState::new("unstable", "It could not be steadied.").unwrap();
    let (rule, calls) = weak(
        &world,
        usize::MAX,
        Fallback::new(1, 1.5).unwrap().on_max_retries(state),
    );
    let governor = world.open(&policy([rule]));
    governor.halts(pay(1), "margin");
    assert_eq!(world.types().last(), Some(&EntryType::Terminal));
    governor.halts(pay(1), rules::HALTED);
    assert_eq!(calls.lock().len(), 1);
}

#[test]
fn no_intervention_runs_for_an_action_that_is_lost_anyway() {
    let world = World::default();
    let (rule, calls) = weak(&world, 1, Fallback::default());
    let governor = world.open(&policy([Rule::limit("budget", budget(10)), rule]));
    governor.denies(pay(11), "budget");
    governor.halt(Scope::All, "dana", "why").unwrap();
    governor.halts(pay(1), rules::HALTED);
    assert!(calls.lock().is_empty());
}

#[test]
fn a_monitor_or_intervention_that_fails_denies_and_never_halts() {
    let node = |gamma: f64| {
        PreNode::new("margin", "Thin.", move |_: &Action| {
            Ok(GammaEstimate::new(gamma))
        })
        .unwrap()
    };
    let failing = [
        (
            PreNode::new("margin", "Thin.", |_| Err("no sensor".into())).unwrap(),
            "no sensor",
        ),
        (
            PreNode::new("margin", "Thin.", |_| panic!("a planted panic")).unwrap(),
            "failed",
        ),
        (
            PreNode::new_async("margin", "Thin.", |_| Box::pin(std::future::pending())).unwrap(),
            "did not answer",
        ),
        (node(f64::INFINITY), "not finite"),
        (node(f64::NAN), "not finite"),
        (
            node(1.0).with_intervention(|_, _| Err("no lever".into())),
            "no lever",
        ),
        (
            node(1.0).with_async_intervention(|_, _| Box::pin(std::future::pending())),
            "did not answer",
        ),
    ];
    for (pre_node, cause) in failing {
        let fallback = Fallback::default()
            .on_max_retries(TerminalState::new("unstable", "Unsteady.").unwrap());
        let world = World::default();
        let deadline = if cause == "did not answer" {
            Duration::from_millis(200)
        } else {
            Duration::MAX
        };
        let policy = policy([Rule::pre_node(pre_node.with_fallback(fallback), "1")]);
        let governor = world
            .builder()
            .policy(policy)
            .host_deadline(deadline)
            .open()
            .unwrap();
        let denial = block_on(governor.decide(pay(1))).unwrap_err();
        assert!(
            denial.rule() == Some("margin") && denial.reason().contains(cause),
            "{denial}"
        );
        assert_eq!(
            (
                governor.status().unwrap().halts.len(),
                world.failed_checks()
            ),
            (0, vec![])
        );
    }
}

#[test]
fn a_rule_that_blocks_past_its_deadline_denies_whatever_it_says() {
    let slow = Invariant::new("slow", "Slow.", |_: &Action| {
        std::thread::sleep(Duration::from_millis(20));
        Ok(true)
    });
    let builder = World::default()
        .builder()
        .policy(policy([Rule::invariant(slow.unwrap(), "1")]));
    let governor = builder
        .host_deadline(Duration::from_millis(1))
        .open()
        .unwrap();
    assert!(governor.denies(pay(1), "slow").contains("did not answer"));
}
