//! Short bodies that would make large trees.

use futures::StreamExt as _;
use futures::stream::FuturesUnordered;
use serde_json::json;

use crate::support::{Rig, head, limits, pay, rest, text};

/// About 250,000 of these reach the limit of a request, and 70,000 that of another body.
fn objects(count: usize) -> String {
    format!("[{}0]", r#"{"":0},"#.repeat(count))
}

fn look(args: &str) -> String {
    format!(r#"{{"tool":"look","args":{{"a":{args}}}}}"#)
}

#[tokio::test]
async fn a_heavy_body_gets_413_and_text_weighs_nothing() {
    let rig = Rig::start().await;
    let heavy = objects(140_000);
    // The governor reads both of these, and serde_json neither.
    let deep = format!("{}{heavy}{}", "[".repeat(125), "]".repeat(125));
    let after_a_number = format!("[1{},{heavy}]", "0".repeat(400));
    let twice = |args: &str| format!("{}\n", look(args)).repeat(2);
    for (who, path, body) in [
        ("ann", "/v1/batch", twice(&deep)),
        ("ann", "/v1/batch", twice(&after_a_number)),
        (
            "ann",
            "/v1/batch",
            twice(&format!(r#"["\\","\"",{heavy}]"#)),
        ),
        ("ann", "/v1/batch", twice(&objects(300)).repeat(450)),
        ("ann", "/v1/batch", format!("\"\n{}", twice(&heavy))),
        ("ann", "/v1/coverage", heavy.clone()),
        ("dana", "/v1/halt", look(&heavy)),
    ] {
        rig.post(who, path, &body).await.refuses(413, "64 MiB");
    }
    assert_eq!(rig.ledger(), "");
    let quoted = rig
        .post("ann", "/v1/decide", &look(&json!(heavy).to_string()))
        .await;
    assert_eq!(quoted.json()["verdict"], "allow");
}

#[tokio::test]
async fn one_request_is_held_to_the_limit_of_values_alone() {
    let rig = Rig::start().await;
    for (count, verdict) in [(249_990, "allow"), (250_000, "deny"), (1_000_000, "deny")] {
        let reply = rig.post("ann", "/v1/decide", &look(&objects(count))).await;
        assert_eq!(reply.is(200).json()["verdict"], verdict);
    }
}

#[tokio::test]
async fn an_outcome_with_a_heavy_result_goes_on_record_without_it() {
    let rig = Rig::start().await;
    let heavy = objects(250_000);
    for (round, (path, odd)) in [
        ("/v1/outcomes", "NaN"),
        ("/v1/batch", "0"),
        ("/v1/batch", "1"),
    ]
    .into_iter()
    .enumerate()
    {
        let mut action = pay(100);
        (action["agent"], action["call_id"]) = ("Infinity".into(), round.to_string().into());
        let id = text(&rig.decide("runner", &action).await, "decision_id").to_owned();
        let subject = match odd {
            "1" => format!(r#""outcome_of":{{"agent":"Infinity","call_id":"{round}"}}"#),
            _ => format!(r#""outcome":"{id}""#),
        };
        let outcome = format!(
            r#"{{{subject},"ok":true,"result":{{"charged":1,"odd":{odd},"rows":{heavy}}}}}"#
        );
        assert_eq!(
            rig.post("runner", path, &outcome).await.json()["recorded"],
            id
        );
    }
    // Nothing was read of the results, so no charge was lowered.
    assert_eq!(rig.spent(), "300");
}

#[tokio::test]
async fn an_outcome_past_the_limit_of_size_goes_on_record_without_its_result() {
    let rig = Rig::with(|server| server.limits(limits(|it| it.body_bytes = 100_000))).await;
    let action = json!({ "agent": "a", "tool": "pay", "args": { "amount": 100 } });
    let outcome = async || {
        let id = &rig.decide("runner", &action).await["decision_id"];
        let long = "x".repeat(400_000);
        format!(r#"{{"result":{{"charged":1,"text":"{long}"}},"outcome":{id},"ok":true}}"#)
    };
    for path in ["/v1/outcomes", "/v1/batch"] {
        let outcome = outcome().await;
        let before = rig.ledger();
        for (who, body) in [
            ("ann", outcome.clone()),
            ("runner", format!("{outcome}\n{action}")),
        ] {
            rig.post(who, "/v1/batch", &body)
                .await
                .refuses(413, "100000 bytes");
        }
        assert_eq!(rig.ledger(), before);
        assert!(rig.post("runner", path, &outcome).await.is(200).json()["recorded"].is_string());
    }
    let outcome = outcome().await;
    let head = head(
        "runner",
        "/v1/outcomes",
        "Transfer-Encoding: chunked\r\nConnection: close",
    );
    let chunked = format!("{head}{:x}\r\n{outcome}\r\n0\r\n\r\n", outcome.len());
    assert!(rest(rig.raw(&chunked).await).await.contains("recorded"));
    assert_eq!(rig.spent(), "300");
}

#[tokio::test]
async fn weights_together_have_a_limit() {
    let rig = Rig::start().await;
    rig.faults.writing.shut(true);
    // Weighed as nearly the most that a body may be, and then found malformed at once.
    let body = format!("?{}", objects(230_000));
    let mut replies: FuturesUnordered<_> = (0..3)
        .map(|_| rig.post("ann", "/v1/decide", &body))
        .collect();
    replies.next().await.unwrap().refuses(503, "parsed bodies");
    rig.faults.writing.shut(false);
    assert_eq!(replies.map(|reply| reply.is(200)).count().await, 2);
}
