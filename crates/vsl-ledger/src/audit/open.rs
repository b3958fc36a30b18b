//! What an audit must know of archived entries in order to go on from their seal.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Auditor;
use super::enforcement::OpenDecision;
use super::halts::Halts;
use super::unanswered::Unanswered;
use crate::sealed::Seal;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OpenItems {
    drift: Unanswered<true>,
    pre_nodes: Unanswered<true>,
    insufficient: Unanswered,
    halts: Halts,
    /// By id, the decisions that later entries may be part of.
    decisions: BTreeMap<String, OpenDecision>,
    /// Archiving an entry does not clear its fault.
    faults: BTreeMap<String, Vec<String>>,
}

impl OpenItems {
    pub(crate) fn of(seal: &Seal) -> Option<Self> {
        serde_json::from_str(seal.header.audit.get()).ok()
    }

    pub(crate) fn has_decision(&self, id: &str) -> bool {
        self.decisions.contains_key(id)
    }
}

impl Auditor {
    pub(crate) fn knows(&self, decision_id: &str) -> bool {
        self.enforcement.open(decision_id).is_some()
    }

    /// Of the decisions, it keeps only those that are `continued`.
    pub(crate) fn open_items(self, continued: &BTreeSet<String>) -> OpenItems {
        let open = |id: &String| Some((id.clone(), self.enforcement.open(id)?));
        OpenItems {
            decisions: continued.iter().filter_map(open).collect(),
            drift: self.drift,
            pre_nodes: self.pre_nodes,
            insufficient: self.insufficient,
            halts: self.halts,
            faults: self.faults,
        }
    }

    /// Whether `sealed` has the questions, halts and decisions that are open here, and no fewer
    /// checks at fault. An id that is used again after an earlier seal shows only here.
    pub(crate) fn agrees_with(&self, sealed: &OpenItems) -> bool {
        let is_carried = |check: &String| {
            check == super::CheckName::NoReusedIds.as_str() || sealed.faults.contains_key(check)
        };
        self.drift.unanswered().eq(sealed.drift.unanswered())
            && self
                .pre_nodes
                .unanswered()
                .eq(sealed.pre_nodes.unanswered())
            && self
                .insufficient
                .unanswered()
                .eq(sealed.insufficient.unanswered())
            && self.halts.unanswered() == sealed.halts.unanswered()
            && (sealed.decisions.iter())
                .all(|(id, it)| self.enforcement.open(id).as_ref() == Some(it))
            && self.faults.keys().all(is_carried)
    }

    pub(super) fn resume(&mut self, open: OpenItems) {
        (self.drift, self.pre_nodes) = (open.drift, open.pre_nodes);
        (self.insufficient, self.halts, self.faults) = (open.insufficient, open.halts, open.faults);
        for (id, decision) in open.decisions {
            self.enforcement.resume(&id, decision);
        }
    }
}
