//! Values and archived entries: what they cost, and how they go.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::SeqCst;

use vsl_ledger::store::{Line, Source as _, Store as _};
use vsl_testkit::Postgres;

use crate::relay::Relay;
use crate::support::{assert_fails, commit_values, doomed, lines, open, values_of, with_values};

/// These share a server, since making one takes most of a second.
#[test]
fn on_one_server() {
    let server = Postgres::start().unwrap();
    values_cost_only_those_who_ask(&server);
    values_that_outlived_their_entries_are_replaced(&server);
    an_erasure_needs_no_lock_and_leaves_no_row(&server);
    an_overtaken_reader_is_told_so(&server);
    an_interrupted_archiving_is_finished(&server);
}

fn values_cost_only_those_who_ask(server: &Postgres) {
    let (relay, url) = Relay::to(server);
    let (store, other) = (
        open(&format!("{url}?ledger=cost")),
        open(&format!("{}?ledger=cost", server.url())),
    );
    commit_values(&store, 0..100);
    commit_values(&other, 100..102);

    // Its own values are cached, and the other writer's come with the lock.
    let transaction = store.begin().unwrap();
    relay.bytes_from_server.store(0, SeqCst);
    assert_eq!(with_values(&*transaction).len(), 102);
    assert_eq!(relay.bytes_from_server.load(SeqCst), 0);
    drop(transaction);

    assert_eq!(lines(&store).len(), 102);
    assert!(relay.bytes_from_server.load(SeqCst) < 5000);
}

fn values_that_outlived_their_entries_are_replaced(server: &Postgres) {
    let store = open(&format!("{}?ledger=orphans", server.url()));
    commit_values(&store, 0..4);
    server
        .sql("DELETE FROM vsl.entries WHERE ledger = 'orphans' AND position > 0")
        .unwrap();
    commit_values(&store, 1..2);
    assert_eq!(count(server, "values", "orphans"), "2");
}

fn an_erasure_needs_no_lock_and_leaves_no_row(server: &Postgres) {
    let store = open(&format!("{}?ledger=erased", server.url()));
    commit_values(&store, 0..7000);
    store.save_snapshot(b"old").unwrap();
    let _writer = store.begin().unwrap();
    store.destroy(&doomed(1..u64::MAX)).unwrap();
    assert_eq!(count(server, "values", "erased"), "1");
    assert_eq!(count(server, "snapshots", "erased"), "0");
}

fn an_overtaken_reader_is_told_so(server: &Postgres) {
    let store = open(&format!("{}?ledger=overtaken", server.url()));
    commit_values(&store, 0..100);
    let (mut seen, mut values) = (0, None);
    let read = store.read(0, &mut |line| {
        if line.position() == 0 {
            store.drop_before(50, Line::new(50, b"50")).unwrap();
            values = Some(line.values(0));
        }
        assert_eq!(line.position(), seen);
        seen += 1;
        ControlFlow::Continue(())
    });
    assert_fails(read, "entries were archived while they were being read");
    assert_fails(
        values.unwrap(),
        "entries were archived while they were being read",
    );

    // One who is past what was archived reads on.
    let read = store.read(70, &mut |line| {
        store.drop_before(60, Line::new(60, b"60")).unwrap();
        seen = line.position();
        assert_eq!(line.values(seen).unwrap(), values_of(seen));
        ControlFlow::Continue(())
    });
    assert_eq!((read.unwrap(), seen), ((), 99));
}

fn an_interrupted_archiving_is_finished(server: &Postgres) {
    let store = open(&format!("{}?ledger=halfway", server.url()));
    commit_values(&store, 0..5000);
    server
        .sql("UPDATE vsl.ledgers SET first_position = 4998 WHERE name = 'halfway'")
        .unwrap();
    assert_eq!(lines(&store), ["4998", "4999"]);
    assert_eq!(lines(&*store.begin().unwrap()), ["4998", "4999"]);
    assert_fails(
        store.drop_before(7, Line::new(7, b"7")),
        "it changed meanwhile",
    );
    store.drop_before(4998, Line::new(4998, b"4998")).unwrap();
    assert_eq!(
        ["entries", "values"].map(|it| count(server, it, "halfway")),
        ["2", "2"]
    );
}

fn count(server: &Postgres, table: &str, ledger: &str) -> String {
    server
        .sql(&format!(
            "SELECT count(*) FROM vsl.{table} WHERE ledger = '{ledger}'"
        ))
        .unwrap()
}
