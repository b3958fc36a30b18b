//! Lifting a legal hold.

use serde::{Deserialize, Serialize};
use vsl_ledger::Entry;
use vsl_limits::Timestamp;

use super::common::{
    Act, Actor, Note, OrderKind, Prepared, Signatory, Stated, by_whom, unprompted,
};
use crate::model::Error;
use crate::process::{Plugins, Situation};
use crate::record::{HoldLifted, Motion, OrderRecord};
use crate::state::State;

/// A vote to lift the legal hold. It is needless if there is none.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct LiftHoldOrder {}

impl OrderKind for LiftHoldOrder {
    type Record = HoldLifted;

    const SIGNATORY: Signatory<HoldLifted> = Signatory::Quorum(
        |it| Act::transition(&it.by, it.signed.as_ref()),
        |it| Motion::LiftHold { hold: it.hold },
    );

    fn check(self, _: &Plugins) -> Result<Self, Error> {
        Ok(self)
    }

    fn prepare(&self, situation: &Situation<'_>, _: &mut Actor) -> Result<Prepared, Error> {
        let Some(hold) = situation.state.retention.hold.as_ref().map(|it| it.order) else {
            return Ok(Prepared::needless());
        };
        Ok(Prepared::write(
            unprompted((situation.fresh_id)()),
            move |by, signed| OrderRecord::HoldLifted(HoldLifted { by, hold, signed }),
        ))
    }

    fn is_stated(&self, stated: &Stated<'_>) -> bool {
        matches!(stated.motion, Some(Motion::LiftHold { .. }))
    }

    fn verify(_: &HoldLifted, _: &State, _: &Entry) -> Result<(), String> {
        Ok(())
    }

    fn apply(record: &HoldLifted, state: &mut State, _: &Entry, _: Timestamp) {
        state.retention.hold.take_if(|it| it.order == record.hold);
    }

    fn note(record: &HoldLifted, _: &Entry) -> Note {
        format!("legal hold lifted{}", by_whom(&record.by)).into()
    }
}
