//! Decisions and outcomes.

use std::sync::Arc;

use futures::future::BoxFuture;
use serde_json::json;
use vsl_adapter_mcp::{Error, Proxy, Server};
use vsl_governor::policy::Coverage;
use vsl_governor::{Decider, Request, Response, Scope};

use crate::office::{ONE_PAYMENT, Office};
use crate::rig::*;

const CAP: &str = "
    [[invariant]]
    name = 'cap'
    tools = ['pay']
    require = 'args.amount <= 100'
    description = 'Payments are at most 100.'
";

#[tokio::test]
async fn a_call_and_its_result_pass_as_written_and_are_on_record() {
    let place = |proxy: Proxy| {
        let proxy = proxy.in_run("r1").on_server("till");
        proxy.with_context(json!({ "desk": 4 }))
    };
    let mut rig = Rig::unlisted(CAP, place).await;
    rig.list(json!({}), json!({ "tools": tools() })).await;
    let asked = r#"{"params":{"x":[1],"arguments":{"z":123456789012345678901234567890, "amount":0.10},"name":"p\u0061y"},"y":1,"id":7,"method":"tools/call","jsonrpc":"2.0"}"#;
    rig.client.say(asked).await;
    assert_eq!(rig.server.line().await.trim_end(), asked);
    assert_eq!(rig.office.record(), ["allow"]);

    let answered = r#"{"result":{"z":1.50,"content":[]}, "jsonrpc":"2.0","id":7}"#;
    rig.server.say(answered).await;
    assert_eq!(rig.client.line().await.trim_end(), answered);
    assert_eq!(rig.office.record(), ["allow", "success"]);

    let decided = &rig.office.decisions()[0];
    assert_eq!((&*decided.tool, &*decided.server), ("pay", "till"));
    assert_eq!(decided.context.to_string(), r#"{"desk":4}"#);
    let args = r#"{"amount":0.1,"z":123456789012345678901234567890}"#;
    assert_eq!(decided.args, args.parse().unwrap());
    let last = rig.office.events().pop().unwrap();
    assert_eq!((&*last.agent, last.run.as_deref()), ("clerk", Some("r1")));
    rig.office.assert_passes_audit();
}

#[tokio::test]
async fn a_denial_tells_the_model_the_rule_the_reason_and_the_next_step() {
    let mut rig = Rig::new(CAP).await;
    let denial = rig.refused(pay(1, 500)).await;
    assert_says(
        &denial,
        "Rule: cap\nReason: Payments are at most 100.\nNext: Do not repeat",
    );
    assert_eq!(denial["result"]["_meta"]["vsl/decision"]["verdict"], "deny");
    assert_eq!(denial["result"].get("resultType"), None);

    let denial = rig.refused(new_era(call(2, "erase", json!({})))).await;
    assert_says(&denial, "vsl:unlisted");
    assert_eq!(denial["result"]["resultType"], "complete");
    assert_eq!(rig.office.record(), ["cap", "vsl:unlisted"]);
    rig.office.assert_passes_audit();
}

#[tokio::test]
async fn an_escalation_is_pending_at_once_and_its_approval_pays_once() {
    let mut rig = Rig::new("[[approval]]\nname = 'ask'").await;
    let pending = rig.refused(pay(1, 5)).await;
    let id = pending["result"]["_meta"]["vsl/decision"]["approval_id"]
        .as_str()
        .unwrap();
    assert_says(&pending, "pending");
    assert_says(&pending, id);

    assert!(rig.office.governor.approve(id, "dana").unwrap().is_done());
    rig.assert_quiet().await;
    assert_says(&rig.refused(pay(2, 9)).await, "pending");
    assert_eq!(
        rig.exchange(pay(3, 5), text("paid")).await,
        answer(3, text("paid"))
    );
    assert_says(&rig.refused(pay(4, 5)).await, "pending");
    rig.office.assert_passes_audit();
}

#[tokio::test]
async fn a_halt_tells_the_model_to_stop() {
    let mut rig = Rig::new("").await;
    rig.office
        .governor
        .halt(Scope::All, "dana", "audit")
        .unwrap();
    assert_says(&rig.refused(pay(1, 5)).await, "Next: Stop");
}

#[tokio::test]
async fn advice_is_added_to_the_result_and_a_full_window_says_how_long_to_wait() {
    let limit = "[[limit]]\nname = 'pace'\nmax = 1\nwindow = '1h'\nsteps = [{ at = 0.5, advice = 'Slow down.' }]";
    let mut rig = Rig::new(limit).await;
    let content = &rig.exchange(pay(1, 5), text("paid")).await["result"]["content"];
    assert_eq!(content[0]["text"], "paid");
    assert_eq!(content[1]["text"], "Advice from VSL (pace): Slow down.");
    assert_says(&rig.refused(pay(2, 5)).await, "may be allowed in 3");
}

#[tokio::test]
async fn an_error_of_either_kind_is_a_failure() {
    let mut rig = Rig::new(ONE_PAYMENT).await;
    rig.exchange(pay(1, 5), json!({ "content": [], "isError": true }))
        .await;
    rig.forward(pay(2, 5)).await;
    rig.server.say(failure(2, "no")).await;
    assert_eq!(rig.client.hear().await, failure(2, "no"));
    assert_eq!(
        rig.office.record(),
        ["allow", "failure", "allow", "failure"]
    );
}

#[tokio::test]
async fn with_the_ledger_down_results_are_withheld_and_calls_denied() {
    let mut rig = Rig::new("").await;
    rig.forward(pay(1, 5)).await;
    rig.office.store.break_down();
    rig.server.say(answer(1, text("the receipt"))).await;
    let error = rig.client.hear().await;
    assert_says(&error, "withheld");
    assert_says(&error, "the disk is full");
    assert!(!error.to_string().contains("receipt"));
    let denials = [rig.refused(pay(2, 5)).await, rig.refused("{").await];
    for denial in &denials {
        assert_says(denial, "vsl:store");
    }
    let unlisted = rig.list(json!({}), json!({ "tools": tools() })).await;
    assert!(!format!("{error}{denials:?}{unlisted}").contains("dana@db"));
    assert!(
        rig.running
            .warnings()
            .iter()
            .any(|line| line.contains("dana@db"))
    );
}

#[tokio::test]
async fn a_call_cancelled_while_it_is_decided_is_not_forwarded() {
    let mut rig = Rig::new(ONE_PAYMENT).await;
    let door = rig.office.store.hold().await;
    rig.client.say(pay(1, 5)).await;
    soon(rig.office.store.knocked()).await;
    rig.client.say(cancel("1")).await;
    drop(door);
    rig.assert_quiet().await;
    rig.forward(pay(2, 5)).await;
    assert_eq!(rig.office.record(), ["allow", "failure", "allow"]);
}

#[tokio::test]
async fn a_call_cancelled_while_it_waits_is_not_even_decided() {
    let mut rig = Rig::unlisted("", |proxy| proxy).await;
    rig.client
        .say(format!("{}\n{}", pay(1, 5), cancel(1)))
        .await;
    rig.teach(json!({ "tools": tools() })).await;
    rig.assert_quiet().await;
    assert!(rig.office.record().is_empty());
}

#[tokio::test]
async fn a_call_cancelled_at_the_server_stays_charged_and_a_late_result_counts() {
    let mut rig = Rig::new(ONE_PAYMENT).await;
    rig.forward(pay(1, 5)).await;
    rig.forward(call(2, "look", json!({}))).await;
    rig.forward(cancel(1)).await;
    rig.forward(cancel(2)).await;
    rig.server.say(failure(1, "cancelled")).await;
    rig.server.say(answer(2, text("late"))).await;
    assert_eq!(rig.client.hear().await, answer(2, text("late")));
    assert_says(&rig.refused(pay(3, 5)).await, "one-payment");
    assert_eq!(
        rig.office.record(),
        ["allow", "allow", "success", "one-payment"]
    );
}

#[derive(Debug)]
enum Faulty {
    Mute,
    Panicking,
}

impl Decider for Faulty {
    fn submit(&self, requests: Vec<Request>) -> BoxFuture<'_, Vec<Response>> {
        Box::pin(async { self.submit_blocking(requests) })
    }

    fn submit_blocking(&self, _: Vec<Request>) -> Vec<Response> {
        assert!(matches!(self, Self::Mute), "as this test wants");
        Vec::new()
    }

    fn coverage(
        &self,
        _: Vec<String>,
    ) -> BoxFuture<'_, Result<Vec<Coverage>, vsl_governor::Error>> {
        Box::pin(async { Ok(Vec::new()) })
    }
}

