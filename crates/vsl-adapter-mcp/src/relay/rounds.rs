//! Calls that a server has paused with `input_required`.
//!
//! The client sends such a call again, with the input and the server's `requestState`. That goes on
//! under the first decision, if the decider agrees. The state may stand for any work at all,
//! so it passes only if it was handed out here, for this very call, and only once.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use vsl_governor::Digest;

use super::call::Allowed;
use crate::tool::digest_of;
use crate::wire::Message;

const MAX_PAUSED: usize = 1024;
const LIFETIME: Duration = Duration::from_mins(10);

#[derive(Default)]
pub(super) struct Rounds {
    /// Oldest first.
    paused: VecDeque<Paused>,
}

struct Paused {
    allowed: Allowed,
    /// A server may keep no state, and only ask.
    state: Option<Digest>,
    since: Instant,
}

impl Rounds {
    pub(super) fn pause(&mut self, allowed: Allowed, answer: &Message) {
        if self.paused.len() >= MAX_PAUSED {
            self.paused.pop_front();
        }
        self.paused.push_back(Paused {
            allowed,
            state: answer.at(&["result", "requestState"]).map(digest_of),
            since: Instant::now(),
        });
    }

    /// The paused call that `request` goes on with. With `Ok(None)` it is a call like any other.
    pub(super) fn resume(
        &mut self,
        request: &Message,
        fingerprint: Option<Digest>,
    ) -> Result<Option<Allowed>, &'static str> {
        let has = |key| request.at(&["params", key]).is_some();
        if !has("requestState") && !has("inputResponses") {
            return Ok(None);
        }
        self.paused
            .retain(|paused| paused.since.elapsed() < LIFETIME);
        let state = request.at(&["params", "requestState"]).map(digest_of);
        let place = self
            .paused
            .iter()
            .position(|paused| paused.state == state && paused.allowed.fingerprint == fingerprint);
        match place.and_then(|place| self.paused.remove(place)) {
            Some(paused) => Ok(Some(paused.allowed)),
            None if state.is_none() => Ok(None),
            None => Err(
                "`requestState` was not given out for this call, or is used up or out of date; \
                 make the call again without it",
            ),
        }
    }
}
