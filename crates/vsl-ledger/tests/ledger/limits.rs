//! The limits on a line's length and nesting.

use serde_json::json;
use serde_json::value::RawValue;
use vsl_ledger::{Draft, Error, MAX_LINE_BYTES};

use crate::support::{Bytes, Scratch, break_in, entries, forged, note, notes};

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

fn holding(json: String) -> Draft {
    note(0).with("value", &RawValue::from_string(json).unwrap())
}

#[test]
fn a_line_may_be_as_long_as_the_limit_and_no_longer() {
    let line = notes(1);
    let longest = line.trim_end().to_owned() + &" ".repeat(MAX_LINE_BYTES + 1 - line.len());
    let scratch = Scratch::holding("longest-line", format!("{longest}\n"));
    assert_eq!(entries(&scratch.store()).len(), 1);

    for overlong in [
        format!("{longest} \n"),
        format!("{{{}", " ".repeat(MAX_LINE_BYTES)),
    ] {
        scratch.set(&overlong);
        let error = scratch.ledger().append(note(1)).unwrap_err().to_string();
        assert_eq!(
            error,
            "the chain is broken at line 1: the line is longer than the limit of 64 MiB"
        );
        assert_eq!(
            scratch.path.metadata().unwrap().len(),
            overlong.len() as u64
        );
    }
    scratch.set("");
}

#[test]
fn an_entry_that_would_not_fit_is_refused_and_the_writer_goes_on() {
    let scratch = Scratch::new("longest-entry");
    let mut ledger = scratch.ledger();
    let mut writer = ledger.begin(|_| {}).unwrap();
    let refusal = writer.push(Draft::monitor("x".repeat(MAX_LINE_BYTES - 100), false), 0.0);
    assert!(matches!(refusal, Err(Error::TooLong)));
    writer.push(note(0), 0.0).unwrap();
    writer.commit().unwrap();
    assert_eq!(entries(&scratch.store()).len(), 1);
}

#[test]
fn a_line_may_nest_a_thousand_deep() {
    let line = |depth: usize| forged(&[json!({ "payload": format!("={}", nested(depth - 1)) })]);
    assert_eq!(entries(&Bytes(line(1000))).len(), 1);
    for depth in [1001, 100_000] {
        assert!(break_in(line(depth)).contains("deeper than the limit of 1000 levels"));
    }
    assert!(break_in("{\"a\":".repeat(100_000)).contains("deeper than the limit"));
}

#[test]
fn nothing_is_written_that_a_reader_would_refuse() {
    let scratch = Scratch::new("unreadable");
    let mut ledger = scratch.ledger();
    for (json, reason) in [
        (nested(500), "deeper than the limit of 500 levels"),
        (nested(999), "deeper than the limit of 500 levels"),
        ("1e999".to_owned(), "too large"),
        ("9".repeat(4301), "too long"),
        (r#"{"a":1,"a":2}"#.to_owned(), "appears twice"),
    ] {
        let error = ledger.append(holding(json)).unwrap_err().to_string();
        assert!(
            error.starts_with("invalid entry") && error.contains(reason),
            "{error}"
        );
    }
    assert_eq!(scratch.text(), "");
    ledger.append(holding(nested(499))).unwrap();
    ledger.append(holding("9".repeat(4300))).unwrap();
    assert_eq!(entries(&scratch.store()).len(), 2);
}
