//! A store keeps what it is given.

use super::harness::{Checked, Ledgers, commit, equal, holds, require};

pub(super) fn ledgers_start_empty(ledgers: &mut Ledgers<'_>) -> Checked {
    let first = ledgers.create(&["one"])?;
    let second = ledgers.create(&[])?;
    holds("a second ledger", &*second, &[""; 0])?;
    commit(&*second, &["two"])?;
    holds("the first ledger", &*first, &["one"])
}

/// There are enough lines to cross a page, and text order differs from theirs.
pub(super) fn order_is_kept(ledgers: &mut Ledgers<'_>) -> Checked {
    let store = ledgers.create(&[])?;
    let lines: Vec<_> = (0..2500)
        .map(|number| (number * 7 % 1000).to_string())
        .collect();
    for batch in lines.chunks(1200) {
        commit(&*store, batch)?;
    }
    holds("the store", &*store, &lines)?;
    holds("a transaction", &*store.begin()?, &lines)
}

pub(super) fn bytes_are_exact(ledgers: &mut Ledgers<'_>) -> Checked {
    let store = ledgers.create(&[])?;
    let every_byte: Vec<u8> = (0..=u8::MAX).filter(|byte| *byte != b'\n').collect();
    let long = vec![b'x'; 17 << 20];
    let lines = [
        "\u{feff}é e\u{301} 😀 \u{2028}".as_bytes(),
        br#"{"b": 1.0, "a": 1E3, "a": "\u0000\ud800", "c": NaN}"#,
        b" \tspaces \r",
        b"",
        &every_byte,
        &long,
    ];
    commit(&*store, &lines)?;
    holds("the store", &*store, &lines)?;
    holds("a transaction", &*store.begin()?, &lines)
}

pub(super) fn lines_survive_reopening(ledgers: &mut Ledgers<'_>) -> Checked {
    drop(ledgers.create(&["one"])?);
    let (store, other) = (ledgers.reopen()?, ledgers.reopen()?);
    holds("a reopened store", &*store, &["one"])?;
    commit(&*other, &["two"])?;
    holds("a handle that was already open", &*store, &["one", "two"])?;
    commit(&*store, &["three"])?;
    holds("the other handle", &*other, &["one", "two", "three"])
}

pub(super) fn snapshot_is_the_latest(ledgers: &mut Ledgers<'_>) -> Checked {
    let store = ledgers.create(&["one"])?;
    for snapshot in [&b"a first, longer snapshot"[..], b"\0\xff\n"] {
        store.save_snapshot(snapshot)?;
        for loaded in [store.load_snapshot(), ledgers.reopen()?.load_snapshot()] {
            // A store need not keep one.
            require(
                loaded.is_none_or(|loaded| loaded == snapshot),
                "the snapshot is not the one last saved",
            )?;
        }
    }
    holds("after a snapshot", &*store, &["one"])?;
    equal(
        "a new ledger's snapshot",
        &ledgers.create(&[])?.load_snapshot(),
        &None,
    )
}

pub(super) fn looking_creates_nothing(ledgers: &mut Ledgers<'_>) -> Checked {
    let store = ledgers.unwritten()?;
    let is_absent = || match store.begin_existing() {
        Err(error) if !error.is_absent() => Err(error),
        // A store need not report that a ledger is absent.
        begun => Ok(begun.is_err()),
    };
    require(
        is_absent()? == is_absent()?,
        "`begin_existing` created the ledger",
    )?;
    commit(&*store, &["one"])?;
    let mut transaction = ledgers.reopen()?.begin_existing()?;
    holds("an existing ledger", &*transaction, &["one"])?;
    transaction.append(b"two")?;
    transaction.commit()?;
    holds("after `begin_existing`", &*store, &["one", "two"])
}
