//! How the governor's verdicts reach the caller.

use std::path::Path;

use futures::future::join_all;
use serde_json::{Value, json};
use vsl_policy::PolicyFile;

use crate::world::{BUDGET, CHAT, MESSAGES, World, body, manual, request};

#[tokio::test]
async fn a_limit_answers_429_in_the_providers_form_and_is_never_overshot() {
    let world = World::new(&BUDGET.replace("max = 1000", "max = 2\nwindow = '1h'")).await;
    let repeated = || {
        world
            .post(CHAT, &request(CHAT, json!({})))
            .header("idempotency-key", "k")
    };
    let replies = join_all((0..16).map(|_| repeated().send())).await;
    let allowed = replies.iter().flatten().filter(|it| it.status() == 200);
    assert_eq!(allowed.count(), 5);

    for (path, key, value) in [(CHAT, "/error/code", "spend"), (MESSAGES, "/type", "error")] {
        let reply = world.call(path, json!({})).await;
        assert_eq!(reply.status(), 429);
        let headers = reply.headers().clone();
        assert_eq!(headers["x-should-retry"], "false");
        assert!(
            headers["retry-after"]
                .to_str()
                .unwrap()
                .parse::<u32>()
                .unwrap()
                > 3000
        );
        assert!(
            world
                .ledger()
                .contains(headers["x-vsl-decision-id"].to_str().unwrap())
        );
        let error = body(reply).await;
        assert_eq!(error["error"]["type"], "rate_limit_error");
        assert_eq!(error.pointer(key).unwrap(), value);
    }
    assert_eq!(world.provider.seen().len(), 5);
    assert_eq!(world.spent(), "2");
}

#[tokio::test]
async fn a_rule_answers_403() {
    let rule = "[[invariant]]\nname = 'only-openai'\nrequire = \"args.provider == 'openai'\"";
    let world = World::new(&format!("{BUDGET}{rule}")).await;
    let call = world.post(MESSAGES, &request(MESSAGES, json!({})));
    let message = world.refuses(403, call).await;
    assert!(message.contains("only-openai") && message.contains(". Do not repeat the call"));
}

#[tokio::test]
async fn an_escalated_call_runs_once_it_is_approved() {
    let world = World::new(&format!("{BUDGET}[[approval]]\nname = 'ask'")).await;
    let reply = world.call(CHAT, json!({})).await;
    assert_eq!(reply.status(), 403);
    let id = reply.headers()["x-vsl-approval-id"]
        .to_str()
        .unwrap()
        .to_owned();
    let next_step = format!(". Tell the user that approval {id} is waiting.");
    assert!(reply.text().await.unwrap().contains(&next_step));
    assert!(world.provider.seen().is_empty());

    let _ = world.governor.approve(&id, "dana").unwrap();
    assert_eq!(world.call(CHAT, json!({})).await.status(), 200);
    assert_eq!(world.call(CHAT, json!({})).await.status(), 403);
    assert_eq!(world.provider.seen().len(), 1);
}

#[tokio::test]
async fn any_advice_fits_in_a_header() {
    let advice = |text: String| async move {
        let steps = format!("steps = [{{ at = 0.0001, advice = \"{text}\" }}]");
        let reply = World::new(&format!("{BUDGET}{steps}"))
            .await
            .call(CHAT, json!({}))
            .await;
        assert!(reply.headers().contains_key("x-vsl-decision-id"));
        reply.headers()["x-vsl-advice"]
            .to_str()
            .unwrap()
            .parse::<Value>()
            .unwrap()
    };
    assert_eq!(
        advice(r#"Réduis.\r\nSet-Cookie: \"\u007f"#.to_owned()).await,
        json!([{ "rule": "spend", "advice": "Réduis.\r\nSet-Cookie: \"\u{7f}" }])
    );
    assert_eq!(
        advice("🐢".repeat(300)).await[0]["advice"],
        "🐢".repeat(200)
    );
}

#[test]
fn the_manuals_policies_load_and_pass_their_tests() {
    let (_, whole) = manual();
    let report = PolicyFile::parse(&whole, Path::new(".")).unwrap().check();
    assert!(report.passed() && !report.tests().is_empty(), "{report}");
}
