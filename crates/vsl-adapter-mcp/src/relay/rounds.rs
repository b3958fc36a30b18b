//! Calls that a server has paused with `input_required`.
//!
//! The client sends such a call again, with the input and the server's `requestState`. That goes on
//! under the first decision. The state may stand for any work at all, so it passes only if it was
//! handed out here, for this very call, and only once.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use vsl_governor::{Decision, Digest, Verdict};

use super::call::Allowed;
use crate::tool::digest_of;
use crate::wire::Message;

const MAX_PAUSED: usize = 1024;
/// It also bounds how long a call can outlive a halt that this proxy has not heard of.
const LIFETIME: Duration = Duration::from_mins(10);

#[derive(Default)]
pub(super) struct Rounds {
    /// Oldest first.
    paused: VecDeque<Paused>,
    halts_seen: u64,
}

struct Paused {
    allowed: Allowed,
    /// A server may keep no state, and only ask.
    state: Option<Digest>,
    since: Instant,
}

impl Rounds {
    /// Whether `request` claims to go on with a paused call.
    pub(super) fn is_claimed_by(request: &Message) -> bool {
        let has = |key| request.at(&["params", key]).is_some();
        has("requestState") || has("inputResponses")
    }

    pub(super) fn halts_seen(&self) -> u64 {
        self.halts_seen
    }

    /// After a halt, no earlier decision may be built on.
    pub(super) fn note(&mut self, decision: &Decision) {
        self.halts_seen += u64::from(decision.verdict() == Verdict::Halt);
    }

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
        if !Self::is_claimed_by(request) {
            return Ok(None);
        }
        self.paused.retain(|paused| {
            paused.since.elapsed() < LIFETIME && paused.allowed.halts_seen == self.halts_seen
        });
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
