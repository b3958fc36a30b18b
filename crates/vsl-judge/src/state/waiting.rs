//! Whether a held call has anything to wait for.

use std::time::Duration;

use vsl_limits::Timestamp;

use super::State;
use crate::model::Error;
use crate::rules::approval::{OpenRequest, RequestState};

/// A run that would go idle as its request expires must be seen to before that.
const TIME_TO_WAKE: Duration = Duration::from_secs(2);

impl State {
    /// Whether the request with this id still waits for people, with nothing else to settle its call.
    ///
    /// It fails if the call must not be judged again unbidden. Once its run has forgotten the facts that
    /// held it, it would run as soon as its request expired.
    pub fn awaits_answer(&self, approval_id: &str, now: Timestamp) -> Result<bool, Error> {
        let request = self.approvals.get(approval_id, now);
        let Some(request) = request.filter(|it| it.standing == RequestState::Pending) else {
            return Ok(false);
        };
        let (agent, run) = (&request.subject.identity, &request.run);
        let soon = now.saturating_add(TIME_TO_WAKE);
        if request.outlived_run || self.runs.may_have_lapsed(run, request.since, soon) {
            return Err(Error::Refused("the request's run has ended".to_owned()));
        }
        Ok(self.check_not_halted(agent, Some(run)).is_ok() && !self.is_remembered(&request, now))
    }

    /// Whether approvals that its run has remembered since answer all that `request` asks.
    pub(crate) fn is_remembered(&self, request: &OpenRequest, now: Timestamp) -> bool {
        let run = self.runs.get(&request.run, now);
        run.is_some_and(|run| self.runs.answering(&run, request.covers(), now).is_some())
    }
}
