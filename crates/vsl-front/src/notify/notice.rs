//! Which answers open a request or a halt, and what the command is told of them.

use serde::Serialize;
use vsl_governor::status::{Escalation, Halt};
use vsl_governor::{Action, Decision, Request, Response, Scope, Status, Verdict, rules};

use super::{Host, Step};

/// Who made a request.
pub(super) struct Asker {
    agent: Option<String>,
    run: Option<String>,
}

impl Asker {
    pub(super) fn of(request: &Request) -> Self {
        let action = request.action();
        Self {
            agent: action.map(|action| action.agent().to_owned()),
            run: action.and_then(Action::run).map(str::to_owned),
        }
    }

    fn may_be_in(&self, scope: &Scope) -> bool {
        match scope {
            Scope::Agent(agent) => self.agent.as_ref().is_none_or(|ours| ours == agent),
            Scope::Run(run) => self.run.as_ref().is_none_or(|ours| ours == run),
            _ => true,
        }
    }
}

/// A decision that opened a request or a halt.
pub(super) struct Notice {
    asker: Asker,
    decision: Decision,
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
    request: Option<&'a Escalation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    halt: Option<&'a Halt>,
    command: String,
}

impl Notice {
    pub(super) fn of((asker, response): (Asker, &Response)) -> Option<Self> {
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
            asker,
            decision: decision.clone(),
        })
    }

    /// If `status` does not show the request or the halt open, the event only points to `vsl status`.
    pub(super) fn event<'a>(&'a self, status: Option<&'a Status>, host: &dyn Host) -> Event<'a> {
        let approval_id = self.decision.approval_id();
        let (request, halt) = match (status, approval_id) {
            (Some(status), Some(id)) => {
                (status.pending.iter().find(|it| it.approval_id == id), None)
            }
            (Some(status), None) => (None, self.halt_in(status)),
            (None, _) => (None, None),
        };
        let policy = status.and_then(|status| status.policy.as_ref());
        let has_members = policy.is_some_and(|policy| !policy.members.is_empty());
        let step = match (request, halt) {
            (Some(request), _) => Step::Approve(&request.approval_id),
            (_, Some(halt)) => Step::ReEnable(&halt.scope),
            _ => Step::Status,
        };
        Event {
            event: approval_id.map_or("halt", |_| "escalation"),
            decision_id: self.decision.id(),
            agent: self.asker.agent.as_deref(),
            rule: self.decision.rule(),
            reason: self.decision.reason(),
            request,
            halt,
            command: host.command(step, has_members),
        }
    }

    fn halt_in<'a>(&self, status: &'a Status) -> Option<&'a Halt> {
        let halts = status.halts.iter().filter(|halt| {
            halt.rule.as_deref() == self.decision.rule() && self.asker.may_be_in(&halt.scope)
        });
        halts.max_by_key(|halt| halt.since)
    }
}
