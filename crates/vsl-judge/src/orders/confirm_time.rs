//! Saying that the clock is right, after a gap that a wrong one could explain.

use serde::{Deserialize, Serialize};
use vsl_ledger::Entry;
use vsl_limits::Timestamp;

use super::common::{
    Act, Actor, Note, OrderKind, Prepared, Signatory, Stated, by_whom, unprompted,
};
use crate::model::{Error, MAX_CLOCK_LAG};
use crate::process::{Plugins, Situation};
use crate::record::{OrderRecord, TimeConfirmed};
use crate::state::State;

/// Lets values expire again after the time has jumped. One member is enough. It is needless if it
/// has not jumped.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ConfirmTimeOrder {}

impl OrderKind for ConfirmTimeOrder {
    type Record = TimeConfirmed;

    const SIGNATORY: Signatory<TimeConfirmed> =
        Signatory::Member(|it| Act::transition(&it.by, it.signed.as_ref()));

    fn check(self, _: &Plugins) -> Result<Self, Error> {
        Ok(self)
    }

    fn prepare(&self, situation: &Situation<'_>, _: &mut Actor) -> Result<Prepared, Error> {
        let (now, clock) = (situation.now(), situation.clock);
        if now.saturating_since(clock) > MAX_CLOCK_LAG {
            return Err(Error::Refused(format!(
                "this clock says {clock}, and the ledger has reached {now}; if the ledger is wrong, run `vsl correct-clock`"
            )));
        }
        if situation.state.time.jump_by(now).is_none() {
            return Ok(Prepared::needless());
        }
        let mut prepared = Prepared::write(unprompted((situation.fresh_id)()), |by, signed| {
            OrderRecord::TimeConfirmed(TimeConfirmed { by, signed })
        });
        prepared.done.notice = Some(format!("The time that you confirmed is {now}."));
        Ok(prepared)
    }

    fn is_stated(&self, stated: &Stated<'_>) -> bool {
        matches!(stated.record, Some(OrderRecord::TimeConfirmed(_)))
    }

    fn verify(_: &TimeConfirmed, _: &State, _: &Entry) -> Result<(), String> {
        Ok(())
    }

    fn apply(_: &TimeConfirmed, state: &mut State, _: &Entry, _: Timestamp) {
        state.time.jump = None;
    }

    fn note(record: &TimeConfirmed, _: &Entry) -> Note {
        format!("the time confirmed{}", by_whom(&record.by)).into()
    }
}
