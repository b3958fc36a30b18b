//! Calls that wait for their answer, and the links that are offered for them.

use std::time::Duration;

use serde_json::{Value, json};

use crate::office::Office;
use crate::rig::*;

pub(crate) const ASK: &str = "[[approval]]\nname = 'ask'\ntools = ['pay']";
pub(crate) const PAGE: &str = "https://vsl.example.com";
const LONG: Duration = Duration::from_hours(1);

async fn rig(wait: Duration) -> Rig {
    let mut rig = Rig::unlisted(ASK, |it| {
        it.with_wait(wait).with_page(PAGE.parse().unwrap())
    })
    .await;
    rig.list(json!({}), json!({ "tools": tools() })).await;
    rig
}

impl Rig {
    async fn declare(&mut self, elicitation: Value) {
        let params = json!({ "capabilities": { "elicitation": elicitation } });
        self.exchange(request("hello", "initialize", params), json!({}))
            .await;
    }

    /// Sends a call that is held in silence.
    async fn hold(&mut self, call: &Value) {
        self.client.say(call).await;
        self.assert_quiet().await;
    }
}

impl Office {
    pub(crate) fn approve_the_request(&self) {
        let pending = self.governor.status().unwrap().pending;
        assert!(
            self.governor
                .approve(&pending[0].approval_id, "dana")
                .unwrap()
                .is_done()
        );
    }

    async fn assert_approval_is_spared(&self) {
        self.approve_the_request();
        tokio::time::sleep(Duration::from_millis(500)).await;
        assert_eq!(self.record(), ["ask"]);
        assert_eq!(self.governor.approved("pay").unwrap().len(), 1);
    }
}

#[tokio::test]
async fn others_go_on_while_a_call_waits_and_its_progress_only_rises() {
    let mut rig = rig(LONG).await;
    let mut held = pay(1, 5);
    held["params"]["_meta"] = json!({ "progressToken": "p" });
    rig.client.say(&held).await;
    let first = rig.client.hear().await["params"].clone();
    assert_eq!(
        [&first["progressToken"], &first["progress"]],
        [&json!("p"), &json!(0.0)]
    );
    assert!(first["message"].as_str().unwrap().contains(PAGE));
    let seen = rig.exchange(call(2, "look", json!({})), text("seen")).await;
    assert_eq!(seen, answer(2, text("seen")));
    assert_says(
        &rig.refused(call(1, "look", json!({}))).await,
        "has no answer yet",
    );

    rig.office.approve_the_request();
    assert_eq!(rig.server.hear().await, held);
    for (token, raised) in [("p", 1), ("other", 0)] {
        let progress = |by| json!({ "progressToken": token, "progress": by, "total": 10 + by });
        rig.server
            .say(notification("notifications/progress", progress(0)))
            .await;
        assert_eq!(rig.client.hear().await["params"], progress(raised));
    }
    rig.server.say(answer(1, text("paid"))).await;
    assert_eq!(rig.client.hear().await, answer(1, text("paid")));
    rig.office.assert_passes_audit();
}

#[tokio::test]
async fn when_time_runs_out_the_answer_is_the_escalation() {
    let mut rig = rig(Duration::from_millis(300)).await;
    let answer = rig.refused(pay(1, 5)).await;
    assert_says(&answer, "pending approval");
    assert_says(&answer, "Link: https://vsl.example.com/#request=");
    assert_eq!(rig.office.record(), ["ask"]);
}

#[tokio::test]
async fn a_cancelled_call_never_runs_and_leaves_its_approval() {
    let mut rig = rig(LONG).await;
    rig.hold(&pay(1, 5)).await;
    rig.hold(&cancel(1)).await;
    rig.office.assert_approval_is_spared().await;
    rig.assert_quiet().await;
    rig.forward(pay(1, 5)).await;
}

#[tokio::test]
async fn a_client_that_leaves_takes_its_call_with_it() {
    let mut rig = rig(LONG).await;
    rig.hold(&pay(1, 5)).await;
    rig.client.close();
    assert_says(&rig.client.hear().await, "pending approval");
    assert_eq!(rig.server.line().await, "");
    rig.office.assert_approval_is_spared().await;
}

#[tokio::test]
async fn a_tool_that_changes_during_the_wait_is_checked_again() {
    let mut rig = rig(LONG).await;
    rig.hold(&pay(1, 5)).await;
    rig.server
        .say(notification("notifications/tools/list_changed", json!({})))
        .await;
    rig.client.hear().await;
    rig.office.approve_the_request();
    let mut changed = tools();
    changed[0]["inputSchema"]["required"] = json!(["payee"]);
    rig.teach(json!({ "tools": changed })).await;
    assert_says(&rig.client.hear().await, "payee");
    rig.assert_quiet().await;
}

#[tokio::test]
async fn an_accepted_link_approves_nothing_and_the_server_hears_none_of_it() {
    let mut rig = rig(LONG).await;
    rig.declare(json!({ "url": {} })).await;
    let accept = |offer: &Value| answer(offer["id"].clone(), json!({ "action": "accept" }));
    let offer = rig.refused(pay(1, 5)).await;
    assert_eq!(
        [&offer["method"], &offer["params"]["mode"]],
        ["elicitation/create", "url"]
    );
    rig.hold(&accept(&offer)).await;
    assert_eq!(rig.office.record(), ["ask"]);
    rig.office.approve_the_request();
    let done = json!({ "elicitationId": offer["params"]["elicitationId"] });
    assert_eq!(
        rig.client.hear().await,
        notification("notifications/elicitation/complete", done)
    );
    assert_eq!(rig.server.hear().await, pay(1, 5));

    let offer = rig.refused(pay(2, 6)).await;
    assert_eq!(rig.refused(cancel(2)).await, cancel(offer["id"].clone()));
    rig.hold(&accept(&offer)).await;
}

#[tokio::test]
async fn without_waiting_the_link_takes_the_place_of_the_answer() {
    let mut rig = rig(Duration::ZERO).await;
    rig.declare(json!({ "url": {} })).await;
    let error = rig.refused(pay(1, 5)).await["error"].clone();
    let id = error["data"]["vsl/decision"]["approval_id"]
        .as_str()
        .unwrap();
    assert_eq!(error["code"], -32042);
    assert_eq!(
        error["data"]["elicitations"][0]["url"],
        format!("{PAGE}/#request={id}")
    );

    let mut call = new_era(pay(2, 5));
    call["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
        json!({ "elicitation": { "url": {} } });
    let result = rig.refused(&call).await["result"].clone();
    let key = result["inputRequests"]
        .as_object()
        .unwrap()
        .keys()
        .next()
        .unwrap();
    let mut again = call.clone();
    again["params"]["requestState"] = result["requestState"].clone();
    again["params"]["inputResponses"] = json!({ key: { "action": "accept" } });
    assert_says(&rig.refused(&again).await, "pending approval");
    rig.office.approve_the_request();
    rig.client.say(&again).await;
    assert_eq!(rig.server.hear().await, call);
}

#[tokio::test]
async fn a_client_that_declares_only_forms_is_not_asked() {
    for wait in [Duration::ZERO, Duration::from_millis(100)] {
        let mut rig = rig(wait).await;
        for declared in [json!({}), json!({ "form": {} }), json!({ "url": null })] {
            rig.declare(declared).await;
            assert_eq!(rig.refused(pay(1, 5)).await["result"]["isError"], true);
        }
        // In the new era only the request itself declares.
        rig.declare(json!({ "url": {} })).await;
        assert_eq!(
            rig.refused(new_era(pay(1, 5))).await["result"]["isError"],
            true
        );
    }
}
