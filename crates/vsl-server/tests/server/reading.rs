//! Entries and events.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};
use vsl_governor::Signer as _;
use vsl_ledger::store::Store as _;
use vsl_ledger::values::Doomed;
use vsl_ledger::{Draft, EntryType, Ledger};

use crate::support::{Rig, key, pay, text, tokens, with_member};

async fn pages(rig: &Rig, limit: usize) -> Vec<Vec<String>> {
    let (mut pages, mut next) = (Vec::new(), json!(0));
    while !next.is_null() {
        let reply = rig
            .get("audrey", &format!("/v1/entries?from={next}&limit={limit}"))
            .await;
        let page = reply.is(200).json();
        let lines = page["lines"].as_array().unwrap().iter();
        pages.push(
            lines
                .map(|line| text(line, "text").to_owned() + "\n")
                .collect(),
        );
        next = page["next"].clone();
    }
    pages
}

async fn events(rig: &Rig, query: &str) -> Vec<Value> {
    let reply = rig
        .get("audrey", &format!("/v1/events{query}"))
        .await
        .is(200);
    reply.json()["events"].as_array().unwrap().clone()
}

fn newest(rig: &Rig, count: usize) -> Vec<Value> {
    rig.record().into_iter().rev().take(count).collect()
}

#[tokio::test]
async fn a_file_is_read_as_it_is_stored_less_a_torn_write() {
    let rig = Rig::start().await;
    rig.fill(4);
    let (all, saved) = (
        newest(&rig, 50),
        format!("\u{feff}{}\r\n", rig.ledger().replace('\n', "\r\n")),
    );
    for file in [
        saved.clone(),
        saved.trim_end().to_owned(),
        format!("{saved}{{\"torn"),
    ] {
        fs::write(rig.file.path(), &file).unwrap();
        let read = pages(&rig, 2).await;
        assert_eq!(read.len(), 3);
        assert_eq!(read.concat().concat().trim_end(), saved.trim_end());
        assert_eq!(events(&rig, "").await.last(), all.last());
    }
    fs::write(rig.file.path(), b"\xff\n").unwrap();
    rig.get("audrey", "/v1/entries")
        .await
        .refuses(409, "not UTF-8");
    rig.get("audrey", "/v1/events")
        .await
        .refuses(503, "vsl verify");
    for query in ["limit=0", "from=-1", "form=1"] {
        rig.get("audrey", &format!("/v1/entries?{query}"))
            .await
            .refuses(400, "query");
    }
}

#[tokio::test]
async fn a_long_ledger_costs_only_its_end() {
    let rig = Rig::start().await;
    rig.fill(2500);
    rig.decide("ann", &json!({ "tool": "unlisted" })).await;
    let record = newest(&rig, 200);
    for (query, count, most_lines) in [
        ("?limit=3", 3, 100),
        ("", 50, 250),
        ("?limit=999", 200, 800),
    ] {
        rig.faults.lines_read.store(0, SeqCst);
        assert_eq!(events(&rig, query).await, record[..count]);
        let read = rig.faults.lines_read.load(SeqCst);
        assert!(read < most_lines, "{query}: {read}");
    }
    let sizes: Vec<_> = pages(&rig, 5000).await.iter().map(Vec::len).collect();
    assert_eq!(sizes[..2], [1000, 1000]);

    let start: String = rig.ledger().split_inclusive('\n').take(5).collect();
    fs::write(rig.file.path(), start).unwrap();
    assert_eq!(events(&rig, "?limit=1").await, newest(&rig, 1));
}

#[tokio::test]
async fn large_entries_shorten_a_reply() {
    let rig = Rig::start().await;
    rig.fill(1);
    let mut ledger = Ledger::new(Arc::new(rig.file.clone()));
    for _ in 0..4 {
        let large = Draft::gate("other", &"x".repeat(3 << 19), true).unwrap();
        ledger.append(large).unwrap();
    }
    assert_eq!(
        pages(&rig, 1000)
            .await
            .iter()
            .map(Vec::len)
            .collect::<Vec<_>>(),
        [5, 1]
    );
    assert_eq!(events(&rig, "").await.len(), 2);
}

