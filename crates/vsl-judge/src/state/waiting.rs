//! Whether a held call has anything to wait for.

use vsl_limits::Timestamp;

use super::{State, rules_of};
use crate::model::Error;
use crate::rules::approval::{OpenRequest, RequestState};
use crate::rules::fact::is_fact;

impl State {
    /// Whether the request with this id still waits for people, with nothing else to settle its call.
    ///
    /// It fails if the call must not be judged again unbidden: its request is gone with no answer, and its
    /// run may have forgotten the facts that held it, so that it would run with nobody's approval.
    pub fn awaits_answer(&self, approval_id: &str, now: Timestamp) -> Result<bool, Error> {
        if let Some(request) = self.approvals.get(approval_id, now) {
            let (agent, run) = (&request.subject.identity, &request.run);
            return Ok(request.standing == RequestState::Pending
                && self.check_not_halted(agent, Some(run)).is_ok()
                && !self.is_remembered(&request, now));
        }
        let is_answered = self.runs.rejection(approval_id, now).is_some()
            || self.runs.remembered_by_id(approval_id, now).is_some();
        if is_answered || !rules_of(self.policy.as_ref()).values().any(is_fact) {
            return Ok(false);
        }
        Err(Error::Refused("the request is no longer open".to_owned()))
    }

    /// Whether approvals that its run has remembered since answer all that `request` asks.
    pub(crate) fn is_remembered(&self, request: &OpenRequest, now: Timestamp) -> bool {
        let run = self.runs.get(&request.run, now);
        run.is_some_and(|run| self.runs.answering(&run, request.covers(), now).is_some())
    }
}
