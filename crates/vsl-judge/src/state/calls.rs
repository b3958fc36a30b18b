//! Finds an allow by its executor's own id for the call, until it reports.

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_limits::Timestamp;

use super::permits::{PERMIT_LIFETIME, Permits};
use crate::model::{CallKey, Key};
use crate::rules::cap;
use crate::said::{Index, Said, VisitCell};

/// How many named calls may wait for an outcome. An action that names another is denied.
const MAX_OPEN: usize = cap(100_000);

/// By the sequence of each call's decision: its id, its time, and the sequence of the allow that
/// takes its outcome.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Calls(Index<Digest, (String, Timestamp, u64)>);

impl Calls {
    pub(crate) fn decision(&self, call: CallKey, key: Option<&Key>) -> Option<&str> {
        let (_, (id, ..)) = self.0.get(self.0.find(&call.0, key)?)?;
        Some(id)
    }

    pub(crate) fn has_erased(&self) -> bool {
        self.0.has_erased()
    }

    /// The calls that may still report.
    pub(crate) fn live<'a>(
        &'a self,
        permits: &'a Permits,
        now: Timestamp,
    ) -> impl Iterator<Item = &'a Said<Digest>> {
        (self.0.all())
            .filter_map(move |(_, call, open)| is_live(open, permits, now).then_some(call))
    }

    pub(crate) fn is_full(&self) -> bool {
        self.len() >= MAX_OPEN
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn open(
        &mut self,
        call: Said<Digest>,
        decision: String,
        permit: u64,
        now: Timestamp,
    ) {
        self.0
            .insert(call.from.sequence, call, (decision, now, permit));
    }

    pub(crate) fn close(&mut self, decision: u64) {
        self.0.remove(decision);
    }

    pub(crate) fn sweep(&mut self, permits: &Permits, now: Timestamp) {
        self.0.retain(|_, open| is_live(open, permits, now));
    }

    pub(crate) fn cells(&mut self, visit: VisitCell<'_>) {
        self.0.cells(visit, |_, _| {});
    }
}

fn is_live(
    (_, since, permit): &(String, Timestamp, u64),
    permits: &Permits,
    now: Timestamp,
) -> bool {
    now.saturating_since(*since) <= PERMIT_LIFETIME && permits.is_open(*permit)
}
