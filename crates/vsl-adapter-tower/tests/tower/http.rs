//! Denials as HTTP responses.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::routing::get;
use futures::executor::block_on;
use http::Response;
use serde_json::{Value, json};
use tower::{Layer, ServiceExt};
use vsl_adapter_tower::{GateLayer, GovernorLayer};
use vsl_governor::{Decider, Governor, Scope};
use vsl_ledger::store::MemoryStore;

use crate::support::{DECLINED, Office, Parrot, Till, cap, refund};

#[test]
fn a_gate_answers_403() {
    let till = Till::default();
    let layer = GateLayer::new(cap()).http();
    let service = layer.layer(till.clone().map_response(receipt));
    let pay = |amount| block_on(service.clone().oneshot(amount));

    let reason = r#"invariant "cap" is violated: At most 1000."#;
    let body = json!({ "verdict": "deny", "rule": "cap", "reason": reason });
    assert_eq!(refusal(&pay(1001).unwrap()), (403, None, body));
    assert_eq!(pay(5).unwrap().body(), "paid 5");
    assert_eq!(pay(DECLINED).unwrap_err(), "declined");
    assert_eq!(till.calls(), [5, DECLINED]);
}

#[test]
fn a_gate_fits_an_axum_router() {
    let till = Till::default();
    let handler = {
        let till = till.clone();
        move || async move { till.oneshot(1).await.map(drop) }
    };
    let length = |request: &Request| u32::try_from(request.uri().to_string().len()).unwrap();
    let app = Router::new()
        .route("/", get(handler))
        .layer(GateLayer::with_input(cap(), length).http());
    let status = |uri: &str| {
        let request = Request::get(uri).body(Body::empty()).unwrap();
        block_on(app.clone().oneshot(request)).unwrap().status()
    };

    assert_eq!(status(&format!("/?{}", "a".repeat(1000))), 403);
    assert!(till.calls().is_empty());
    assert_eq!(status("/"), 200);
    assert_eq!(till.calls(), [1]);
}

#[test]
fn an_escalation_and_a_halt_are_403_with_the_decision() {
    let office = Office::with_rules("[[approval]]\nname = 'large'\nwhen = 'args.amount > 200'");
    let till = Till::default();
    let pay = |amount| pay(office.governor.clone(), &till, amount);

    let (status, wait, body) = refusal(&pay(500).unwrap());
    assert_eq!(
        (status, wait, &body["verdict"]),
        (403, None, &json!("escalate"))
    );
    assert!(till.calls().is_empty());

    let request = body["approval_id"].as_str().unwrap();
    assert!(office.governor.approve(request, "dana").unwrap().is_done());
    assert_eq!(pay(500).unwrap().body(), "paid 500");
    assert_eq!(pay(DECLINED).unwrap_err(), "declined");

    office.governor.halt(Scope::All, "dana", "a drill").unwrap();
    let (status, wait, body) = refusal(&pay(1).unwrap());
    assert_eq!(
        (status, wait, &body["verdict"]),
        (403, None, &json!("halt"))
    );
    assert_eq!(till.calls(), [500, DECLINED]);
}

#[test]
fn a_response_of_400_or_more_is_a_failure() {
    let office = Office::with_rules("");
    let service = tower::service_fn(|status: u32| async move {
        let status = u16::try_from(status).unwrap();
        Response::builder().status(status).body(String::new())
    });
    let layer = GovernorLayer::new(office.governor.clone(), refund).http();
    for status in [200, 303, 404, 500] {
        block_on(layer.layer(service).oneshot(status)).unwrap();
    }
    let outcomes: Vec<_> = office
        .record()
        .into_iter()
        .filter(|it| *it != "allow")
        .collect();
    assert_eq!(outcomes, ["success", "success", "failure", "failure"]);
}

#[test]
fn a_limit_is_429_and_says_how_long_to_wait() {
    let office = Office::with_rules(
        "[[limit]]\nname = 'rate'\namount = 'args.amount'\nmax = 100\nwindow = '60s'",
    );
    let till = Till::default();
    let pay = |amount| pay(office.governor.clone(), &till, amount).unwrap();

    assert_eq!(pay(100).status(), 200);
    *office.now.lock() += Duration::from_millis(10_500);
    let (status, wait, body) = refusal(&pay(1));
    assert_eq!(
        (status, wait, &body["rule"]),
        (429, Some(50), &json!("rate"))
    );

    let (status, wait, _) = refusal(&pay(101));
    assert_eq!((status, wait), (429, None), "waiting cannot help");

    *office.now.lock() += Duration::from_secs(50);
    assert_eq!(pay(1).status(), 200);
    assert_eq!(till.calls(), [100, 1]);
}

#[test]
fn whatever_leaves_no_record_is_503() {
    let (office, till) = (Office::with_rules(""), Till::default());
    office.store.break_down();
    let (status, _, body) = refusal(&pay(office.governor.clone(), &till, 5).unwrap());
    assert_eq!((status, &body["rule"]), (503, &json!("vsl:store")));

    let without_policy = Arc::new(Governor::builder(MemoryStore::new()).build());
    let (status, _, body) = refusal(&pay(without_policy, &till, 5).unwrap());
    assert_eq!((status, &body["rule"]), (503, &json!("vsl:policy")));

    let (status, _, body) = refusal(&pay(Arc::new(Parrot(vec![])), &till, 5).unwrap());
    assert_eq!((status, &body["rule"]), (503, &json!("vsl:store")));
    assert!(till.calls().is_empty());
}

#[test]
fn a_withheld_response_is_500_and_says_that_the_action_ran() {
    let (office, till) = (Office::with_rules(""), Till::default());
    let allow = office.governor.submit_blocking(vec![refund(&5).into()]);
    let (status, wait, body) = refusal(&pay(Arc::new(Parrot(allow)), &till, 5).unwrap());
    assert_eq!((status, wait), (500, None));
    assert!(
        body["error"]
            .as_str()
            .unwrap()
            .contains("ran, but its result is withheld")
    );
    assert_eq!(till.calls(), [5]);
}

fn pay(
    decider: Arc<dyn Decider>,
    till: &Till,
    amount: u32,
) -> Result<Response<String>, &'static str> {
    let layer = GovernorLayer::new(decider, refund).http();
    block_on(
        layer
            .layer(till.clone().map_response(receipt))
            .oneshot(amount),
    )
}

fn receipt(amount: u32) -> Response<String> {
    Response::new(format!("paid {amount}"))
}

/// The status, `Retry-After` and body.
fn refusal(response: &Response<String>) -> (u16, Option<u64>, Value) {
    assert_eq!(response.headers()["content-type"], "application/json");
    let wait = response.headers().get("retry-after");
    (
        response.status().as_u16(),
        wait.map(|wait| wait.to_str().unwrap().parse().unwrap()),
        serde_json::from_str(response.body()).unwrap(),
    )
}
