//! What the tests share.

use std::ops::{ControlFlow, Range};
use std::thread;
use std::time::Duration;

use vsl_governor::policy::{Expression, Limit, Policy, Rule, Tools};
use vsl_governor::{Action, Governor};
use vsl_ledger::store::{HEAD_PAGE, PageChange, Source, Store, StoreError};
use vsl_ledger::values::{Doomed, Values};
use vsl_store_postgres::PostgresStore;
use vsl_testkit::Postgres;

pub(crate) fn open(url: &str) -> PostgresStore {
    PostgresStore::connect_lazy(url).unwrap()
}

pub(crate) fn commit(store: &PostgresStore, lines: &[&str]) -> Result<(), StoreError> {
    let mut transaction = store.begin()?;
    for line in lines {
        transaction.append(line.as_bytes())?;
    }
    transaction.commit()
}

pub(crate) fn lines(source: &(impl Source + ?Sized)) -> Vec<String> {
    let mut lines = Vec::new();
    let read = source.read(0, &mut |line| {
        lines.push(String::from_utf8(line.bytes().to_vec()).unwrap());
        ControlFlow::Continue(())
    });
    read.unwrap();
    lines
}

pub(crate) fn url_of(role: &str, server: &Postgres) -> String {
    server.url().replace("postgres@", &format!("{role}@"))
}

pub(crate) fn values_of(sequence: u64) -> Values {
    Values {
        said: Some(format!("[{sequence},\"{}\"]", "x".repeat(500))),
        keyed: None,
    }
}

/// Commits each sequence as a line, with values.
pub(crate) fn commit_values(store: &PostgresStore, sequences: Range<u64>) {
    let mut transaction = store.begin().unwrap();
    for sequence in sequences {
        assert!(
            transaction
                .keep_values(sequence, &values_of(sequence))
                .unwrap()
        );
        transaction.append(sequence.to_string().as_bytes()).unwrap();
    }
    transaction.commit().unwrap();
}

/// The sequences of the lines that have the values which [`commit_values`] gave them.
pub(crate) fn with_values(source: &(impl Source + ?Sized)) -> Vec<u64> {
    let mut found = Vec::new();
    let read = source.read(0, &mut |line| {
        let sequence = str::from_utf8(line.bytes()).unwrap().parse().unwrap();
        found.extend((line.values(sequence).unwrap() == values_of(sequence)).then_some(sequence));
        ControlFlow::Continue(())
    });
    read.unwrap();
    found
}

/// Replaces every page with a head.
pub(crate) fn save_head(store: &PostgresStore, head: &str) -> Result<bool, StoreError> {
    let pages = store.pages().unwrap();
    pages.change(&PageChange {
        expected: pages.get(HEAD_PAGE)?,
        is_whole: true,
        removed: Vec::new(),
        written: vec![(HEAD_PAGE, head.into())],
    })
}

pub(crate) fn head(store: &PostgresStore) -> Result<Option<Vec<u8>>, StoreError> {
    store.pages().unwrap().get(HEAD_PAGE)
}

pub(crate) fn doomed(sequences: Range<u64>) -> Doomed {
    Doomed {
        said: sequences.into(),
        ..Doomed::default()
    }
}

#[track_caller]
pub(crate) fn assert_fails<T>(result: Result<T, impl ToString>, cause: &str) {
    let message = result.err().expect("it should fail").to_string();
    assert!(message.contains(cause), "{message}");
}

/// A governor that allows `budget` payments in all.
pub(crate) fn governor(url: &str, budget: i64) -> Governor {
    let policy = Policy::builder("shop", "1", Tools::named(["pay"]))
        .rule(Rule::limit(
            "budget",
            Limit::new(Expression::constant(budget)),
        ))
        .build();
    Governor::builder(open(url))
        .create()
        .policy(policy.unwrap())
        .build()
}

/// Asks to pay, and gives the rule that refused.
pub(crate) fn refusal(governor: &Governor) -> Option<String> {
    let denial = governor.decide_blocking(Action::new("shop", "pay")).err()?;
    Some(denial.rule().unwrap().to_owned())
}

/// Waits for what must come about by itself.
#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    for _ in 0..1200 {
        if holds() {
            return;
        }
        thread::sleep(Duration::from_millis(25));
    }
    panic!("it never came about");
}
