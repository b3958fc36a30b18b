//! What an approver may learn and do.

use serde_json::{Value, json};

use super::POLICY;
use crate::support::{Rig, pay, text, tokens};

async fn rig() -> Rig {
    Rig::bare(POLICY, |server| server.tokens(tokens())).await
}

async fn ask(rig: &Rig, action: &Value) -> String {
    text(&rig.decide("bob", action).await, "approval_id").to_owned()
}

fn fire(whom: u32) -> Value {
    json!({ "tool": "fire", "args": { "whom": whom } })
}

#[tokio::test]
async fn their_status_holds_their_requests_and_nothing_else() {
    let rig = rig().await;
    let mut own = Vec::new();
    for n in 0..12 {
        ask(&rig, &fire(n)).await;
        if n % 3 == 2 {
            own.push(ask(&rig, &pay(900 + n)).await);
        }
    }
    rig.decide("bob", &pay(177)).await;
    for agent in ["hidden-1", "hidden-2", "hidden-3", "hidden-4"] {
        let halt = json!({ "scope": { "agent": agent }, "reason": "a test" });
        rig.post("dana", "/v1/halt", &halt).await.is(200);
    }
    let whole = rig.get("dana", "/v1/status?limit=1").await.json();
    let hidden = "68696464656e";
    assert!(text(&whole, "next").contains(hidden));
    let borrowed = format!("/v1/status?limit=1&after={}", text(&whole, "next"));
    assert!(
        !rig.get("fay", &borrowed)
            .await
            .is(200)
            .text
            .contains(hidden)
    );

    for limit in [1, 3, 100] {
        let (mut seen, mut after) = (Vec::new(), Some(String::new()));
        while let Some(query) = after {
            let reply = rig
                .get("fay", &format!("/v1/status?limit={limit}{query}"))
                .await;
            for word in ["fire", "hidden", hidden, "dana", "is used"] {
                assert!(!reply.text.contains(word), "{word}: {}", reply.text);
            }
            let status = reply.is(200).json();
            assert_eq!([&status["totals"], &status["halts"]], [&json!([]); 2]);
            let pending = status["pending"].as_array().unwrap();
            assert!(pending.len() <= limit);
            for request in pending {
                assert!(
                    request["obstacles"][0]
                        .as_str()
                        .unwrap()
                        .ends_with("pass the limit budget")
                );
                seen.push(text(request, "approval_id").to_owned());
            }
            after = status["next"].as_str().map(|it| format!("&after={it}"));
        }
        assert_eq!(seen, own, "{limit}");
    }
}

#[tokio::test]
async fn anothers_request_is_to_them_as_one_that_does_not_exist() {
    let rig = rig().await;
    let (own, other) = (ask(&rig, &pay(500)).await, ask(&rig, &fire(1)).await);
    let allowed = rig.decide("bob", &pay(1)).await;
    let before = rig.ledger();
    let probe = async |id: &str| {
        let answer = json!({ "approval_id": id });
        let replies = [
            rig.get("fay", &format!("/v1/decisions/{id}")).await.is(404),
            rig.get("fay", &format!("/v1/decisions/{id}/opened")).await,
            rig.post("fay", "/v1/approve", &answer).await.is(409),
            rig.post("fay", "/v1/reject", &answer).await.is(409),
        ];
        replies.map(|it| it.text)
    };
    let absent = probe("00000000-0000-8000-8000-000000000001").await;
    for id in [
        &other,
        other.get(..8).unwrap(),
        text(&allowed, "decision_id"),
    ] {
        assert_eq!(probe(id).await, absent);
    }
    assert_eq!(rig.ledger(), before);

    let opened = rig.get("fay", &format!("/v1/decisions/{own}/opened")).await;
    assert_eq!(opened.json()["request"]["approval_id"], own);
    let answer = json!({ "approval_id": own.get(..8).unwrap().to_uppercase() });
    for path in ["/v1/approve", "/v1/reject"] {
        rig.post("fay", path, &answer).await.is(200);
        rig.get("fay", &format!("/v1/decisions/{own}"))
            .await
            .is(200);
    }
    let status = rig.get("fay", "/v1/status").await.json();
    assert_eq!(status["rejected"][0]["approval_id"], own);
    assert_eq!(rig.decide("bob", &pay(500)).await["verdict"], "deny");
}

#[tokio::test]
async fn they_halt_and_are_offered_no_other_name() {
    let rig = rig().await;
    rig.decide("bob", &pay(1)).await;
    let halt = |agent| json!({ "scope": { "agent": agent }, "reason": "a test" });
    let missed = rig.post("fay", "/v1/halt", &halt("bop")).await.is(200);
    assert!(missed.json()["missed"] == true && !missed.text.contains("bob"));
    rig.post("fay", "/v1/halt", &halt("bob")).await.is(200);
    assert_eq!(rig.decide("bob", &pay(1)).await["verdict"], "halt");
}
