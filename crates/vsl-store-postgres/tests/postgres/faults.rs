//! A database that stops, freezes, loses replies or is tampered with.

use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use vsl_governor::{Action, Outcome};
use vsl_ledger::store::Store as _;
use vsl_ledger::verify;
use vsl_testkit::{Postgres, postgres_url};

use crate::relay::Relay;
use crate::support::{assert_fails, commit, eventually, governor, lines, open, refusal};

const STORE: &str = "vsl:store";

/// These share a server, since making one takes most of a second.
#[test]
fn on_a_server_that_fails() {
    let mut server = Postgres::start().unwrap();
    a_lost_confirmation_gives_no_permit_and_is_charged(&server);
    an_outcome_does_not_fetch_its_decision_again(&server);
    the_clock_is_read_once_the_lock_is_won(&server);
    the_key_stops_a_fork_without_the_lock(&server);
    a_restore_that_loses_entries_is_refused(&server);
    a_frozen_server_costs_one_deadline(&server);
    a_restart_fails_no_later_call(&mut server);
}

fn a_lost_confirmation_gives_no_permit_and_is_charged(server: &Postgres) {
    let (relay, url) = Relay::to(server);
    let governor = governor(&format!("{url}?ledger=lost"), 3);
    assert_eq!(refusal(&governor), None);
    relay.loses_confirmation.store(true, SeqCst);
    assert_eq!(refusal(&governor).unwrap(), STORE);
    // Had it been repeated this would be refused, and had it been forgotten the next would pass.
    assert_eq!(refusal(&governor), None);
    assert_eq!(refusal(&governor).unwrap(), "budget");
}

fn an_outcome_does_not_fetch_its_decision_again(server: &Postgres) {
    let (relay, url) = Relay::to(server);
    let governor = governor(&format!("{url}?ledger=outcomes"), 100);
    let pay = || governor.decide_blocking(Action::new("shop", "pay"));
    let permits: Vec<_> = (0..10).map(|_| pay().unwrap()).collect();
    let tip = lines(&open(&format!("{url}?ledger=outcomes"))).pop();

    relay.bytes_from_server.store(0, SeqCst);
    let first = permits.into_iter().next().unwrap();
    first.report_blocking(Outcome::success()).unwrap();
    assert!(relay.bytes_from_server.load(SeqCst) < tip.unwrap().len() + 500);
}

fn the_clock_is_read_once_the_lock_is_won(server: &Postgres) {
    let store = open(&format!("{}?ledger=clock&deadline=60", server.url()));
    let held = store.begin().unwrap();
    thread::scope(|scope| {
        let waiter = scope.spawn(|| store.begin().unwrap().now().unwrap());
        let waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted";
        eventually(|| server.sql(waiting).unwrap() == "1");
        let released = std::time::SystemTime::now();
        drop(held);
        assert!(waiter.join().unwrap() >= released);
    });
}

fn the_key_stops_a_fork_without_the_lock(server: &Postgres) {
    let store = open(&format!("{}?ledger=fork", server.url()));
    commit(&store, &["one"]).unwrap();
    let mut transaction = store.begin().unwrap();
    transaction.append(b"ours").unwrap();
    transaction.append(b"more of ours").unwrap();
    let unlocked = "INSERT INTO vsl.entries VALUES ('fork', 1, 'theirs')";
    server.sql(unlocked).unwrap();
    assert_fails(transaction.commit(), "duplicate key");
    assert_eq!(lines(&*store.begin().unwrap()), ["one", "theirs"]);
}

fn a_restore_that_loses_entries_is_refused(server: &Postgres) {
    let url = format!("{}?ledger=restored", server.url());
    let running = governor(&url, 100);
    assert_eq!(refusal(&running), None);
    let backed_up = verify(&open(&url)).unwrap().entries();
    assert_eq!(refusal(&running), None);
    let cut = "DELETE FROM vsl.entries WHERE ledger = 'restored' AND position >=";
    server.sql(&format!("{cut} {backed_up}")).unwrap();
    assert_eq!(refusal(&governor(&url, 100)).unwrap(), STORE);
    // A restore of the whole database takes the tip back too.
    let forget = "DELETE FROM vsl.snapshots WHERE ledger = 'restored tip'";
    server.sql(forget).unwrap();
    // Another writer fills the same positions with other entries.
    assert_eq!(refusal(&governor(&url, 100)), None);
    assert_eq!(refusal(&running).unwrap(), STORE);
    assert_fails(running.ready(), "the ledger was cut or replaced");
}

fn a_frozen_server_costs_one_deadline(server: &Postgres) {
    let (relay, url) = Relay::to(server);
    let url = format!("{url}?ledger=frozen&deadline=1s");
    let warm = governor(&url, 100);
    eventually(|| refusal(&warm).is_none());

    server.pause().unwrap();
    relay.connections.store(0, SeqCst);
    thread::scope(|scope| {
        // It loads a snapshot, reads and locks, and only the first of those may wait.
        scope.spawn(|| assert_eq!(refusal(&governor(&url, 100)).unwrap(), STORE));
        assert_fails(warm.ready(), "did not answer within the deadline of 1s");
    });
    assert_eq!(relay.connections.load(SeqCst), 1);
    server.resume().unwrap();
    eventually(|| refusal(&warm).is_none());
}

fn a_restart_fails_no_later_call(server: &mut Postgres) {
    let url = format!("{}?ledger=restart", server.url());
    let (busy, idle) = (governor(&url, 4), governor(&url, 4));
    assert_eq!((refusal(&busy), refusal(&idle)), (None, None));
    server.stop_now().unwrap();
    assert_eq!(refusal(&busy).unwrap(), STORE);
    server.restart().unwrap();
    assert_eq!((refusal(&busy), refusal(&idle)), (None, None));
    assert_eq!(refusal(&busy).unwrap(), "budget");
}

#[test]
fn a_silent_holder_loses_the_lock_and_its_lines() {
    let url = postgres_url().unwrap();
    commit(&open(&url), &["one"]).unwrap();
    let store = open(&format!("{url}&deadline=1s"));
    let mut silent = store.begin().unwrap();
    silent.append(b"late").unwrap();

    // The client may give up before the server's reason arrives.
    assert_fails(store.begin(), "the deadline of 1s");
    eventually(|| commit(&store, &["two"]).is_ok());
    assert_fails(silent.commit(), "cannot confirm a write");
    assert_eq!(lines(&store), ["one", "two"]);
}
