//! The governor before a service.

use std::future::{pending, ready};
use std::sync::Arc;

use futures::FutureExt;
use futures::StreamExt;
use futures::channel::mpsc;
use futures::executor::block_on;
use futures::future::{join_all, select};
use serde_json::json;
use tower::limit::ConcurrencyLimit;
use tower::{Layer, Service, ServiceExt, service_fn};
use vsl_adapter_tower::{GovernorError, GovernorLayer};
use vsl_governor::{Decider, Decision, Error, Outcome, Response, Verdict, rules};

use crate::support::{DECLINED, Office, Parrot, Till, refund};

const BUDGET: &str = "[[limit]]\nname = 'budget'\namount = 'args.amount'\nmax = 100\n";

#[test]
fn each_result_is_on_record_when_it_is_released() {
    let (office, till) = (Office::with_rules(""), Till::default());
    let mut service = GovernorLayer::new(office.governor.clone(), refund).layer(till.clone());
    let mut pay = |amount| block_on(async { service.ready().await?.call(amount).await });

    assert_eq!(pay(5).unwrap(), 5);
    assert_eq!(office.record(), ["allow", "success"]);
    assert!(matches!(
        pay(DECLINED),
        Err(GovernorError::Inner("declined"))
    ));
    assert_eq!(office.record(), ["allow", "success", "allow", "failure"]);
    assert_eq!(till.calls(), [5, DECLINED]);
}

#[test]
fn the_allow_is_on_record_before_the_service_is_called() {
    let office = Arc::new(Office::with_rules(""));
    let layer = GovernorLayer::new(office.governor.clone(), refund);
    let service = layer.layer(service_fn(move |_| ready(Ok::<_, ()>(office.record()))));
    assert_eq!(block_on(service.oneshot(5)).unwrap(), ["allow"]);
}

#[test]
fn no_verdict_but_allow_reaches_the_service() {
    let office = Office::with_rules(
        "[[approval]]\nname = 'large'\nwhen = 'args.amount > 200'
         [[invariant]]\nname = 'cap'\nrequire = 'args.amount <= 1000'
         [[invariant]]\nname = 'absurd'\nrequire = 'args.amount < 9000'\non_violation = 'stop'
         [[terminal_state]]\nname = 'stop'",
    );
    let till = Till::default();
    let service = GovernorLayer::new(office.governor.clone(), refund).layer(till.clone());
    for (amount, verdict, rule) in [
        (500, Verdict::Escalate, "large"),
        (5000, Verdict::Deny, "cap"),
        (9000, Verdict::Halt, "absurd"),
        (1, Verdict::Halt, rules::HALTED),
    ] {
        let decision = denial(block_on(service.clone().oneshot(amount)));
        assert_eq!((decision.verdict(), decision.rule()), (verdict, Some(rule)));
    }
    assert!(till.calls().is_empty());
    assert_eq!(office.record(), ["escalate", "deny", "halt", "halt"]);
}

#[test]
fn rules_read_the_outcome_that_the_user_makes() {
    let office = Office::with_rules(&format!("{BUDGET}actual = 'result.charged'"));
    let till = Till::default();
    let service = GovernorLayer::new(office.governor.clone(), refund)
        .outcome(|result: &Result<u32, _>| {
            Outcome::success().with_result(json!({ "charged": result.unwrap() / 2 }))
        })
        .layer(till.clone());
    let pay = |amount| block_on(service.clone().oneshot(amount));

    assert_eq!(pay(100).unwrap(), 100);
    assert_eq!(denial(pay(51)).rule(), Some("budget"));
    assert_eq!(pay(50).unwrap(), 50);
    assert_eq!(till.calls(), [100, 50]);
}

#[test]
fn the_service_can_be_given_the_advice_of_its_allow() {
    type Order = (u32, Option<Decision>);
    let office = Office::with_rules(&format!(
        "{BUDGET}steps = [{{ at = 0.5, advice = 'Slow.' }}]"
    ));
    let service = GovernorLayer::new(office.governor.clone(), |order: &Order| refund(&order.0))
        .on_allow(|order, decision| order.1 = Some(decision))
        .layer(service_fn(|order: Order| ready(order.1.ok_or(()))));

    let decision = block_on(service.oneshot((60, None))).unwrap();
    assert_eq!(decision.advice()[0].text(), "Slow.");
}

