//! The proof that an action may run.

use std::fmt;

use crate::engine::Caller;
use crate::observe::block_on;
use crate::{Decision, Error, Governor, Outcome, Request, Response};

/// The right to run one action, once.
///
/// Only the governor makes one, and only after the decision is durably on record. It cannot be
/// cloned, and reporting the outcome uses it up: a function that takes a `Permit` cannot be called
/// without a decision, or twice with one. If it is dropped, the action stays charged.
#[must_use = "report the outcome, or limits, breakers, loops and facts will not learn of it"]
pub struct Permit {
    governor: Governor,
    decision: Decision,
}

impl Permit {
    pub(crate) fn issue(governor: &Governor, decision: Decision) -> Result<Self, Decision> {
        if decision.is_allowed() {
            Ok(Self {
                governor: governor.clone(),
                decision,
            })
        } else {
            Err(decision)
        }
    }

    /// The decision's id, to name as the parent of the actions that this one spawns.
    pub fn id(&self) -> &str {
        self.decision.id().unwrap_or_default()
    }

    /// The decision, with any advice.
    pub fn decision(&self) -> &Decision {
        &self.decision
    }

    /// Records how the action went. Give the agent the result only once this has succeeded: a
    /// fact that should restrict its next action may depend on it.
    pub async fn report(self, outcome: Outcome) -> Result<(), Error> {
        self.send(Request::outcome(self.id(), outcome), Caller::Async)
            .await
    }

    /// [`report`](Self::report), on this thread.
    pub fn report_blocking(self, outcome: Outcome) -> Result<(), Error> {
        block_on(self.send(Request::outcome(self.id(), outcome), Caller::Blocking))
    }

    /// Records that the work passes to the agent `to`. It fails if either agent is halted.
    pub async fn hand_over(&self, to: &str, reason: &str) -> Result<(), Error> {
        self.send(Request::handover(self.id(), to, reason), Caller::Async)
            .await
    }

    /// [`hand_over`](Self::hand_over), on this thread.
    pub fn hand_over_blocking(&self, to: &str, reason: &str) -> Result<(), Error> {
        block_on(self.send(Request::handover(self.id(), to, reason), Caller::Blocking))
    }

    async fn send(&self, request: Request, caller: Caller) -> Result<(), Error> {
        Response::only(self.governor.answer(vec![request], caller).await).into_recorded()
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Permit").field(&self.id()).finish()
    }
}
