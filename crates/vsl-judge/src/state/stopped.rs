//! The latest named calls that were stopped, so that one which runs all the same is known.

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;

use crate::model::{CallKey, Key};
use crate::said::{Index, Said, VisitCell};

const MAX_REMEMBERED: usize = 256;

/// The id of each call's decision, by its sequence.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Stopped(Index<Digest, String>);

impl Stopped {
    pub(crate) fn decision(&self, call: CallKey, key: Option<&Key>) -> Option<&str> {
        Some(&self.0.get(self.0.find(&call.0, key)?)?.1)
    }

    pub(crate) fn has_erased(&self) -> bool {
        self.0.has_erased()
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = &Said<Digest>> {
        self.0.all().map(|(_, call, _)| call)
    }

    /// `stopped_by` is the id of the call's decision, unless that allowed it.
    pub(crate) fn note(&mut self, call: Said<Digest>, stopped_by: Option<String>) {
        if let Some(earlier) = self.0.find_either(call.clear.as_ref(), call.twin.as_ref()) {
            self.0.remove(earlier);
        }
        let Some(id) = stopped_by else { return };
        let oldest = self.0.all().next().map(|(sequence, ..)| sequence);
        if let Some(oldest) = oldest.filter(|_| self.0.len() == MAX_REMEMBERED) {
            self.0.remove(oldest);
        }
        self.0.insert(call.from.sequence, call, id);
    }

    /// The decision with this sequence has had an outcome.
    pub(crate) fn forget(&mut self, decision: u64) {
        self.0.remove(decision);
    }

    pub(crate) fn cells(&mut self, visit: VisitCell<'_>) {
        self.0.cells(visit, |_, _| {});
    }
}
