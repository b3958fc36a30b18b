//! Whether a held call has anything to wait for.

use vsl_limits::Timestamp;

use super::State;
use crate::rules::approval::{OpenRequest, RequestState};

impl State {
    /// Whether the request with this id still waits for people, with nothing else to settle its call.
    pub fn awaits_answer(&self, approval_id: &str, now: Timestamp) -> bool {
        self.approvals.get(approval_id, now).is_some_and(|request| {
            let (agent, run) = (&request.subject.identity, &request.run);
            request.standing == RequestState::Pending
                && self.check_not_halted(agent, Some(run)).is_ok()
                && !self.is_remembered(&request, now)
        })
    }

    /// Whether approvals that its run has remembered since answer all that `request` asks.
    pub(crate) fn is_remembered(&self, request: &OpenRequest, now: Timestamp) -> bool {
        let run = self.runs.get(&request.run, now);
        run.is_some_and(|run| self.runs.answering(&run, request.covers(), now).is_some())
    }
}
