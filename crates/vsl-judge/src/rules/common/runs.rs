//! What each run remembers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_limits::Timestamp;

use super::effects::Prohibition;
use crate::model::{is_default, standing_run};
use crate::rules::approval::{Cover, OpenRequest, RememberedApproval};
use crate::rules::fact::Remembered;
use crate::rules::loops::Rounds;
use crate::said::VisitCell;
use crate::table::{Among, Mark, Row, Sweep, Table, Tag, VisitTable, minute};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Runs {
    runs: Table<String, Run>,
    idleness: Idleness,
}

/// When a run that is idle is forgotten.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Idleness {
    limit: Duration,
    /// The policy asks that this holds for runs that restrict, too.
    forgets_restrictions: bool,
    /// The time of the latest entry, while all are of version 1. That forgot every idle run.
    version_1: Option<Timestamp>,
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
    /// The sequence of its first fact, which tells it from an earlier run of the same name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) facts_since: Option<u64>,
    /// Some call's fingerprint rests on the store's key.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) has_keyed_calls: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) loops: BTreeMap<String, Rounds>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) rejected: Vec<OpenRequest>,
    /// They loosen, so they end once the run is idle, even if what restricts it stays.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    remembered: Vec<RememberedApproval>,
    /// Agents, each with a tool in lower case.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    forbidden: BTreeSet<(String, String)>,
    /// How many of those each agent has added.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    authors: BTreeMap<String, usize>,
    /// It is a standing run with prohibitions. They bind in every run, so it never goes idle.
    #[serde(skip_serializing_if = "is_default")]
    binds_everywhere: bool,
}

impl Runs {
    pub(crate) fn get(&self, name: &str, now: Timestamp) -> Option<Arc<Run>> {
        (self.runs.get(name)).filter(|run| self.idleness.spares(run, now))
    }

    pub(crate) fn live(&self, now: Timestamp) -> impl Iterator<Item = (String, Arc<Run>)> {
        self.live_among(Among::All, now)
    }

