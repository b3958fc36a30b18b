//! Finds an allow by its executor's own id for the call, until it reports.

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_limits::Timestamp;

use super::permits::{PERMIT_LIFETIME, Permits};
use crate::model::{CallKey, Key};
use crate::said::{Said, Trace, VisitCell};
use crate::table::{Among, ByDigest, Mark, Row, Sweep, VisitTable};

/// By the sequence of each call's decision.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Calls(ByDigest<OpenCall>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct OpenCall {
    decision: String,
    since: Timestamp,
    /// The sequence of the allow that takes its outcome.
    permit: u64,
}

impl Row for OpenCall {
    fn marks(&self) -> Vec<Mark> {
        vec![Mark::time(self.since)]
    }

    fn cells(&mut self, _: VisitCell<'_>) {}
}

impl OpenCall {
    fn is_old(&self, now: Timestamp) -> bool {
        now.saturating_since(self.since) > PERMIT_LIFETIME
    }

    fn is_live(&self, permits: &Permits, now: Timestamp) -> bool {
        !self.is_old(now) && permits.is_open(self.permit)
    }
}

impl Calls {
    pub(crate) fn decision(&self, call: CallKey, key: Option<&Key>) -> Option<String> {
        Some(self.0.find(&call.0, key)?.1.1.decision.clone())
    }

    pub(crate) fn has_erased(&self) -> bool {
        self.0.has_erased()
    }

    /// The ids of the calls that may still report.
    pub(crate) fn traces<'a>(
        &'a self,
        among: Among<'_>,
        permits: &'a Permits,
        now: Timestamp,
    ) -> impl Iterator<Item = Trace> + use<'a> {
        let calls = self.0.among(among);
        calls.filter_map(move |(_, it)| it.1.is_live(permits, now).then(|| it.0.trace()))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn open(
        &mut self,
        call: Said<Digest>,
        decision: String,
        permit: u64,
        since: Timestamp,
    ) {
        let open = OpenCall {
            decision,
            since,
            permit,
        };
        self.0.insert_named(call, open);
    }

    pub(crate) fn close(&mut self, decision: u64) {
        self.0.remove(&decision);
    }

    pub(crate) fn sweep(&mut self, sweep: &mut Sweep, permits: &Permits, now: Timestamp) {
        if sweep.is_of_all() {
            (self.0).change_all(|(_, it)| !it.is_live(permits, now), |it| *it = None);
        } else {
            self.0.sweep(sweep, |(_, it)| it.is_old(now));
        }
    }

    pub(crate) fn tables(&mut self, visit: VisitTable<'_>) {
        visit(&mut self.0);
    }
}
