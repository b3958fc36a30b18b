//! Held calls that wait for their answer.

use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use futures::FutureExt as _;
use futures::channel::oneshot;
use futures::executor::block_on;
use futures::future::{BoxFuture, select};
use vsl_governor::orders::{ApproveOrder, EraseOrder};
use vsl_governor::policy::{Approval, Coverage, Policy, Rule};
use vsl_governor::{
    Action, Decider, Decision, Error, Governor, Operator as _, Request, Response, Scope, Verdict,
    Wait, rules,
};

use crate::support::*;

/// Only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_mins(1);
/// Long enough for the watcher to look several times.
const A_WHILE: Duration = Duration::from_millis(500);

fn asking() -> Policy {
    policy([Rule::approval("ask", Approval::new().remember([]))])
}

/// A call that waits on a thread of its own.
struct Waiter {
    requests: mpsc::Receiver<String>,
    thread: JoinHandle<Decision>,
}

impl Waiter {
    fn start(decider: impl Decider + 'static, action: Action) -> Self {
        let (decider, (told, requests)) = (Arc::new(decider) as Arc<dyn Decider>, mpsc::channel());
        let tell = move |it: &Decision| drop(told.send(it.approval_id().unwrap().to_owned()));
        let wait = Wait::up_to(PATIENCE).on_request(tell);
        let ask = move || {
            decider
                .ask_waiting_blocking(action.into(), wait)
                .into_decision()
        };
        Self {
            requests,
            thread: thread::spawn(ask),
        }
    }

    fn request(&self) -> String {
        self.requests.recv_timeout(PATIENCE).unwrap()
    }

    fn decision(self) -> Decision {
        self.thread.join().unwrap()
    }
}

#[test]
fn it_writes_nothing_until_another_writer_approves_and_is_then_charged_once() {
    let world = World::default();
    let policy = policy([
        Rule::approval("ask", Approval::new()),
        Rule::limit("budget", budget(700)),
    ]);
    let (agents, peoples) = (world.open(&policy), world.open(&policy));
    let waiter = Waiter::start(agents, pay(500).with_idempotency_key("k"));
    let id = waiter.request();
    let commits = world.store.commits.load(SeqCst);
    thread::sleep(A_WHILE);
    assert_eq!(world.store.commits.load(SeqCst), commits);
    assert!(peoples.approve(&id, "dana").unwrap().is_done());
    let allow = waiter.decision();
    assert!(allow.is_allowed() && !allow.is_repeated());
    assert!(
        peoples
            .allows(pay(500).with_idempotency_key("k"))
            .decision()
            .is_repeated()
    );
    peoples.denies(pay(500), "budget");
}

#[test]
fn whatever_settles_the_request_has_the_call_judged_again() {
    type Settle = fn(&Governor, &str);
    let cases: [(Settle, Option<&str>); 4] = [
        (
            |it, id| it.reject(id, "dana", None).unwrap(),
            Some(rules::REJECTED),
        ),
        (
            |it, _| assert!(it.halt(Scope::All, "dana", "why").unwrap()),
            Some(rules::HALTED),
        ),
        (
            |it, _| drop(it.activate(&policy([]), "dana", &[]).unwrap()),
            None,
        ),
        (
            |it, _| {
                let approval_id = it.asks(pay(2).in_run("r1"), "ask");
                let order = ApproveOrder {
                    approval_id,
                    remember: true,
                    comment: None,
                };
                drop(it.carry_out(order.into(), "dana".into()).unwrap());
            },
            None,
        ),
    ];
    for (settle, rule) in cases {
        let governor = World::default().open(&asking());
        let waiter = Waiter::start(governor.clone(), pay(1).in_run("r1"));
        settle(&governor, &waiter.request());
        assert_eq!(waiter.decision().rule(), rule);
    }
}

#[test]
fn a_request_that_expires_or_is_erased_is_made_again() {
    let world = World::default();
    let governor = world.open(&asking());
    let waiter = Waiter::start(governor.clone(), pay(1).in_run("r1"));
    let first = waiter.request();
    world.wait(HOUR);
    let second = waiter.request();
    let erase = EraseOrder::of_run("r1", "asked to");
    drop(governor.carry_out(erase.into(), "dana".into()).unwrap());
    let third = waiter.request();
    assert!(first != second && second != third);
    assert!(governor.approve(&third, "dana").unwrap().is_done());
    assert!(waiter.decision().is_allowed());
}

