//! A streamable HTTP server.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::{Body, Bytes};
use futures::stream;
use serde_json::{Value, json};
use tokio::net::TcpSocket;
use vsl_adapter_mcp::{Error, Server};

use crate::office::{ONE_PAYMENT, Office};
use crate::rig::*;
use crate::web::Web;

const TOKEN: &str = "Bearer s3cret";

async fn connect(office: &Office) -> (Peer, Web, Running) {
    let web = Web::new().await;
    let server = Server::http(&web.url, [("Authorization", TOKEN)]).unwrap();
    let (client, running) = start(office.proxy(), server);
    (client, web, running)
}

/// Sends a handshake and a payment without waiting, and plays the server until the tools are known.
/// Returns the server's stream of unasked messages.
async fn shake_hands(client: &mut Peer, web: &mut Web) -> impl Fn(&Value) + use<> {
    client.say(request(0, "initialize", json!({}))).await;
    client
        .say(notification("notifications/initialized", json!({})))
        .await;
    client.say(pay(1, 5)).await;
    let welcome = answer(0, json!({ "protocolVersion": "2025-06-18" }));
    let visit = web.visit().await;
    assert_eq!(
        visit.header("accept"),
        Some("application/json, text/event-stream")
    );
    visit.reply(200, &[("mcp-session-id", "s1")], welcome.to_string());
    assert_eq!(client.hear().await, welcome);

    let mut visits = vec![web.visit().await];
    assert_eq!(visits[0].body["method"], "notifications/initialized");
    visits.remove(0).reply(202, &[], "");
    visits.extend([web.visit().await, web.visit().await]);
    visits.sort_by_key(|visit| visit.method == "GET");
    for visit in &visits {
        assert_eq!(visit.header("mcp-session-id"), Some("s1"));
        assert_eq!(visit.header("mcp-protocol-version"), Some("2025-06-18"));
        assert_eq!(visit.header("authorization"), Some(TOKEN));
        assert_eq!(visit.header("mcp-method"), None);
    }
    visits.remove(0).answer(json!({ "tools": tools() }));
    let unasked = visits.remove(0).stream();
    move |message| unasked.unbounded_send(event(message)).unwrap()
}

fn event(message: &Value) -> String {
    let lines = format!("{message:#}").replace('\n', "\r\ndata: ");
    format!(": a comment\r\nevent: message\r\ndata: {lines}\r\n\r\n")
}

#[tokio::test]
async fn a_session_of_the_old_era_from_start_to_end() {
    let office = Office::new("");
    let (mut client, mut web, mut running) = connect(&office).await;
    let say_unasked = shake_hands(&mut client, &mut web).await;
    let events = web.visit().await.stream();

    let question = request(1, "elicitation/create", json!({}));
    events.unbounded_send(event(&question)).unwrap();
    assert_eq!(client.hear().await, question);
    client.say(answer(1, json!({}))).await;
    let visit = web.visit().await;
    assert_eq!(visit.body, answer(1, json!({})));
    visit.reply(202, &[], "");

    events
        .unbounded_send("id: e7\nretry: 1\ndata:\n\n".into())
        .unwrap();
    drop(events);
    let visit = web.visit().await;
    assert_eq!(visit.header("last-event-id"), Some("e7"));
    visit
        .stream()
        .unbounded_send(event(&answer(1, text("paid"))))
        .unwrap();
    assert_eq!(client.hear().await, answer(1, text("paid")));

    let news = notification("notifications/message", json!({}));
    say_unasked(&news);
    assert_eq!(client.hear().await, news);
    client.say(call(2, "erase", json!({}))).await;
    assert_says(&client.hear().await, "vsl:unlisted");

    client.close();
    let visit = web.visit().await;
    assert_eq!(
        (visit.method.as_str(), visit.header("mcp-session-id")),
        ("DELETE", Some("s1"))
    );
    visit.reply(200, &[], "");
    running.ended().await.unwrap();
    assert_eq!(office.record(), ["allow", "success", "vsl:unlisted"]);
    assert!(!office.text().contains("s3cret"));
    office.assert_passes_audit();
}

#[tokio::test]
async fn a_forgotten_session_ends_the_proxy() {
    let office = Office::new("");
    let (mut client, mut web, mut running) = connect(&office).await;
    let _unasked = shake_hands(&mut client, &mut web).await;
    web.visit().await.reply(404, &[], "");
    assert_says(&client.hear().await, "ended the session");
    assert!(matches!(running.ended().await, Err(Error::SessionEnded)));
    assert_eq!(office.record(), ["allow"]);
}

