//! The headers that MCP adds to an HTTP request.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::Mirrored;
use crate::wire::{Message, method};

pub(super) const SESSION_ID: &str = "mcp-session-id";

/// What the conversation so far puts on every request.
#[derive(Debug, Default)]
pub(super) struct Session {
    pub(super) id: Option<HeaderValue>,
    pub(super) version: Option<String>,
    pub(super) is_new_era: bool,
}

impl Session {
    /// Takes note of the era that `message` opens or continues, and gives its headers.
    pub(super) fn headers_for(&mut self, message: &Message, mirrored: &Mirrored) -> HeaderMap {
        if message.method() == method::INITIALIZE {
            *self = Self::default();
        }
        let Some(version) = message.new_era_version() else {
            let mut headers = self.headers();
            if self.is_new_era && !message.method().is_empty() {
                set(&mut headers, "mcp-method", message.method());
            }
            return headers;
        };
        // Once a handshake has set the version, a later probe must not change it.
        if self.is_new_era || self.version.is_none() {
            (self.version, self.is_new_era) = (Some(version.to_owned()), true);
        }
        let mut headers = HeaderMap::new();
        set(&mut headers, "mcp-protocol-version", version);
        set(&mut headers, "mcp-method", message.method());
        if let Some(name) = name_in(message) {
            set(&mut headers, "mcp-name", name);
        }
        for (name, value) in mirrored {
            set(&mut headers, &format!("mcp-param-{name}"), value);
        }
        headers
    }

    pub(super) fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        if let Some(id) = &self.id {
            headers.insert(SESSION_ID, id.clone());
        }
        if let Some(version) = &self.version {
            set(&mut headers, "mcp-protocol-version", version);
        }
        headers
    }
}

fn name_in(request: &Message) -> Option<&str> {
    let key = match request.method() {
        method::CALL_TOOL | method::GET_PROMPT => "name",
        method::READ_RESOURCE | "resources/subscribe" | "resources/unsubscribe" => "uri",
        _ => return None,
    };
    request.text_at(&["params", key])
}

/// Text that a header cannot carry as it is goes in MCP's Base64 wrapping. A name that HTTP does
/// not allow is left out, and the server says what it misses.
fn set(headers: &mut HeaderMap, name: &str, text: &str) {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    let value = if is_plain {
        HeaderValue::try_from(text)
    } else {
        HeaderValue::try_from(format!("=?base64?{}?=", BASE64_STANDARD.encode(text)))
    };
    if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), value) {
        let _ = headers.try_insert(name, value);
    }
}
