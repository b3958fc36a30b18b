//! Whether a held call has anything to wait for.

use vsl_limits::Timestamp;

use super::{State, rules_of};
use crate::model::Error;
use crate::rules::approval::{OpenRequest, RequestState};
use crate::rules::fact::is_fact;

impl State {
    /// Whether the request with this id still waits for people, with nothing else to settle its call.
    ///
    /// It fails if the call must not be judged again unbidden: its run may have forgotten the facts that held
    /// it, so that it would run with nobody's approval, or beside an identical call that has the one approval.
    pub fn awaits_answer(&self, approval_id: &str, now: Timestamp) -> Result<bool, Error> {
        if let Some(request) = self.approvals.get(approval_id, now) {
            let (agent, run) = (&request.subject.identity, &request.run);
            if request.standing == RequestState::Pending {
                let is_free = self.check_not_halted(agent, Some(run)).is_ok();
                return Ok(is_free && !self.is_remembered(&request, now));
            }
            let has_forgotten =
                (request.facts_since).is_some_and(|it| Some(it) != self.runs.facts_since(run, now));
            return if has_forgotten && !self.is_remembered(&request, now) {
                Err(forgotten())
            } else {
                Ok(false)
            };
        }
        let is_answered = self.runs.rejection(approval_id, now).is_some()
            || (self.runs.remembered_by_id(approval_id, now))
                .is_some_and(|it| self.is_remembered(&it.request, now));
        if is_answered || !rules_of(self.policy.as_ref()).values().any(is_fact) {
            return Ok(false);
        }
        Err(forgotten())
    }

    /// Whether approvals that its run has remembered since answer all that `request` asks.
    pub(crate) fn is_remembered(&self, request: &OpenRequest, now: Timestamp) -> bool {
        let run = self.runs.get(&request.run, now);
        run.is_some_and(|run| self.runs.answering(&run, request.covers(), now).is_some())
    }
}

fn forgotten() -> Error {
    Error::Refused("the call's run may have forgotten why it was held".to_owned())
}
