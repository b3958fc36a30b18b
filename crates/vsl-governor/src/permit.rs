//! The proof that an action may run, and the only way to get one: asking a decider.

use std::sync::Arc;
use std::{fmt, iter};

use vsl_judge::model::{Action, Decision, Error, Outcome, Verdict};
use vsl_judge::request::{Request, Response, unrecorded_denial};

use crate::decider::Decider;

/// The right to run one action, once.
///
/// It comes only from a [`Decider`]'s allow, which is durably on record by then. It cannot be
/// cloned, and reporting the outcome uses it up: a function that takes a `Permit` cannot be called
/// without a decision, or twice with one. If it is dropped, the action stays charged.
#[must_use = "report the outcome, or limits, breakers, loops and facts will not learn of it"]
pub struct Permit {
    decider: Arc<dyn Decider>,
    decision: Decision,
}

impl Permit {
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
        self.confirm(self.decider.ask(Request::outcome(self.id(), outcome)).await)
    }

    /// [`report`](Self::report), on this thread.
    pub fn report_blocking(self, outcome: Outcome) -> Result<(), Error> {
        let request = Request::outcome(self.id(), outcome);
        self.confirm(self.decider.ask_blocking(request))
    }

    /// The request that [`report`](Self::report) would send, for a caller that sends a batch.
    pub fn into_report(self, outcome: Outcome) -> Request {
        Request::outcome(self.id(), outcome)
    }

    /// Records that the work passes to the agent `to`. It fails if either agent is halted.
    pub async fn hand_over(&self, to: &str, reason: &str) -> Result<(), Error> {
        let request = Request::handover(self.id(), to, reason);
        self.confirm(self.decider.ask(request).await)
    }

    /// [`hand_over`](Self::hand_over), on this thread.
    pub fn hand_over_blocking(&self, to: &str, reason: &str) -> Result<(), Error> {
        let request = Request::handover(self.id(), to, reason);
        self.confirm(self.decider.ask_blocking(request))
    }

    fn confirm(&self, answer: Answer) -> Result<(), Error> {
        let id = answer.into_recorded()?;
        (id == self.id()).then_some(()).ok_or_else(mismatch)
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Permit").field(&self.id()).finish()
    }
}

/// These are no part of the trait, so that no implementation can replace their checks.
impl dyn Decider {
    /// Asks whether `action` may run. Every failure is a denial.
    pub async fn decide(self: &Arc<Self>, action: Action) -> Result<Permit, Decision> {
        self.ask(action.into()).await.into_permit()
    }

    /// Submits one request.
    pub async fn ask(self: &Arc<Self>, request: Request) -> Answer {
        self.only(self.submit(vec![request]).await)
    }

    /// `ask`, on this thread.
    pub fn ask_blocking(self: &Arc<Self>, request: Request) -> Answer {
        self.only(self.submit_blocking(vec![request]))
    }

    /// Submits requests that share a flush, on this thread. There is one answer for each.
    pub fn ask_all_blocking(self: &Arc<Self>, requests: Vec<Request>) -> Vec<Answer> {
        let count = requests.len();
        let responses = checked(self.submit_blocking(requests), count).into_iter();
        responses.map(|response| self.answer(response)).collect()
    }

    fn only(self: &Arc<Self>, responses: Vec<Response>) -> Answer {
        let only = checked(responses, 1).pop();
        self.answer(only.unwrap_or_else(|| Response::Failed(mismatch())))
    }

    fn answer(self: &Arc<Self>, response: Response) -> Answer {
        let decider = Arc::clone(self);
        Answer { decider, response }
    }
}

/// A decider's response, to be read as the kind that was asked for. One of any other kind reads as
/// a denial or an error, so a front end needs no branch for it.
#[derive(Debug)]
#[must_use]
pub struct Answer {
    pub(crate) decider: Arc<dyn Decider>,
    pub(crate) response: Response,
}

impl Answer {
    /// The decision, if it holds the action for people to answer.
    pub fn escalation(&self) -> Option<&Decision> {
        match &self.response {
            Response::Decided(it) if it.verdict() == Verdict::Escalate => Some(it),
            _ => None,
        }
    }

    /// The response as it came, for a front end that passes on any kind.
    pub fn into_response(self) -> Response {
        self.response
    }

    /// The verdict on an action, for a front end that runs it.
    pub fn into_permit(self) -> Result<Permit, Decision> {
        let (decider, decision) = (self.decider, decision(self.response));
        if decision.is_allowed() && decision.id().is_some() {
            Ok(Permit { decider, decision })
        } else {
            Err(decision)
        }
    }

    /// The verdict on an action, for a front end that only passes it on.
    pub fn into_decision(self) -> Decision {
        decision(self.response)
    }

    /// The id of the decision whose outcome or handover is now on record.
    pub fn into_recorded(self) -> Result<String, Error> {
        match self.response {
            Response::Recorded(id) => Ok(id),
            other => Err(failure(other)),
        }
    }

    /// Whether a paused action may [go on](Request::resume).
    pub fn into_resumed(self) -> Result<(), Error> {
        match self.response {
            Response::Resumed(_) => Ok(()),
            other => Err(failure(other)),
        }
    }

    /// The id of the grant that a delegation made.
    pub fn into_granted(self) -> Result<String, Error> {
        match self.response {
            Response::Granted(id) => Ok(id),
            other => Err(failure(other)),
        }
    }
}

/// With a response too few or too many, there is no telling which answers what, so all fail.
fn checked(responses: Vec<Response>, count: usize) -> Vec<Response> {
    if responses.len() == count {
        return responses;
    }
    iter::repeat_n(Response::Failed(mismatch()), count).collect()
}

fn failure(response: Response) -> Error {
    match response {
        Response::Failed(error) => error,
        _ => mismatch(),
    }
}

fn decision(response: Response) -> Decision {
    match response {
        Response::Decided(decision) => decision,
        other => unrecorded_denial(&failure(other)),
    }
}

fn mismatch() -> Error {
    Error::Internal("the decider's answer does not match the request".to_owned())
}
