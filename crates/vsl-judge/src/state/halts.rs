//! The halts that are open.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use vsl_ledger::{Entry, EntryType, Scope};
use vsl_limits::Timestamp;

use crate::model::from_seconds;
use crate::record::HaltRecord;
use crate::said::{GONE, Origin, Said, VisitCell};
use crate::table::{Mark, Row, Table, Tag, VisitTable};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Halts {
    /// By the [key](key_of) of its scope.
    own: Table<String, Own>,
    /// By identity: the TERMINAL entries of other writers that nobody has answered.
    foreign: BTreeMap<String, Vec<Foreign>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Own {
    /// Less its reason.
    halt: HaltRecord,
    since: Timestamp,
    reason: Said<String>,
}

impl Row for Own {
    fn marks(&self) -> Vec<Mark> {
        let is_of_cluster = matches!(self.halt.scope, Scope::Cluster(_));
        let cause = self.halt.agent.iter().map(|it| Mark::of(Tag::Agent, it));
        cause
            .chain(Mark::flag(Tag::Cluster, is_of_cluster))
            .collect()
    }

    fn cells(&mut self, visit: VisitCell<'_>) {
        visit(&mut self.reason);
    }
}

/// The widest halts come first.
fn key_of(scope: &Scope) -> String {
    match scope {
        Scope::All => "0".to_owned(),
        Scope::Cluster(name) => format!("1{name}"),
        Scope::Agent(name) => format!("2{name}"),
        Scope::Run(name) => format!("3{name}"),
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Foreign {
    id: String,
    /// `None` if it is no finite number; then only an answer that names the entry lifts it.
    timestamp: Option<f64>,
}

/// An open halt.
pub(crate) struct OpenHalt {
    pub(crate) scope: Scope,
    pub(crate) since: Timestamp,
    own: Option<Arc<Own>>,
}

impl OpenHalt {
    /// `None` if another writer made it.
    pub(crate) fn record(&self) -> Option<&HaltRecord> {
        self.own.as_ref().map(|it| &it.halt)
    }

    pub(crate) fn reason(&self) -> &str {
        let reason = self.own.as_ref().and_then(|it| it.reason.clear.as_deref());
        reason.unwrap_or(GONE)
    }

    fn of(own: Arc<Own>) -> Self {
        Self {
            scope: own.halt.scope.clone(),
            since: own.since,
            own: Some(own),
        }
    }
}

impl fmt::Display for OpenHalt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is halted until a person re-enables it", self.scope)?;
        self.record().map_or(Ok(()), |halt| {
            write!(f, " ({}: {:.200})", halt.terminal_state, self.reason())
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
    ) -> Option<OpenHalt> {
        if self.len() == 0 {
            return None;
        }
        let is_member = |own: &Arc<Own>| {
            own.halt.members.contains(agent)
                || matches!(&own.halt.scope, Scope::Cluster(name) if Some(name.as_str()) == cluster)
        };
        let mut clusters = self.own.tagged(Tag::Cluster).map(|(_, own)| own);
        self.get(&Scope::All)
            .or_else(|| clusters.find(is_member).map(OpenHalt::of))
            .or_else(|| self.get(&Scope::Agent(agent.to_owned())))
            .or_else(|| self.get(&Scope::Run(run?.to_owned())))
    }

    pub(crate) fn get(&self, scope: &Scope) -> Option<OpenHalt> {
        self.own.get(&key_of(scope)).map(OpenHalt::of).or_else(|| {
            Some(OpenHalt {
                scope: scope.clone(),
                since: from_seconds(
                    self.foreign_in(scope)
                        .first()?
                        .timestamp
                        .unwrap_or_default(),
                ),
                own: None,
            })
        })
    }

    /// The governor's own, each with its key, from the key `first` on.
    pub(crate) fn own_from(&self, first: String) -> impl Iterator<Item = (String, OpenHalt)> {
        (self.own.starting_at(first)).map(|(key, own)| (key, OpenHalt::of(own)))
    }

    /// Those of agents that only another writer has halted.
    pub(crate) fn foreign(&self) -> impl Iterator<Item = OpenHalt> {
        let halts = self
            .foreign
            .keys()
            .filter_map(|it| self.get(&Scope::Agent(it.clone())));
        halts.filter(|it| it.own.is_none())
    }

    pub(crate) fn caused_by(&self, agent: &str) -> Option<OpenHalt> {
        let mut halts = self.own.marked(Mark::of(Tag::Agent, agent));
        let (_, own) = halts.find(|(_, own)| own.halt.agent.as_deref() == Some(agent))?;
        Some(OpenHalt::of(own))
    }

    /// The ids of the TERMINAL entries that halt exactly `scope`.
    pub(crate) fn terminals(&self, scope: &Scope) -> Vec<String> {
        let own = self
            .own
            .get(&key_of(scope))
            .map(|it| it.halt.id.to_string());
        let foreign = self.foreign_in(scope).iter().map(|it| it.id.clone());
        own.into_iter().chain(foreign).collect()
    }

    /// How many are the governor's own.
    pub(crate) fn count_own(&self) -> usize {
        self.own.len()
    }

    pub(crate) fn len(&self) -> usize {
        self.own.len() + self.foreign.len()
    }

    pub(crate) fn open(&mut self, halt: &HaltRecord, from: Origin, now: Timestamp) {
        self.own.change(&key_of(&halt.scope), |own| {
            own.get_or_insert_with(|| Own {
                halt: halt.without_reason(),
                since: now,
                reason: from.said(Some(halt.reason.clone()).filter(|it| it != GONE), None),
            });
        });
    }

    pub(crate) fn tables(&mut self, visit: VisitTable<'_>) {
        visit(&mut self.own);
    }

    /// Whoever joins a halted cluster stays halted, whatever later policies call it.
    pub(crate) fn activate(&mut self, clusters: &BTreeMap<String, BTreeSet<String>>) {
        for (name, members) in clusters {
            let key = key_of(&Scope::Cluster(name.clone()));
            (self.own).alter(&key, |own| own.halt.members.extend(members.iter().cloned()));
        }
    }

    pub(crate) fn lift(&mut self, scope: &Scope, terminals: &[String]) {
        let is_named = |own: &mut Own| terminals.contains(&own.halt.id.to_string());
        self.own.change(&key_of(scope), |own| own.take_if(is_named));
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
