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
    fn is_remembered(&self, request: &OpenRequest, now: Timestamp) -> bool {
        self.runs.get(&request.run, now).is_some_and(|run| {
            let (remembered, covers) = (self.runs.remembered_in(&run, now), request.covers());
            let is_answered = |cover| remembered.iter().any(|it| it.answers(cover));
            !covers.is_empty() && covers.iter().all(is_answered)
        })
    }
}