    pub(crate) fn live_among(
        &self,
        among: Among<'_>,
        now: Timestamp,
    ) -> impl Iterator<Item = (String, Arc<Run>)> + use<'_> {
        (self.runs.among(among)).filter(move |(_, run)| self.idleness.spares(run, now))
    }

    /// Oldest first.
    pub(crate) fn rejections(&self, now: Timestamp) -> impl Iterator<Item = OpenRequest> {
        self.rejections_from(0, now)
    }

    /// Those of the requests from this sequence on.
    pub(crate) fn rejections_from(
        &self,
        first: u64,
        now: Timestamp,
    ) -> impl Iterator<Item = OpenRequest> {
        (self
            .runs
            .within(Tag::Rejected, first..=u64::MAX, String::new()))
        .filter(move |(.., run)| self.idleness.spares(run, now))
        .filter_map(|(at, _, run)| run.rejected.iter().find(|it| it.sequence() == at).cloned())
    }

    pub(crate) fn rejection(&self, id: &str, now: Timestamp) -> Option<OpenRequest> {
        (self.runs.marked(Mark::of(Tag::Clear, id)))
            .filter(|(_, run)| self.idleness.spares(run, now))
            .find_map(|(_, run)| run.rejected.iter().find(|it| it.id == id).cloned())
    }

    /// The approvals that `run` remembers.
    pub(crate) fn remembered_in<'r>(
        &self,
        run: &'r Run,
        now: Timestamp,
    ) -> &'r [RememberedApproval] {
        if self.idleness.is_over(run, now) {
            &[]
        } else {
            &run.remembered
        }
    }

    /// The ids of those that answer what is `asked`, if they answer all of it. Otherwise every rule's
    /// people are asked, or a rule that anyone may answer would let through what they never saw.
    pub(crate) fn answering(
        &self,
        run: &Run,
        asked: &[Cover],
        now: Timestamp,
    ) -> Option<Vec<String>> {
        let remembered = self.remembered_in(run, now);
        let answer = |cover| Some(&remembered.iter().find(|it| it.answers(cover))?.request.id);
        let ids: BTreeSet<_> = asked.iter().map(answer).collect::<Option<_>>()?;
        (!ids.is_empty()).then(|| ids.into_iter().cloned().collect())
    }

    /// Those of every run, for the requests from this sequence on.
    pub(crate) fn remembered_from(
        &self,
        first: u64,
        now: Timestamp,
    ) -> impl Iterator<Item = RememberedApproval> {
        let runs = (self.runs).within(Tag::Approved, first..=u64::MAX, String::new());
        runs.filter_map(move |(at, _, run)| {
            let mut all = self.remembered_in(&run, now).iter();
            all.find(|it| it.request.sequence() == at).cloned()
        })
    }

    pub(crate) fn remembered_by_id(&self, id: &str, now: Timestamp) -> Option<RememberedApproval> {
        self.runs
            .marked(Mark::of(Tag::Clear, id))
            .find_map(|(_, run)| {
                let mut all = self.remembered_in(&run, now).iter();
                all.find(|it| it.request.id == id).cloned()
            })
    }

    pub(crate) fn remember(&mut self, approval: RememberedApproval, now: Timestamp) {
        let name = approval.request.run.clone();
        self.enter(&name, now, |run| run.remembered.push(approval));
    }

    /// Ends each remembered approval whose request `is_meant`.
    pub(crate) fn end_remembered(&mut self, is_meant: impl Fn(&OpenRequest) -> bool) {
        let names = (self.runs.tagged(Tag::Approved))
            .filter(|(_, run)| run.remembered.iter().any(|it| is_meant(&it.request)))
            .map(|(name, _)| name);
        for name in names.collect::<BTreeSet<_>>() {
            (self.runs).alter(&name, |run| {
                run.remembered.retain(|it| !is_meant(&it.request));
            });
        }
    }

    /// Whether `author` would have at most `most` prohibitions in each run.
    pub(crate) fn has_room_to_forbid(
        &self,
        author: &str,
        prohibitions: &[Prohibition],
        most: usize,
    ) -> bool {
        prohibitions.iter().all(|Prohibition { run, .. }| {
            let own = (self.runs.get(run)).and_then(|it| it.authors.get(author).copied());
            own.unwrap_or_default() + prohibitions.len() <= most
        })
    }

    /// Each agent that has added at least so many prohibitions to a run, and how many.
    pub(crate) fn authors_of(&self, least: usize) -> impl Iterator<Item = (String, usize)> {
        (self
            .runs
            .within(Tag::Count, least as u64..=u64::MAX, String::new()))
        .flat_map(|(.., run)| run.authors.clone())
        .filter(move |(_, count)| *count >= least)
    }

    /// Whether a prohibition in `run`, or in the agent's standing run, denies it `tool`.
    pub(crate) fn is_forbidden(&self, agent: &str, tool: &str, run: &str, now: Timestamp) -> bool {
        let binds = |name: &str| {
            self.get(name, now)
                .is_some_and(|it| it.forbids(agent, tool))
        };
        self.runs.has(Tag::Count) && (binds(&standing_run(agent)) || binds(run))
    }

    pub(crate) fn facts_since(&self, name: &str, now: Timestamp) -> Option<u64> {
        self.get(name, now)?.facts_since
    }

    /// Whether it is held, even if it has lapsed.
    pub(crate) fn holds(&self, name: &str) -> bool {
        self.runs.get(name).is_some()
    }

    pub(crate) fn len(&self) -> usize {
        self.runs.len()
    }

    /// Notes activity in a run that is remembered, so that it does not go idle.
    pub(crate) fn touch(&mut self, name: &str, now: Timestamp) {
        if self.get(name, now).is_some_and(|it| it.last_seen != now) {
            self.runs.alter(name, |run| self.idleness.wake(run, now));
        }
    }

    /// Notes activity in a run, which is remembered from now on, and lets `change` alter it.
    pub(crate) fn enter<T>(
        &mut self,
        name: &str,
        now: Timestamp,
        change: impl FnOnce(&mut Run) -> T,
    ) -> T {
        self.runs.change(name, |run| {
            run.take_if(|it| !self.idleness.spares(it, now));
            let run = run.get_or_insert_default();
            self.idleness.wake(run, now);
            change(run)
        })
    }

    /// Forgets all but the run's rejections: only a person's approval lifts one.
    pub(crate) fn end(&mut self, name: &str, now: Timestamp) {
        let run = self.runs.remove(name);
        if let Some(run) = run.filter(|it| !it.rejected.is_empty() && self.idleness.spares(it, now))
        {
            self.enter(name, now, |new| new.rejected = run.rejected);
        }
    }

    /// Alters the run `only`, or else each that `is_meant`, which takes a look at all.
    pub(crate) fn alter(
        &mut self,
        only: Option<&str>,
        is_meant: impl Fn(&Run) -> bool,
        alter: impl Fn(&mut Run),
    ) {
        match only {
            Some(name) => drop(self.runs.alter(name, alter)),
            None => (self.runs).change_all(is_meant, |it| it.iter_mut().for_each(&alter)),
        }
    }

    /// Lifts the rejections whose digests were keyed by a secret other than this one.
    pub(crate) fn lift_stranded(&mut self, secret: Option<Digest>) {
        self.alter_rejections(|all| all.retain(|it| it.secret.is_none() || it.secret == secret));
    }

    /// Rejections outlast any policy. After one that has `changed`, approving a rejected request
    /// only lifts the rejection.
    pub(crate) fn activate(
        &mut self,
        (limit, forgets_restrictions): (Duration, bool),
        now: Timestamp,
        changed: bool,
    ) {
        // What has lapsed must not come back under a longer limit.
        self.sweep(&mut Sweep::of_all(), now);
        if changed {
            self.end_remembered(|_| true);
        }
        (self.idleness.limit, self.idleness.forgets_restrictions) = (limit, forgets_restrictions);
        if changed {
            self.alter_rejections(|all| all.iter_mut().for_each(|it| it.void = true));
        }
    }

    /// Has idle runs lapse as in version 1, up to `time`.
    pub(crate) fn follow_version_1(&mut self, time: Timestamp) {
        self.idleness.version_1 = Some(time);
    }

    /// What had lapsed under that version stays so.
    pub(crate) fn leave_version_1(&mut self, now: Timestamp) {
        self.sweep(&mut Sweep::of_all(), now);
        self.idleness.version_1 = None;
    }

    pub(crate) fn sweep(&mut self, sweep: &mut Sweep, now: Timestamp) {
        let idleness = self.idleness;
        if idleness.version_1.is_some() {
            return (self.runs).change_all(|it| !idleness.spares(it, now), |it| *it = None);
        }
        let is_idle = |run: &Run| idleness.is_over(run, now);
        let mut idle = self.runs.over(Tag::Time, sweep, is_idle);
        if idleness.forgets_restrictions {
            idle.extend(self.runs.over(Tag::Restricts, sweep, is_idle));
        }
        for name in idle {
            self.runs.change(&name, |run| {
                run.take_if(|it| !idleness.spares(it, now));
                if let Some(run) = run {
                    run.loops.retain(|_, rounds| rounds.is_stuck);
                    run.remembered.clear();
                }
            });
        }
    }

    pub(crate) fn tables(&mut self, visit: VisitTable<'_>) {
        visit(&mut self.runs);
    }

    fn alter_rejections(&mut self, alter: impl Fn(&mut Vec<OpenRequest>)) {
        let names = self.runs.tagged(Tag::Rejected).map(|(name, _)| name);
        for name in names.collect::<BTreeSet<_>>() {
            self.runs.alter(&name, |run| alter(&mut run.rejected));
        }
    }
}

