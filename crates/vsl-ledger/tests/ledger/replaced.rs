//! A ledger that is broken, cut or replaced under a writer.

use std::fs;

use serde_json::json;
use vsl_ledger::{Cursor, Error, Ledger};

use crate::support::{Scratch, entries, note, notes};

fn first_lines(text: &str, count: usize) -> String {
    text.split_inclusive('\n').take(count).collect()
}

/// A view that has read `text`, which stays in the file.
fn having_read(scratch: &Scratch, text: &str) -> Ledger {
    scratch.set(text);
    let mut ledger = scratch.ledger();
    ledger.catch_up(|_| {}).unwrap();
    ledger
}

#[track_caller]
fn assert_cut(scratch: &Scratch, ledger: &mut Ledger, lost: u64) {
    let before = scratch.text();
    let refusal = ledger.append(note(0));
    assert!(
        matches!(refusal, Err(Error::Cut(entry)) if entry.sequence() == lost),
        "{refusal:?}"
    );
    assert_eq!(scratch.text(), before);
}

#[test]
fn a_broken_ledger_gets_nothing_appended() {
    let (scratch, text) = (Scratch::new("broken"), notes(4));
    let mut earlier = having_read(&scratch, &first_lines(&text, 2));
    let edited = text.replace("\"number\": 2", "\"number\": 9");
    scratch.set(&edited);
    for ledger in [&mut earlier, &mut scratch.ledger()] {
        for _ in 0..2 {
            assert!(matches!(ledger.append(note(0)), Err(Error::Broken(at)) if at.line() == 3));
        }
    }
    assert_eq!(scratch.text(), edited);
}

#[test]
fn a_cut_or_replaced_ledger_is_refused_until_it_is_restored() {
    let (scratch, text) = (Scratch::new("replaced"), notes(4));
    let torn = text[..text.len() - 5].to_owned();
    for other in [
        String::new(),
        first_lines(&text, 3),
        torn,
        notes(2),
        notes(4),
        notes(9),
    ] {
        let mut ledger = having_read(&scratch, &text);
        fs::remove_file(&scratch.path).unwrap();
        scratch.set(&other);
        assert_cut(&scratch, &mut ledger, 3);
        assert_cut(&scratch, &mut ledger, 3);
        ledger.seek(Cursor::default());
        assert_cut(&scratch, &mut ledger, 3);
        scratch.set(other.replace('\n', "\r\n"));
        assert_cut(&scratch, &mut ledger, 3);

        scratch.set(&text);
        assert_eq!(ledger.append(note(4)).unwrap().sequence(), 4);
    }
}

#[test]
fn a_writer_misses_its_own_entries_too() {
    let scratch = Scratch::new("deleted");
    let mut ledger = scratch.ledger();
    ledger.append(note(0)).unwrap();
    fs::remove_file(&scratch.path).unwrap();
    assert!(matches!(ledger.append(note(1)), Err(Error::Cut(_))));
    assert_eq!(scratch.text(), "");
}

#[test]
fn seeking_skips_what_is_trusted_and_forgets_nothing() {
    let (scratch, text) = (Scratch::new("seek"), notes(6));
    let at_2 = having_read(&scratch, &first_lines(&text, 3)).cursor();
    let at_5 = having_read(&scratch, &text).cursor();
    let (mut ledger, mut seen) = (scratch.ledger(), Vec::new());
    ledger.seek(serde_json::from_value(json!(at_2)).unwrap());
    ledger
        .catch_up(|entry| seen.push(entry.sequence()))
        .unwrap();
    assert_eq!((seen, ledger.cursor()), (vec![3, 4, 5], at_5));

    // Back: what was seen must be met again.
    scratch.set(first_lines(&text, 4));
    ledger.seek(at_2);
    assert_cut(&scratch, &mut ledger, 5);

    // Forward, from the start or not: the new tip must be met.
    for count in [0, 2] {
        let mut ledger = having_read(&scratch, &first_lines(&text, count));
        scratch.set(first_lines(&text, 4));
        ledger.seek(at_5);
        assert_cut(&scratch, &mut ledger, 5);
    }

    // Forward onto another chain: the old tip must be met.
    let mut ledger = having_read(&scratch, &notes(2));
    scratch.set(&text);
    ledger.seek(at_5);
    assert_cut(&scratch, &mut ledger, 1);

    // Back onto another chain: so must the new one.
    let mut ledger = having_read(&scratch, &notes(6));
    ledger.seek(at_2);
    assert_cut(&scratch, &mut ledger, 2);
}

#[test]
fn a_damaged_cursor_neither_panics_nor_forks_the_chain() {
    let (scratch, text) = (Scratch::new("damaged-cursor"), notes(3));
    let sound = json!(having_read(&scratch, &text).cursor());
    for (tip, position, lines_before) in [
        (json!(null), json!(1 << 20), 0),
        (sound["tip"].clone(), json!(u64::MAX), 2),
        (sound["tip"].clone(), json!(1), 2),
        (sound["tip"].clone(), sound["position"].clone(), u64::MAX),
    ] {
        scratch.set(&text);
        let cursor = json!({ "tip": tip, "position": position, "lines_before": lines_before, "spelling": "python" });
        let mut ledger = scratch.ledger();
        ledger.seek(serde_json::from_value(cursor).unwrap());
        ledger.append(note(3)).unwrap();
        assert_eq!(entries(&scratch.store()).len(), 4);
    }
}
