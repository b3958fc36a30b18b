//! What proxies and hooks need beyond a verdict.

use futures::executor::block_on;
use vsl_governor::history::{Event, Happening};
use vsl_governor::policy::{Pattern, Policy, Rule, Tools};
use vsl_governor::{Action, Decider, Error, Governor, Outcome, Request, Response, Scope, rules};

use crate::support::*;

fn fail(governor: &Governor, action: &Action) -> Response {
    let request = Request::outcome_of_call(action, Outcome::failure());
    governor.submit_blocking(vec![request]).remove(0)
}

#[test]
fn another_process_reports_a_call_by_its_id_once() {
    let world = World::default();
    let policy = policy([Rule::limit("budget", budget(10).release_on_failure())]);
    let call = |id| pay(10).in_run("r1").with_call_id(id);
    let decision = world.open(&policy).allows(call("a")).id().to_owned();

    let later = world.open(&policy);
    later.denies(call("b"), "budget");
    for other in [call("b"), call("a").in_run("r2")] {
        assert!(matches!(
            fail(&later, &other),
            Response::Failed(Error::NoSuchCall)
        ));
    }
    assert!(matches!(fail(&later, &call("a")), Response::Recorded(id) if id == decision));
    assert!(matches!(
        fail(&later, &call("a")),
        Response::Failed(Error::NoSuchCall)
    ));
    later.passes(call("b"));
    assert_eq!(world.failed_checks(), []);
}

#[test]
fn a_call_that_a_front_end_refuses_is_denied_on_record_under_its_tool() {
    let world = World::default();
    let request = Request::malformed(&pay(1), b"[1]", "`amount` is no string");
    let answers = world.open(&policy([])).submit_blocking(vec![request]);
    assert!(
        matches!(&answers[0], Response::Decided(denial) if denial.rule() == Some(rules::MALFORMED))
    );

    let mut denied = Vec::new();
    drop(vsl_ledger::read(&world.store, |entry| {
        if let Some(Happening::Decision(decided)) = Event::of(entry).map(|event| event.what) {
            denied.push((decided.tool, decided.reason.unwrap()));
        }
    }));
    assert_eq!(
        denied,
        [("pay".to_owned(), "`amount` is no string".to_owned())]
    );
}

#[test]
fn coverage_tells_tools_that_can_run_from_those_that_are_named() {
    let fetch = Pattern::Sequence(vec![Pattern::Bytes(b"fetch_".into()), Pattern::AnyText]);
    let allow = Tools::parsed(
        ["pay".to_owned()].into(),
        vec![("fetch_*".to_owned(), fetch)],
    );
    let draft = Policy::builder("support", "1", allow)
        .rule(Rule::limit("budget", budget(1)).tools(Tools::named(["pay", "wipe"])));
    let coverage = |policy: Policy| {
        let tools = ["pay", "fetch_url", "wipe", "other"]
            .map(str::to_owned)
            .into();
        let found = block_on(World::default().open(&policy).coverage(tools)).unwrap();
        found
            .iter()
            .map(|tool| (tool.can_run(), tool.is_named()))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        coverage(draft.clone().build().unwrap()),
        [(true, true), (true, false), (false, true), (false, false)]
    );
    assert!(
        coverage(draft.escalate_unlisted().build().unwrap())
            .iter()
            .all(|tool| tool.0)
    );
}

#[test]
fn a_paused_action_goes_on_only_while_it_is_open_and_not_halted() {
    let governor = World::default().open(&policy([]));
    let goes_on = |id: &str| {
        matches!(
            governor.submit_blocking(vec![Request::resume(id)])[0],
            Response::Resumed(_)
        )
    };
    let (ended, paused) = (governor.allows(pay(1)), governor.allows(pay(1)));
    let ended_id = ended.id().to_owned();
    ended.report_blocking(Outcome::success()).unwrap();
    assert!(!goes_on(&ended_id) && goes_on(paused.id()));
    drop(
        governor
            .activate(&policy([Rule::limit("budget", budget(5))]), "dana", &[])
            .unwrap(),
    );
    assert!(!goes_on(paused.id()));
    let paused = governor.allows(pay(1));
    governor.halt(Scope::All, "dana", "odd").unwrap();
    assert!(!goes_on(paused.id()));
}
