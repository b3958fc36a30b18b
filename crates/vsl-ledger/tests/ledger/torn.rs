//! Writes that were interrupted.

use std::fs;

use serde_json::{Value, json};
use vsl_ledger::{Digest, Entry, GOVERNOR_IDENTITY, Torn, read, verify};

use crate::support::{Bytes, Scratch, break_in, entries, forged, note, notes, written};

fn repair_in(entry: &Entry) -> Value {
    assert_eq!(entry.identity_key(), GOVERNOR_IDENTITY);
    serde_json::from_str(entry.record().unwrap().body_of("repair").unwrap().json()).unwrap()
}

#[test]
fn a_cut_at_any_byte_is_torn_or_whole_and_the_next_writer_repairs_it() {
    let odd =
        json!({ "text": "é😀\"\\\n", "numbers": [-1.5e-9, -7], "rest": [true, false, null, {}] });
    let text = written([note(0), note(1).with("odd", &odd)]);
    for cut in 0..=text.len() {
        let kept = &text[..cut];
        let scratch = Scratch::holding("cut", kept);
        let is_whole = kept.is_empty() || kept.ends_with('\n') || text[cut..].starts_with('\n');
        let (whole, tail) = kept.split_at(if is_whole {
            cut
        } else {
            kept.rfind('\n').map_or(0, |end| end + 1)
        });
        let count = whole.lines().count();

        let chain = scratch.verify();
        assert!(chain.is_intact(), "{kept}");
        assert_eq!(chain.entries(), count as u64);
        let torn = chain.torn().map(|torn| (torn.line(), torn.bytes()));
        assert_eq!(torn, (!is_whole).then_some((count as u64 + 1, tail.len())));

        let added = scratch.ledger().append(note(9)).unwrap();
        let entries = entries(&scratch.store());
        assert!(scratch.text().starts_with(whole) && scratch.verify().torn().is_none());
        assert_eq!(entries[count + usize::from(!is_whole)..], [added]);
        assert_eq!(
            fs::read_to_string(scratch.beside("torn")).ok(),
            (!is_whole).then(|| format!("{tail}\n"))
        );
        if !is_whole {
            let torn =
                json!({ "line": count + 1, "bytes": tail.len(), "sha256": Digest::of(tail) });
            assert_eq!(
                repair_in(&entries[count]),
                json!({ "kept_in": "ledger.jsonl.torn", "torn": torn })
            );
        }
    }
}

#[test]
fn so_is_a_cut_in_what_only_other_writers_write_or_one_padded_with_zeros() {
    let line = forged(&[json!({ "payload": ["=NaN", "=-Infinity", "é😀"] })]);
    for cut in 1..line.len() {
        for zeros in [0, 1, 600] {
            let chain =
                verify(&Bytes([&line.as_bytes()[..cut], &vec![0; zeros]].concat())).unwrap();
            let is_whole = cut == line.len() - 1 && zeros == 0;
            assert_eq!(
                (chain.is_intact(), chain.torn().is_none()),
                (true, is_whole),
                "{cut} {zeros}"
            );
        }
    }
    let zeros = verify(&Bytes(line + "\0\0\0")).unwrap();
    assert_eq!(
        (zeros.entries(), zeros.torn().map(Torn::bytes)),
        (1, Some(3))
    );
}

#[test]
fn damage_that_no_interruption_explains_is_a_break() {
    let text = notes(2);
    let unterminated = text.trim_end();
    for damaged in [
        format!("{}\n", &text[..text.len() - 9]).into_bytes(),
        unterminated
            .replace("\"number\": 1", "\"number\": 2")
            .into_bytes(),
        [unterminated.as_bytes(), b"\xc3"].concat(),
        [unterminated.as_bytes(), b"\xc3\0"].concat(),
        [notes(1).as_bytes(), b"{ nonsense \xc3"].concat(),
        [notes(1).as_bytes(), b"nonsense"].concat(),
    ] {
        assert!(break_in(&damaged).starts_with("line 2: "));
        let scratch = Scratch::holding("not-torn", &damaged);
        assert!(scratch.ledger().append(note(2)).is_err());
        assert_eq!(fs::read(&scratch.path).unwrap(), damaged);
    }
}

#[test]
fn a_repair_that_fails_or_is_dropped_is_still_owed() {
    let text = notes(1) + "{\"caused";
    let scratch = Scratch::holding("repair-owed", &text);
    let mut ledger = scratch.ledger();
    let mut writer = ledger.begin(|_| {}).unwrap();
    assert!(writer.repair(1.0).unwrap().is_some());
    drop(writer);
    assert_eq!(scratch.text(), text);

    let mut writer = ledger.begin(|_| {}).unwrap();
    assert!(writer.push(note(1), f64::NAN).is_err());
    assert_eq!(writer.push(note(1), 1.0).unwrap().sequence(), 2);
    writer.commit().unwrap();
    assert_eq!(repair_in(&entries(&scratch.store())[1])["torn"]["bytes"], 8);
}

#[test]
fn a_reader_is_not_misled_by_a_repair_that_overtakes_it() {
    // Longer than any buffer, so that the reader comes back to the file for the rest of it.
    let torn = format!("{{\"caused_by\": \"{}", "x".repeat(1 << 20));
    let scratch = Scratch::holding("repair-overtakes", notes(1) + &torn);
    let long = note(1).with("text", &"y".repeat(1 << 19));
    let chain = read(&scratch.store(), |_| {
        scratch.ledger().append(long.clone()).unwrap();
    })
    .unwrap();
    assert_eq!(
        (chain.broken(), chain.torn().map(Torn::bytes)),
        (None, Some(torn.len()))
    );
    assert_eq!(entries(&scratch.store()).len(), 3);
}
