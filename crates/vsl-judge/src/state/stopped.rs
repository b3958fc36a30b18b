//! The latest named calls that were stopped, so that one which runs all the same is known.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use vsl_ledger::Entry;

use crate::model::{CallKey, Verdict};
use crate::record::DecisionRecord;

const MAX_REMEMBERED: usize = 256;

/// Each call with the id of its decision, the oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Stopped(VecDeque<(CallKey, String)>);

impl Stopped {
    pub(crate) fn decision(&self, call: CallKey) -> Option<&str> {
        self.0
            .iter()
            .find(|(it, _)| *it == call)
            .map(|(_, id)| id.as_str())
    }

    pub(crate) fn note(&mut self, entry: &Entry, decision: &DecisionRecord) {
        let Some(call_id) = decision.action.as_ref().and_then(|it| it.call_id.as_ref()) else {
            return;
        };
        let call = CallKey::new(&entry.identity_key(), &decision.run, call_id);
        self.forget(call);
        if decision.verdict != Verdict::Allow {
            if self.0.len() == MAX_REMEMBERED {
                self.0.pop_front();
            }
            self.0
                .push_back((call, entry.decision_id().unwrap_or_default().into_owned()));
        }
    }

    pub(crate) fn forget(&mut self, call: CallKey) {
        self.0.retain(|(it, _)| *it != call);
    }
}
