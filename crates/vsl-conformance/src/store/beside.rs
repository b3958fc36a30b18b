//! A store keeps values and seals beside its lines and can remove them, or says that it keeps none.

use std::ops::{ControlFlow, Range};

use vsl_ledger::store::{Line, Source, Store, StoreError};
use vsl_ledger::values::{Doomed, Ranges, Values};

use super::harness::{Checked, Ledgers, equal, holds, read, require};

/// Enough entries to cross a page.
const ENTRIES: u64 = 2500;

/// A seal's header, which no erasure touches, and what it holds of two entries.
const SEAL: &str = "{}\n3 entry {}\n3 said [3]\n3 keyed [3]\n6 state-said [6]\n6 state-keyed [6]\n";

pub(super) fn values_are_kept(ledgers: &mut Ledgers<'_>) -> Checked {
    let store = ledgers.create(&[])?;
    let is_kept = write(&*store, 0..ENTRIES)?;
    let kept = |sequence| {
        if is_kept {
            values_of(sequence)
        } else {
            Values::default()
        }
    };
    let mut dropped = store.begin()?;
    dropped.keep_values(ENTRIES, &values_of(ENTRIES + 1))?;
    dropped.append(b"dropped")?;
    drop(dropped);
    write(&*ledgers.reopen()?, ENTRIES..ENTRIES + 5)?;
    has_values("the store", &*store, kept)?;
    has_values("a transaction", &*store.begin()?, kept)?;

    // An outcome looks back at its decision.
    let lines = read(&*store, 0)?;
    let transaction = store.begin()?;
    for (position, _) in lines.iter().rev().step_by(251) {
        values_from("a look back", &*transaction, *position, 1, kept)?;
    }
    drop(transaction);
    let other = ledgers.create(&["0", "1", "2"])?;
    has_values("a new ledger", &*other, |_| Values::default())
}

pub(super) fn seals_are_kept(ledgers: &mut Ledgers<'_>) -> Checked {
    let store = ledgers.create(&["0"])?;
    store.begin()?.keep_seal(1, b"dropped");
    let long = [b"\0\xff \r\n".as_slice(), &vec![b'x'; 1 << 20]].concat();
    let expected = [(7, long), (70, SEAL.into())];
    for (entries, seal) in expected {
        let expected = keep_seal(&*store, entries, &seal)?.then_some(seal);
        let found = [
            seal_of(&*ledgers.reopen()?, entries)?,
            seal_of(&*store.begin()?, entries)?,
        ];
        require(
            found.iter().all(|it| *it == expected),
            "a seal is not the one that was kept",
        )?;
    }
    equal("a dropped seal", &seal_of(&*store, 1)?, &None)?;
    equal(
        "a new ledger's seal",
        &seal_of(&*ledgers.create(&["0"])?, 70)?,
        &None,
    )
}

pub(super) fn seal_stamps_follow(ledgers: &mut Ledgers<'_>) -> Checked {
    let store = ledgers.create(&["0"])?;
    let mut stamps = vec![store.seal_stamp(7)];
    for seal in [SEAL.to_owned(), SEAL.replace("[6]", "[7]")] {
        keep_seal(&*store, 7, seal.as_bytes())?;
        let stamp = ledgers.reopen()?.seal_stamp(7);
        require(
            stamp.is_none() || !stamps.contains(&stamp),
            "the stamp stayed when the seal changed",
        )?;
        equal("another handle's stamp", &store.seal_stamp(7), &stamp)?;
        let header = seal.lines().next().map(vsl_ledger::Digest::of);
        let digest = store.seal_digest(7);
        equal("the seal's digest", &digest.or(header), &header)?;
        stamps.push(stamp);
    }
    Ok(())
}

pub(super) fn erasing_is_exact(ledgers: &mut Ledgers<'_>) -> Checked {
    let other = ledgers.create(&[])?;
    let store = ledgers.create(&[])?;
    if !write(&*other, 0..8)? || !write(&*store, 0..ENTRIES)? {
        return Ok(());
    }
    let has_seal =
        keep_seal(&*store, 7, SEAL.as_bytes())? && keep_seal(&*other, 7, SEAL.as_bytes())?;
    store.save_snapshot(b"a snapshot")?;
    // This gives a cache its chance.
    let transaction = store.begin()?;
    has_values("before an erasure", &*transaction, values_of)?;
    transaction.commit()?;

    let mut doomed = Doomed {
        said: (0..ENTRIES)
            .filter(|it| *it == 3 || (*it > 6 && it % 7 < 6))
            .collect(),
        keyed: Ranges::from(6..40),
    };
    doomed.keyed.add(&Ranges::from(ENTRIES - 9..u64::MAX));
    let left = |sequence| {
        let mut values = values_of(sequence);
        values.destroy(sequence, &doomed);
        values
    };
    for what in ["after an erasure", "after it was repeated"] {
        ledgers.reopen()?.destroy(&doomed)?;
        has_values(what, &*store, left)?;
        has_values(&format!("a transaction {what}"), &*store.begin()?, left)?;
    }
    require(
        store.load_snapshot().is_none(),
        "the snapshot outlasts an erasure",
    )?;
    if has_seal {
        let left = b"{}\n3 entry {}\n3 keyed [3]\n6 state-said [6]\n";
        require(
            seal_of(&*store, 7)?.is_some_and(|it| it == left),
            "a seal should lose just the erased values",
        )?;
        require(
            seal_of(&*other, 7)?.is_some_and(|it| it == SEAL.as_bytes()),
            "another ledger's seal was changed",
        )?;
    }
    holds("the lines", &*store, &numbers(0..ENTRIES))?;
    has_values("another ledger", &*other, values_of)
}

