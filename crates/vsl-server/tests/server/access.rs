//! Who may do what.

use std::net::TcpListener;

use serde_json::json;
use vsl_governor::Governor;
use vsl_ledger::store::MemoryStore;
use vsl_server::{Error, Server};

use crate::support::{POLICY, Rig, head, pay, rest, send, text, tokens};

#[tokio::test]
async fn each_route_admits_its_roles_and_no_other() {
    let rig = Rig::start().await;
    rig.fill(1);
    let before = rig.ledger();
    let api = rig.get("", "/v1/openapi.json").await.json();
    for (path, item) in api["paths"].as_object().unwrap() {
        let method = item.as_object().unwrap().keys().next().unwrap();
        let admitted = match (&**method, &**path) {
            (_, "/healthz" | "/readyz" | "/v1/openapi.json" | "/v1/auth") => {
                "nobody stranger ann runner audrey dana fay"
            }
            (_, "/v1/whoami" | "/v1/decisions/{id}") => "ann runner audrey dana fay",
            (_, "/v1/decisions/{id}/receipt" | "/v1/decisions/{id}/waiting") => {
                "ann runner audrey dana"
            }
            (_, "/v1/status" | "/v1/decisions/{id}/opened") => "audrey dana fay",
            (_, "/v1/approve" | "/v1/reject" | "/v1/halt") => "dana fay",
            (_, "/v1/decide" | "/v1/batch" | "/v1/coverage") => "ann runner",
            (_, "/v1/outcomes") => "runner",
            ("post", _) => "dana",
            _ => "audrey dana",
        };
        for who in [
            "nobody", "stranger", "ann", "runner", "audrey", "dana", "fay",
        ] {
            // Neither body is one that the route would act on.
            let body = if path == "/v1/batch" {
                ""
            } else {
                r#"{"resume":"x"}"#
            };
            let route = format!("{} {path}", method.to_uppercase());
            let reply = send(rig.request(&who.replace("nobody", ""), &route).body(body)).await;
            let refusal = Some(reply.status).filter(|status| matches!(status, 401 | 403));
            let due = if matches!(who, "nobody" | "stranger") {
                401
            } else {
                403
            };
            assert_eq!(
                refusal,
                (!admitted.contains(who)).then_some(due),
                "{who}: {route}"
            );
        }
    }
    assert_eq!(rig.ledger(), before);
}

#[tokio::test]
async fn an_agents_token_fixes_who_it_is() {
    let rig = Rig::start().await;
    assert_eq!(rig.decide("ann", &pay(5)).await["verdict"], "allow");
    for (key, value) in [
        ("agent", json!("bob")),
        ("run", json!("r2")),
        ("context", json!({ "tier": "vip" })),
    ] {
        let mut action = pay(7);
        action[key] = value;
        assert_eq!(
            rig.decide("ann", &action).await["rule"],
            "vsl:malformed",
            "{key}"
        );
    }
    let record = rig.decisions();
    assert_eq!(
        record[0]["context"],
        json!({ "tier": "gold", "share": 0.1 })
    );
    assert!(
        record
            .iter()
            .all(|it| it["agent"] == "ann" && it["run"] == "r1")
    );
    assert_eq!((record.len(), rig.spent()), (4, "5".into()));
    let hash = rig.governor.policy().await.unwrap().hash();
    let identity = json!({
        "name": "ann", "role": "agent", "identified": "token", "agent": "ann", "run": "r1",
        "policy": { "name": "test", "version": "1", "hash": hash },
    });
    assert_eq!(rig.get("ann", "/v1/whoami").await.json(), identity);
}

#[tokio::test]
async fn a_header_that_names_another_agent_or_run_denies_the_action() {
    let rig = Rig::start().await;
    let action = json!({ "agent": "ann", "run": "r1", "tool": "pay", "args": { "amount": 5 } });
    let routes = ["POST /v1/decide", "POST /v1/batch"];
    let ask = async |who, route, header, name| {
        let request = rig.request(who, route).header(header, name);
        send(request.body(action.to_string())).await.is(200).json()
    };
    for route in routes {
        for who in ["ann", "runner"] {
            for header in ["x-vsl-agent", "x-vsl-run"] {
                let denial = ask(who, route, header, "other").await;
                assert_eq!(denial["rule"], "vsl:malformed", "{who} {route} {header}");
            }
        }
    }
    let record = rig.decisions();
    assert!(record.iter().all(|it| it["agent"] == "ann"));
    assert_eq!((record.len(), rig.spent()), (8, "0".into()));
    for route in routes {
        for (header, name) in [("x-vsl-agent", "ann"), ("x-vsl-run", "r1")] {
            assert_eq!(ask("ann", route, header, name).await["verdict"], "allow");
        }
    }
}

