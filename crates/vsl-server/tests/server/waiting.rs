//! Held calls that wait for their answer.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio::task::JoinHandle;
use tokio::time::sleep;
use vsl_governor::Digest;
use vsl_server::Tokens;

use crate::support::{
    POLICY, Reply, Rig, head, limits, pay, rest, secret, send, text, tokens_file, until,
};

const WAIT: &str = "/v1/decide?wait=50";

impl Rig {
    /// Sends a large payment, and returns once it is held, with its request's id.
    async fn hold(&self, who: &str, amount: u32) -> (JoinHandle<Reply>, String) {
        let before = self.decisions().len();
        let request = self.request(who, &format!("POST {WAIT}"));
        let reply = tokio::spawn(send(request.body(pay(amount).to_string())));
        until(async || self.decisions().len() > before).await;
        (
            reply,
            text(&self.decisions()[before], "approval_id").to_owned(),
        )
    }

    async fn hold_raw(&self, who: &str, amount: u32) -> TcpStream {
        let body = pay(amount).to_string();
        let more = format!("Content-Length: {}\r\nConnection: close", body.len());
        self.raw(&(head(who, WAIT, &more) + &body)).await
    }

    async fn approve_request(&self, id: &str) {
        self.post("dana", "/v1/approve", &json!({ "approval_id": id }))
            .await
            .is(200);
    }

    /// Approves, gives any waiter the time to wake, and then uses the approval.
    async fn assert_approval_is_spared(&self, id: &str, who: &str) {
        self.approve_request(id).await;
        sleep(Duration::from_millis(500)).await;
        assert_eq!(self.spent(), "0");
        assert_eq!(self.decide(who, &pay(300)).await["verdict"], "allow");
    }
}

async fn verdict(reply: JoinHandle<Reply>) -> Value {
    reply.await.unwrap().is(200).json()["verdict"].clone()
}

#[tokio::test]
async fn a_held_call_gets_its_answer_or_else_its_escalation() {
    let rig = Rig::start().await;
    assert_eq!(
        rig.post("ann", WAIT, &pay(1)).await.json()["verdict"],
        "allow"
    );
    let (approved, id) = rig.hold("ann", 300).await;
    let (rejected, other) = rig.hold("ann", 400).await;
    rig.approve_request(&id).await;
    rig.post("dana", "/v1/reject", &json!({ "approval_id": other }))
        .await
        .is(200);
    assert_eq!(
        [verdict(approved).await, verdict(rejected).await],
        ["allow", "deny"]
    );
    let late = rig.post("ann", "/v1/decide?wait=1", &pay(500)).await;
    assert_eq!(late.is(200).json()["verdict"], "escalate");
    assert_eq!((rig.spent(), rig.decisions().len()), ("301".to_owned(), 6));
}

#[tokio::test]
async fn what_cannot_wait_is_refused_before_it_is_decided() {
    let rig = Rig::start().await;
    for wait in ["3601", "-1", "5m", ""] {
        let reply = rig
            .post("ann", &format!("/v1/decide?wait={wait}"), &pay(1))
            .await;
        reply.refuses(400, "limit of 3600");
    }
    rig.post("ann", "/v1/batch?wait=1", &pay(1))
        .await
        .refuses(400, "cannot wait");
    let resolved =
        json!({ "agent": "ann", "tool": "look", "paths": { "/a": { "leads_to": "/b" } } });
    rig.post("runner", WAIT, &resolved)
        .await
        .refuses(400, "`paths`");
    assert_eq!(rig.decisions(), [Value::Null; 0]);
}

#[tokio::test]
async fn a_client_that_hangs_up_leaves_the_approval() {
    let rig = Rig::start().await;
    let stream = rig.hold_raw("ann", 300).await;
    until(async || rig.decisions().len() == 1).await;
    drop(stream);
    let id = text(&rig.decisions()[0], "approval_id").to_owned();
    rig.assert_approval_is_spared(&id, "ann").await;
}

#[tokio::test]
async fn a_revoked_token_leaves_the_approval() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("tokens.toml");
    fs::write(&file, tokens_file()).unwrap();
    let tokens = Tokens::from_file(&file).unwrap();
    let rig = Rig::bare(POLICY, |server| server.tokens(tokens)).await;
    let (reply, id) = rig.hold("bob", 300).await;
    let [old, new] = [secret("bob"), secret("anew")].map(|it| Digest::of(it).to_string());
    fs::write(&file, tokens_file().replace(&old, &new)).unwrap();
    reply.await.unwrap().is(401);
    rig.assert_approval_is_spared(&id, "anew").await;
}

#[tokio::test]
async fn a_server_that_stops_answers_with_the_escalation() {
    let mut rig = Rig::start().await;
    let (reply, _) = rig.hold("ann", 300).await;
    rig.stop.notify_one();
    assert_eq!(verdict(reply).await, "escalate");
    (&mut rig.running).await.unwrap();
    assert_eq!((rig.spent(), rig.decisions().len()), ("0".to_owned(), 1));
}

#[tokio::test]
async fn waiters_have_their_own_limit_and_keep_nobody_else_out() {
    let few = limits(|it| (it.waiting, it.requests, it.connections) = (8, 1, 3));
    let rig = Rig::with(|server| server.limits(few)).await;
    let mut streams = Vec::new();
    for held in 1..=4 {
        streams.push(rig.hold_raw("ann", 300 + held).await);
        until(async || rig.decisions().len() == held as usize).await;
        // Only then has the call surely moved to the waiters' bulkhead.
        sleep(Duration::from_millis(100)).await;
    }
    assert!(
        rest(rig.hold_raw("ann", 305).await)
            .await
            .contains("share of the limit")
    );
    let (bobs, id) = rig.hold("bob", 300).await;
    rig.approve_request(&id).await;
    assert_eq!(verdict(bobs).await, "allow");
    rig.approve_request(text(&rig.decisions()[0], "approval_id"))
        .await;
    assert!(
        rest(streams.remove(0))
            .await
            .contains(r#""verdict":"allow""#)
    );
}

#[tokio::test]
async fn an_agent_can_watch_only_its_own_requests() {
    let rig = Rig::start().await;
    let id = text(&rig.decide("ann", &pay(300)).await, "approval_id").to_owned();
    let route = format!("/v1/decisions/{id}/waiting");
    assert_eq!(
        rig.get("ann", &route).await.json(),
        json!({ "waiting": true })
    );
    for route in [&route, "/v1/decisions/unknown/waiting"] {
        let reply = rig.get("bob", &format!("{route}?wait=3600")).await;
        assert_eq!(reply.is(200).json(), json!({ "waiting": false }));
    }
    let watch = tokio::spawn(send(rig.request("ann", &format!("GET {route}?wait=3600"))));
    rig.approve_request(&id).await;
    assert_eq!(watch.await.unwrap().json(), json!({ "waiting": false }));
    assert_eq!(rig.decisions().len(), 1);
}
