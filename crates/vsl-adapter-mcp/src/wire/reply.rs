//! The responses that the proxy writes itself.

use serde_json::{Value, json};

use super::{Id, Message};

pub(crate) const PARSE_ERROR: i32 = -32700;
pub(crate) const INVALID_REQUEST: i32 = -32600;
pub(crate) const METHOD_NOT_FOUND: i32 = -32601;
pub(crate) const INVALID_PARAMS: i32 = -32602;
pub(crate) const INTERNAL_ERROR: i32 = -32603;
/// The client is to open a link, and then call again. Only the old era has it.
pub(crate) const URL_REQUIRED: i32 = -32042;
/// From the range that MCP leaves to implementations.
pub(crate) const DENIED: i32 = -32010;

pub(crate) fn result(id: &Id, result: &Value) -> Message {
    Message::response(Some(id), "result", result)
}

pub(crate) fn error(id: Option<&Id>, code: i32, message: &str) -> Message {
    Message::response(id, "error", &json!({ "code": code, "message": message }))
}

pub(crate) fn error_with(id: Option<&Id>, code: i32, message: &str, data: &Value) -> Message {
    let error = json!({ "code": code, "message": message, "data": data });
    Message::response(id, "error", &error)
}

pub(crate) fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}
