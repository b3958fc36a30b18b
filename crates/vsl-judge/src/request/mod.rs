//! What front ends send, and what they get back.

mod lenient;
mod line;
mod malformed;
mod principal;
mod response;

use std::io::{self, BufRead};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::lenient::parse_lenient;
pub(crate) use self::malformed::Malformed;
pub use self::principal::Principal;
pub use self::response::{Expected, Response, unrecorded_denial};
use crate::model::{Action, CallKey, Error, MAX_PATHS, Outcome, Resolution, standing_run};

/// The longest line that is read as a request, in bytes.
pub const MAX_REQUEST_BYTES: usize = 20 << 20;

/// An action to decide, an outcome to record, a handover or a delegation.
#[derive(Clone, Debug)]
#[must_use]
pub struct Request(pub(crate) Asked);

#[derive(Clone, Debug)]
pub(crate) enum Asked {
    Action(Action),
    /// Denied, on record, like an action.
    Malformed(Malformed),
    Outcome {
        decision: Reference,
        outcome: Outcome,
    },
    OutcomeOfCall {
        call: Call,
        outcome: Outcome,
    },
    Handover {
        decision: Reference,
        to: String,
        reason: String,
    },
    Resume(Reference),
    Delegate(Delegation),
    /// Something other than an action, which cannot be read.
    Invalid(String),
    /// Something other than an action, which its sender may not ask.
    Forbidden(String),
}

/// A decision's id, and whose it must be.
#[derive(Clone, Debug)]
pub(crate) struct Reference {
    pub(crate) id: String,
    pub(crate) agent: Option<String>,
    pub(crate) run: Option<String>,
}

/// A call, as its executor knows it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Call {
    agent: String,
    run: Option<String>,
    call_id: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Delegation {
    pub(crate) agent: String,
    /// The run in which it is asked, whose halt stops it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) run: Option<String>,
    pub(crate) to: String,
    pub(crate) tools: Vec<String>,
    pub(crate) seconds: u64,
}

impl Request {
    /// Reads one JSON object. It cannot fail: what is unreadable becomes a request that is denied
    /// on record as `vsl:malformed`, or an outcome whose result is unreadable.
    pub fn parse(line: &[u8]) -> Self {
        Self(line::read(line, &Principal::executor()))
    }

    /// [`parse`](Self::parse), for a sender who is not believed in everything. An action that
    /// contradicts `principal` is denied on record; any other request that it may not make fails
    /// with [`Error::Forbidden`].
    pub fn parse_as(line: &[u8], principal: &Principal) -> Self {
        Self(principal.bind(line::read(line, principal)))
    }

    /// [`parse`](Self::parse), for a line that is too long to hold, of which `start` is more than
    /// [`MAX_REQUEST_BYTES`]. Only an outcome, which must count, is read on in `rest`.
    pub fn parse_long(start: &[u8], rest: impl BufRead) -> io::Result<Self> {
        line::unreadable(start, rest, line::too_long()).map(Self)
    }

    /// The outcome in `input`, as one whose result is unreadable, for a front end that has no room
    /// for that result. It takes little memory, and stops reading at whatever is no outcome.
    pub fn salvage(input: impl BufRead, principal: &Principal) -> Option<Self> {
        line::salvage(input).map(|outcome| Self(principal.bind(outcome)))
    }

    /// One line, which [`parse`](Self::parse) reads as this request.
    pub fn to_json(&self) -> String {
        line::write(&self.0)
    }

    /// A call that a front end could not make sense of, to be denied on record as `vsl:malformed`.
    ///
    /// Of `action`, only the agent, run and tool are kept, where they are valid. The start of
    /// `line` is kept unless the policy has private fields, so pass none that may hold a tool's
    /// result. `why` is recorded, so it must not quote a value.
    pub fn malformed(action: &Action, line: &[u8], why: impl AsRef<str>) -> Self {
        let malformed = Malformed::of(action, why.as_ref().to_owned());
        Self(Asked::Malformed(malformed.quoting(line)))
    }

