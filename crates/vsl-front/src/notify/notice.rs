//! Which answers open a request or a halt, and what the command is told of them.

use serde::Serialize;
use vsl_governor::status::{Escalation, Halt, Opened};
use vsl_governor::{Decision, Response, Verdict, rules};

use super::{Host, Step};

/// A decision that opened a request or a halt.
pub(super) struct Notice {
    agent: Option<String>,
    pub(super) decision: Decision,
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

impl Notice {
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
            agent,
            decision: decision.clone(),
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
            event: self.decision.approval_id().map_or("halt", |_| "escalation"),
            decision_id: self.decision.id(),
            agent: self.agent.as_deref(),
            rule: self.decision.rule(),
            reason: self.decision.reason(),
            request: opened.request,
            halt: opened.halt,
        }
    }
}