#[tokio::test]
async fn the_new_era_repeats_the_body_in_headers_and_cancels_by_hanging_up() {
    let office = Office::new("");
    let (mut client, mut web, _running) = connect(&office).await;
    let mut tools = tools();
    tools[0]["inputSchema"]["properties"]["amount"]["x-mcp-header"] = json!("Amount");
    tools[0]["inputSchema"]["properties"]["note"]["x-mcp-header"] = json!("Note");
    client
        .say(new_era(call(
            1,
            "pay",
            json!({ "amount": 5, "note": "é\r\nX: y" }),
        )))
        .await;
    let visit = web.visit().await;
    assert_eq!(visit.header("mcp-method"), Some("tools/list"));
    visit.answer(json!({ "tools": tools }));

    let visit = web.visit().await;
    for (name, value) in [
        ("mcp-protocol-version", "2026-07-28"),
        ("mcp-method", "tools/call"),
        ("mcp-name", "pay"),
        ("mcp-param-amount", "5"),
        ("mcp-param-note", "=?base64?w6kNClg6IHk=?="),
    ] {
        assert_eq!(visit.header(name), Some(value));
    }
    let events = visit.stream();
    client.say(cancel(1)).await;
    soon(async {
        while events.unbounded_send(":\n".into()).is_ok() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
    assert!(!web.was_visited());
    assert_eq!(office.record(), ["allow"]);
}

#[tokio::test]
async fn only_a_json_rpc_error_releases_a_charge_and_nothing_is_sent_twice() {
    let office = Office::new(ONE_PAYMENT);
    let (mut client, mut web, _running) = connect(&office).await;
    client.say(new_era(pay(1, 5))).await;
    web.visit().await.answer(json!({ "tools": tools() }));
    web.visit()
        .await
        .reply(400, &[], failure((), "bad header").to_string());
    assert_eq!(client.hear().await, failure(1, "bad header"));

    client.say(new_era(pay(2, 5))).await;
    web.visit()
        .await
        .reply(502, &[], format!("you sent {TOKEN}"));
    let error = client.hear().await;
    assert_says(&error, "HTTP 502");
    assert!(!error.to_string().contains("s3cret"));

    client.say(new_era(call(3, "look", json!({})))).await;
    drop(web.visit().await.stream());
    assert_says(&client.hear().await, "ended without an answer");
    client.say(new_era(pay(4, 5))).await;
    assert_says(&client.hear().await, "one-payment");
    assert!(!web.was_visited());
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin() {
    let (office, mut stranger) = (Office::new(""), Web::new().await);
    let (mut client, mut web, _running) = connect(&office).await;
    client.say(request(1, "ping", json!({}))).await;
    web.visit().await.reply(307, &[("location", "/mcp/")], "");
    let visit = web.visit().await;
    assert_eq!(
        (&*visit.path, &visit.body["method"]),
        ("/mcp/", &json!("ping"))
    );
    visit.reply(307, &[("location", &stranger.url)], "");
    assert_says(&client.hear().await, "HTTP 307");
    assert!(!stranger.was_visited());
}

#[tokio::test]
async fn a_server_that_is_not_there_ends_the_proxy_and_no_secret_is_told() {
    // Bound, so that the port is ours, and not listening.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!(
        "https://me:s3cret@{}/s3cret?s3cret",
        socket.local_addr().unwrap()
    );
    let server = Server::http(&url, [("Authorization", TOKEN)]).unwrap();
    let mut told = vec![format!("{server:?}")];
    let office = Office::new("");
    let (mut client, mut running) = start(office.proxy(), server);
    client.say(pay(1, 5)).await;
    told.push(client.line().await);
    let why = running.ended().await.unwrap_err();
    assert!(matches!(why, Error::Unreachable(_)));
    told.push(format!("{why:?}"));

    for (url, header) in [
        (&*url, ("Authorization: s3cret", "")),
        (&*url, ("Authorization", "s3cret\nX: y")),
        ("localhost:1/s3cret", ("A", "b")),
    ] {
        told.push(Server::http(url, [header]).unwrap_err().to_string());
    }
    assert!(!told.concat().contains("s3cret"), "{told:?}");
}

#[tokio::test]
async fn an_answer_without_end_is_cut_off() {
    let office = Office::new("");
    let (mut client, mut web, _running) = connect(&office).await;
    for media_type in ["application/json", "text/event-stream"] {
        client.say(request(1, "ping", json!({}))).await;
        let chunk = Bytes::from("data: ".repeat(1 << 16));
        let endless = Body::from_stream(stream::repeat(Ok::<_, Infallible>(chunk)));
        let headers = [("content-type", media_type)];
        web.visit().await.reply(200, &headers, endless);
        assert_says(&client.hear().await, "limit of 64 MiB");
    }
}
