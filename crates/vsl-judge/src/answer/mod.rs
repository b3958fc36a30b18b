//! Turns a request into the entry that must be written, and the response to give once that is done.

mod action;
mod alerts;
mod follow_up;
mod outcome;
#[cfg(test)]
mod tests;
mod twins;

use vsl_constructs::PreNode;

use crate::decide::{Attempted, Observations};
use crate::model::{Action, Error, Key, Verdict};
use crate::policy::Policy;
use crate::process::{InForce, Situation};
use crate::record::{DecisionRecord, NewEntry, StoredDecision};
use crate::request::{Asked, Malformed, Reference, Request, Response};
use crate::state::State;
use crate::stored::{Keep, StoredAction};

/// What to do about a request.
#[derive(Debug)]
#[must_use]
pub struct Step {
    /// What to append first.
    pub entry: Option<NewEntry>,
    /// What follows once that is on record.
    pub next: Next,
}

/// What follows a [`Step`].
#[derive(Debug)]
pub enum Next {
    /// The request is answered.
    Respond(Response),
    /// Meet this need, and bring the request again.
    Need(Need),
}

/// What must happen before an action can be decided.
#[derive(Debug)]
pub enum Need {
    /// The action was observed for another policy than this one.
    Observation(Policy),
    /// The action has gained what its token knows, and the host rules have not seen that.
    HostRules(Policy),
    /// The same, under a policy that needs only its paths resolved again.
    LocalPaths(Policy),
    /// The sender must say where some paths lead on its host.
    RemotePaths,
    /// The state was misread, and must be folded again.
    FreshState,
    /// This intervention is on record, and may now run.
    Intervention(Policy, Box<PreNode<Action>>),
}

/// A request on its way to an answer, perhaps over several transactions.
#[derive(Debug)]
pub struct Attempt {
    request: Request,
    observations: Observations,
    /// Its decision id, once a Fallback step is on record under it.
    id: Option<String>,
}

impl Attempt {
    /// Nothing has been observed yet.
    pub fn new(request: Request) -> Self {
        Self {
            request,
            observations: Observations::default(),
            id: None,
        }
    }

    /// The request.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// Its decision's id, once a Fallback step has given it one.
    pub fn decision_id(&self) -> Option<String> {
        self.id.clone()
    }

    /// Takes back a step whose entry will not be written.
    pub fn set_decision_id(&mut self, id: Option<String>) {
        self.id = id;
    }

    /// If it is an action: that, and what has been observed for it.
    pub fn to_observe(&mut self) -> Option<(&Action, &mut Observations)> {
        Some((self.request.action()?, &mut self.observations))
    }

    /// The response that asks the sender about its paths.
    pub fn send_back(self) -> Response {
        Response::Resolve(self.observations.unresolved)
    }

    /// If it is an action, makes it one to be denied as malformed, and returns true.
    pub fn refuse(&mut self, why: String) -> bool {
        let malformed = self.request.action().map(|it| Malformed::of(it, why));
        malformed.is_some_and(|malformed| {
            *self = Self::new(Request(Asked::Malformed(malformed)));
            true
        })
    }

    /// Whether [`step`](Self::step) will read the policy in force. Finding that may write a first
    /// policy or a key, which a request that needs neither must not cause.
    pub fn needs_policy(&self, state: &State) -> bool {
        match &self.request.0 {
            Asked::Action(_) | Asked::Malformed(_) | Asked::Outcome { .. } | Asked::Resume(_) => {
                true
            }
            Asked::OutcomeOfCall { call, .. } => {
                let (calls, stopped) = (&state.calls, &state.stopped);
                (calls
                    .decision(call.key(), None)
                    .or(stopped.decision(call.key(), None)))
                .is_some()
                    || calls.has_erased()
                    || stopped.has_erased()
            }
            Asked::Handover { .. }
            | Asked::Delegate(_)
            | Asked::Invalid(_)
            | Asked::Forbidden(_) => false,
        }
    }

    /// The next step. `in_force` is the active policy, or why this process cannot judge by it.
    pub fn step(
        &mut self,
        situation: &Situation<'_>,
        in_force: Result<&InForce, &Error>,
    ) -> Result<Step, Error> {
        let Self {
            request,
            observations,
            id,
        } = self;
        let needed = || in_force.map_err(Error::clone);
        let (entry, response) = match &mut request.0 {
            Asked::Action(action) => {
                return action::action(situation, in_force, action, observations, id);
            }
            Asked::Malformed(line) => {
                return action::record(
                    situation,
                    in_force,
                    Attempted::Malformed(line),
                    observations,
                    id,
                );
            }
            Asked::Outcome { decision, outcome } => {
                outcome::report(situation, needed()?, decision, outcome)?
            }
            Asked::OutcomeOfCall { call, outcome } => {
                outcome::report_call(situation, in_force, call.key(), outcome)?
            }
            Asked::Handover {
                decision,
                to,
                reason,
            } => follow_up::hand_over(situation, decision, to, reason)?,
            Asked::Delegate(delegation) => follow_up::delegate(situation, delegation)?,
            Asked::Resume(decision) => {
                follow_up::resume(situation, needed()?, decision)?;
                let next = Next::Respond(Response::Resumed(decision.id.clone()));
                return Ok(Step { entry: None, next });
            }
            Asked::Invalid(why) => return Err(Error::Refused(why.clone())),
            Asked::Forbidden(why) => return Err(Error::Forbidden(why.clone())),
        };
        Ok(Step {
            entry: Some(entry),
            next: Next::Respond(response),
        })
    }
}

/// The allow that `decision` names. For a redemption or a retry, it is the one that was charged.
fn allowed(situation: &Situation<'_>, decision: &Reference) -> Result<StoredDecision, Error> {
    let found = (situation.decision(&decision.id)?)
        .filter(|found| decision.admits(&found.subject.identity, &found.record.run));
    let found = match found.as_ref().and_then(|it| it.record.effects.earlier()) {
        Some(earlier) => situation.decision(earlier)?,
        None => found,
    };
    Err(Error::Refused(match found {
        Some(found) if found.record.verdict == Verdict::Allow => return Ok(found),
        Some(found) => format!(
            "the decision's verdict was {}, not allow",
            found.record.verdict
        ),
        None => "there is no decision with that id on this ledger".to_owned(),
    }))
}

/// The `masked` action of `record`, as `policy` has it stored. If it `was_judged`, that includes
/// what a replay needs.
fn stored_under(
    policy: &Policy,
    masked: &Action,
    record: &DecisionRecord,
    key: Option<Key>,
    was_judged: bool,
) -> StoredAction {
    let plan = policy.plan(&masked.tool);
    let is_read = record.request.is_some() || record.extension.is_some();
    let keep = if is_read {
        Keep::All
    } else if was_judged {
        Keep::Needed(&plan.kept, &plan.expressions)
    } else {
        Keep::Only(&plan.kept)
    };
    StoredAction::of(masked, &policy.parts().private, keep, key)
}
