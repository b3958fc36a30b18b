//! What each run remembers.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_limits::Timestamp;

use super::effects::Prohibition;
use crate::model::standing_run;
use crate::rules::approval::OpenRequest;
use crate::rules::fact::Remembered;
use crate::rules::loops::Rounds;

/// How many runs are remembered at once. An action that needs another is denied.
const MAX_RUNS: usize = cap(100_000);

const MAX_PROHIBITIONS_IN_A_RUN: usize = 100_000;

/// Without this, an agent could use up its own run's room, and nobody else could then bind it.
const MAX_PROHIBITIONS_OF_ONE_AUTHOR: usize = 1_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Runs {
    runs: BTreeMap<String, Run>,
    idle: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Run {
    last_seen: Timestamp,
    /// The time of its first allowed action under a deadline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) started: Option<Timestamp>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) facts: BTreeMap<String, Result<Remembered, String>>,
    /// By fact, the sequence of the last entry that changed it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) facts_changed: BTreeMap<String, u64>,
    /// Some call's fingerprint rests on the store's key.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_keyed_calls: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) loops: BTreeMap<String, Rounds>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) rejected: Vec<OpenRequest>,
    /// Agents, each with a tool in lower case.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    forbidden: BTreeSet<(String, String)>,
    /// How many of those each agent has added.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    authors: BTreeMap<String, usize>,
    /// It is a standing run with prohibitions. They bind in every run, so it never goes idle.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    binds_everywhere: bool,
}

impl Runs {
    pub(crate) fn get(&self, name: &str, now: Timestamp) -> Option<&Run> {
        self.runs
            .get(name)
            .filter(|run| run.is_live(self.idle, now))
    }

    pub(crate) fn live(&self, now: Timestamp) -> impl Iterator<Item = (&String, &Run)> {
        self.runs
            .iter()
            .filter(move |(_, run)| run.is_live(self.idle, now))
    }

    pub(crate) fn rejections(&self, now: Timestamp) -> impl Iterator<Item = &OpenRequest> {
        self.live(now).flat_map(|(_, run)| &run.rejected)
    }

    pub(crate) fn has_room_for(&self, name: &str) -> bool {
        self.runs.len() < MAX_RUNS || self.runs.contains_key(name)
    }

    pub(crate) fn has_room_to_forbid(&self, author: &str, prohibitions: &[Prohibition]) -> bool {
        prohibitions.iter().all(|Prohibition { run: name, .. }| {
            let run = self.runs.get(name);
            let all = run.map_or(0, |run| run.forbidden.len());
            let own = run.and_then(|run| run.authors.get(author)).unwrap_or(&0);
            self.has_room_for(name)
                && all + prohibitions.len() <= MAX_PROHIBITIONS_IN_A_RUN
                && own + prohibitions.len() <= MAX_PROHIBITIONS_OF_ONE_AUTHOR
        })
    }

    /// Whether a prohibition in `run`, or in the agent's standing run, denies it `tool`.
    pub(crate) fn is_forbidden(&self, agent: &str, tool: &str, run: &str, now: Timestamp) -> bool {
        let binds = |name: &str| {
            self.get(name, now)
                .is_some_and(|it| it.forbids(agent, tool))
        };
        !self.runs.is_empty() && (binds(run) || binds(&standing_run(agent)))
    }

    pub(crate) fn len(&self) -> usize {
        self.runs.len()
    }

    /// Notes activity in a run that is remembered, so that it does not go idle.
    pub(crate) fn touch(&mut self, name: &str, now: Timestamp) {
        if let Some(run) = self
            .runs
            .get_mut(name)
            .filter(|run| run.is_live(self.idle, now))
        {
            run.last_seen = now;
        }
    }

    pub(crate) fn enter(&mut self, name: &str, now: Timestamp) -> &mut Run {
        let run = self.runs.entry(name.to_owned()).or_default();
        if !run.is_live(self.idle, now) {
            *run = Run::default();
        }
        run.last_seen = now;
        run
    }

    /// Forgets all but the run's rejections: only a person's approval lifts one.
    pub(crate) fn end(&mut self, name: &str, now: Timestamp) {
        let rejected = std::mem::take(&mut self.enter(name, now).rejected);
        self.runs.remove(name);
        if !rejected.is_empty() {
            self.enter(name, now).rejected = rejected;
        }
    }

    /// Lifts the rejections whose digests were keyed by a secret other than this one.
    pub(crate) fn lift_stranded(&mut self, secret: Option<Digest>) {
        for run in self.runs.values_mut() {
            run.rejected
                .retain(|it| it.secret.is_none() || it.secret == secret);
        }
    }

    pub(crate) fn all_mut(&mut self) -> impl Iterator<Item = (&String, &mut Run)> {
        self.runs.iter_mut()
    }

    /// Rejections outlast any policy. After one that has `changed`, approving a rejected request
    /// only lifts the rejection.
    pub(crate) fn activate(&mut self, idle: Duration, now: Timestamp, changed: bool) {
        self.sweep(now);
        self.idle = idle;
        for request in self.runs.values_mut().flat_map(|run| &mut run.rejected) {
            request.void |= changed;
        }
    }

    pub(crate) fn sweep(&mut self, now: Timestamp) {
        self.runs.retain(|_, run| run.is_live(self.idle, now));
    }
}

impl Run {
    /// Whether it holds a rejection, a prohibition or a deadline.
    pub(crate) fn is_bound(&self) -> bool {
        !self.rejected.is_empty() || !self.forbidden.is_empty() || self.started.is_some()
    }

    pub(crate) fn prohibitions(&self) -> &BTreeSet<(String, String)> {
        &self.forbidden
    }

    pub(crate) fn forbids(&self, agent: &str, tool: &str) -> bool {
        !self.forbidden.is_empty()
            && (self.forbidden).contains(&(agent.to_owned(), tool.to_lowercase()))
    }

    pub(crate) fn forbid(&mut self, author: &str, Prohibition { agent, run, tool }: &Prohibition) {
        if self.forbidden.insert((agent.clone(), tool.to_lowercase())) {
            *self.authors.entry(author.to_owned()).or_default() += 1;
        }
        self.binds_everywhere |= *run == standing_run(agent);
    }

    fn is_live(&self, idle: Duration, now: Timestamp) -> bool {
        self.binds_everywhere || now.saturating_since(self.last_seen) <= idle
    }
}

/// A bound on the state. This crate's unit tests get a small one, which they can reach.
pub(crate) const fn cap(real: usize) -> usize {
    if cfg!(test) { 2 } else { real }
}
