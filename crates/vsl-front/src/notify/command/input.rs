//! Which answers open a request or a halt, and what the command is told of them.

use serde::Serialize;
use vsl_governor::status::{Escalation, Halt, Opened};
use vsl_governor::{Response, Verdict, rules};

use super::{Host, Step};
use crate::notify::notice::{Kind, Notice};

/// A request or a halt that was opened.
pub(super) struct News {
    is_request: bool,
    pub(super) decision_id: Option<String>,
    agent: Option<String>,
    rule: Option<String>,
    reason: String,
}

/// What the command reads.
#[derive(Serialize)]
pub(super) struct Event<'a> {
    event: &'static str,
    decision_id: Option<&'a str>,
    agent: Option<&'a str>,
    rule: Option<&'a str>,
    reason: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    request: Option<Escalation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    halt: Option<Halt>,
    command: String,
}

impl News {
    pub(super) fn of((agent, response): (Option<String>, &Response)) -> Option<Self> {
        let Response::Decided(decision) = response else {
            return None;
        };
        let is_new = match decision.verdict() {
            // A request has the id of the decision that opened it, and a retry is a later one.
            Verdict::Escalate => decision.approval_id() == decision.id(),
            Verdict::Halt => decision.rule() != Some(rules::HALTED),
            Verdict::Allow | Verdict::Deny => false,
        };
        is_new.then(|| Self {
            is_request: decision.approval_id().is_some(),
            decision_id: decision.id().map(Into::into),
            agent,
            rule: decision.rule().map(Into::into),
            reason: decision.reason().to_owned(),
        })
    }

    pub(super) fn told_by(notice: &Notice) -> Option<Self> {
        let text = |name| Some(notice.field(name)?.as_str()?.to_owned());
        Some(Self {
            is_request: notice.kind? == Kind::Request,
            decision_id: text("decision_id"),
            agent: text("agent"),
            rule: text("rule"),
            reason: text("reason").unwrap_or_default(),
        })
    }

    /// If neither a request nor a halt is open, the event only points to `vsl status`.
    pub(super) fn event(&self, opened: Opened, host: &dyn Host) -> Event<'_> {
        let step = match (&opened.request, &opened.halt) {
            (Some(request), _) => Step::Approve(&request.approval_id),
            (_, Some(halt)) => Step::ReEnable(&halt.scope),
            _ => Step::Status,
        };
        Event {
            command: host.command(step, opened.has_members),
            event: if self.is_request {
                "escalation"
            } else {
                "halt"
            },
            decision_id: self.decision_id.as_deref(),
            agent: self.agent.as_deref(),
            rule: self.rule.as_deref(),
            reason: &self.reason,
            request: opened.request,
            halt: opened.halt,
        }
    }
}
