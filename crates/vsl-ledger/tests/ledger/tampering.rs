//! Edits to a ledger.

use serde_json::json;
use vsl_ledger::{read, verify};

use crate::support::{Bytes, break_in, entries, forged, note, notes, written};

#[test]
fn every_edit_of_one_byte_is_caught_or_changes_no_value() {
    let odd = note(0).with("odd", &json!(["é😀", 1e-7, -0.0, 0.1, 0, true]));
    let text = written([odd.decision("d"), note(1)]).into_bytes();
    let original = entries(&Bytes(&text));
    let mut harmless = 0;
    for at in 0..text.len() {
        let flips = (0..8).map(|bit| text[at] ^ (1 << bit));
        let mut edits = vec![[&text[..at], &text[at + 1..]].concat()];
        for byte in flips
            .chain(*b"\0\n \"\\09-e}\xc3")
            .filter(|byte| *byte != text[at])
        {
            edits.push([&text[..at], &[byte], &text[at + 1..]].concat());
        }
        edits.extend(b"0 -".map(|byte| [&text[..at], &[byte], &text[at..]].concat()));
        for edited in edits {
            let mut seen = Vec::new();
            let chain = read(&Bytes(&edited), |entry| seen.push(entry.clone())).unwrap();
            let shown = String::from_utf8_lossy(&edited);
            assert!(original.starts_with(&seen), "{shown}");
            // Only a zero for the last line feed looks like a power cut.
            assert_eq!(chain.torn().is_some(), edited.ends_with(b"\0"), "{shown}");
            if chain.is_intact() && chain.torn().is_none() {
                assert_eq!(seen, original, "{shown}");
                harmless += 1;
            }
        }
    }
    assert!(harmless > 0, "spacing is not hashed");
}

#[test]
fn an_added_or_doubled_key_is_reported_with_its_line() {
    let text = notes(2);
    let (first, second) = text.split_at(text.find('\n').unwrap() + 1);
    for (before, added, reason) in [
        (
            "\"caused_by\"",
            "\"approved\": true, ",
            "a key, \"approved\", that its hash does not cover",
        ),
        ("\"caused_by\"", "\"note\": null, ", "a key, \"note\", that"),
        ("\"caused_by\"", "\"zone\": 1, ", "a key, \"zone\", that"),
        (
            "\"caused_by\"",
            "\"\\u001b[2J\": 1, ",
            "a key, \"\\\\u001b[2J\", that",
        ),
        (
            "\"caused_by\"",
            "\"caused_by\": null, ",
            "the key \"caused_by\" appears twice",
        ),
        (
            "\"caused_by\"",
            "\"p\\u0061yload\": {}, ",
            "the key \"payload\" appears twice",
        ),
        (
            "\"number\"",
            "\"number\": 7, ",
            "the key \"number\" appears twice",
        ),
        ("\"number\"", "\"more\": 7, ", "does not match its hash"),
    ] {
        let found = break_in(format!(
            "{first}{}",
            second.replace(before, &format!("{added}{before}"))
        ));
        assert!(
            found.starts_with("line 2: ") && found.contains(reason),
            "{found}"
        );
    }
}

#[test]
fn entries_cannot_be_removed_repeated_moved_or_borrowed() {
    let (text, other) = (notes(3), notes(3));
    let [a, b, c] = text.lines().collect::<Vec<_>>().try_into().unwrap();
    let borrowed = other.lines().nth(1).unwrap();
    for (lines, expected) in [
        (vec![b, c], "line 1: entry 1 stands where entry 0 should"),
        (vec![a, c], "line 2: entry 2 stands where entry 1 should"),
        (
            vec![a, b, b, c],
            "line 3: entry 1 stands where entry 2 should",
        ),
        (
            vec![a, "", c, b],
            "line 3: entry 2 stands where entry 1 should",
        ),
        (
            vec![a, borrowed, c],
            "line 2: the entry's `prev_hash` is not",
        ),
    ] {
        let found = break_in(lines.join("\n"));
        assert!(found.starts_with(expected), "{found}");
    }
}

#[test]
fn a_right_hash_does_not_make_a_line_an_entry() {
    for (changes, reason) in [
        (json!({ "entry_type": "monitor" }), "not one of the seven"),
        (json!({ "entry_type": ["MONITOR"] }), "not one of the seven"),
        (json!({ "sequence": "0" }), "not a whole number"),
        (json!({ "sequence": 0.0 }), "not a whole number"),
        (json!({ "sequence": -1 }), "not a whole number"),
        (
            json!({ "sequence": u64::MAX }),
            "stands where entry 0 should",
        ),
        (json!({ "prev_hash": null }), "`prev_hash` is not"),
    ] {
        assert!(break_in(forged(&[changes])).contains(reason), "{reason}");
    }
    for line in ["{}\n", "7\n", "null\n", &format!("[{}]\n", notes(1).trim())] {
        assert_eq!(
            break_in(line),
            "line 1: the line is not a ledger entry: it has no `entry_hash`"
        );
    }
}

#[test]
fn only_a_checkpoint_shows_a_cut_tail_or_a_chain_hashed_anew() {
    let text = notes(11);
    let checkpoint = entries(&Bytes(&text))[9].checkpoint();
    for intact in [text.split_inclusive('\n').take(6).collect(), notes(11)] {
        assert!(verify(&Bytes(&intact)).unwrap().is_intact());
        let held = entries(&Bytes(intact));
        assert!(held.iter().all(|entry| entry.checkpoint() != checkpoint));
    }
}