#[tokio::test]
async fn an_agent_cannot_free_itself_or_pass_for_another() {
    let rig = Rig::start().await;
    let id = &rig.decide("bob", &pay(500)).await["approval_id"];
    let halt = json!({ "scope": { "agent": "bob" }, "reason": "a test" });
    rig.post("dana", "/v1/halt", &halt).await.is(200);
    let bodies = [
        json!({ "order": "approve", "approval_id": id, "by": "dana" }),
        json!({ "order": "re-enable", "scope": { "agent": "bob" }, "root_cause": "x", "proposal": "y", "by": "dana" }),
        json!({ "agent": "ann", "tool": "pay", "args": { "amount": 5 } }),
        json!({ "malformed": "x", "agent": "ann", "run": "r1" }),
        pay(5),
    ];
    let api = rig.get("", "/v1/openapi.json").await.json();
    let paths = api["paths"].as_object().unwrap().iter();
    for (path, _) in paths.filter(|(_, item)| item.get("post").is_some()) {
        for body in &bodies {
            let request = rig.request("bob", &format!("POST {path}"));
            let request = request
                .header("x-vsl-agent", "ann")
                .header("x-vsl-run", "r1");
            send(request.body(body.to_string())).await;
        }
    }
    let status = rig.governor.status().unwrap();
    assert_eq!(
        (status.pending.len(), status.halts.len(), rig.spent()),
        (1, 1, "0".into())
    );
    let decisions = rig.decisions();
    assert!(
        decisions
            .iter()
            .all(|it| it["agent"] == "bob" && it["run"] != "r1" && it["verdict"] != "allow")
    );
}

#[tokio::test]
async fn only_an_executor_lowers_a_charge() {
    let rig = Rig::start().await;
    let id = &rig.decide("ann", &pay(100)).await["decision_id"];
    let outcome = json!({ "outcome": id, "ok": true, "result": { "charged": 1 } });
    rig.post("ann", "/v1/outcomes", &outcome)
        .await
        .refuses(403, "executor");
    rig.post("ann", "/v1/decide", &outcome)
        .await
        .refuses(400, "no action");
    assert_eq!(
        rig.post("ann", "/v1/batch", &outcome).await.is(200).json()["kind"],
        "forbidden"
    );
    rig.post("runner", "/v1/outcomes", &pay(1))
        .await
        .refuses(400, "no outcome");
    assert_eq!((rig.decisions().len(), rig.spent()), (1, "100".into()));

    assert_eq!(
        rig.post("runner", "/v1/outcomes", &outcome).await.json()["recorded"],
        *id
    );
    rig.post("runner", "/v1/outcomes", &outcome).await.is(409);
    assert_eq!(rig.spent(), "1");
}

#[tokio::test]
async fn a_retry_with_the_same_key_is_charged_once() {
    let rig = Rig::start().await;
    let ask = async |key| {
        let request = rig
            .request("ann", "POST /v1/decide")
            .header("Idempotency-Key", key);
        send(request.body(pay(10).to_string())).await.is(200).json()
    };
    let (first, again, other) = (ask("k1").await, ask("k1").await, ask("k2").await);
    assert_eq!(
        (&again["decision_id"], &again["repeated"]),
        (&first["decision_id"], &json!(true))
    );
    assert_ne!(other["decision_id"], first["decision_id"]);
    assert_eq!(rig.spent(), "20");
}

#[tokio::test]
async fn anothers_decision_looks_like_none() {
    let rig = Rig::start().await;
    let decision = rig.decide("ann", &pay(5)).await;
    for ending in ["", "/receipt"] {
        let path = format!("/v1/decisions/{}{ending}", text(&decision, "decision_id"));
        for who in ["ann", "runner", "audrey"] {
            assert_eq!(
                rig.get(who, &path).await.is(200).json()["decision_id"],
                decision["decision_id"]
            );
        }
        let absent = rig.get("bob", &format!("/v1/decisions/none{ending}")).await;
        assert_eq!(rig.get("bob", &path).await.is(404).text, absent.text);
    }
}

