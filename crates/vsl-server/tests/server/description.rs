//! The API's description, held against real requests and replies.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};
use vsl_governor::Signer as _;

use crate::support::{POLICY, Rig, key, pay, send, text, tokens, with_member};

struct Checker {
    rig: Rig,
    api: Value,
    succeeded: BTreeSet<String>,
}

impl Checker {
    /// `route` is as the description has it, with `id` for its parameter.
    async fn call(&mut self, who: &str, route: &str, id: &str, body: Value, status: u16) -> Value {
        let (method, path) = route.split_once(' ').unwrap();
        let operation = &self.api["paths"][path][method.to_lowercase()];
        let mut request = self.rig.request(who, &route.replace("{id}", id));
        if !body.is_null() {
            request = request.body(body.to_string());
        }
        if let Some(described) = operation["requestBody"]["content"].get("application/json") {
            self.require_fit(route, &described["schema"], &body);
        }
        let reply = send(request).await.is(status);
        let responses = &operation["responses"];
        let response = responses
            .get(status.to_string())
            .unwrap_or(&responses["default"]);
        let media_type = reply.headers["content-type"]
            .to_str()
            .unwrap()
            .split(';')
            .next()
            .unwrap();
        let value = if media_type == "application/json" {
            reply.json()
        } else {
            reply.text.clone().into()
        };
        self.require_fit(route, &response["content"][media_type]["schema"], &value);
        self.succeeded
            .extend((status == 200).then(|| route.to_owned()));
        value
    }

    async fn post(&mut self, who: &str, path: &str, body: Value) -> Value {
        self.call(who, &format!("POST /v1/{path}"), "", body, 200)
            .await
    }

    fn require_fit(&self, route: &str, schema: &Value, value: &Value) {
        assert!(schema.is_object(), "{route} is not described");
        let whole = json!({ "allOf": [schema], "components": self.api["components"] });
        let validator = jsonschema::draft202012::new(&whole).unwrap();
        let fit = validator.validate(value);
        assert!(fit.is_ok(), "{route}: {fit:?}");
        if schema.get("$ref").is_some() {
            let mut more = value.clone();
            more["undescribed"] = true.into();
            assert!(!validator.is_valid(&more), "{route} fits anything");
        }
    }
}

