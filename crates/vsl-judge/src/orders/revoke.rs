//! Taking back grants and remembered approvals.

use serde::{Deserialize, Serialize};
use vsl_ledger::{Draft, Entry, GOVERNOR_IDENTITY};
use vsl_limits::Timestamp;

use super::common::{
    Actor, Note, OrderKind, Prepared, Signatory, Stated, complete_id, stated_reason,
};
use crate::model::{Error, hint};
use crate::process::{Plugins, Situation};
use crate::record::{OrderRecord, Revocation, locate_decision};
use crate::rules::approval::OpenRequest;
use crate::rules::grant::Revoked;
use crate::state::State;

/// Ends a grant and every grant beneath it, and so their tokens, or a remembered approval. One person is
/// enough, and needs no key.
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
            other @ (Revoked::Agent(_) | Revoked::Approval(_)) => other,
        };
        Ok(Self { target, reason })
    }

    fn prepare(&self, situation: &Situation<'_>, actor: &mut Actor) -> Result<Prepared, Error> {
        let (state, now) = (situation.state, situation.now());
        let (grants, target) = (&state.grants, self.target_in(state, now)?);
        let (ended, forgotten) = (grants.ended_by(&target), remembered(&target, state, now));
        // While the ledger is ahead of this clock, a grant may only seem to have expired.
        if ended.is_empty() && forgotten.is_empty() && situation.now() == situation.clock {
            let none = match &target {
                Revoked::Grant(_) | Revoked::Approval(_) => {
                    "there is no live grant with that id, and no remembered approval".to_owned()
                }
                Revoked::Agent(agent) => {
                    let live = grants.live(situation.now());
                    let holders: Vec<_> = live.map(|(_, it)| it.terms.agent.clone()).collect();
                    let hint = hint(agent, holders.iter().map(String::as_str));
                    format!("the agent {agent:?} holds no grant{hint}")
                }
            };
            return Err(Error::Refused(format!("{none}; `vsl status` lists them")));
        }
        let record = OrderRecord::Revocation(Revocation {
            by: actor.voter.name.clone(),
            reason: self.reason.clone(),
            target,
            via: actor.voter.via.clone(),
        });
        let draft = Draft::monitor(GOVERNOR_IDENTITY, false);
        let mut prepared = Prepared::write(draft, move |_, _| record.clone());
        prepared.done.grants.extend(ended);
        prepared.done.remembered = forgotten;
        Ok(prepared)
    }

    fn is_stated(&self, _: &Stated<'_>) -> bool {
        false
    }

    fn verify(_: &Revocation, _: &State, _: &Entry) -> Result<(), String> {
        Ok(())
    }

    fn apply(record: &Revocation, state: &mut State, entry: &Entry, now: Timestamp) {
        state.grants.revoke(&record.target);
        for id in remembered(&record.target, state, now) {
            state.approvals.remove(&id);
        }
        state.runs.end_remembered(|it| is_meant(&record.target, it));
        // A grant that was signed before a revocation must not be recorded after it.
        state.last_act = Some(entry.entry_hash());
    }

    fn note(
        Revocation {
            by, reason, target, ..
        }: &Revocation,
        _: &Entry,
    ) -> Note {
        format!("{target} revoked by {by}: {reason}").into()
    }
}

impl RevokeOrder {
    /// An approval's id may be cut short. A whole one may also be given as a grant's.
    fn target_in(&self, state: &State, now: Timestamp) -> Result<Revoked, Error> {
        let typed = match &self.target {
            Revoked::Approval(typed) => typed,
            Revoked::Grant(id) if locate_decision(id).is_some() => id,
            Revoked::Grant(_) | Revoked::Agent(_) => return Ok(self.target.clone()),
        };
        let all = |_: &str| (state.runs.remembered_from(0, now).map(|it| it.request.id)).collect();
        let id =
            complete_id(typed, all)?.filter(|id| state.runs.remembered_by_id(id, now).is_some());
        Ok(id.map_or_else(|| self.target.clone(), Revoked::Approval))
    }
}

/// The ids of the remembered approvals that revoking `target` ends.
fn remembered(target: &Revoked, state: &State, now: Timestamp) -> Vec<String> {
    let requests = state.runs.remembered_from(0, now).map(|it| it.request);
    (requests.filter(|it| is_meant(target, it)).map(|it| it.id)).collect()
}

fn is_meant(target: &Revoked, request: &OpenRequest) -> bool {
    match target {
        Revoked::Approval(id) => request.id == *id,
        Revoked::Agent(agent) => request.subject.identity == *agent,
        Revoked::Grant(_) => false,
    }
}
