//! Requests that go through the ledger together, in order.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};

use vsl_judge::answer::{Attempt, Need, Next};
use vsl_judge::model::Error;
use vsl_judge::policy::Policy;
use vsl_judge::request::{Expected, Request, Response};

use super::Work;
use super::queue::Caller;
use super::session::{Session, resolve_paths};
use crate::observe::Host;

/// How often the policy may change under one batch before it is given up.
const MAX_OBSERVATIONS: u32 = 16;

pub(crate) struct Batch {
    waiting: VecDeque<Attempt>,
    /// Answers that are not yet known to be on record.
    provisional: Vec<(Response, Expected)>,
    answers: Vec<Response>,
    /// Kept for their caller to free, since everyone waits for the engine's thread.
    answered: Vec<Attempt>,
    /// What the first waiting request needs.
    need: Option<Need>,
    observations: u32,
    /// The policy that the waiting actions were last observed for.
    policy: Option<Policy>,
    /// Whether their paths are yet to be resolved.
    lacks_paths: bool,
}

impl Batch {
    pub(crate) fn new(requests: Vec<Request>) -> Self {
        Self {
            answers: Vec::with_capacity(requests.len()),
            answered: Vec::with_capacity(requests.len()),
            waiting: requests.into_iter().map(Attempt::new).collect(),
            provisional: Vec::new(),
            need: None,
            observations: 0,
            policy: None,
            lacks_paths: false,
        }
    }

    pub(crate) fn is_done(&self) -> bool {
        self.waiting.is_empty()
    }

    pub(crate) fn into_answers(self) -> Vec<Response> {
        self.answers
    }

    /// Whether [`prepare`](Self::prepare) has left nothing for the engine to observe.
    pub(crate) fn is_observed(&self) -> bool {
        !self.lacks_paths
    }

    /// Does what can be done on the caller's executor: host rules, interventions and, if it may
    /// block, paths.
    pub(crate) async fn prepare(&mut self, host: &Host, latest: Option<Policy>, caller: Caller) {
        self.policy = match self.need.take() {
            Some(Need::Intervention(policy, pre_node)) => {
                if let Some((action, seen)) = self.waiting.front_mut().and_then(Attempt::to_observe)
                {
                    host.intervene(&policy, &pre_node, action, seen).await;
                }
                Some(policy)
            }
            Some(Need::Observation(policy)) => {
                self.observations += 1;
                Some(policy)
            }
            Some(Need::HostRules(policy) | Need::LocalPaths(policy)) => Some(policy),
            Some(Need::RemotePaths | Need::FreshState) | None => latest,
        };
        let Some(policy) = &self.policy else { return };
        for attempt in &mut self.waiting {
            if let Some((action, seen)) = attempt.to_observe() {
                host.observe(policy, action, seen).await;
            }
        }
        let mut actions = self.waiting.iter().filter_map(|it| it.request().action());
        self.lacks_paths = true;
        if caller == Caller::Blocking || !actions.any(|it| policy.may_resolve_paths(it.tool())) {
            // After a panic the engine tries again, and makes a denial of it.
            let _ = catch_unwind(AssertUnwindSafe(|| self.observe()));
        }
    }

    /// Answers each waiting request with the paths that its sender must resolve.
    fn send_back(&mut self) {
        for attempt in self.waiting.drain(..) {
            let expected = Expected::of(attempt.request());
            self.provisional.push((attempt.send_back(), expected));
        }
    }

    /// Takes the result of the transaction that it went through.
    pub(crate) fn conclude(&mut self, committed: Result<(), Error>) {
        let restless =
            || Error::Internal("the policy kept changing while the action was observed".to_owned());
        let failure = match committed {
            Ok(()) => {
                let recorded = self.provisional.drain(..);
                self.answers.extend(recorded.map(|(answer, _)| answer));
                (self.observations >= MAX_OBSERVATIONS).then(restless)
            }
            Err(error) => Some(error),
        };
        let Some(error) = failure else { return };
        let provisional = self.provisional.drain(..).map(|(_, expected)| expected);
        let expected =
            provisional.chain(self.waiting.drain(..).map(|it| Expected::of(it.request())));
        self.answers
            .extend(expected.map(|expected| expected.unanswered(error.clone())));
    }
}

impl Work for Batch {
    fn observe(&mut self) {
        if let Some(policy) = self.policy.as_ref().filter(|_| self.lacks_paths) {
            for attempt in &mut self.waiting {
                resolve_paths(attempt, policy);
            }
        }
        self.lacks_paths = false;
    }

    /// Stops at a request that needs something, so that later ones do not overtake it.
    fn run(&mut self, session: &mut Session<'_>) {
        while let Some(attempt) = self.waiting.front_mut().filter(|_| session.is_usable()) {
            let expected = Expected::of(attempt.request());
            let answer = match session.answer(attempt) {
                Ok(Next::Respond(response)) => response,
                Ok(Next::Need(Need::RemotePaths)) => return self.send_back(),
                Ok(Next::Need(need)) => return self.need = Some(need),
                Err(error) => expected.unanswered(error),
            };
            self.provisional.push((answer, expected));
            self.answered.extend(self.waiting.pop_front());
        }
    }
}
