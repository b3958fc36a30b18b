//! What a run remembers: when it began, its facts, and the calls that it has finished.

use std::collections::BTreeSet;

use super::{Allowed, Event, Model, What};
use crate::verdicts::command::{Call, DAY, Minute, Report, Tool};

const IDLE: Minute = 3 * DAY;
const REPEATS: usize = 2;
const LONGEST_CYCLE: usize = 8;

impl Model {
    pub(super) fn started(&self, run: &str) -> Option<Minute> {
        let allowed = |event: &&Event| matches!(event.what, What::Allowed(_));
        self.memory(run)
            .into_iter()
            .find(allowed)
            .map(|event| event.at)
    }

    /// Whether `facts.untrusted` holds anything.
    pub(super) fn has_fetched(&self, run: &str) -> bool {
        let fetched = |event: &&Event| matches!(&event.what, What::Allowed(it) if it.call.tool == Tool::Fetch);
        self.memory(run).iter().any(fetched)
    }

    /// `facts.orders`, or `None` if a value has failed and reading it fails.
    pub(super) fn orders(&self, run: &str) -> Option<Vec<u8>> {
        let finished = self
            .memory(run)
            .into_iter()
            .filter_map(|event| self.finished(event));
        finished
            .filter(|(call, report)| matches!(call.tool, Tool::Lookup { .. }) && report.ok)
            .map(|(_, report)| report.order)
            .collect()
    }

    pub(super) fn would_loop(&self, call: &Call, run: &str) -> bool {
        let steps = self.loop_steps(run);
        (1..=LONGEST_CYCLE).any(|len| {
            let rounds: Vec<_> = steps.rchunks_exact(len).take(REPEATS).collect();
            rounds.len() == REPEATS
                && rounds.iter().all(|round| *round == rounds[0])
                && *rounds[0][0].0 == call.tool
        })
    }

    /// The calls that the rule `stuck` has seen finish, with their results.
    pub(super) fn loop_steps(&self, run: &str) -> Vec<(&Tool, Report)> {
        let uncleared = self.since(|what| {
            matches!(what, What::Cleared { rule: "stuck", only } if only.is_none_or(|it| it == run))
        });
        let is_uncleared =
            |event: &&Event| uncleared.first().is_some_and(|first| first.id <= event.id);
        let events = self.memory(run).into_iter().filter(is_uncleared);
        let steps = events.filter_map(|event| self.finished(event));
        steps
            .map(|(call, report)| (&call.tool, report))
            .filter(|(tool, _)| is_watched(tool))
            .collect()
    }

    pub(super) fn runs(&self) -> BTreeSet<&str> {
        self.history
            .iter()
            .filter_map(|event| self.run_of(event))
            .collect()
    }

    /// Whether ending the run would find anything to end.
    pub(super) fn remembers(&self, run: &str) -> bool {
        let leaves_trace = |event: &&Event| match self.finished(event) {
            Some((call, _)) => is_watched(&call.tool),
            None => !matches!(event.what, What::Stopped { .. }),
        };
        let mut rejected = self.standing().rejected.into_iter();
        self.memory(run).iter().any(leaves_trace) || rejected.any(|id| self.request(id).run == run)
    }

    /// The run's events since it was last ended or forgotten.
    fn memory(&self, run: &str) -> Vec<&Event> {
        let events = self.since_idle(run);
        let mut lives = events.rsplit(|event| matches!(event.what, What::RunEnded(_)));
        lives.next().unwrap().to_vec()
    }

    /// The run's events since it was last forgotten for being idle, which it is not while it has
    /// a rejection.
    fn since_idle(&self, run: &str) -> Vec<&Event> {
        let (mut events, mut rejected) = (Vec::<&Event>::new(), BTreeSet::new());
        let own = (self.history.iter()).filter(|event| self.run_of(event) == Some(run));
        for next in own.map(Some).chain([None]) {
            let now = next.map_or(self.now(), |it| it.at);
            if rejected.is_empty() && events.last().is_some_and(|last| now - last.at > IDLE) {
                events.clear();
            }
            match next.map(|it| &it.what) {
                Some(What::Rejected(request)) => drop(rejected.insert(request)),
                Some(What::Approved(request)) => drop(rejected.remove(request)),
                _ => {}
            }
            events.extend(next);
        }
        events
    }

    /// The run that the event keeps from going idle.
    fn run_of<'a>(&'a self, event: &'a Event) -> Option<&'a str> {
        let was_rejected = |request| {
            let mut earlier = self
                .history
                .iter()
                .take_while(|earlier| earlier.id < event.id);
            earlier.any(|earlier| matches!(earlier.what, What::Rejected(it) if it == request))
        };
        match &event.what {
            What::Allowed(Allowed { run, .. })
            | What::Stopped { run, .. }
            | What::RunEnded(run) => Some(run),
            What::Reported(decision, _) => Some(&self.allowed(*decision)?.1.run),
            What::Rejected(request) => Some(&self.request(*request).run),
            What::Approved(request) if was_rejected(*request) => Some(&self.request(*request).run),
            _ => None,
        }
    }

    fn finished(&self, event: &Event) -> Option<(&Call, Report)> {
        let What::Reported(decision, report) = event.what else {
            return None;
        };
        Some((&self.allowed(decision)?.1.call, report))
    }
}

fn is_watched(tool: &Tool) -> bool {
    matches!(tool, Tool::Lookup { .. } | Tool::Fetch)
}
