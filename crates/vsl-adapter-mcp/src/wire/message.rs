//! One JSON-RPC message, which every reader takes the same way.

use serde_json::json;
use vsl_governor::{Map, Value};

use super::reply::{INVALID_REQUEST, PARSE_ERROR};
use super::{Id, Unreadable, lookalike, method, text};

/// The first revision without a handshake.
pub(crate) const NEW_ERA: &str = "2026-07-28";
pub(crate) const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub(crate) const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

const KEYS: &[&str] = &["jsonrpc", "id", "method", "params", "result", "error"];

#[derive(Debug)]
pub(crate) struct Message {
    pub(crate) kind: Kind,
    /// What is relayed: the sender's own text, on one line.
    pub(crate) text: String,
    /// What is read.
    pub(crate) body: Value,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Request(Id),
    Notification,
    /// An error may lack an id.
    Response(Option<Id>),
}

impl Message {
    pub(crate) fn parse(line: Vec<u8>, max_bytes: usize) -> Result<Self, Unreadable> {
        let unreadable = |line, code, why| Unreadable { line, code, why };
        let broken = |line, why| unreadable(line, PARSE_ERROR, why);
        if line.len() > max_bytes {
            let mib = max_bytes >> 20;
            let why = format!("the message is longer than the limit of {mib} MiB");
            return Err(unreadable(line, INVALID_REQUEST, why));
        }
        let mut text = String::from_utf8(line)
            .map_err(|error| broken(error.into_bytes(), "the message is not UTF-8".to_owned()))?;
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        let body = match Value::from_input(&text) {
            Ok(body) => body,
            Err(error) => return Err(broken(text.into_bytes(), error.to_string())),
        };
        match kind_of(&body) {
            Ok(kind) => Ok(Self {
                kind,
                text: text::on_one_line(text),
                body,
            }),
            Err(why) => Err(unreadable(text.into_bytes(), INVALID_REQUEST, why)),
        }
    }

    pub(crate) fn request(id: &Id, method: &str, params: &serde_json::Value) -> Self {
        let body = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        Self::new(Kind::Request(id.clone()), body)
    }

    pub(crate) fn notification(method: &str) -> Self {
        let body = json!({ "jsonrpc": "2.0", "method": method });
        Self::new(Kind::Notification, body)
    }

    pub(crate) fn notification_with(method: &str, params: &serde_json::Value) -> Self {
        let body = json!({ "jsonrpc": "2.0", "method": method, "params": params });
        Self::new(Kind::Notification, body)
    }

    pub(crate) fn cancellation(id: &Id) -> Self {
        Self::notification_with(method::CANCELLED, &json!({ "requestId": id }))
    }

    /// A response whose `member`, `result` or `error`, is `value`.
    pub(super) fn response(id: Option<&Id>, member: &str, value: &serde_json::Value) -> Self {
        let body = json!({ "jsonrpc": "2.0", "id": id, member: value });
        Self::new(Kind::Response(id.cloned()), body)
    }

    /// Empty in a response.
    pub(crate) fn method(&self) -> &str {
        self.text_at(&["method"]).unwrap_or_default()
    }

    /// The value at `path`, unless it is absent or null.
    pub(crate) fn at(&self, path: &[&str]) -> Option<&Value> {
        path.iter()
            .try_fold(&self.body, |value, key| value.get(key))
            .filter(|value| !matches!(value, Value::Null))
    }

    pub(crate) fn text_at(&self, path: &[&str]) -> Option<&str> {
        self.at(path)?.as_str()
    }

    pub(crate) fn is_error(&self) -> bool {
        self.at(&["error"]).is_some()
    }

    /// The revision that a request of the new era names.
    pub(crate) fn new_era_version(&self) -> Option<&str> {
        self.text_at(&["params", "_meta", VERSION_KEY])
            .filter(|version| *version >= NEW_ERA && self.method() != method::INITIALIZE)
    }

    /// The request that this calls off, if it is a cancellation.
    pub(crate) fn cancels(&self) -> Option<Id> {
        let is_one = matches!(self.kind, Kind::Notification) && self.method() == method::CANCELLED;
        Id::meant(self.at(&["params", "requestId"]).filter(|_| is_one)?)
    }

    /// Changes what is relayed, as [`text::edit`] does, and not what is read.
    pub(crate) fn edit(
        &mut self,
        path: &[&str],
        change: impl FnOnce(Option<&str>) -> Option<String>,
    ) {
        self.text = text::on_one_line(text::edit(&self.text, path, change));
    }

    /// Makes what is read the same as what is relayed again.
    pub(crate) fn reread(&mut self) -> Result<(), String> {
        self.body = Value::from_input(&self.text).map_err(|error| error.to_string())?;
        Ok(())
    }

    /// Makes this response name `id`, spelt as its request did.
    pub(crate) fn address_to(&mut self, id: &Id) {
        if self.at(&["id"]).and_then(Id::exact).as_ref() != Some(id) {
            self.edit(&["id"], |_| Some(id.to_string()));
            self.kind = Kind::Response(Some(id.clone()));
        }
    }

    fn new(kind: Kind, body: serde_json::Value) -> Self {
        Self {
            kind,
            text: text::on_one_line(body.to_string()),
            body: body.into(),
        }
    }
}

fn kind_of(body: &Value) -> Result<Kind, String> {
    let members = match body {
        Value::Object(members) => members,
        Value::Array(_) => return Err("batches are refused: send one message at a time".into()),
        other => {
            let found = other.type_name();
            return Err(format!("the message is {found}, and must be an object"));
        }
    };
    lookalike::check_keys(members, KEYS)?;
    if members.get("jsonrpc").and_then(Value::as_str) != Some("2.0") {
        return Err("`jsonrpc` must be \"2.0\"".into());
    }
    let answers = members.contains_key("result") || members.contains_key("error");
    match (members.get("method"), answers) {
        (Some(_), true) => Err("the message is both a request and a response".into()),
        (Some(Value::String(method)), false) => kind_of_call(method, members),
        (Some(_), false) => Err("`method` must be a string".into()),
        (None, true) => kind_of_response(members),
        (None, false) => Err("the message has no `method`, `result` or `error`".into()),
    }
}

fn kind_of_call(method: &str, members: &Map) -> Result<Kind, String> {
    lookalike::check_method(method, method::GUARDED)?;
    match members.get("id") {
        Some(id) => Ok(Kind::Request(Id::exact(id).ok_or(Id::RULE)?)),
        None if method::GUARDED.contains(&method) => Err(format!("`{method}` needs an `id`")),
        None => Ok(Kind::Notification),
    }
}

fn kind_of_response(members: &Map) -> Result<Kind, String> {
    let given = |key| members.get(key).filter(|value| **value != Value::Null);
    match (given("id"), given("result"), given("error")) {
        (_, Some(_), Some(_)) => Err("the response has both a `result` and an `error`".into()),
        (Some(id), ..) => Ok(Kind::Response(Some(Id::meant(id).ok_or(Id::RULE)?))),
        (None, _, Some(_)) => Ok(Kind::Response(None)),
        (None, _, None) => Err("the result has no `id`".into()),
    }
}
