//! Which archived entries a seal must carry, because later ones refer to them or may.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use vsl_ledger::Entry;

use crate::model::Error;
use crate::record::{EntryRecord, LookBack, Record, StoredDecision, locate_decision};
use crate::said::{Need, Origin};
use crate::state::State;
use crate::table::Among;

/// Gathers what is needed of the first `entries`.
#[derive(Debug)]
pub struct Carried {
    entries: u64,
    /// The ids of decisions.
    ids: BTreeSet<String>,
}

impl Carried {
    /// For a seal that stands for this many `entries`.
    pub fn of_first(entries: u64) -> Self {
        Self {
            entries,
            ids: BTreeSet::new(),
        }
    }

    /// Takes an entry that stays in the live ledger. A replay looks up what it refers to.
    pub fn pass(&mut self, entry: &Entry, record: &EntryRecord) {
        entry.decision_id().iter().for_each(|id| self.want(id));
        if let Some(Record::Outcome(outcome)) = &record.0 {
            self.want(&outcome.allow_id(entry));
        }
        if let Some(Record::Decision(decision)) = &record.0 {
            let parent = decision.action.as_ref().and_then(|it| it.parent.as_ref());
            let ids = [
                parent,
                decision.approval.as_ref(),
                decision.effects.earlier(),
            ];
            ids.into_iter().flatten().for_each(|id| self.want(id));
        }
    }

    /// Takes the requests that are open in `state`. Give it the sealed state too: those that have
    /// lapsed since then come back if the clock is corrected.
    pub fn want_requests(&mut self, state: &State) {
        let now = state.now();
        state.approvals.live(now).for_each(|it| self.want(&it.id));
        state.runs.rejections(now).for_each(|it| self.want(&it.id));
        (state.runs.remembered_from(0, now)).for_each(|it| self.want(&it.request.id));
    }

    /// The entries, each with whether its values are in it. `state` is the whole ledger's.
    pub fn finish(
        mut self,
        state: &State,
        ledger: &dyn LookBack,
    ) -> Result<Vec<(Entry, bool)>, Error> {
        let (now, mut found) = (state.now(), BTreeMap::new());
        self.want_requests(state);
        let mut sequences = state.awaiting(&(0..self.entries).into(), now);
        // An extension may read back what it has judged, as an inbox does its messages.
        state.needs(Among::All, now, &mut |need, trace| {
            if matches!(need, Need::Extension(_) | Need::Outcome)
                && trace.from.sequence < self.entries
            {
                sequences.insert(trace.from.sequence);
            }
        });
        for id in std::mem::take(&mut self.ids) {
            let decision = StoredDecision::find(ledger, &id)?.map(|it| it.sequence);
            let first = locate_decision(&id)
                .map(|(_, first)| first)
                .filter(|_| decision.is_some());
            decision
                .into_iter()
                .chain(first)
                .filter(|it| *it < self.entries)
                .for_each(|it| sequences.insert(it));
        }
        while !sequences.is_empty() {
            // A decision is found from its first entry, which may be the step of a Fallback.
            let mut firsts = Vec::new();
            for range in sequences.ranges() {
                ledger.look_back(range.start, &mut |entry| {
                    if range.contains(&entry.sequence()) {
                        firsts.extend(
                            entry
                                .decision_id()
                                .and_then(|id| locate_decision(&id))
                                .map(|it| it.1),
                        );
                        found.insert(
                            entry.sequence(),
                            (entry.clone(), Origin::of(entry).is_on_chain),
                        );
                    }
                    if entry.sequence() + 1 < range.end {
                        ControlFlow::Continue(())
                    } else {
                        ControlFlow::Break(())
                    }
                })?;
            }
            firsts.retain(|it| {
                *it < self.entries && !found.contains_key(it) && !sequences.contains(*it)
            });
            sequences = firsts.into_iter().collect();
        }
        Ok(found.into_values().collect())
    }

    fn want(&mut self, id: &str) {
        let archived = locate_decision(id).filter(|(_, first)| *first < self.entries);
        self.ids.extend(archived.map(|(id, _)| id));
    }
}
