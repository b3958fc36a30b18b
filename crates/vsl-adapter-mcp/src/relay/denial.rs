//! A denial as a message of MCP.

use serde_json::json;
use vsl_front::denial::explain;
use vsl_governor::Decision;

use super::call::Subject;
use crate::wire::{Id, Message, reply};

/// The key in a result's `_meta` that holds the decision, as `vsl decide` would print it.
pub(super) const META_KEY: &str = "vsl/decision";

/// How a denial is put.
#[derive(Clone, Copy)]
pub(super) enum Form {
    /// As a tool's result, which clients show to the model.
    Result { is_new_era: bool },
    /// As a JSON-RPC error with this code.
    Error(i32),
}

impl Form {
    pub(super) fn of(subject: Subject, request: &Message) -> Self {
        match subject {
            Subject::Tool => Self::Result {
                is_new_era: request.new_era_version().is_some(),
            },
            _ => Self::Error(reply::DENIED),
        }
    }

    pub(super) fn deny(self, to: Option<&Id>, denial: &Decision, link: Option<String>) -> Message {
        let link = link
            .map(|link| format!("\nLink: {link}"))
            .unwrap_or_default();
        let (text, data) = (explain(denial) + &link, json!(denial));
        match (self, to) {
            (Self::Result { is_new_era }, Some(id)) => {
                let content = [reply::text_block(&text)];
                let mut result =
                    json!({ "content": content, "isError": true, "_meta": { META_KEY: data } });
                if let Some(result) = result.as_object_mut().filter(|_| is_new_era) {
                    result.insert("resultType".to_owned(), "complete".into());
                }
                reply::result(id, &result)
            }
            (Self::Error(code), _) => reply::error_with(to, code, &text, &data),
            (_, None) => reply::error_with(None, reply::DENIED, &text, &data),
        }
    }
}
