//! The latest named calls that were stopped, so that one which runs all the same is known.

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;

use crate::model::{CallKey, Key};
use crate::said::{Said, Trace};
use crate::table::{ByDigest, VisitTable};

const MAX_REMEMBERED: usize = 256;

/// The id of each call's decision, by its sequence.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Stopped(ByDigest<String>);

impl Stopped {
    pub(crate) fn decision(&self, call: CallKey, key: Option<&Key>) -> Option<String> {
        Some(self.0.find(&call.0, key)?.1.1.clone())
    }

    pub(crate) fn has_erased(&self) -> bool {
        self.0.has_erased()
    }

    /// The ids of the calls from this sequence on.
    pub(crate) fn traces(&self, first: u64) -> impl Iterator<Item = Trace> {
        self.0.starting_at(first).map(|(_, it)| it.0.trace())
    }

    /// `stopped_by` is the id of the call's decision, unless that allowed it.
    pub(crate) fn note(&mut self, call: Said<Digest>, stopped_by: Option<String>) {
        let Some(id) = stopped_by else {
            return self.0.remove_named(&call);
        };
        self.0.insert_named(call, id);
        if self.0.len() > MAX_REMEMBERED {
            let oldest = self.0.all().next().map(|(sequence, _)| sequence);
            self.0.remove(&oldest.unwrap_or_default());
        }
    }

    /// The decision with this sequence has had an outcome.
    pub(crate) fn forget(&mut self, decision: u64) {
        self.0.remove(&decision);
    }

    pub(crate) fn tables(&mut self, visit: VisitTable<'_>) {
        visit(&mut self.0);
    }
}
