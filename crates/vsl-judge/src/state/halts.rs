//! The halts that are open.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use vsl_ledger::{Entry, EntryType, Scope};
use vsl_limits::Timestamp;

use crate::model::from_seconds;
use crate::record::HaltRecord;
use crate::rules::cap;
use crate::said::{GONE, Origin, Said, VisitCell};

/// With this many open, every action is denied until some are lifted.
const MAX_OPEN_HALTS: usize = cap(100_000);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Halts {
    #[serde(with = "vsl_ledger::json::pairs")]
    own: BTreeMap<Scope, Own>,
    /// By identity: the TERMINAL entries of other writers that nobody has answered.
    foreign: BTreeMap<String, Vec<Foreign>>,
}

/// A halt less its reason, when it began, and that reason.
type Own = (HaltRecord, Timestamp, Said<String>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Foreign {
    id: String,
    /// `None` if it is no finite number; then only an answer that names the entry lifts it.
    timestamp: Option<f64>,
}

/// An open halt. It has no record if another writer made it.
pub(crate) struct OpenHalt<'a> {
    pub(crate) scope: Scope,
    pub(crate) since: Timestamp,
    pub(crate) record: Option<&'a HaltRecord>,
    pub(crate) reason: &'a str,
}

impl fmt::Display for OpenHalt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is halted until a person re-enables it", self.scope)?;
        self.record.map_or(Ok(()), |halt| {
            write!(f, " ({}: {:.200})", halt.terminal_state, self.reason)
        })
    }
}

impl Halts {
    /// The widest halt that stops `agent`, acting in `run` as a member of `cluster`.
    pub(crate) fn stopping(
        &self,
        agent: &str,
        run: Option<&str>,
        cluster: Option<&str>,
    ) -> Option<OpenHalt<'_>> {
        if self.len() == 0 {
            return None;
        }
        let is_member = |(scope, (halt, ..)): &(&Scope, &Own)| {
            halt.members.contains(agent)
                || matches!(scope, Scope::Cluster(name) if Some(name.as_str()) == cluster)
        };
        let mut clusters = self.own.range(Scope::Cluster(String::new())..Scope::All);
        self.get(&Scope::All)
            .or_else(|| self.get(clusters.find(is_member)?.0))
            .or_else(|| self.get(&Scope::Agent(agent.to_owned())))
            .or_else(|| self.get(&Scope::Run(run?.to_owned())))
    }

    pub(crate) fn get(&self, scope: &Scope) -> Option<OpenHalt<'_>> {
        let (record, since, reason) = if let Some((record, since, reason)) = self.own.get(scope) {
            (Some(record), *since, reason.clear.as_ref())
        } else {
            let first = self.foreign_in(scope).first()?;
            (
                None,
                from_seconds(first.timestamp.unwrap_or_default()),
                None,
            )
        };
        Some(OpenHalt {
            scope: scope.clone(),
            since,
            record,
            reason: reason.map_or(GONE, String::as_str),
        })
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = OpenHalt<'_>> {
        let foreign = self
            .foreign
            .keys()
            .cloned()
            .map(Scope::Agent)
            .filter(|scope| !self.own.contains_key(scope));
        self.own
            .keys()
            .cloned()
            .chain(foreign)
            .filter_map(|scope| self.get(&scope))
    }

    pub(crate) fn caused_by(&self, agent: &str) -> Option<OpenHalt<'_>> {
        let mut halts = self.own.iter();
        let (scope, _) = halts.find(|(_, (halt, ..))| halt.agent.as_deref() == Some(agent))?;
        self.get(scope)
    }

    /// The ids of the TERMINAL entries that halt exactly `scope`.
    pub(crate) fn terminals(&self, scope: &Scope) -> Vec<String> {
        let own = self.own.get(scope).map(|(halt, ..)| halt.id.to_string());
        own.into_iter()
            .chain(
                self.foreign_in(scope)
                    .iter()
                    .map(|foreign| foreign.id.clone()),
            )
            .collect()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.own.len() >= MAX_OPEN_HALTS
    }

    pub(crate) fn len(&self) -> usize {
        self.own.len() + self.foreign.len()
    }

    pub(crate) fn open(&mut self, halt: &HaltRecord, from: Origin, now: Timestamp) {
        self.own.entry(halt.scope.clone()).or_insert_with(|| {
            let reason = Some(halt.reason.clone()).filter(|it| it != GONE);
            (halt.without_reason(), now, from.said(reason, None))
        });
    }

    pub(crate) fn cells(&mut self, visit: VisitCell<'_>) {
        self.own
            .values_mut()
            .for_each(|(_, _, reason)| visit(reason));
    }

    /// Whoever joins a halted cluster stays halted, whatever later policies call it.
    pub(crate) fn activate(&mut self, clusters: &BTreeMap<String, BTreeSet<String>>) {
        for (name, members) in clusters {
            if let Some((halt, ..)) = self.own.get_mut(&Scope::Cluster(name.clone())) {
                halt.members.extend(members.iter().cloned());
            }
        }
    }

    pub(crate) fn lift(&mut self, scope: &Scope, terminals: &[String]) {
        if self
            .own
            .get(scope)
            .is_some_and(|(halt, ..)| terminals.contains(&halt.id.to_string()))
        {
            self.own.remove(scope);
        }
        self.answer_foreign(|_, foreign| terminals.contains(&foreign.id));
    }

    /// Follows another writer's halts by vsl-core's rules. Its transitions lift none of ours.
    pub(crate) fn apply_foreign(&mut self, entry: &Entry) {
        match entry.entry_type() {
            EntryType::Terminal => {
                let timestamp = Some(entry.timestamp()).filter(|timestamp| timestamp.is_finite());
                let foreign = Foreign {
                    id: entry.entry_id().into_owned(),
                    timestamp,
                };
                self.foreign
                    .entry(entry.identity_key().into_owned())
                    .or_default()
                    .push(foreign);
            }
            EntryType::HumanAuthorisedTransition => {
                let (cause, author, time) =
                    (entry.caused_by(), entry.identity_key(), entry.timestamp());
                self.answer_foreign(|identity, foreign| match &cause {
                    Some(cause) => *cause == foreign.id,
                    None => {
                        identity == author && foreign.timestamp.is_some_and(|halted| time >= halted)
                    }
                });
            }
            EntryType::Monitor
            | EntryType::PreNode
            | EntryType::Verification
            | EntryType::SpecificationUpdate
            | EntryType::ReEnablement => {}
        }
    }

    fn answer_foreign(&mut self, answers: impl Fn(&str, &Foreign) -> bool) {
        self.foreign.retain(|identity, open| {
            open.retain(|foreign| !answers(identity, foreign));
            !open.is_empty()
        });
    }

    fn foreign_in(&self, scope: &Scope) -> &[Foreign] {
        let Scope::Agent(agent) = scope else {
            return &[];
        };
        self.foreign.get(agent).map_or(&[], Vec::as_slice)
    }
}