    /// The outcome of the latest allowed action with the agent, run and
    /// [call id](Action::with_call_id) of `action`.
    pub fn outcome_of_call(action: &Action, outcome: Outcome) -> Self {
        let Some(call_id) = action.call_id.clone() else {
            return Self(Asked::Invalid("the action has no call id".to_owned()));
        };
        let call = Call {
            agent: action.agent.clone(),
            run: action.run.clone(),
            call_id,
        };
        Self(Asked::OutcomeOfCall { call, outcome })
    }

    /// The outcome of the allowed decision with this id.
    pub fn outcome(decision_id: impl Into<String>, outcome: Outcome) -> Self {
        Self(Asked::Outcome {
            decision: Reference::to(decision_id),
            outcome,
        })
    }

    /// The passing of an allowed decision's work to the agent `to`.
    pub fn handover(
        decision_id: impl Into<String>,
        to: impl Into<String>,
        reason: impl Into<String>,
    ) -> Self {
        Self(Asked::Handover {
            decision: Reference::to(decision_id),
            to: to.into(),
            reason: reason.into(),
        })
    }

    /// Asks whether an allowed action that paused, say for a person's input, may go on: it has no
    /// outcome yet, the policy is the same, and no halt, revocation, prohibition, fact or hour has come to
    /// stop it. Nothing is recorded or charged.
    pub fn resume(decision_id: impl Into<String>) -> Self {
        Self(Asked::Resume(Reference::to(decision_id)))
    }

    /// The passing of part of one of `agent`'s grants to the agent `to`. That grant must cover
    /// all of `tools`, and outlast `lifetime`, which counts in whole seconds.
    pub fn delegate(
        agent: impl Into<String>,
        to: impl Into<String>,
        tools: impl IntoIterator<Item = impl Into<String>>,
        lifetime: Duration,
    ) -> Self {
        Self(Asked::Delegate(Delegation {
            agent: agent.into(),
            run: None,
            to: to.into(),
            tools: tools.into_iter().map(Into::into).collect(),
            seconds: lifetime.as_secs(),
        }))
    }

    /// Gives an action [an idempotency key](Action::with_idempotency_key). An outcome needs none,
    /// since only the first counts.
    pub fn with_idempotency_key(self, key: impl Into<String>) -> Self {
        match self.0 {
            Asked::Action(action) => action.with_idempotency_key(key).into(),
            other => Self(other),
        }
    }

    /// For sending an action to another host: adds where its paths lead on this one, and offers to
    /// look up more if the answer is [`Response::Resolve`].
    pub fn with_paths(mut self, paths: impl IntoIterator<Item = (String, Resolution)>) -> Self {
        if let Asked::Action(action) = &mut self.0 {
            let remote = action.paths.get_or_insert_default();
            remote.can_ask = true;
            remote.known.extend(paths.into_iter().take(MAX_PATHS));
        }
        self
    }

    /// The action to be decided, if this is a well-formed one.
    pub fn action(&self) -> Option<&Action> {
        match &self.0 {
            Asked::Action(action) => Some(action),
            _ => None,
        }
    }

    /// Whether its answer is a verdict.
    pub fn wants_verdict(&self) -> bool {
        matches!(self.0, Asked::Action(_) | Asked::Malformed(_))
    }

    /// The answer when nobody could give one: a denial for an action, and otherwise a failure.
    pub fn unanswered(&self, error: Error) -> Response {
        Expected::of(self).unanswered(error)
    }
}

impl From<Action> for Request {
    fn from(action: Action) -> Self {
        Self(match action.check() {
            Ok(()) => Asked::Action(action),
            Err(why) => Asked::Malformed(Malformed::of(&action, why)),
        })
    }
}

impl Reference {
    pub(crate) fn to(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            agent: None,
            run: None,
        }
    }

    pub(crate) fn admits(&self, agent: &str, run: &str) -> bool {
        self.agent.as_ref().is_none_or(|own| own == agent)
            && self.run.as_ref().is_none_or(|own| own == run)
    }
}

impl Call {
    pub(crate) fn key(&self) -> CallKey {
        let run = self.run.clone();
        let run = run.unwrap_or_else(|| standing_run(&self.agent));
        CallKey::new(&self.agent, &run, &self.call_id)
    }
}
