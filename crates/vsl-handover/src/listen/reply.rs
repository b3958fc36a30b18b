//! Writes replies, in which what senders wrote stays inside its value.

use std::fmt::{Display, Write as _};

use vsl_cstl::{END_MARKER, is_invisible};
use vsl_governor::Decision;

use crate::Inadmissible;
use crate::anchor::Anchor;

/// A reply whose last block is still open to fields.
#[must_use]
pub(super) struct Reply(String);

impl Reply {
    pub(super) fn processed(purpose: &'static str) -> Self {
        Self::new("processed", purpose)
    }

    pub(super) fn error(purpose: &'static str) -> Self {
        Self::new("error", purpose)
    }

    pub(super) fn failure(purpose: &'static str, detail: impl Display) -> Self {
        Self::error(purpose)
            .with("reason", purpose)
            .with("detail", detail)
    }

    pub(super) fn refusal(refusal: &Inadmissible) -> Self {
        let (reason, detail) = match refusal.reply {
            "parse_error" | "security_rejected" => ("reason", "details"),
            "validation_error" => ("errors", "detail"),
            _ => ("reason", "detail"),
        };
        let reply = Self::error(refusal.reply).with(reason, refusal.reason());
        reply.with(detail, &refusal.detail)
    }

    pub(super) fn block(mut self, name: &'static str) -> Self {
        self.0.extend(["]\n", name, " ["]);
        self
    }

    /// CSTL has no escapes, so whatever could end a value is percent-encoded.
    pub(super) fn with(mut self, key: &'static str, value: impl Display) -> Self {
        let value = value.to_string();
        let quote = if value.contains(',') { "\"" } else { "" };
        let comma = if self.0.ends_with('[') { "" } else { ", " };
        self.0.extend([comma, key, "=", quote]);
        for c in value.chars() {
            let is_unsafe = matches!(c, '%' | '"' | '[' | ']' | '=' | '\u{2028}' | '\u{2029}')
                || c.is_control()
                || is_invisible(c)
                || (c == '-' && self.0.ends_with("-END"));
            if is_unsafe {
                for byte in c.encode_utf8(&mut [0; 4]).bytes() {
                    let _ = write!(self.0, "%{byte:02X}");
                }
            } else {
                self.0.push(c);
            }
        }
        self.0.push_str(quote);
        self
    }

    pub(super) fn with_any(self, key: &'static str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    /// Adds the governor's decision on what `sender` asked.
    pub(super) fn governance(self, sender: &str, decision: &Decision) -> Self {
        self.block("GOVERNANCE")
            .with("sender", sender)
            .with("verdict", decision.verdict())
            .with_any("rule", decision.rule())
            .with("reason", decision.reason())
            .with_any("decision_id", decision.id())
            .with_any("approval_id", decision.approval_id())
    }

    /// Adds a message's hash and, if it was delivered, its place in the chain.
    pub(super) fn audit(self, hash: &str, anchor: Option<&Anchor>) -> Self {
        self.block("AUDIT")
            .with("hash", hash)
            .with_any("parent_hash", anchor.map(|anchor| &anchor.previous))
            .with_any("seq", anchor.map(|anchor| anchor.seq))
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn into_text(self) -> String {
        format!("{}]\n{END_MARKER}\n", self.0)
    }

    fn new(status: &str, purpose: &'static str) -> Self {
        Self("#!CSTL v5.0.0 MODE=A\nMETA [".to_owned())
            .with("encoder", "CstlNativeServer")
            .with("produced_by", "Server")
            .with("status", status)
            .block("INTENT_PAYLOAD")
            .with("purpose", purpose)
    }
}
