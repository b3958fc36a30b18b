//! Pages of entries.

use std::ops::ControlFlow;

use serde_json::{Value, json};
use vsl_ledger::store::{Source as _, Store as _, StoreError};

use crate::stand_in::{StandIn, ok};

fn page(positions: &[u64], next: impl Into<Value>) -> Value {
    let line = |position| json!({ "position": position, "text": format!("at {position}") });
    json!({ "lines": positions.iter().map(line).collect::<Value>(), "next": next.into() })
}

fn read(server: &StandIn, from: u64) -> Result<Vec<String>, StoreError> {
    let mut lines = Vec::new();
    server.client().read(from, &mut |line| {
        lines.push(String::from_utf8_lossy(line.bytes()).into_owned());
        ControlFlow::Continue(())
    })?;
    Ok(lines)
}

#[test]
fn pages_are_followed_to_the_end_and_nothing_can_be_appended() {
    let server = StandIn::new(|heard| {
        let page = match &heard.head {
            head if head.contains("from=3&") => page(&[5, 9], 20),
            head if head.contains("from=20&") => page(&[20], Value::Null),
            _ => Value::Null,
        };
        Some(ok(&page.to_string()))
    });
    assert_eq!(read(&server, 3).unwrap(), ["at 5", "at 9", "at 20"]);
    assert!(server.client().begin().is_err());
    assert_eq!(server.heard().len(), 2);
}

#[test]
fn a_page_that_leads_nowhere_is_an_error_and_not_the_end() {
    for page in [
        page(&[], 9),
        page(&[5], 5),
        page(&[4], Value::Null),
        page(&[7, 6], Value::Null),
        json!({ "lines": [] }),
    ] {
        let error = read(&StandIn::always(ok(&page.to_string())), 5).unwrap_err();
        assert!(error.to_string().contains("cannot be read"), "{page}");
    }
}

/// Three pages of one line each, with values unless it is asked for none.
fn with_values() -> StandIn {
    StandIn::new(|heard| {
        let from = (0..3).find(|it| heard.head.contains(&format!("from={it}&")))?;
        let mut page = page(&[from], Some(from + 1).filter(|it| *it < 3));
        if !heard.head.contains("values=false") {
            page["lines"][0]["values"] = json!({ "said": format!("said {from}"), "later": 1 });
        }
        Some(ok(&page.to_string()))
    })
}

#[test]
fn values_are_fetched_only_for_a_reader_who_asks() {
    for (asks_from, expected) in [
        (0, &[true, true, true][..]),
        (1, &[true, false, true, true]),
        (3, &[true, false, false]),
    ] {
        let server = with_values();
        let read = server.client().read(0, &mut |line| {
            let position = line.position();
            if position >= asks_from {
                assert_eq!(
                    line.values(position).unwrap().said,
                    Some(format!("said {position}"))
                );
            }
            ControlFlow::Continue(())
        });
        read.unwrap();
        let had_values: Vec<_> = server
            .heard()
            .iter()
            .map(|it| !it.head.contains("values=false"))
            .collect();
        assert_eq!(had_values, expected);
    }
}

#[test]
fn an_archiving_between_two_pages_is_an_error() {
    let server = StandIn::new(|heard| {
        let mut later = page(&[20], Value::Null);
        later["archived"] = 7.into();
        let page = if heard.head.contains("from=0&") {
            page(&[0], 20)
        } else {
            later
        };
        Some(ok(&page.to_string()))
    });
    let error = read(&server, 0).unwrap_err().to_string();
    assert!(
        error.contains("archived while they were being read"),
        "{error}"
    );
}
