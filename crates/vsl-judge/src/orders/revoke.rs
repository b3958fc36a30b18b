//! Taking grants back.

use serde::{Deserialize, Serialize};
use vsl_ledger::{Draft, Entry, GOVERNOR_IDENTITY};
use vsl_limits::Timestamp;

use super::common::{Actor, Note, OrderKind, Prepared, Signatory, Stated, stated_reason};
use crate::model::{Error, hint};
use crate::process::{Plugins, Situation};
use crate::record::{OrderRecord, Revocation};
use crate::rules::grant::Revoked;
use crate::state::State;

/// Ends a grant and every grant beneath it, and so their tokens. One person is enough, and needs no key.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RevokeOrder {
    /// What to end.
    pub target: Revoked,
    /// Why.
    pub reason: String,
}

impl OrderKind for RevokeOrder {
    type Record = Revocation;

    const SIGNATORY: Signatory<Revocation> = Signatory::Anyone;

    fn check(self, _: &Plugins) -> Result<Self, Error> {
        let reason = stated_reason("a revocation", &self.reason)?;
        let target = match self.target {
            Revoked::Grant(id) => Revoked::Grant(id.trim().to_ascii_lowercase()),
            agent @ Revoked::Agent(_) => agent,
        };
        Ok(Self { target, reason })
    }

    fn prepare(&self, situation: &Situation<'_>, actor: &mut Actor) -> Result<Prepared, Error> {
        let (grants, Self { target, reason }) = (&situation.state.grants, self.clone());
        let ended = grants.ended_by(&target);
        // While the ledger is ahead of this clock, a grant may only seem to have expired.
        if ended.is_empty() && situation.now() == situation.clock {
            let none = match &target {
                Revoked::Grant(_) => "there is no live grant with that id".to_owned(),
                Revoked::Agent(agent) => {
                    let live = grants.live(situation.now());
                    let holders: Vec<_> = live.map(|(_, it)| it.terms.agent.clone()).collect();
                    let hint = hint(agent, holders.iter().map(String::as_str));
                    format!("the agent {agent:?} holds no grant{hint}")
                }
            };
            return Err(Error::Refused(format!("{none}; `vsl status` lists them")));
        }
        let by = actor.voter.name.clone();
        let record = OrderRecord::Revocation(Revocation { by, reason, target });
        let draft = Draft::monitor(GOVERNOR_IDENTITY, false);
        let mut prepared = Prepared::write(draft, move |_, _| record.clone());
        prepared.done.grants.extend(ended);
        Ok(prepared)
    }

    fn is_stated(&self, _: &Stated<'_>) -> bool {
        false
    }

    fn verify(_: &Revocation, _: &State, _: &Entry) -> Result<(), String> {
        Ok(())
    }

    fn apply(record: &Revocation, state: &mut State, entry: &Entry, _: Timestamp) {
        state.grants.revoke(&record.target);
        // A grant that was signed before a revocation must not be recorded after it.
        state.last_act = Some(entry.entry_hash());
    }

    fn note(Revocation { by, reason, target }: &Revocation, _: &Entry) -> Note {
        format!("{target} revoked by {by}: {reason}").into()
    }
}