pub(super) fn archiving_keeps_the_rest(ledgers: &mut Ledgers<'_>) -> Checked {
    let (store, first) = (ledgers.create(&[])?, ENTRIES - 100);
    let has_values_apart = write(&*store, 0..ENTRIES)?;
    let kept = |sequence| {
        if has_values_apart {
            values_of(sequence)
        } else {
            Values::default()
        }
    };
    if !keep_seal(&*store, 7, b"old")? || !keep_seal(&*store, first, b"new")? {
        return Ok(());
    }
    let line = first.to_string();
    let position = || -> Checked<u64> {
        let found = read(&*store, 0)?
            .into_iter()
            .find(|it| it.1 == line.as_bytes());
        Ok(found.unwrap_or_default().0)
    };
    let refused = store.drop_before(first, Line::new(position()?, b"another line"));
    require(
        refused.is_err(),
        "`drop_before` took a line that is not there",
    )?;
    holds("after a refusal", &*store, &numbers(0..ENTRIES))?;

    for what in ["after an archiving", "after it was repeated"] {
        (ledgers.reopen()?).drop_before(first, Line::new(position()?, line.as_bytes()))?;
        holds(what, &*store, &numbers(first..ENTRIES))?;
        holds(
            &format!("a transaction {what}"),
            &*store.begin()?,
            &numbers(first..ENTRIES),
        )?;
    }
    write(&*store, ENTRIES..ENTRIES + 5)?;
    holds("after more lines", &*store, &numbers(first..ENTRIES + 5))?;
    has_values("after more lines", &*store, kept)?;
    let archived = beside_first(&*store, |line| line.values(first - 1))?;
    equal("an archived entry's values", &archived, &Values::default())?;
    equal("an older seal", &seal_of(&*store, 7)?, &None)?;
    equal(
        "the seal",
        &seal_of(&*store, first)?,
        &Some(b"new".to_vec()),
    )
}

/// Some entries have both parts, some one and some none, and two are longer than a page.
fn values_of(sequence: u64) -> Values {
    let padding = if matches!(sequence, 21 | 23) {
        5 << 20
    } else {
        0
    };
    let text = |part| {
        format!(
            "[\"{part} é 😀 \\u0000  {sequence}{}\"]",
            "x".repeat(padding)
        )
    };
    Values {
        said: (!sequence.is_multiple_of(4)).then(|| text("said")),
        keyed: sequence.is_multiple_of(3).then(|| text("keyed")),
    }
}

/// Each line is its sequence.
fn numbers(sequences: Range<u64>) -> Vec<String> {
    sequences.map(|it| it.to_string()).collect()
}

/// Says whether the store keeps the values.
fn write(store: &dyn Store, sequences: Range<u64>) -> Checked<bool> {
    let (mut transaction, mut is_kept) = (store.begin()?, true);
    for sequence in sequences {
        is_kept &= transaction.keep_values(sequence, &values_of(sequence))?;
        transaction.append(sequence.to_string().as_bytes())?;
    }
    transaction.commit()?;
    Ok(is_kept)
}

fn keep_seal(store: &dyn Store, entries: u64, seal: &[u8]) -> Checked<bool> {
    let mut transaction = store.begin()?;
    let is_kept = transaction.keep_seal(entries, seal);
    transaction.commit()?;
    Ok(is_kept)
}

fn seal_of(source: &dyn Source, entries: u64) -> Checked<Option<Vec<u8>>> {
    beside_first(source, |line| line.seal(entries))
}

fn beside_first<T: Default>(
    source: &dyn Source,
    ask: impl Fn(Line<'_>) -> Result<T, StoreError>,
) -> Checked<T> {
    let mut found = Ok(T::default());
    source.read(0, &mut |line| {
        found = ask(line);
        ControlFlow::Break(())
    })?;
    Ok(found?)
}

fn has_values(what: &str, source: &dyn Source, expected: impl Fn(u64) -> Values) -> Checked {
    values_from(what, source, 0, u64::MAX, expected)
}

/// Requires the `expected` values beside at most `count` lines.
fn values_from(
    what: &str,
    source: &dyn Source,
    position: u64,
    mut count: u64,
    expected: impl Fn(u64) -> Values,
) -> Checked {
    let check = |line: Line<'_>| {
        let sequence = str::from_utf8(line.bytes())?.parse()?;
        require(
            line.values(sequence)? == expected(sequence),
            format_args!("{what}: entry {sequence} has the wrong values"),
        )
    };
    let mut checked = Ok(());
    source.read(position, &mut |line| {
        (checked, count) = (check(line), count.saturating_sub(1));
        if checked.is_ok() && count > 0 {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    })?;
    checked
}