#[tokio::test]
async fn an_operator_acts_only_in_its_own_name() {
    let rig = Rig::start().await;
    let id = &rig.decide("ann", &pay(500)).await["approval_id"];
    let before = rig.ledger();
    for (body, status, cause) in [
        (
            json!({ "approval_id": id, "by": "erin" }),
            403,
            "only in the name dana",
        ),
        (
            json!({ "order": "halt", "scope": "all", "reason": "x" }),
            400,
            "must be approve",
        ),
        (
            json!({ "approval_id": id, "aproval": 1 }),
            400,
            "unknown field",
        ),
        (json!([]), 400, "cannot be read"),
    ] {
        rig.post("dana", "/v1/approve", &body)
            .await
            .refuses(status, cause);
    }
    assert_eq!(rig.ledger(), before);
    let with_bom = format!("\u{feff}{}\r\n", json!({ "approval_id": id }));
    rig.post("dana", "/v1/approve", &with_bom).await.is(200);
    assert!(text(rig.record().last().unwrap(), "summary").ends_with("approved by dana"));
    assert_eq!(rig.decide("ann", &pay(500)).await["verdict"], "allow");
}

#[tokio::test]
async fn no_body_is_asked_for_before_the_token_is_known() {
    let rig = Rig::start().await;
    for (who, path, status) in [("stranger", "/v1/decide", 401), ("ann", "/v1/halt", 403)] {
        let waiting = rig
            .raw(&head(
                who,
                path,
                "Content-Length: 9\r\nExpect: 100-continue",
            ))
            .await;
        let reply = rest(waiting).await;
        assert!(reply.starts_with(&format!("HTTP/1.1 {status}")), "{reply}");
        assert_eq!(reply.contains("www-authenticate: Bearer"), status == 401);
    }
}

#[tokio::test]
async fn it_does_without_tokens_or_tls_only_when_told_to() {
    // The port is taken, so that no server ever listens beyond loopback.
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let local = taken.local_addr().unwrap();
    let exposed = ([0, 0, 0, 0], local.port()).into();
    let server = || {
        let store = MemoryStore::new();
        Server::builder(Governor::builder(store.clone()).build(), store)
    };
    assert!(matches!(server().bind(local).await, Err(Error::NoTokens)));
    let refused = server().no_tokens().plain_http().bind(exposed).await;
    assert!(matches!(refused, Err(Error::NeedsTokens(_))));
    let refused = server().tokens(tokens()).bind(exposed).await;
    assert!(matches!(refused, Err(Error::NeedsTls(_))));
    let tried = server().tokens(tokens()).plain_http().bind(exposed).await;
    assert!(matches!(tried, Err(Error::Listen(..))));
}

#[tokio::test]
async fn without_tokens_web_pages_are_refused_and_all_else_is_allowed() {
    let rig = Rig::bare(POLICY, |server| server).await;
    let own = format!("http://{}", rig.address);
    let halt = async |headers: &[(&str, &str)]| {
        let body = json!({ "scope": "all", "reason": "test", "by": "erin" });
        let request = rig.request("", "POST /v1/halt").body(body.to_string());
        send(headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, *value)
        }))
        .await
    };
    for headers in [
        &[("origin", "https://site.example")][..],
        &[("origin", "null")],
        &[("origin", "http://127.0.0.1:1")],
        &[("sec-fetch-site", "cross-site")],
        &[("sec-fetch-site", "same-site")],
        &[
            ("host", "site.example"),
            ("origin", "http://site.example"),
            ("sec-fetch-site", "same-origin"),
        ],
        &[("host", "localhost.site.example")],
        &[("host", "127.0.0.1.site.example")],
    ] {
        halt(headers).await.refuses(403, "without tokens");
    }
    assert_eq!(rig.ledger(), "");
    rig.post("", "/v1/halt", r#"{"scope":"all","reason":"x"}"#)
        .await
        .refuses(400, "`by`");
    let action = json!({ "agent": "any", "run": "any", "tool": "look" });
    assert_eq!(rig.decide("", &action).await["verdict"], "allow");
    for headers in [
        &[("origin", &*own), ("sec-fetch-site", "same-origin")][..],
        &[("host", "LocalHost:9000")],
        &[("host", "[::1]:9000"), ("sec-fetch-site", "none")],
    ] {
        halt(headers).await.is(200);
    }
    assert_eq!(
        rig.governor.status().unwrap().halts[0].by.as_deref(),
        Some("erin")
    );
}
