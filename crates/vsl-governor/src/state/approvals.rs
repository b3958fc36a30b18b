//! The requests that wait for an answer, or for their one use.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_limits::Timestamp;

use crate::record::{Cover, Motion, Question, Subject};

/// How many requests may be open. An action that needs another is denied.
const MAX_OPEN: usize = 50_000;
const MAX_OPEN_PER_AGENT: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Request>", into = "Vec<Request>")]
pub(crate) struct Approvals {
    open: BTreeMap<String, Request>,
    by_digest: BTreeMap<Digest, BTreeSet<String>>,
    per_agent: BTreeMap<String, usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    /// The id of the decision that first asked.
    pub(crate) id: String,
    pub(crate) entry_id: String,
    pub(crate) entry_hash: Digest,
    pub(crate) subject: Subject,
    pub(crate) run: String,
    pub(crate) tool: String,
    pub(crate) question: Question,
    /// The check value of the secret that keyed its digests.
    pub(crate) secret: Option<Digest>,
    pub(crate) standing: Standing,
    /// When it was asked or, later, answered.
    pub(crate) since: Timestamp,
    /// The policy has changed since it was rejected.
    pub(crate) void: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Standing {
    Pending,
    Approved,
    Rejected,
}

impl Request {
    pub(crate) fn motion(&self) -> Motion {
        Motion::Approve {
            asked: self.entry_hash,
            request: self.id.clone(),
        }
    }

    pub(crate) fn expires(&self) -> Timestamp {
        self.since
            .saturating_add(Duration::from_micros(self.question.expires_micros))
    }
}

impl Approvals {
    pub(crate) fn get(&self, id: &str, now: Timestamp) -> Option<&Request> {
        self.open.get(id).filter(|request| now < request.expires())
    }

    pub(crate) fn live(&self, now: Timestamp) -> impl Iterator<Item = &Request> {
        self.open
            .values()
            .filter(move |request| now < request.expires())
    }

    /// A request that listed every one of these questions; an approved one if there is any.
    pub(crate) fn covering(&self, asked: &[Cover], now: Timestamp) -> Option<&Request> {
        let candidates = self.by_digest.get(&asked.first()?.digest)?;
        candidates
            .iter()
            .filter_map(|id| self.get(id, now))
            .filter(|request| {
                asked
                    .iter()
                    .all(|cover| request.question.covers.contains(cover))
            })
            .min_by_key(|request| request.standing != Standing::Approved)
    }

    /// The approved requests with a question whose digest is `digest`.
    pub(crate) fn approved_for(
        &self,
        digest: Digest,
        now: Timestamp,
    ) -> impl Iterator<Item = &Request> {
        let ids = self.by_digest.get(&digest).into_iter().flatten();
        ids.filter_map(move |id| self.get(id, now))
            .filter(|request| request.standing == Standing::Approved)
    }

    pub(crate) fn has_any_of(&self, agent: &str) -> bool {
        self.per_agent.contains_key(agent)
    }

    pub(crate) fn has_room_for(&self, agent: &str) -> bool {
        self.open.len() < MAX_OPEN
            && self
                .per_agent
                .get(agent)
                .is_none_or(|open| *open < MAX_OPEN_PER_AGENT)
    }

    pub(super) fn len(&self) -> usize {
        self.open.len()
    }

    pub(super) fn insert(&mut self, request: Request) {
        self.remove(&request.id);
        for cover in &request.question.covers {
            self.by_digest
                .entry(cover.digest)
                .or_default()
                .insert(request.id.clone());
        }
        *self
            .per_agent
            .entry(request.subject.identity.clone())
            .or_default() += 1;
        self.open.insert(request.id.clone(), request);
    }

    pub(super) fn remove(&mut self, id: &str) -> Option<Request> {
        let request = self.open.remove(id)?;
        for Cover { digest, .. } in &request.question.covers {
            if self
                .by_digest
                .get_mut(digest)
                .is_some_and(|ids| ids.remove(id) && ids.is_empty())
            {
                self.by_digest.remove(digest);
            }
        }
        match self.per_agent.get_mut(&request.subject.identity) {
            Some(open) if *open > 1 => *open -= 1,
            _ => drop(self.per_agent.remove(&request.subject.identity)),
        }
        Some(request)
    }

    pub(super) fn sweep(&mut self, now: Timestamp) {
        let expired = self
            .open
            .values()
            .filter(|request| now >= request.expires());
        for id in expired
            .map(|request| request.id.clone())
            .collect::<Vec<_>>()
        {
            self.remove(&id);
        }
    }
}

impl From<Vec<Request>> for Approvals {
    fn from(requests: Vec<Request>) -> Self {
        let mut approvals = Self::default();
        for request in requests {
            approvals.insert(request);
        }
        approvals
    }
}

impl From<Approvals> for Vec<Request> {
    fn from(approvals: Approvals) -> Self {
        approvals.open.into_values().collect()
    }
}
