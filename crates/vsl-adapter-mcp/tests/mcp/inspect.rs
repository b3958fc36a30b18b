//! Listing a server's tools for their own sake.

use serde_json::json;
use tokio::task::spawn_blocking;
use vsl_adapter_mcp::{Error, Presence, Server, Tool, list_tools};
use vsl_governor::Digest;

use crate::rig::*;
use crate::web::Web;

/// Lists `tools`, a list as text, from a server of the new era that takes two pages for it.
async fn listed(tools: &str) -> Vec<Tool> {
    let folder = tempfile::tempdir().unwrap();
    let server = puppet(folder.path());
    let listing = spawn_blocking(|| list_tools(server));
    let mut server = strings(folder.path()).await;
    let id = server.hear().await["id"].take();
    server.say(failure(id, "no handshakes")).await;

    let asked = server.hear().await;
    let version = &asked["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"];
    assert_eq!(version, "2026-07-28");
    server.say(request(1, "ping", json!({}))).await;
    assert_eq!(server.hear().await, answer(1, json!({})));
    server
        .say(answer(
            asked["id"].clone(),
            json!({ "tools": [], "nextCursor": "" }),
        ))
        .await;
    let id = server.hear().await["id"].take();
    let result = format!(r#"{{"tools":{tools},"nextCursor":""}}"#);
    server
        .say(format!(
            r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#
        ))
        .await;
    assert_eq!(server.line().await, "");
    server.close();
    soon(listing).await.unwrap().unwrap()
}

#[tokio::test]
async fn a_definition_is_the_documented_digest_of_what_a_model_reads() {
    let spelt = r#"{ "name": "a", "title": null, "icons": [], "_meta": { "x": 1 }, "inputSchema":
        { "type": "object", "maxProperties": 500.0 }, "description": "\u00e9\n" }"#;
    let plain =
        r#"{"description":"é\n","inputSchema":{"maxProperties":5e2,"type":"object"},"name":"a"}"#;
    let tools = listed(&format!("[{}]", spelt.replace('\n', ""))).await;
    assert_eq!(tools[0].definition(), Digest::of(plain));
    assert_eq!(
        (tools[0].name(), tools[0].description()),
        ("a", Some("é\n"))
    );
    assert!(!tools[0].is_read_only());

    let keys = [
        "title",
        "description",
        "Description",
        "inputSchema",
        "outputSchema",
        "annotations",
    ];
    let changed = keys.map(|key| json!({ "name": "a", key: { "readOnlyHint": true } }));
    let all = [
        &changed[..],
        &[json!({ "name": "a" }), json!({ "name": "a", "icons": [] })],
    ];
    let tools = listed(&json!(all.concat()).to_string()).await;
    // Tools with one definition are listed once.
    assert_eq!(tools.len(), keys.len() + 1);
    assert!(tools[5].is_read_only());
}

#[tokio::test]
async fn a_field_is_present_absent_or_unknown() {
    let text = json!({ "type": "string" });
    let card = json!({ "type": "object", "properties": { "number": text, "next": { "$ref": "#/$defs/card" } } });
    let cards = json!({ "type": "array", "items": { "$ref": "#/$defs/card" } });
    let schema = json!({
        "type": "object",
        "$defs": { "card": card },
        "anyOf": [{ "required": ["note"] }, { "properties": { "late": text } }],
        "properties": {
            "note": text,
            "cards": { "anyOf": [cards, { "type": "null" }] },
            "any": {},
            "bag": { "type": "object" },
            "map": { "type": "object", "properties": { "a": text }, "additionalProperties": text },
            "far": { "$ref": "other.json" },
        },
    });
    let tools = listed(&json!([{ "name": "a", "inputSchema": schema }]).to_string()).await;
    let ask = |field: &str| tools[0].field(&field.parse().unwrap());
    for field in [
        "args",
        "args.late",
        "args.cards.next.next.number",
        "args.map.a",
    ] {
        assert_eq!(ask(field), Presence::Present, "{field}");
    }
    for field in [
        "args.any.x",
        "args.bag.x.y",
        "args.map.b",
        "args.far.x",
        "context.x",
    ] {
        assert_eq!(ask(field), Presence::Unknown, "{field}");
    }
    for (field, missing, names) in [
        ("args.noet", "args.noet", "any bag cards far late map note"),
        ("args.cards.numbr.x", "args.cards.numbr", "next number"),
        ("args.note.x", "args.note.x", ""),
    ] {
        let names = names.split_whitespace().map(str::to_owned).collect();
        let missing = missing.parse().unwrap();
        assert_eq!(ask(field), Presence::Absent { missing, names });
    }
}

#[tokio::test]
async fn a_server_that_gives_no_list_says_why() {
    let quitter = Server::command(shell(".".as_ref(), "exit 7"));
    let ended = list_tools(quitter);
    assert!(matches!(ended, Err(Error::Exited(how)) if how.code() == Some(7)));

    let mut web = Web::new().await;
    let server = Server::http(&web.url, [("Authorization", "stale")]).unwrap();
    let listing = spawn_blocking(|| list_tools(server));
    for _ in ["with a handshake", "without one"] {
        web.visit().await.reply(401, &[], "");
    }
    let why = soon(listing).await.unwrap().unwrap_err().to_string();
    assert!(why.contains("HTTP 401 Unauthorized"), "{why}");
}
