//! What has been erased and archived, and what is still to be done about it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_ledger::values::Ranges;
use vsl_limits::Timestamp;

use super::kept::Kept;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Retention {
    /// The entries that an order or a repair has named.
    pub(crate) erased: Ranges,
    /// Those of them that only a repair has named. Whatever is left of their values stays.
    pub(crate) repaired: Ranges,
    /// Those of them whose twins are still there.
    pub(crate) kept: Kept,
    /// The entries whose values are missing or wrong, and that nothing has named.
    pub(crate) lost: Ranges,
    /// The entries whose twins were missing, for as long as they may still report.
    pub(crate) twinless: Ranges,
    /// Each count of entries that an `archive` record without authority has named.
    pub(crate) claimed: Ranges,
    /// How many entries have expired.
    pub(crate) expired: u64,
    /// No entry from this sequence on has values.
    pub(crate) said_until: u64,
    /// Nor from this one on does any have them on the chain.
    pub(crate) whole_until: u64,
    /// How many an order has archived, and the digest of their seal.
    pub(crate) archived: u64,
    pub(crate) seal: Option<Digest>,
    /// The ledger's time at the last of those.
    pub(crate) sealed_until: Timestamp,
    /// By the sequence of its order, what the store has yet to do.
    pub(crate) jobs: BTreeMap<u64, Job>,
    /// The sequence of the latest record that took values from the state.
    pub(crate) changed: u64,
    pub(crate) hold: Option<LegalHold>,
    /// The seal has twins that no record has: those of values which were on the chain.
    pub(crate) lacks_seals_twins: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Job {
    Destroy(Ranges),
    Move { entries: u64, seal: Digest },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LegalHold {
    /// The sequence of its order.
    pub(crate) order: u64,
    pub(crate) by: String,
    pub(crate) since: Timestamp,
}

impl Retention {
    /// The entries that an order has named.
    pub(crate) fn ordered(&self) -> Ranges {
        self.erased.clone().without(&self.repaired)
    }

    /// Those of them for which the store has nothing left to do.
    pub(crate) fn destroyed(&self) -> Ranges {
        self.jobs
            .values()
            .fold(self.ordered(), |erased, job| match job {
                Job::Destroy(records) => erased.without(records),
                Job::Move { .. } => erased,
            })
    }

    /// The jobs that are to be done now. A legal hold stops even an erasure that was ordered before it.
    pub(crate) fn due(&self) -> impl Iterator<Item = (&u64, &Job)> {
        (self.jobs.iter()).filter(|(_, job)| self.hold.is_none() || matches!(job, Job::Move { .. }))
    }

    /// A seal has forgotten whatever had lapsed by its time, so no correction could bring that back.
    pub(crate) fn check_not_sealed(&self, time: Timestamp) -> Result<(), String> {
        let until = self.sealed_until;
        (time >= until).then_some(()).ok_or_else(|| {
            format!("the entries up to {until} are sealed, so the ledger's time cannot go back to {time}; totals that had lapsed by then would be lost")
        })
    }

    pub(crate) fn check_not_held(&self) -> Result<(), String> {
        self.hold.as_ref().map_or(Ok(()), |LegalHold { by, since, .. }| {
            Err(format!("{by} put the ledger under a legal hold at {since}, so nothing is erased until `vsl legal-hold --lift`"))
        })
    }
}