impl Idleness {
    fn is_over(self, run: &Run, now: Timestamp) -> bool {
        now.saturating_since(run.last_seen) > self.limit
    }

    fn wake(self, run: &mut Run, now: Timestamp) {
        if self.is_over(run, now) {
            run.remembered.clear();
        }
        run.last_seen = now;
    }

    fn spares(self, run: &Run, now: Timestamp) -> bool {
        let stays = || !run.rejected.is_empty() || (!self.forgets_restrictions && run.restricts());
        run.binds_everywhere
            || !self.is_over(run, now)
            || (self.version_1.is_none_or(|it| !self.is_over(run, it)) && stays())
    }
}

impl Run {
    /// Whether forgetting it for being idle would loosen anything.
    pub(crate) fn may_lose_a_restriction(&self) -> bool {
        !self.is_never_idle() && self.restricts()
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

    /// A fact that cannot be known restricts too.
    pub(crate) fn holds(&self, fact: &str) -> bool {
        !self.fact(fact).is_ok_and(<[_]>::is_empty)
    }

    fn is_never_idle(&self) -> bool {
        self.binds_everywhere || !self.rejected.is_empty()
    }

    /// Whether it has a prohibition, a deadline, a fact or a loop that has tripped.
    fn restricts(&self) -> bool {
        !self.forbidden.is_empty()
            || self.started.is_some()
            || self.facts.keys().any(|it| self.holds(it))
            || self.loops.values().any(|it| it.is_stuck)
    }
}

impl Row for Run {
    fn marks(&self) -> Vec<Mark> {
        let (restricts, is_never_idle) = (self.restricts(), self.is_never_idle());
        let has_rounds = self.loops.values().any(|it| !it.is_stuck);
        let lapses_in_part = has_rounds || !self.remembered.is_empty();
        let marks = [
            (lapses_in_part || !(restricts || is_never_idle)).then(|| Mark::time(self.last_seen)),
            (restricts && !is_never_idle).then(|| Mark(Tag::Restricts, minute(self.last_seen))),
            (self.authors.values().max()).map(|most| Mark(Tag::Count, *most as u64)),
        ];
        let rejected = self.rejected.iter().map(|it| (Tag::Rejected, it));
        let remembered = (self.remembered.iter()).map(|it| (Tag::Approved, &it.request));
        let requests = (rejected.chain(remembered))
            .flat_map(|(tag, it)| [Mark(tag, it.sequence()), Mark::of(Tag::Clear, &it.id)]);
        marks.into_iter().flatten().chain(requests).collect()
    }

    fn cells(&mut self, visit: VisitCell<'_>) {
        (self.facts.values_mut().flatten()).for_each(|it| it.cells(visit));
        self.loops.values_mut().for_each(|it| it.cells(visit));
        (self.rejected.iter_mut()).for_each(|it| visit(&mut it.question));
        (self.remembered.iter_mut()).for_each(|it| visit(&mut it.request.question));
    }
}
