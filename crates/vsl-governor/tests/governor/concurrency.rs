//! Many callers, one ledger.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Barrier, Once};
use std::thread;
use std::time::{Duration, SystemTime};

use futures::FutureExt as _;
use futures::executor::block_on;
use futures::future::join_all;
use vsl_governor::policy::Rule;

use crate::support::*;

#[test]
fn threads_on_two_governors_spend_a_budget_exactly() {
    let world = World::default();
    let policy = policy([Rule::limit("budget", budget(1000))]);
    let governors = [world.open(&policy), world.open(&policy)];
    let allowed: usize = thread::scope(|scope| {
        let spend = |index: usize| {
            let governor = &governors[index % 2];
            let ask = move |_: &u8| {
                if index < 8 {
                    governor.decide_blocking(pay(10))
                } else {
                    block_on(governor.decide(pay(10)))
                }
                .is_ok()
            };
            scope.spawn(move || (0..20).filter(ask).count())
        };
        (0..16)
            .map(spend)
            .collect::<Vec<_>>()
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .sum()
    });
    assert_eq!((allowed, world.failed_checks()), (100, vec![]));
}

#[test]
fn waiting_decisions_share_a_flush_and_none_is_answered_before_it() {
    let world = World::default();
    let governor = world.open(&policy([]));
    let before = world.store.commits.load(SeqCst);
    let disk = world.store.disk.lock();
    let mut decisions: Vec<_> = (0..50).map(|_| governor.decide(pay(1)).boxed()).collect();
    // Polling returns although the disk is stuck, so no executor would be blocked.
    assert!(
        decisions
            .iter_mut()
            .all(|decision| decision.now_or_never().is_none())
    );
    while world.store.commits.load(SeqCst) == before {
        thread::yield_now();
    }
    assert!(
        decisions
            .iter_mut()
            .all(|decision| decision.now_or_never().is_none())
    );
    drop(disk);
    assert!(block_on(join_all(decisions)).iter().all(Result::is_ok));
    assert!(world.store.commits.load(SeqCst) - before <= 2);
}

#[test]
fn whoever_joins_an_open_transaction_is_allowed_only_if_its_commit_succeeds() {
    let world = World::default();
    let governor = world.open(&policy([]));
    let ask = |turn| {
        *world.store.fault.lock() = (turn % 7 == 0).then_some(Fault::CommitKeeps(0));
        Some(governor.decide_blocking(pay(1)).ok()?.id().to_owned())
    };
    let allowed: Vec<String> = thread::scope(|scope| {
        let threads =
            [(); 16].map(|()| scope.spawn(|| (1..100).filter_map(ask).collect::<Vec<_>>()));
        threads
            .into_iter()
            .flat_map(|it| it.join().unwrap())
            .collect()
    });
    let text = world.text();
    assert_eq!(text.matches("\"verdict\"").count(), allowed.len());
    assert!(allowed.iter().all(|id| text.contains(id)));
}

#[test]
fn a_request_does_not_join_a_transaction_whose_time_is_long_past() {
    let (world, pause) = (World::default(), Arc::new(Barrier::new(2)));
    drop(world.open(&policy([])));
    let (paused, once) = (Arc::clone(&pause), Once::new());
    let clock = move || {
        once.call_once(|| {
            paused.wait();
            paused.wait();
        });
        SystemTime::UNIX_EPOCH + Duration::from_hours(500_000)
    };
    let governor = world.builder().clock(clock).policy(policy([])).build();
    let before = world.store.commits.load(SeqCst);
    let [mut first, mut late] = [1, 2].map(|amount| governor.decide(pay(amount)).boxed());
    assert!((&mut first).now_or_never().is_none());
    pause.wait();
    thread::sleep(Duration::from_millis(5));
    assert!((&mut late).now_or_never().is_none());
    pause.wait();
    assert!(block_on(join_all([first, late])).iter().all(Result::is_ok));
    assert_eq!(world.store.commits.load(SeqCst) - before, 2);
}

#[test]
fn a_decision_whose_future_is_dropped_stays_charged() {
    let world = World::default();
    let governor = world.open(&policy([Rule::limit("budget", budget(10))]));
    let disk = world.store.disk.lock();
    assert!(governor.decide(pay(10)).now_or_never().is_none());
    drop(disk);
    governor.denies(pay(1), "budget");
}

#[test]
fn the_status_shows_a_request_of_its_own_transaction() {
    let world = World::default();
    let ask = Rule::approval("ask", vsl_governor::policy::Approval::new());
    let governor = world.open(&policy([ask]));
    let before = world.store.commits.load(SeqCst);
    let disk = world.store.disk.lock();
    assert!(governor.decide(pay(1)).now_or_never().is_none());
    while world.store.commits.load(SeqCst) == before {
        thread::yield_now();
    }
    assert!(governor.decide(pay(2)).now_or_never().is_none());
    let status = thread::scope(|scope| {
        let status = scope.spawn(|| governor.status());
        // Long enough for it to join the queue, on any but a very busy machine.
        thread::sleep(Duration::from_millis(50));
        drop(disk);
        status.join().unwrap()
    });
    let amounts: Vec<_> = status
        .unwrap()
        .pending
        .into_iter()
        .map(|it| it.args.to_string())
        .collect();
    assert_eq!(amounts, [r#"{"amount":1}"#, r#"{"amount":2}"#]);
}