#[test]
fn overlapping_calls_share_one_budget() {
    let (office, till) = (Office::with_rules(BUDGET), Till::default());
    let service = GovernorLayer::new(office.governor.clone(), refund).layer(till.clone());
    let answers = block_on(join_all((0..30).map(|_| service.clone().oneshot(10))));
    assert_eq!(answers.iter().flatten().count(), 10);
    assert_eq!(till.calls(), [10; 10]);
}

#[test]
fn a_broken_ledger_stops_the_call() {
    let (office, till) = (Office::with_rules(""), Till::default());
    office.store.break_down();
    let service = GovernorLayer::new(office.governor.clone(), refund).layer(till.clone());
    assert_eq!(
        denial(block_on(service.oneshot(5))).rule(),
        Some(rules::STORE)
    );
    assert!(till.calls().is_empty());
}

#[test]
fn a_result_whose_outcome_is_not_on_record_is_withheld() {
    // An error is withheld too: it can carry as much to the agent as a response.
    for amount in [5, DECLINED] {
        let (office, till) = (Office::with_rules(""), Till::default());
        let store = office.store.clone();
        let breaks_the_ledger = till.clone().map_request(move |amount| {
            store.break_down();
            amount
        });
        let service = GovernorLayer::new(office.governor.clone(), refund).layer(breaks_the_ledger);

        let error = block_on(service.oneshot(amount)).unwrap_err();
        assert!(matches!(error, GovernorError::Withheld { .. }), "{error}");
        assert!(error.to_string().ends_with("the disk is full"), "{error}");
        assert_eq!(
            (till.calls(), office.record()),
            (vec![amount], vec!["allow"])
        );
    }
}

#[test]
fn only_the_answer_that_was_asked_for_counts() {
    let office = Office::with_rules("");
    let allow = office.governor.submit_blocking(vec![refund(&5).into()]);
    let pay = |answers| {
        let till = Till::default();
        let service = GovernorLayer::new(Arc::new(Parrot(answers)), refund).layer(till.clone());
        (block_on(service.oneshot(5)).unwrap_err(), till.calls())
    };

    for answers in [
        vec![],
        vec![Response::Recorded("d1".to_owned())],
        vec![Response::Failed(Error::NoPolicy)],
        [allow.clone(), allow.clone()].concat(),
    ] {
        let (error, calls) = pay(answers);
        assert_eq!(denial(Err(error)).id(), None);
        assert!(calls.is_empty());
    }
    assert!(matches!(pay(allow).0, GovernorError::Withheld { .. }));
}

#[test]
fn a_call_dropped_while_it_is_served_stays_charged() {
    let office = Office::with_rules(&format!("{BUDGET}on_failure = 'release'"));
    let (started, mut starts) = mpsc::unbounded();
    let never_ends = service_fn(move |amount| {
        started.unbounded_send(amount).unwrap();
        pending::<Result<u32, ()>>()
    });
    let service = GovernorLayer::new(office.governor.clone(), refund).layer(never_ends);

    drop(block_on(select(service.oneshot(100), starts.next())));
    assert_eq!(office.record(), ["allow"]);
    let decision = office.governor.decide_blocking(refund(&1)).unwrap_err();
    assert_eq!(decision.rule(), Some("budget"));
}

#[test]
fn back_pressure_passes_through_and_a_denial_frees_its_place() {
    let (office, till) = (Office::with_rules(BUDGET), Till::default());
    let layer = GovernorLayer::new(office.governor.clone(), refund);
    let mut first = layer.layer(ConcurrencyLimit::new(till.clone(), 1));
    let mut second = first.clone();

    let denied = block_on(first.ready()).unwrap().call(101);
    assert!(second.ready().now_or_never().is_none());
    assert_eq!(denial(block_on(denied)).rule(), Some("budget"));
    assert!(second.ready().now_or_never().is_some());
    assert!(till.calls().is_empty());
}

fn denial(answer: Result<u32, GovernorError<&str>>) -> Decision {
    match answer {
        Err(GovernorError::Denied(decision)) => decision,
        other => panic!("not denied: {other:?}"),
    }
}
