//! A healthy database.

use std::ops::ControlFlow;
use std::thread;

use vsl_governor::{Action, Outcome};
use vsl_ledger::store::{PageChange, Source as _, Store as _};
use vsl_ledger::{audit, verify};
use vsl_testkit::postgres_url;

use crate::support::{assert_fails, commit, governor, lines, open, save_head};

#[test]
fn passes_the_store_suite() {
    let url = postgres_url().unwrap();
    vsl_conformance::store::run(|name| Ok(open(&format!("{url}_{name}")))).unwrap();
}

#[test]
fn a_ledger_exists_from_its_first_commit() {
    let url = postgres_url().unwrap();
    let store = open(&url);
    store.begin().unwrap().append(b"dropped").unwrap();
    assert!(!store.exists().unwrap());
    assert_fails(verify(&store), "there is no ledger at");
    commit(&store, &[]).unwrap();
    assert!(open(&url).exists().unwrap());
}

#[test]
fn each_ledger_has_its_own_lock() {
    let url = postgres_url().unwrap();
    let _held = open(&url).begin().unwrap();
    let other = open(&format!("{url}_other"));
    commit(&other, &["one"]).unwrap();
    assert_eq!(lines(&other), ["one"]);
}

#[test]
fn keeps_the_latest_snapshot() {
    let url = postgres_url().unwrap();
    let store = open(&url);
    commit(&store, &["one"]).unwrap();
    store.save_snapshot(b"first").unwrap();
    store.save_snapshot(b"second").unwrap();
    assert_eq!(open(&url).load_snapshot().unwrap(), b"second");
}

#[test]
fn a_change_of_many_batches_is_whole() {
    let url = postgres_url().unwrap();
    let store = open(&url);
    commit(&store, &["one"]).unwrap();
    let (pages, numbers) = (store.pages().unwrap(), 0..5000_u64);
    let page = |number: u64| {
        number
            .to_le_bytes()
            .repeat(usize::from(number.is_multiple_of(3)) * 400)
    };
    let change = PageChange {
        written: numbers.clone().map(|it| (it, page(it))).collect(),
        ..PageChange::default()
    };
    assert!(pages.change(&change).unwrap());
    let sample = numbers.rev().step_by(97);
    assert!((sample.clone()).all(|it| pages.get(it).unwrap() == Some(page(it))));
    assert!(save_head(&store, "alone").unwrap());
    assert_eq!(sample.filter_map(|it| pages.get(it).unwrap()).count(), 0);
}

#[test]
fn lines_sent_ahead_are_unseen_until_the_commit() {
    let url = postgres_url().unwrap();
    let store = open(&url);
    commit(&store, &["one"]).unwrap();
    let long = "x".repeat(1 << 20);
    for commits in [false, true] {
        let mut transaction = store.begin().unwrap();
        for position in 1..=6 {
            assert_eq!(transaction.append(long.as_bytes()).unwrap(), position);
        }
        assert_eq!(lines(&*transaction), ["one"]);
        assert_eq!(lines(&store), ["one"]);
        if commits {
            transaction.commit().unwrap();
        }
    }
    assert_eq!(lines(&*store.begin().unwrap()).len(), 7);
}

#[test]
fn a_writer_far_behind_sees_every_line() {
    let url = postgres_url().unwrap();
    let store = open(&url);
    commit(&store, &["first"]).unwrap();
    let numbers: Vec<_> = (0..5000).map(|number| number.to_string()).collect();
    let numbers: Vec<_> = numbers.iter().map(String::as_str).collect();
    commit(&open(&url), &numbers).unwrap();

    let mut transaction = store.begin().unwrap();
    assert_eq!(lines(&*transaction)[1..], numbers);
    transaction.append(b"last").unwrap();
    transaction.commit().unwrap();
    assert_eq!(lines(&*store.begin().unwrap()), lines(&store));
}

#[test]
fn a_read_ends_though_the_ledger_keeps_growing() {
    let url = postgres_url().unwrap();
    let store = open(&url);
    commit(&store, &["old"; 12]).unwrap();
    let mut visited = 0;
    let read = store.read(0, &mut |_| {
        visited += 1;
        commit(&store, &["new"]).unwrap();
        ControlFlow::Continue(())
    });
    assert_eq!((read.unwrap(), visited), ((), 12));
}

#[test]
fn works_inside_an_async_runtime() {
    let url = postgres_url().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    runtime.unwrap().block_on(async {
        let store = open(&url);
        commit(&store, &["one"]).unwrap();
        drop(store.begin().unwrap());
        assert_eq!(lines(&store), ["one"]);
    });
}

#[test]
fn governors_share_one_budget() {
    let url = postgres_url().unwrap();
    let governors = [(); 3].map(|()| governor(&url, 50));
    let paid: usize = thread::scope(|scope| {
        let clients = governors.iter().cycle().take(12).map(|governor| {
            scope.spawn(|| {
                (0..10)
                    .filter_map(|_| governor.decide_blocking(Action::new("shop", "pay")).ok())
                    .map(|permit| permit.report_blocking(Outcome::success()).unwrap())
                    .count()
            })
        });
        let clients: Vec<_> = clients.collect();
        clients.into_iter().map(|it| it.join().unwrap()).sum()
    });
    assert_eq!(paid, 50);
    audit(&open(&url), None).unwrap().certify().unwrap();
}
