//! The requests that wait for an answer, or for their one use.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_limits::Timestamp;

use super::question::{Cover, Question};
use crate::model::{Subject, owner_of};
use crate::said::{Said, VisitCell};

/// How many requests may be open. An action that needs another is denied.
const MAX_OPEN: usize = 50_000;
const MAX_OPEN_PER_AGENT: usize = 10_000;
/// A status reads back the arguments of all of them. Once they weigh this much, no more are opened.
const MAX_WEIGHT: usize = 512 << 20;
const MAX_WEIGHT_PER_AGENT: usize = 64 << 20;
/// Strangers may reach an extension's tool, under any number of names.
const MAX_OPEN_PER_EXTENSION_TOOL: usize = 1_000;
const MAX_OPEN_PER_AGENT_AND_EXTENSION_TOOL: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<OpenRequest>", into = "Vec<OpenRequest>")]
pub(crate) struct Approvals {
    open: BTreeMap<String, OpenRequest>,
    by_digest: BTreeMap<Digest, BTreeSet<String>>,
    by_matter: BTreeMap<Digest, String>,
    counts: BTreeMap<Share, usize>,
}

/// Requests that have a limit in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Share {
    Agent(String),
    Tool(String),
    Both {
        agent: String,
        tool: String,
    },
    /// Of one agent, or of all. It counts bytes.
    Weight(Option<String>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OpenRequest {
    /// The id of the decision that first asked.
    pub(crate) id: String,
    pub(crate) entry_id: String,
    pub(crate) entry_hash: Digest,
    pub(crate) subject: Subject,
    pub(crate) run: String,
    pub(crate) tool: String,
    /// The rules that ask.
    pub(crate) rules: Vec<String>,
    pub(crate) expires_micros: u64,
    pub(crate) question: Said<Question>,
    /// About how much memory its arguments and context take.
    pub(crate) weight: usize,
    /// The check value of the secret that keyed its digests.
    pub(crate) secret: Option<Digest>,
    pub(crate) standing: RequestState,
    /// When it was asked or, later, answered.
    pub(crate) since: Timestamp,
    /// The policy has changed since it was rejected.
    pub(crate) void: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RequestState {
    Pending,
    Approved,
    Rejected,
}

impl OpenRequest {
    pub(crate) fn matter(&self) -> Option<Digest> {
        Some(self.question.clear.as_ref()?.matter?.id)
    }

    /// Its questions; none if its values are gone.
    pub(crate) fn covers(&self) -> &[Cover] {
        self.question.clear.as_ref().map_or(&[], |it| &it.covers)
    }

    /// Whether its action has masks.
    pub(crate) fn has_masks(&self) -> bool {
        (self.question.clear.as_ref()).is_some_and(|it| !it.exact.is_empty())
    }

    /// Whether it put every one of these questions.
    pub(crate) fn lists(&self, asked: &[Cover]) -> bool {
        asked.iter().all(|it| self.covers().contains(it))
    }

    pub(crate) fn expires(&self) -> Timestamp {
        self.since
            .saturating_add(Duration::from_micros(self.expires_micros))
    }
}

impl Approvals {
    pub(crate) fn get(&self, id: &str, now: Timestamp) -> Option<&OpenRequest> {
        self.open.get(id).filter(|request| now < request.expires())
    }

    pub(crate) fn live(&self, now: Timestamp) -> impl Iterator<Item = &OpenRequest> {
        self.open
            .values()
            .filter(move |request| now < request.expires())
    }

    /// A request that listed every one of these questions; an approved one if there is any.
    pub(crate) fn covering(&self, asked: &[Cover], now: Timestamp) -> Option<&OpenRequest> {
        let candidates = self.by_digest.get(&asked.first()?.digest)?;
        candidates
            .iter()
            .filter_map(|id| self.get(id, now))
            .filter(|request| request.lists(asked))
            .min_by_key(|request| request.standing != RequestState::Approved)
    }

    pub(crate) fn about(&self, matter: Digest, now: Timestamp) -> Option<&OpenRequest> {
        self.get(self.by_matter.get(&matter)?, now)
    }

    /// The approved requests with a question whose digest is `digest`.
    pub(crate) fn approved_for(
        &self,
        digest: Digest,
        now: Timestamp,
    ) -> impl Iterator<Item = &OpenRequest> {
        let ids = self.by_digest.get(&digest).into_iter().flatten();
        ids.filter_map(move |id| self.get(id, now))
            .filter(|request| request.standing == RequestState::Approved)
    }

    pub(crate) fn has_any_of(&self, agent: &str) -> bool {
        self.counts.contains_key(&Share::Agent(agent.to_owned()))
    }

    pub(crate) fn has_room_for(&self, agent: &str, tool: &str) -> bool {
        let has_room = |share: Share| self.counts.get(&share).is_none_or(|it| *it < share.limit());
        self.open.len() < MAX_OPEN && Share::all(agent, tool).all(has_room)
    }

    pub(crate) fn len(&self) -> usize {
        self.open.len()
    }

    /// Closes any other request about the same matter.
    pub(crate) fn insert(&mut self, request: OpenRequest) {
        self.remove(&request.id);
        if let Some(matter) = request.matter() {
            if let Some(older) = self.by_matter.remove(&matter) {
                self.remove(&older);
            }
            self.by_matter.insert(matter, request.id.clone());
        }
        for cover in request.covers() {
            self.by_digest
                .entry(cover.digest)
                .or_default()
                .insert(request.id.clone());
        }
        for share in Share::all(&request.subject.identity, &request.tool) {
            let part = share.part_of(&request);
            *self.counts.entry(share).or_default() += part;
        }
        self.open.insert(request.id.clone(), request);
    }

    pub(crate) fn remove(&mut self, id: &str) -> Option<OpenRequest> {
        let request = self.open.remove(id)?;
        for Cover { digest, .. } in request.covers() {
            if self
                .by_digest
                .get_mut(digest)
                .is_some_and(|ids| ids.remove(id) && ids.is_empty())
            {
                self.by_digest.remove(digest);
            }
        }
        if let Some(matter) = request.matter() {
            self.by_matter.remove(&matter);
        }
        for share in Share::all(&request.subject.identity, &request.tool) {
            let part = share.part_of(&request);
            match self.counts.get_mut(&share) {
                Some(open) if *open > part => *open -= part,
                _ => drop(self.counts.remove(&share)),
            }
        }
        Some(request)
    }

    pub(crate) fn cells(&mut self, visit: VisitCell<'_>) {
        let mut requests = Vec::from(std::mem::take(self));
        for request in &mut requests {
            visit(&mut request.question);
        }
        *self = requests.into();
    }

    pub(crate) fn sweep(&mut self, now: Timestamp) {
        self.remove_all(|request| now >= request.expires());
    }

    pub(crate) fn remove_all(&mut self, is_meant: impl Fn(&OpenRequest) -> bool) {
        let meant = self.open.values().filter(|it| is_meant(it));
        for id in meant.map(|it| it.id.clone()).collect::<Vec<_>>() {
            self.remove(&id);
        }
    }
}

impl Share {
    fn all(agent: &str, tool: &str) -> impl Iterator<Item = Self> + use<> {
        let of_extension = owner_of(tool).map(|_| {
            let (agent, tool) = (agent.to_owned(), tool.to_owned());
            [Self::Tool(tool.clone()), Self::Both { agent, tool }]
        });
        let own = Self::Agent(agent.to_owned());
        let weights = [Some(agent.to_owned()), None].map(Self::Weight);
        of_extension
            .into_iter()
            .flatten()
            .chain([own])
            .chain(weights)
    }

    fn part_of(&self, request: &OpenRequest) -> usize {
        match self {
            Self::Weight(_) => request.weight,
            Self::Agent(_) | Self::Tool(_) | Self::Both { .. } => 1,
        }
    }

    fn limit(&self) -> usize {
        match self {
            Self::Agent(_) => MAX_OPEN_PER_AGENT,
            Self::Weight(None) => MAX_WEIGHT,
            Self::Weight(Some(_)) => MAX_WEIGHT_PER_AGENT,
            Self::Tool(_) => MAX_OPEN_PER_EXTENSION_TOOL,
            Self::Both { .. } => MAX_OPEN_PER_AGENT_AND_EXTENSION_TOOL,
        }
    }
}

impl From<Vec<OpenRequest>> for Approvals {
    fn from(requests: Vec<OpenRequest>) -> Self {
        let mut approvals = Self::default();
        for request in requests {
            approvals.insert(request);
        }
        approvals
    }
}

impl From<Approvals> for Vec<OpenRequest> {
    fn from(approvals: Approvals) -> Self {
        approvals.open.into_values().collect()
    }
}