#[tokio::test]
async fn a_faulty_decider_lets_nothing_through() {
    let mut rig = Rig::unlisted("", |_| Proxy::new(Arc::new(Faulty::Mute), "clerk")).await;
    rig.client.say(pay(1, 5)).await;
    rig.teach(json!({ "tools": tools() })).await;
    assert_says(&rig.client.hear().await, "vsl:store");
    let read = request(2, "resources/read", json!({ "uri": "file:///a" }));
    assert_says(&rig.refused(read).await, "vsl:store");

    let mut rig = Rig::unlisted("", |_| Proxy::new(Arc::new(Faulty::Panicking), "clerk")).await;
    rig.client.say(pay(1, 5)).await;
    rig.teach(json!({ "tools": tools() })).await;
    assert!(matches!(rig.running.ended().await, Err(Error::Panicked)));
    assert_eq!(rig.server.line().await, "");
}

#[tokio::test]
async fn a_setting_that_would_spoil_every_call_starts_no_server() {
    let office = Office::new("");
    for proxy in [
        office.proxy().in_run(" "),
        office.proxy().with_context(json!([])),
    ] {
        let server = Server::command(shell(office.folder.path(), "touch started"));
        let ended = start(proxy, server).1.ended().await;
        assert!(matches!(ended, Err(Error::Setting(_))));
    }
    assert!(!office.folder.path().join("started").exists());
}
