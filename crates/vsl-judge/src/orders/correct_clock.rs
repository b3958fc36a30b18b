//! Bringing the ledger's time back after a writer's clock ran ahead.

use serde::{Deserialize, Serialize};
use vsl_ledger::Entry;
use vsl_limits::Timestamp;

use super::common::{
    Act, Actor, Note, OrderKind, Prepared, Signatory, Stated, by_whom, unprompted,
};
use crate::model::{Error, from_seconds};
use crate::process::{Plugins, Situation};
use crate::record::{ClockCorrection, Motion, OrderRecord, Voter};
use crate::state::State;

/// A vote to bring the ledger's time back to the last voter's clock. Whatever was written "in the
/// future" counts as written then, and charges that seemed to lapse count again. It is needless if
/// the ledger is not ahead.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CorrectClockOrder {}

impl OrderKind for CorrectClockOrder {
    type Record = ClockCorrection;

    /// It may not be signed ahead, or it would date back the entries written meanwhile.
    const SIGNATORY: Signatory<ClockCorrection> = Signatory::Quorum(
        |it| Act {
            may_be_signed_ahead: false,
            ..Act::transition(&it.by, it.signed.as_ref())
        },
        |_| Motion::CorrectClock,
    );

    fn check(self, _: &Plugins) -> Result<Self, Error> {
        Ok(self)
    }

    fn prepare(&self, situation: &Situation<'_>, actor: &mut Actor) -> Result<Prepared, Error> {
        if situation.clock >= situation.now() {
            return Ok(Prepared::needless());
        }
        (situation.state.retention.check_not_sealed(situation.clock)).map_err(Error::Refused)?;
        actor.voter.clock = Some(actor.clock(situation.clock));
        let mut prepared = Prepared::write(unprompted((situation.fresh_id)()), |by, signed| {
            OrderRecord::Clock(ClockCorrection { by, signed })
        });
        prepared.time = Some(situation.clock);
        Ok(prepared)
    }

    fn is_stated(&self, stated: &Stated<'_>) -> bool {
        stated.motion == Some(Motion::CorrectClock)
    }

    /// The last voter may not go further back than the others voted for.
    fn verify(record: &ClockCorrection, state: &State, entry: &Entry) -> Result<(), String> {
        let time = from_seconds(entry.timestamp());
        state.retention.check_not_sealed(time)?;
        match record.by.iter().find(|voter| !voter.accepts(time)) {
            Some(Voter { name, .. }) => Err(format!(
                "{time} is earlier than the time that {name} voted for"
            )),
            None => Ok(()),
        }
    }

    fn apply(_: &ClockCorrection, state: &mut State, entry: &Entry, _: Timestamp) {
        (state.time).correct(entry.sequence(), from_seconds(entry.timestamp()));
    }

    fn note(record: &ClockCorrection, _: &Entry) -> Note {
        format!("clock corrected{}", by_whom(&record.by)).into()
    }
}
