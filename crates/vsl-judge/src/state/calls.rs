//! Finds an allow by its executor's own id for the call, until it reports.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_limits::Timestamp;

use super::permits::{PERMIT_LIFETIME, Permits};
use crate::model::CallKey;
use crate::rules::cap;

/// How many named calls may wait for an outcome. An action that names another is denied.
const MAX_OPEN: usize = cap(100_000);

/// The id and the time of each call's decision, and the sequence of the allow that takes its outcome.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Calls(BTreeMap<Digest, (String, Timestamp, u64)>);

impl Calls {
    pub(crate) fn decision(&self, call: CallKey) -> Option<&str> {
        self.0.get(&call.0).map(|(id, ..)| id.as_str())
    }

    pub(crate) fn is_full(&self) -> bool {
        self.len() >= MAX_OPEN
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn open(&mut self, call: CallKey, decision: String, permit: u64, now: Timestamp) {
        self.0.insert(call.0, (decision, now, permit));
    }

    pub(crate) fn close(&mut self, call: CallKey, decision: &str) {
        if self.decision(call) == Some(decision) {
            self.0.remove(&call.0);
        }
    }

    pub(crate) fn sweep(&mut self, permits: &Permits, now: Timestamp) {
        self.0.retain(|_, (_, since, permit)| {
            now.saturating_since(*since) <= PERMIT_LIFETIME && permits.is_open(*permit)
        });
    }
}