#[tokio::test]
async fn a_forged_approval_is_shown_as_forged() {
    let rig = Rig::bare(&with_member(), |server| server.tokens(tokens())).await;
    rig.decide("ann", &pay(500)).await;
    assert_eq!(events(&rig, "").await[1]["event"], "note");
    // The same approval, as a ledger without members records it.
    let lax = Rig::start().await;
    let request = &lax.decide("ann", &pay(500)).await["approval_id"];
    lax.post("dana", "/v1/approve", &json!({ "approval_id": request }))
        .await
        .is(200);
    let approval: Value = lax.ledger().lines().last().unwrap().parse().unwrap();
    let forged = Draft::new(EntryType::HumanAuthorisedTransition, "ann")
        .with("vsl", &approval["payload"]["vsl"]);
    Ledger::new(Arc::new(rig.file.clone()))
        .append(forged)
        .unwrap();

    assert_eq!(rig.record().last().unwrap()["event"], "note");
    assert_eq!(events(&rig, "").await[0]["event"], "unauthorised");
    rig.fill(1);
    let shown = events(&rig, "?limit=2").await;
    assert_eq!(
        [&shown[0]["event"], &shown[1]["event"]],
        ["decision", "unauthorised"]
    );
}

#[tokio::test]
async fn a_signature_is_shown_as_one_only_where_it_was_checked() {
    let rig = Rig::bare(&with_member(), |server| server.tokens(tokens())).await;
    rig.fill(1);
    let mut grant = json!({ "agent": "ann", "tools": ["pay"], "seconds": 60 });
    let asked = rig.post("dana", "/v1/grant", &grant).await.is(428).json();
    let statement = text(&asked, "statement");
    let signature = key().sign(statement.as_bytes()).unwrap();
    grant["signed"] = json!({ "statement": statement, "signature": signature });
    rig.post("dana", "/v1/grant", &grant).await.is(200);
    let checked = json!([{ "name": "dana", "identified": "signature" }]);
    for query in ["", "?limit=1"] {
        assert_eq!(events(&rig, query).await[0]["people"], checked);
    }
    // The same record, where no member's key could have checked it.
    let lax = Rig::start().await;
    lax.fill(1);
    let signed: Value = rig.ledger().lines().last().unwrap().parse().unwrap();
    let copied = Draft::new(EntryType::HumanAuthorisedTransition, "vsl:governor")
        .with("vsl", &signed["payload"]["vsl"]);
    Ledger::new(Arc::new(lax.file.clone()))
        .append(copied)
        .unwrap();
    assert_eq!(lax.record().last().unwrap()["people"], checked);
    for query in ["", "?limit=1"] {
        let shown = &events(&lax, query).await[0];
        assert!(
            shown["event"] == "note" && shown["people"] != checked,
            "{shown}"
        );
    }
}

/// A forged act makes the server keep events between requests.
#[tokio::test]
async fn no_event_outlasts_its_values_in_a_cache() {
    let rig = Rig::bare(&with_member(), |server| server.tokens(tokens())).await;
    let mut action = pay(1);
    action["args"]["to"] = "ann@example.org".into();
    rig.decide("ann", &action).await;
    let mut ledger = Ledger::new(Arc::new(rig.file.clone()));
    let erasure = json!({ "by": [], "reason": "asked", "records": [[0, 0]] });
    let erasure =
        Draft::new(EntryType::HumanAuthorisedTransition, "ann").with_record("erasure", &erasure);
    let shows = async || {
        json!(events(&rig, "").await)
            .to_string()
            .contains("ann@example.org")
    };
    ledger.append(erasure.clone()).unwrap();
    assert_eq!(events(&rig, "").await[0]["event"], "unauthorised");
    assert!(shows().await);

    let said = (1..u64::MAX).into();
    rig.file
        .destroy(&Doomed {
            said,
            ..Doomed::default()
        })
        .unwrap();
    ledger.append(erasure).unwrap();
    assert!(!shows().await);
}
