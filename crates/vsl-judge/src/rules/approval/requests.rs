//! The requests that wait for an answer, or for their one use.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_limits::Timestamp;

use super::question::{Cover, Question};
use super::shares::Shares;
use crate::model::Subject;
use crate::said::{Said, VisitCell};
use crate::table::{Among, Mark, Row, Sweep, Table, Tag, VisitTable, minute};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Approvals {
    /// By id.
    open: Table<String, OpenRequest>,
    pub(crate) shares: Shares,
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
    /// That of its run, when it was asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) facts_since: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RequestState {
    Pending,
    Approved,
    Rejected,
}

impl OpenRequest {
    /// That of the entry that first asked.
    pub(crate) fn sequence(&self) -> u64 {
        self.question.from.sequence
    }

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

impl RequestState {
    fn tag(self) -> Tag {
        match self {
            Self::Pending => Tag::Pending,
            Self::Approved => Tag::Approved,
            Self::Rejected => Tag::Rejected,
        }
    }
}

impl Row for OpenRequest {
    fn marks(&self) -> Vec<Mark> {
        let questions =
            (self.covers().iter()).map(|it| Mark::of(Tag::Question, it.digest.as_bytes()));
        let others = [
            Some(Mark::time(self.expires())),
            Some(Mark(self.standing.tag(), self.sequence())),
            self.matter().map(|it| Mark::of(Tag::Matter, it.as_bytes())),
            Mark::flag(Tag::Erased, self.question.clear.is_none()),
            Mark::flag(Tag::Keyed, self.has_masks()),
        ];
        questions.chain(others.into_iter().flatten()).collect()
    }

    fn cells(&mut self, visit: VisitCell<'_>) {
        visit(&mut self.question);
    }
}

impl Approvals {
    pub(crate) fn get(&self, id: &str, now: Timestamp) -> Option<Arc<OpenRequest>> {
        self.open.get(id).filter(|request| now < request.expires())
    }

    pub(crate) fn live(&self, now: Timestamp) -> impl Iterator<Item = Arc<OpenRequest>> {
        live(self.open.all(), now)
    }

    /// The ids in order, from `first` on.
    pub(crate) fn ids_from(&self, first: &str, now: Timestamp) -> impl Iterator<Item = String> {
        live(self.open.starting_at(first.to_owned()), now).map(|it| it.id.clone())
    }

    /// Those that stand so, from the sequence `first` on. Some may have expired.
    pub(crate) fn standing(
        &self,
        standing: RequestState,
        first: u64,
    ) -> impl Iterator<Item = Arc<OpenRequest>> {
        (self
            .open
            .within(standing.tag(), first..=u64::MAX, String::new()))
        .map(|(.., it)| it)
    }

    /// Those whose questions are gone.
    pub(crate) fn erased(&self, now: Timestamp) -> impl Iterator<Item = Arc<OpenRequest>> {
        live(self.open.tagged(Tag::Erased), now)
    }

    /// A request that listed every one of these questions; an approved one if there is any.
    pub(crate) fn covering(&self, asked: &[Cover], now: Timestamp) -> Option<Arc<OpenRequest>> {
        (self.asking(asked.first()?.digest, now))
            .filter(|request| request.lists(asked))
            .min_by_key(|request| request.standing != RequestState::Approved)
    }

    pub(crate) fn about(&self, matter: Digest, now: Timestamp) -> Option<Arc<OpenRequest>> {
        self.ever_about(matter).filter(|it| now < it.expires())
    }

    /// The shares without the requests that have expired and wait to be swept, which takes a look at
    /// each of those.
    pub(crate) fn live_shares(&self, now: Timestamp) -> Shares {
        let mut shares = self.shares.clone();
        let due = self.open.within(Tag::Time, 0..=minute(now), String::new());
        for (.., request) in due.filter(|(.., it)| now >= it.expires()) {
            shares.remove(&request);
        }
        shares
    }

    pub(crate) fn len(&self) -> usize {
        self.open.len()
    }

    /// Closes any other request about the same matter.
    pub(crate) fn insert(&mut self, request: OpenRequest) {
        self.remove(&request.id);
        if let Some(older) = request.matter().and_then(|it| self.ever_about(it)) {
            self.remove(&older.id);
        }
        self.shares.add(&request);
        self.open.insert(&request.id.clone(), request);
    }

    pub(crate) fn remove(&mut self, id: &str) -> Option<OpenRequest> {
        self.open.remove(id).inspect(|it| self.shares.remove(it))
    }

    /// Closes those that `is_meant`, which must be asked only `among` those.
    pub(crate) fn remove_among(
        &mut self,
        among: Among<'_>,
        is_meant: impl Fn(&OpenRequest) -> bool,
    ) {
        let meant = self.open.among(among).filter(|(_, it)| is_meant(it));
        for id in meant.map(|(id, _)| id).collect::<Vec<_>>() {
            self.remove(&id);
        }
    }

    /// Closes those whose action has masks.
    pub(crate) fn remove_masked(&mut self, now: Timestamp) {
        for request in live(self.open.tagged(Tag::Keyed), now).collect::<Vec<_>>() {
            self.remove(&request.id);
        }
    }

    pub(crate) fn sweep(&mut self, sweep: &mut Sweep, now: Timestamp) {
        for id in self.open.over(Tag::Time, sweep, |it| now >= it.expires()) {
            self.remove(&id);
        }
    }

    pub(crate) fn tables(&mut self, visit: VisitTable<'_>) {
        visit(&mut self.open);
        self.shares.tables(visit);
    }

    /// Those with a question whose digest is `digest`.
    pub(crate) fn asking(
        &self,
        digest: Digest,
        now: Timestamp,
    ) -> impl Iterator<Item = Arc<OpenRequest>> {
        live(
            self.open.marked(Mark::of(Tag::Question, digest.as_bytes())),
            now,
        )
        .filter(move |it| it.covers().iter().any(|cover| cover.digest == digest))
    }

    fn ever_about(&self, matter: Digest) -> Option<Arc<OpenRequest>> {
        let requests = self.open.marked(Mark::of(Tag::Matter, matter.as_bytes()));
        requests
            .map(|(_, it)| it)
            .find(|it| it.matter() == Some(matter))
    }
}

fn live(
    rows: impl Iterator<Item = (String, Arc<OpenRequest>)>,
    now: Timestamp,
) -> impl Iterator<Item = Arc<OpenRequest>> {
    rows.filter_map(move |(_, it)| (now < it.expires()).then_some(it))
}
