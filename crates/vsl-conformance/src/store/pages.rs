//! A store keeps the pages of a governor's state, or says that it does not.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::thread;

use vsl_ledger::store::{HEAD_PAGE, Line, PageChange, Pages, Sidecar};
use vsl_ledger::values::Doomed;

use super::harness::{Checked, Ledgers, Problem, equal, join, require};

const NUMBERS: [u64; 7] = [HEAD_PAGE, 1, 2, 3, 4, 1 << 63, u64::MAX];

pub(super) fn are_the_latest(ledgers: &mut Ledgers<'_>) -> Checked {
    let Some(neighbour) = ledgers.create(&["one"])?.pages() else {
        return Ok(());
    };
    neighbour.change(&change(None, &[(HEAD_PAGE, b"a neighbour")]))?;
    let stores = [ledgers.create(&["one"])?, ledgers.reopen()?];
    let [Some(pages), Some(other)] = stores.map(|it| it.pages()) else {
        return Err(Problem("only some ledgers have pages".to_owned()));
    };
    let every_byte: Vec<u8> = (0..=u8::MAX).collect();
    let long = vec![b'x'; 5 << 20];
    let first: [(_, &[u8]); 6] = [
        (u64::MAX, b"last"),
        (HEAD_PAGE, b"a"),
        (1, &every_byte),
        (2, &long),
        (3, b""),
        (1 << 63, b"half"),
    ];
    let second = PageChange {
        removed: vec![2, 4, u64::MAX],
        ..change(Some(b"a"), &[(HEAD_PAGE, b"b"), (1, b"one")])
    };
    let whole = |expected: &[u8]| PageChange {
        is_whole: true,
        ..change(Some(expected), &[(HEAD_PAGE, b"c"), (4, b"four")])
    };
    let mut held = BTreeMap::new();
    has("a new ledger", &*pages, &held)?;
    for (what, change) in [
        ("a change to absent pages", second.clone()),
        ("the first change", change(None, &first)),
        ("another first change", change(None, &[(HEAD_PAGE, b"z")])),
        ("a second change", second.clone()),
        ("an outdated change", second),
        ("an outdated whole change", whole(b"a")),
        ("a whole change", whole(b"b")),
    ] {
        let is_due = held.get(&HEAD_PAGE) == change.expected.as_ref();
        let is_made = pages.change(&change)?;
        equal(&format!("the result of {what}"), &is_made, &is_due)?;
        if is_due {
            held.retain(|number, _| !change.is_whole && !change.removed.contains(number));
            held.extend(change.written);
        }
        has(&format!("after {what}"), &*pages, &held)?;
        let counted = (held.get(&HEAD_PAGE)).map(|it| (it.clone(), held.len() as u64));
        equal(
            &format!("`compact` after {what}"),
            &pages.compact()?,
            &counted,
        )?;
        has(&format!("another handle after {what}"), &*other, &held)?;
    }
    for _ in 0..2 {
        pages.clear()?;
        has("after `clear`", &*other, &BTreeMap::new())?;
    }
    let is_made = other.change(&change(None, &[(HEAD_PAGE, b"anew")]))?;
    require(is_made, "a change after `clear` was refused")?;
    let held = BTreeMap::from([(HEAD_PAGE, b"a neighbour".to_vec())]);
    has("another ledger", &*neighbour, &held)
}

pub(super) fn stand_apart(ledgers: &mut Ledgers<'_>) -> Checked {
    let store = ledgers.create(&["one"])?;
    let Some(pages) = store.pages() else {
        return Ok(());
    };
    let head = b"0123456789".repeat(60);
    let transaction = store.begin()?;
    pages.change(&change(None, &[(HEAD_PAGE, &head)]))?;
    let mut found = vec![pages.get(HEAD_PAGE)];
    let mut visit = |_: Line<'_>| {
        found.push(pages.get(HEAD_PAGE));
        ControlFlow::Break(())
    };
    transaction.read(0, &mut visit)?;
    let locked = transaction.load(Sidecar::Snapshot)?;
    drop(transaction);
    store.read(0, &mut visit)?;
    for start in [locked, ledgers.reopen()?.load(Sidecar::Snapshot)?] {
        require(
            start.as_deref() == head.get(..512),
            "`Sidecar::Snapshot` should be the first 512 bytes of the head",
        )?;
    }
    // A store need not be able to erase.
    let _ = store.destroy(&Doomed::default());
    found.push(pages.get(HEAD_PAGE));
    found.into_iter().try_for_each(|page| {
        let otherwise = "the head is lost in a transaction or a read, or after `destroy`";
        require(page?.as_ref() == Some(&head), otherwise)
    })
}

/// Each change makes the head one byte longer, so none can be lost unseen.
pub(super) fn changes_take_turns(ledgers: &mut Ledgers<'_>) -> Checked {
    const CHANGES: usize = 10;
    let stores = [ledgers.create(&["one"])?, ledgers.reopen()?];
    let [Some(one), Some(other)] = stores.map(|it| it.pages()) else {
        return Ok(());
    };
    let lengthen = |pages: &dyn Pages| {
        let mut made = 0;
        for round in 0..CHANGES {
            let expected = pages.get(HEAD_PAGE)?;
            let head = vec![0; expected.as_ref().map_or(0, Vec::len) + 1];
            thread::yield_now();
            made += usize::from(pages.change(&PageChange {
                is_whole: round % 3 == 0,
                ..change(expected.as_deref(), &[(HEAD_PAGE, &head)])
            })?);
        }
        Ok(made)
    };
    let made = thread::scope(|scope| {
        let threads = [&one, &other, &one].map(|it| scope.spawn(move || lengthen(&**it)));
        threads.map(join).into_iter().sum::<Checked<usize>>()
    })?;
    require(made >= CHANGES, "changes were refused for no reason")?;
    let length = one.get(HEAD_PAGE)?.map_or(0, |it| it.len());
    equal("the number of changes that lasted", &length, &made)
}

fn change(expected: Option<&[u8]>, written: &[(u64, &[u8])]) -> PageChange {
    PageChange {
        expected: expected.map(<[u8]>::to_vec),
        written: written.iter().map(|it| (it.0, it.1.to_vec())).collect(),
        ..PageChange::default()
    }
}

fn has(what: &str, pages: &dyn Pages, expected: &BTreeMap<u64, Vec<u8>>) -> Checked {
    NUMBERS.into_iter().try_for_each(|number| {
        require(
            pages.get(number)?.as_ref() == expected.get(&number),
            format_args!("{what}: page {number} is wrong"),
        )
    })
}
