//! What the gateway itself says to a caller, in the form that the provider's SDK reads.

use axum::Json;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse as _, Response};
use bytes::Bytes;
use serde_json::{Value, json};
use vsl_front::{Fault, denial};
use vsl_governor::Decision;

use crate::api::Provider;

/// Proxies commonly refuse a reply with more than 4 KiB of headers.
const MAX_ADVICE_BYTES: usize = 3000;
/// Escaped, a character takes up to 12 bytes, so one piece of advice always fits.
const MAX_ADVICE_CHARS: usize = 200;
const MAX_RULE_CHARS: usize = 40;

#[derive(Debug)]
pub(crate) struct ErrorReply {
    status: StatusCode,
    message: String,
    may_retry: bool,
    decision: Option<Decision>,
}

impl ErrorReply {
    /// An error that the SDK is told not to retry.
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            may_retry: false,
            decision: None,
        }
    }

    /// An error whose cause may be gone in a moment.
    pub(crate) fn retryable(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            may_retry: true,
            ..Self::new(status, message)
        }
    }

    /// Passes on a verdict that is not an allow.
    pub(crate) fn of(decision: Decision) -> Self {
        let decision = decision.withholding_cause();
        if let Some(error) = decision.detail() {
            tracing::warn!(error, "a model call is denied, and not on record");
        }
        let message = decision.to_string();
        let refusal = match Fault::of(&decision) {
            Some(Fault::Throttled) => Self::new(StatusCode::TOO_MANY_REQUESTS, message),
            Some(Fault::Malformed) => Self::new(StatusCode::BAD_REQUEST, message),
            Some(fault) if fault.is_ours() => {
                Self::retryable(StatusCode::SERVICE_UNAVAILABLE, message)
            }
            _ => Self::new(StatusCode::FORBIDDEN, message),
        };
        refusal.about(decision)
    }

    pub(crate) fn about(self, decision: Decision) -> Self {
        Self {
            decision: Some(decision),
            ..self
        }
    }

    /// Shows the caller a piece of its own request, which is not on record.
    pub(crate) fn quoting(mut self, piece: Option<String>) -> Self {
        self.message
            .extend(piece.map(|piece| format!(" (found {piece:?})")));
        self
    }

    pub(crate) fn into_response(self, provider: Provider) -> Response {
        let mut headers = self.decision.as_ref().map(headers).unwrap_or_default();
        if !self.may_retry {
            headers.insert("x-should-retry", HeaderValue::from_static("false"));
        }
        (self.status, headers, Json(self.body(provider))).into_response()
    }

    /// For a stream whose status has gone out already.
    pub(crate) fn into_event(self, provider: Provider) -> Bytes {
        format!("event: error\ndata: {}\n\n", self.body(provider)).into()
    }

    fn body(&self, provider: Provider) -> Value {
        let kind = match self.status {
            StatusCode::UNAUTHORIZED => "authentication_error",
            StatusCode::FORBIDDEN => "permission_error",
            StatusCode::NOT_FOUND => "not_found_error",
            StatusCode::PAYLOAD_TOO_LARGE => "request_too_large",
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
            status if status.is_client_error() => "invalid_request_error",
            _ => "api_error",
        };
        let mut message = format!("VSL: {}", self.message);
        if let Some(denied) = self.decision.as_ref().filter(|it| !it.is_allowed()) {
            let has_stop = message.ends_with(['.', '?', '!']);
            message.extend([
                if has_stop { " " } else { ". " },
                &denial::next_step(denied),
            ]);
        }
        match provider {
            Provider::OpenAi => {
                let code = self.decision.as_ref().and_then(Decision::rule);
                json!({ "error": { "type": kind, "message": message, "param": null, "code": code } })
            }
            Provider::Anthropic => {
                json!({ "type": "error", "error": { "type": kind, "message": message } })
            }
        }
    }
}

/// What a caller learns of the decision, whatever the provider answers.
pub(crate) fn headers(decision: &Decision) -> HeaderMap {
    let seconds = denial::retry_seconds(decision).map(|seconds| seconds.to_string());
    let advice = advice(decision);
    let all = [
        ("x-vsl-decision-id", decision.id()),
        ("x-vsl-approval-id", decision.approval_id()),
        ("x-vsl-advice", advice.as_deref()),
        ("retry-after", seconds.as_deref()),
    ];
    all.into_iter()
        .filter_map(|(name, text)| Some((HeaderName::from_static(name), text?.parse().ok()?)))
        .collect()
}

/// As much of the advice as fits, as JSON in printable ASCII.
fn advice(decision: &Decision) -> Option<String> {
    let start = |text: &str, chars| text.chars().take(chars).collect::<String>();
    let mut pieces = Vec::new();
    let lists = decision.advice().iter().map_while(|piece| {
        pieces.push(json!({
            "rule": start(piece.rule(), MAX_RULE_CHARS),
            "advice": start(piece.text(), MAX_ADVICE_CHARS),
        }));
        let list = vsl_ledger::json::spelling(&pieces).ok();
        list.filter(|list| list.len() <= MAX_ADVICE_BYTES)
    });
    lists.last()
}
