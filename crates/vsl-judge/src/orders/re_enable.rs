//! The one way out of any halt.

use serde::{Deserialize, Serialize};
use vsl_constructs::Evidence;
use vsl_ledger::{Entry, Scope};
use vsl_limits::Timestamp;

use super::common::{
    Act, Actor, Detail, Note, OrderKind, Poll, Prepared, Signatory, Stated, Vote, by_whom, run_in,
    transition,
};
use super::halt::identity_of;
use crate::model::{Error, check_text};
use crate::process::{Plugins, Situation};
use crate::record::{Lift, Motion, OrderRecord, StatedEvidence};
use crate::state::{Follower, OpenHalt, State};

/// A vote to lift the halt of exactly one scope. Wider and narrower halts stay.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ReEnableOrder {
    /// What is halted.
    pub scope: Scope,
    /// What the voter found to be the cause.
    pub root_cause: String,
    /// What they propose to do about it.
    pub proposal: String,
}

impl OrderKind for ReEnableOrder {
    type Record = Lift;

    const SIGNATORY: Signatory<Lift> = Signatory::Quorum(
        |it| Act::transition(&it.by, it.signed.as_ref()),
        |it| Motion::ReEnable {
            scope: it.scope.clone(),
            terminals: it.terminals.clone(),
        },
    );

    fn check(self, _: &Plugins) -> Result<Self, Error> {
        self.evidence().map(|_| self)
    }

    fn prepare(&self, situation: &Situation<'_>, actor: &mut Actor) -> Result<Prepared, Error> {
        actor.voter.evidence = Some(self.evidence()?);
        let (halts, scope) = (&situation.state.halts, self.scope.clone());
        let terminals = halts.terminals(&scope);
        let Some(first) = terminals.first() else {
            let own = halts.own_from(String::new()).map(|(_, it)| it);
            let open: Vec<String> = (own.chain(halts.foreign()).take(5))
                .map(|it| it.scope.to_string())
                .collect();
            let open = if open.is_empty() {
                "nothing is halted".to_owned()
            } else {
                format!("open halts: {}", open.join("; "))
            };
            return Err(Error::Refused(format!(
                "there is no halt of exactly {scope} ({open})"
            )));
        };
        let draft = transition(identity_of(&scope), first);
        Ok(Prepared::write(draft, move |by, signed| {
            let (scope, terminals) = (scope.clone(), terminals.clone());
            OrderRecord::Lift(Lift {
                by,
                scope,
                signed,
                terminals,
            })
        }))
    }

    fn is_stated(&self, stated: &Stated<'_>) -> bool {
        matches!(&stated.motion, Some(Motion::ReEnable { scope, .. }) if *scope == self.scope)
            && self.evidence().ok() == stated.signer.evidence
    }

    fn verify(_: &Lift, _: &State, _: &Entry) -> Result<(), String> {
        Ok(())
    }

    fn apply(lift: &Lift, state: &mut State, entry: &Entry, _: Timestamp) {
        state.halts.lift(&lift.scope, &lift.terminals);
        let transitions = lift
            .terminals
            .iter()
            .skip(1)
            .map(|terminal| Follower::Transition {
                terminal: terminal.clone(),
                lift: Lift {
                    by: lift.by.clone(),
                    scope: lift.scope.clone(),
                    signed: None,
                    terminals: vec![terminal.clone()],
                },
            });
        state.expect_followers(entry, transitions.chain([Follower::ReEnablement]));
    }

    fn note(Lift { by, scope, .. }: &Lift, _: &Entry) -> Note {
        Note {
            summary: format!("{scope} re-enabled{}", by_whom(by)),
            run: run_in(scope),
            detail: Some(Detail::ReEnablement {
                scope: scope.clone(),
                by: Vote::all(by),
            }),
        }
    }
}

impl ReEnableOrder {
    fn evidence(&self) -> Result<StatedEvidence, Error> {
        let evidence = Evidence::new(&self.root_cause, &self.proposal)
            .map_err(|error| Error::Refused(error.to_string()))?;
        check_text("root cause", evidence.root_cause())?;
        check_text("proposal", evidence.proposal())?;
        Ok(StatedEvidence::of(&evidence))
    }
}

/// No agent that the halt stops, or that caused it, may vote.
pub(super) fn poll(scope: &Scope, state: &State) -> Poll {
    let open = state.halts.get(scope);
    let halt = open.as_ref().and_then(OpenHalt::record);
    let involved = (halt.into_iter()).flat_map(|halt| halt.members.iter().chain(&halt.agent));
    let mut interested: Vec<String> = involved.cloned().collect();
    if let Scope::Agent(agent) = scope {
        interested.push(agent.clone());
    }
    Poll {
        interested,
        verb: "re-enable",
        ..Poll::of_authority(state)
    }
}
