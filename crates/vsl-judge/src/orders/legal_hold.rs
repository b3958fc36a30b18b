//! Suspending every erasure.

use serde::{Deserialize, Serialize};
use vsl_ledger::{Draft, Entry, GOVERNOR_IDENTITY};
use vsl_limits::Timestamp;

use super::common::{Actor, Note, OrderKind, Prepared, Signatory, Stated, stated_reason};
use crate::model::Error;
use crate::process::{Plugins, Situation};
use crate::record::{LegalHoldRecord, OrderRecord};
use crate::state::{LegalHold, State};

/// Suspends `keep` and `erase` until the quorum lifts it. One person is enough, and needs no key. It
/// is needless if there is one already.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct LegalHoldOrder {
    /// Why.
    pub reason: String,
}

impl OrderKind for LegalHoldOrder {
    type Record = LegalHoldRecord;

    const SIGNATORY: Signatory<LegalHoldRecord> = Signatory::Anyone;

    fn check(self, _: &Plugins) -> Result<Self, Error> {
        stated_reason("a legal hold", &self.reason).map(|reason| Self { reason })
    }

    fn prepare(&self, situation: &Situation<'_>, actor: &mut Actor) -> Result<Prepared, Error> {
        if situation.state.retention.hold.is_some() {
            return Ok(Prepared::needless());
        }
        let (by, reason) = (actor.voter.name.clone(), self.reason.clone());
        let via = actor.voter.via.clone();
        let record = OrderRecord::LegalHold(LegalHoldRecord { by, reason, via });
        let draft = Draft::monitor(GOVERNOR_IDENTITY, false);
        Ok(Prepared::write(draft, move |_, _| record.clone()))
    }

    fn is_stated(&self, _: &Stated<'_>) -> bool {
        false
    }

    fn verify(_: &LegalHoldRecord, _: &State, _: &Entry) -> Result<(), String> {
        Ok(())
    }

    fn apply(record: &LegalHoldRecord, state: &mut State, entry: &Entry, since: Timestamp) {
        let (order, by) = (entry.sequence(), record.by.clone());
        (state.retention.hold).get_or_insert(LegalHold { order, by, since });
    }

    fn note(LegalHoldRecord { by, reason, .. }: &LegalHoldRecord, _: &Entry) -> Note {
        format!("legal hold by {by}: {reason}").into()
    }
}