/// The description leaves objects open, so that members can be added. Here none may go undescribed.
fn close_objects(api: &mut Value) {
    match api {
        Value::Array(items) => items.iter_mut().for_each(close_objects),
        Value::Object(members) => {
            for (key, inner) in members {
                close_objects(inner);
                // Each is closed where it is used, since a part of an `allOf` must stay open.
                match (key.as_str(), inner) {
                    ("schema" | "items", schema) => close(schema),
                    ("properties", Value::Object(each)) => each.values_mut().for_each(close),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

fn close(schema: &mut Value) {
    let lists_members = ["$ref", "properties", "allOf", "oneOf"];
    if lists_members.iter().any(|key| schema.get(key).is_some()) {
        schema["unevaluatedProperties"] = false.into();
    }
}

#[tokio::test]
async fn every_route_is_described_and_answers_as_described() {
    let policy = POLICY.replace("> 200'", "> 200'\nremember = ['args.amount']");
    let rig = Rig::bare(&policy, |server| server.tokens(tokens()).key(key())).await;
    let mut api = rig.get("", "/v1/openapi.json").await.json();
    close_objects(&mut api);
    let mut it = Checker {
        rig,
        api,
        succeeded: BTreeSet::new(),
    };
    let id = deciding(&mut it).await;
    for (path, order) in [
        (
            "grant",
            json!({ "agent": "ann", "tools": ["pay"], "seconds": 60, "role": "clerk" }),
        ),
        (
            "halt",
            json!({ "scope": { "agent": "bob" }, "reason": "test" }),
        ),
        (
            "halt",
            json!({ "scope": "all", "reason": "test", "by": "dana" }),
        ),
        (
            "re-enable",
            json!({ "scope": "all", "root_cause": "a test", "proposal": "none" }),
        ),
    ] {
        it.post("dana", path, order).await;
    }
    let paths: Vec<_> = it.api["paths"]
        .as_object()
        .unwrap()
        .clone()
        .into_iter()
        .collect();
    for (path, _) in paths.iter().filter(|(_, item)| item.get("get").is_some()) {
        let reply = it
            .call("dana", &format!("GET {path}"), &id, Value::Null, 200)
            .await;
        if path == "/v1/status" {
            assert!(
                reply
                    .as_object()
                    .unwrap()
                    .iter()
                    .all(|(name, list)| *list != json!([]) || name == "capacity"),
                "{reply}"
            );
        }
    }
    ordering(&mut it).await;
    it.call("ann", "GET /v1/status", "", Value::Null, 403).await;
    it.rig.faults.is_down.store(true, SeqCst);
    it.call("ann", "POST /v1/decide", "", pay(1), 503).await;

    let routes = paths.iter().flat_map(|(path, item)| {
        let methods = item.as_object().unwrap().keys();
        methods.map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    assert_eq!(it.succeeded, routes.collect());
    let manual = include_str!("../../../../docs/reference/http.md").replace("/ID", "/{id}");
    let in_manual = manual
        .split('`')
        .filter(|span| span.starts_with("GET /") || span.starts_with("POST /"));
    assert_eq!(it.succeeded, in_manual.map(str::to_owned).collect());
}

/// Leaves something in every list of the status, and returns a decision's id.
async fn deciding(it: &mut Checker) -> String {
    let allowed = it.post("ann", "decide", pay(5)).await;
    let outcome =
        json!({ "outcome": allowed["decision_id"], "ok": true, "result": { "charged": 4 } });
    it.post("runner", "outcomes", outcome).await;
    let flaky = it.post("ann", "decide", json!({ "tool": "flaky" })).await;
    it.post(
        "runner",
        "outcomes",
        json!({ "outcome": flaky["decision_id"], "ok": false }),
    )
    .await;
    assert_eq!(
        it.post("ann", "decide", json!({ "tool": "flaky" })).await["throttled"],
        true
    );
    for (amount, answer) in [(300, Some("approve")), (400, Some("reject")), (500, None)] {
        let id = &it.post("ann", "decide", pay(amount)).await["approval_id"];
        if let Some(answer) = answer {
            it.post("dana", answer, json!({ "approval_id": id })).await;
        }
    }
    let id = &it.post("ann", "decide", pay(600)).await["approval_id"];
    let remember = json!({ "approval_id": id, "remember": true, "comment": "a test" });
    it.post("fay", "approve", remember).await;
    it.call("fay", "GET /v1/status", "", Value::Null, 200).await;
    let mut terms = json!({ "action_id": "a1", "audience": "shop" });
    let token = it
        .post("bob", "decide", json!({ "tool": "look", "token": terms }))
        .await;
    terms["token"] = token["token"].clone();
    let redeem = json!({ "agent": "bob", "tool": "look", "redeem": terms, "idempotency_key": "k" });
    for _ in 0..2 {
        assert_eq!(
            it.post("runner", "decide", redeem.clone()).await["verdict"],
            "allow"
        );
    }
    it.post("ann", "batch", pay(1)).await;
    it.post("ann", "coverage", json!({ "tools": ["pay"] }))
        .await;
    text(&allowed, "decision_id").to_owned()
}

async fn ordering(it: &mut Checker) {
    let mut source = json!(it.rig.governor.policy().await.unwrap().source());
    source["text"] = with_member().into();
    for (path, order) in [
        (
            "revoke",
            json!({ "target": { "agent": "ann" }, "reason": "test" }),
        ),
        ("clear", json!({ "rule": "breaker" })),
        ("correct-clock", json!({})),
        ("confirm-time", json!({})),
        ("legal-hold", json!({ "reason": "test" })),
        ("lift-hold", json!({})),
        ("erase", json!({ "run": "r1", "reason": "test" })),
        ("activate", json!({ "policy": { "source": source } })),
    ] {
        it.post("dana", path, order).await;
    }
    let mut order = json!({ "run": "r1" });
    let asked = it
        .call("dana", "POST /v1/end-run", "", order.clone(), 428)
        .await;
    let statement = text(&asked, "statement");
    let signature = key().sign(statement.as_bytes()).unwrap();
    order["signed"] = json!({ "statement": statement, "signature": signature });
    assert_eq!(it.post("dana", "end-run", order).await["done"], true);
}
