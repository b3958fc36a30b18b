//! Halts, what lifts them, and what was allowed meanwhile.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Summary;
use super::authorisations::Authorisations;
use super::unanswered::Unanswered;
use crate::json::{Raw, pairs};
use crate::{Entry, Scope};

/// The part of the governor's halt record that says whom it stops.
#[derive(Deserialize)]
struct Halt {
    id: String,
    scope: Scope,
    #[serde(default)]
    members: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Halts {
    /// TERMINAL entries of other writers, and whom each stops, by sequence.
    foreign: Unanswered,
    foreign_scopes: HashMap<u64, Scope>,
    /// The governor's halts by TERMINAL id, with the sequence that opened each.
    own: HashMap<String, (u64, Vec<Scope>)>,
    /// How many open halts stop each scope.
    #[serde(with = "pairs")]
    stopped: HashMap<Scope, usize>,
    authorisations: Authorisations,
}

impl Halts {
    pub(super) fn terminal(&mut self, entry: &Entry, summary: &Summary<'_>) {
        self.authorisations.halt(entry);
        let halt = summary.body("halt").and_then(parse::<Halt>);
        if let Some(halt) = halt.filter(|halt| halt.id == entry.entry_id()) {
            return self.open(entry, halt);
        }
        let scope = Scope::Agent(entry.identity_key().into_owned());
        *self.stopped.entry(scope.clone()).or_default() += 1;
        self.foreign_scopes.insert(entry.sequence, scope);
        self.foreign.ask(entry);
    }

    /// A halting decision holds from its first entry, even if a crash lost its TERMINAL.
    pub(super) fn denial(&mut self, entry: &Entry, summary: &Summary<'_>) {
        let halts = summary
            .rare_member("decision", "\"halts\"")
            .and_then(parse::<Vec<Halt>>);
        for halt in halts.into_iter().flatten() {
            self.open(entry, halt);
        }
    }

    pub(super) fn transition(&mut self, entry: &Entry, summary: &Summary<'_>) {
        let is_lift = summary.body("lift").is_some();
        if summary.is_ours() && !is_lift {
            return;
        }
        self.authorisations.give(entry, is_lift);
        // Only the governor's own record lifts one of its halts. It decides by the same rule.
        let own = entry
            .caused_by()
            .filter(|_| is_lift)
            .and_then(|cause| self.own.remove(&*cause));
        let mut lifted = own.map(|(_, scopes)| scopes).unwrap_or_default();
        self.foreign.answer(entry, |sequence| {
            lifted.extend(self.foreign_scopes.remove(&sequence));
        });
        for scope in lifted {
            match self.stopped.get_mut(&scope) {
                Some(count) if *count > 1 => *count -= 1,
                _ => drop(self.stopped.remove(&scope)),
            }
        }
    }

    /// Uses up the authorisation for a `RE_ENABLEMENT`, and says whether there was one.
    pub(super) fn re_enable(&mut self, entry: &Entry) -> bool {
        self.authorisations.take(entry)
    }

    /// Whether the subject of a gate record is halted.
    pub(super) fn stop(&self, entry: &Entry, summary: &Summary<'_>) -> bool {
        if self.stopped.is_empty() {
            return false;
        }
        let (mut run, mut cluster) = (None, None);
        for (key, value) in summary.body("decision").into_iter().flat_map(Raw::members) {
            match &*key {
                "run" => run = Some(Scope::Run(value.text().into_owned())),
                "cluster" => cluster = Some(Scope::Cluster(value.text().into_owned())),
                _ => {}
            }
        }
        let agent = Scope::Agent(entry.identity_key().into_owned());
        [Some(Scope::All), Some(agent), run, cluster]
            .iter()
            .flatten()
            .any(|scope| self.stopped.contains_key(scope))
    }

    /// The ids of the TERMINAL entries that nobody answered, in order.
    pub(super) fn unanswered(&self) -> Vec<String> {
        let own = self
            .own
            .iter()
            .map(|(id, (sequence, _))| (*sequence, id.clone()));
        let mut open: Vec<_> = self.foreign.unanswered().chain(own).collect();
        open.sort_unstable();
        open.into_iter().map(|(_, id)| id).collect()
    }

    fn open(&mut self, entry: &Entry, halt: Halt) {
        self.own.entry(halt.id).or_insert_with(|| {
            let scopes: Vec<_> = halt
                .members
                .into_iter()
                .map(Scope::Agent)
                .chain([halt.scope])
                .collect();
            for scope in &scopes {
                *self.stopped.entry(scope.clone()).or_default() += 1;
            }
            (entry.sequence, scopes)
        });
    }
}

fn parse<'a, T: Deserialize<'a>>(raw: Raw<'a>) -> Option<T> {
    serde_json::from_str(raw.json()).ok()
}
