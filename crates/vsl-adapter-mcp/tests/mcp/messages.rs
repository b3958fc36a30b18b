//! The messages that tests send and expect.

use serde_json::{Value, json};

pub(crate) fn tools() -> Value {
    let amount = json!({ "amount": { "type": "number" }, "note": { "type": "string" } });
    json!([
        {
            "name": "pay",
            "description": "Pays.",
            "inputSchema": { "type": "object", "properties": amount, "required": ["amount"] },
        },
        { "name": "look", "inputSchema": { "type": "object" } },
        { "name": "erase", "inputSchema": { "type": "object" } },
    ])
}

pub(crate) fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    let mut request = notification(method, params);
    request["id"] = id.into();
    request
}

pub(crate) fn notification(method: &str, params: Value) -> Value {
    let mut notification = json!({ "jsonrpc": "2.0", "method": method });
    notification["params"] = params;
    notification
}

pub(crate) fn call(id: impl Into<Value>, tool: &str, arguments: Value) -> Value {
    let mut call = request(id, "tools/call", json!({ "name": tool }));
    call["params"]["arguments"] = arguments;
    call
}

pub(crate) fn pay(id: impl Into<Value>, amount: u32) -> Value {
    call(id, "pay", json!({ "amount": amount }))
}

pub(crate) fn cancel(id: impl Into<Value>) -> Value {
    notification("notifications/cancelled", json!({ "requestId": id.into() }))
}

pub(crate) fn new_era(mut request: Value) -> Value {
    request["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    request
}

pub(crate) fn answer(id: impl Into<Value>, result: Value) -> Value {
    let mut answer = json!({ "jsonrpc": "2.0", "id": id.into() });
    answer["result"] = result;
    answer
}

pub(crate) fn failure(id: impl Into<Value>, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id.into(), "error": { "code": -32603, "message": message } })
}

pub(crate) fn text(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

/// The text of a denial, or of an error.
pub(crate) fn words(refusal: &Value) -> &str {
    let is_error = refusal["result"]["isError"] == true;
    let denial = refusal["result"]["content"][0]["text"].as_str();
    let words = denial.filter(|_| is_error);
    words.or(refusal["error"]["message"].as_str()).unwrap()
}

#[track_caller]
pub(crate) fn assert_says(refusal: &Value, part: &str) {
    assert!(words(refusal).contains(part), "no {part:?} in {refusal}");
}