#[test]
fn an_approval_is_no_allow_if_a_rule_has_come_to_object() {
    let policy = policy([
        Rule::approval("ask", Approval::new()),
        Rule::limit("budget", budget(700)),
    ]);
    let governor = World::default().open(&policy);
    let waiter = Waiter::start(governor.clone(), pay(500));
    let id = waiter.request();
    assert!(
        governor
            .approve(&governor.asks(pay(400), "ask"), "dana")
            .unwrap()
            .is_done()
    );
    governor.passes(pay(400));
    assert!(governor.approve(&id, "dana").unwrap().is_done());
    assert_eq!(waiter.decision().rule(), Some("budget"));
}

#[test]
fn of_two_identical_calls_one_approval_runs_one() {
    let governor = World::default().open(&asking());
    let waiters = [(); 2].map(|()| Waiter::start(governor.clone(), pay(1)));
    let [id, same] = waiters.each_ref().map(Waiter::request);
    assert_eq!(id, same);
    assert!(governor.approve(&id, "dana").unwrap().is_done());
    // The one that runs drops its sender.
    let next = waiters
        .iter()
        .filter_map(|it| it.requests.recv_timeout(PATIENCE).ok());
    let next: Vec<_> = next.collect();
    assert!(next.len() == 1 && next[0] != id);
    governor.reject(&next[0], "dana", None).unwrap();
    let mut verdicts = waiters.map(|it| it.decision().verdict());
    verdicts.sort();
    assert_eq!(verdicts, [Verdict::Allow, Verdict::Deny]);
}

#[test]
fn a_wait_that_runs_out_is_stopped_or_is_dropped_leaves_the_approval() {
    let governor = World::default().open(&asking());
    let late = governor
        .decide_waiting_blocking(pay(1), A_WHILE)
        .unwrap_err();
    let decider: Arc<dyn Decider> = Arc::new(governor.clone());
    let stopped = decider.ask_waiting(pay(1).into(), Wait::up_to(Duration::MAX).until(async {}));
    assert_eq!(
        block_on(stopped).into_decision().approval_id(),
        late.approval_id()
    );
    {
        let (held, is_held) = oneshot::channel();
        let mut held = Some(held);
        let wait =
            Wait::up_to(PATIENCE).on_request(move |_| held.take().unwrap().send(()).unwrap());
        drop(block_on(select(
            pin!(decider.ask_waiting(pay(1).into(), wait)),
            is_held,
        )));
    }
    assert!(
        governor
            .approve(late.approval_id().unwrap(), "dana")
            .unwrap()
            .is_done()
    );
    thread::sleep(A_WHILE);
    governor.passes(pay(1));
}

#[test]
fn a_store_that_goes_down_allows_nothing() {
    let world = World::default();
    let governor = world.open(&asking());
    let decider: Arc<dyn Decider> = Arc::new(governor.clone());
    let wait = Wait::up_to(PATIENCE).on_request(|it| {
        assert!(
            governor
                .approve(it.approval_id().unwrap(), "dana")
                .unwrap()
                .is_done()
        );
        *world.store.fault.lock() = Some(Fault::Down);
    });
    let denial = decider
        .ask_waiting_blocking(pay(1).into(), wait)
        .into_permit();
    assert_eq!(denial.unwrap_err().rule(), Some(rules::STORE));
    *world.store.fault.lock() = None;
    governor.passes(pay(1));
}

/// Passes on only what it must.
#[derive(Debug)]
struct Wrapper(Governor, Arc<AtomicUsize>);

impl Decider for Wrapper {
    fn submit(&self, requests: Vec<Request>) -> BoxFuture<'_, Vec<Response>> {
        async { self.submit_blocking(requests) }.boxed()
    }

    fn submit_blocking(&self, requests: Vec<Request>) -> Vec<Response> {
        self.1.fetch_add(1, SeqCst);
        self.0.submit_blocking(requests)
    }

    fn coverage(&self, tools: Vec<String>) -> BoxFuture<'_, Result<Vec<Coverage>, Error>> {
        self.0.coverage(tools)
    }
}

#[test]
fn a_decider_that_cannot_watch_is_asked_again_but_seldom() {
    let (governor, asked) = (World::default().open(&asking()), Arc::default());
    let wrapper = || Wrapper(governor.clone(), Arc::clone(&asked));
    let decider: Arc<dyn Decider> = Arc::new(wrapper());
    drop(block_on(decider.decide_waiting(pay(1), A_WHILE)).unwrap_err());
    assert!(asked.load(SeqCst) <= 3);
    let waiter = Waiter::start(wrapper(), pay(1));
    assert!(
        governor
            .approve(&waiter.request(), "dana")
            .unwrap()
            .is_done()
    );
    assert!(waiter.decision().is_allowed());
}
