//! Halting by hand.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use vsl_credentials::Found;
use vsl_ledger::{Entry, GOVERNOR_IDENTITY, Scope};
use vsl_limits::Timestamp;

use super::common::{
    Actor, Detail, Done, Named, Note, OrderKind, Prepared, Signatory, Stated, Unseen, run_in,
    stated_reason,
};
use crate::model::{Error, check_name, check_no_credential, hint, standing_run};
use crate::process::{Plugins, Situation};
use crate::record::{HaltRecord, OrderRecord};
use crate::said::Origin;
use crate::state::State;

const BY_HAND: &str = "halted-by-operator";

/// Stops every action in a scope, in every process, until it is re-enabled. One person is enough,
/// and needs no key. It is needless if exactly that scope is already halted.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HaltOrder {
    /// What to stop.
    pub scope: Scope,
    /// Why.
    pub reason: String,
}

impl OrderKind for HaltOrder {
    type Record = HaltRecord;

    const SIGNATORY: Signatory<HaltRecord> = Signatory::Anyone;

    fn check(self, _: &Plugins) -> Result<Self, Error> {
        let reason = stated_reason("a halt", &self.reason)?;
        // If the name only may be a credential, something may run under it, and the halt matters more.
        if let Scope::Agent(name) | Scope::Run(name) = &self.scope
            && vsl_credentials::find(name).iter().any(Found::is_certain)
        {
            check_no_credential("name", name).map_err(Error::Refused)?;
        }
        Ok(Self { reason, ..self })
    }

    fn prepare(&self, situation: &Situation<'_>, actor: &mut Actor) -> Result<Prepared, Error> {
        let (state, scope) = (situation.state, self.scope.clone());
        let mut prepared = if state
            .halts
            .get(&scope)
            .is_some_and(|it| it.record().is_some())
        {
            Prepared::needless()
        } else {
            let halt = HaltRecord {
                agent: None,
                by: Some(actor.voter.name.clone()),
                id: (situation.fresh_id)(),
                members: members_in(&scope, state).map_err(Error::Refused)?,
                reason: self.reason.clone(),
                rule: None,
                scope: scope.clone(),
                terminal_state: BY_HAND.to_owned(),
                via: actor.voter.via.clone(),
            };
            Prepared::write(halt.draft(identity_of(&scope)), move |_, _| {
                OrderRecord::Halt(halt.clone())
            })
        };
        let grants = || state.grants.live(situation.now()).map(|(_, grant)| grant);
        if let Scope::Agent(agent) = &scope
            && grants().any(|grant| !grant.above.is_empty() && grant.by == *agent)
        {
            let notice = "Other agents still hold grants that it delegated; `vsl revoke` with its name ends them.";
            prepared.done.notice = Some(notice.to_owned());
        }
        let clustered = (state.policy.iter()).flat_map(|it| it.clusters.values().flatten());
        let holders = grants().map(|grant| grant.terms.agent.clone());
        let named: BTreeSet<String> = clustered.cloned().chain(holders).collect();
        Ok(prepared.then(move |done, ledger, entries| {
            if let Scope::Run(run) = &scope {
                return done.with_unseen(Unseen::find(ledger, entries, Named::Run, run));
            }
            let Scope::Agent(agent) = &scope else {
                return done;
            };
            match Unseen::find(ledger, entries, Named::Agent, agent).map(|it| it.or_near(&named)) {
                // The policy or a grant spells the name so, which makes it no typo.
                Some(unseen) if named.contains(agent) => Done {
                    missed: false,
                    nearest: None,
                    ..done.with_unseen(Some(unseen))
                },
                unseen => done.with_unseen(unseen),
            }
        }))
    }

    fn is_stated(&self, _: &Stated<'_>) -> bool {
        false
    }

    fn verify(_: &HaltRecord, _: &State, _: &Entry) -> Result<(), String> {
        Ok(())
    }

    fn apply(halt: &HaltRecord, state: &mut State, entry: &Entry, now: Timestamp) {
        state.halts.open(halt, Origin::of(entry), now);
    }

    fn note(halt: &HaltRecord, _: &Entry) -> Note {
        let HaltRecord {
            by,
            reason,
            rule,
            scope,
            ..
        } = halt.clone();
        let cause = by.as_deref().or(rule.as_deref()).unwrap_or_default();
        Note {
            summary: format!("{scope} halted by {cause}: {reason}"),
            run: run_in(&scope),
            detail: Some(Detail::Halt {
                scope,
                rule,
                by,
                reason: Some(reason),
            }),
        }
    }
}

/// The identity on the entries that halt and re-enable `scope`.
pub(super) fn identity_of(scope: &Scope) -> &str {
    let Scope::Agent(agent) = scope else {
        return GOVERNOR_IDENTITY;
    };
    agent
}

/// Checks the scope's name, and gives its members if it is a cluster.
fn members_in(scope: &Scope, state: &State) -> Result<BTreeSet<String>, String> {
    match scope {
        Scope::Agent(name) => check_name("agent", name)?,
        Scope::Run(name) => check_name("run", name.trim_start_matches(&standing_run("")))?,
        Scope::Cluster(name) => {
            let clusters = state.policy.iter().flat_map(|policy| &policy.clusters);
            let members = clusters.clone().find(|(known, _)| *known == name);
            return members.map(|(_, members)| members.clone()).ok_or_else(|| {
                let hint = hint(name, clusters.map(|(known, _)| known.as_str()));
                format!("the active policy has no cluster {name:?}{hint}")
            });
        }
        Scope::All => {}
    }
    Ok(BTreeSet::new())
}
