//! Giving an agent tools for a time.

use serde::{Deserialize, Serialize};
use vsl_ledger::Entry;
use vsl_limits::Timestamp;

use super::common::{
    Act, Actor, Named, Note, OrderKind, Poll, Prepared, Signatory, Stated, Unseen, by_whom,
    unprompted,
};
use crate::model::{Error, check_no_credential, hint, is_same_person, nearest};
use crate::policy::Policy;
use crate::process::{Plugins, Situation};
use crate::record::{GrantRecord, Motion, OrderRecord, Voter};
use crate::rules::grant::GrantTerms;
use crate::state::State;

/// A vote to give an agent a grant. That satisfies the policy's grant rules, and overrides no other.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct GrantOrder {
    /// Who gets it.
    pub agent: String,
    /// Each is a name, or the start of one and then `*`.
    pub tools: Vec<String>,
    /// How long it lasts.
    pub seconds: u64,
    /// What it is for. This is only recorded.
    pub role: Option<String>,
}

impl OrderKind for GrantOrder {
    type Record = GrantRecord;

    const SIGNATORY: Signatory<GrantRecord> = Signatory::Quorum(
        |it| Act::transition(&it.by, it.signed.as_ref()),
        |it| Motion::Grant(it.terms.clone()),
    );

    fn check(self, _: &Plugins) -> Result<Self, Error> {
        self.terms().check().map_err(Error::Refused)?;
        (self.tools.iter().chain([&self.agent]).chain(&self.role))
            .try_for_each(|name| check_no_credential("grant", name))
            .map_err(Error::Refused)?;
        Ok(self)
    }

    fn prepare(&self, situation: &Situation<'_>, _: &mut Actor) -> Result<Prepared, Error> {
        let (id, terms) = ((situation.fresh_id)(), self.terms());
        let mut prepared = Prepared::write(unprompted(id), move |by, signed| {
            let terms = terms.clone();
            OrderRecord::Grant(GrantRecord { by, signed, terms })
        });
        prepared.done.grants.push(id.to_string());
        let (order, plugins, active) = (
            self.clone(),
            situation.plugins.clone(),
            situation.state.policy.clone(),
        );
        Ok(prepared.then(move |done, ledger, entries| {
            let policy = active.and_then(|active| {
                let own = plugins.own.clone().filter(|own| own.hash() == active.hash);
                own.or_else(|| plugins.compile(&active).ok())
            });
            let done = match policy.and_then(|policy| order.unlisted(&policy)) {
                Some((notice, nearest)) => done.missing(&notice, nearest),
                None => done,
            };
            // A grant often comes before the agent's first call, so only a respelling is a typo.
            let is_respelt = |it: &Unseen| {
                (it.nearest.as_ref()).is_some_and(|seen| is_same_person(seen, &order.agent))
            };
            done.with_unseen(
                Unseen::find(ledger, entries, Named::Agent, &order.agent).filter(is_respelt),
            )
        }))
    }

    fn is_stated(&self, stated: &Stated<'_>) -> bool {
        stated.motion == Some(Motion::Grant(self.terms()))
    }

    fn verify(_: &GrantRecord, _: &State, _: &Entry) -> Result<(), String> {
        Ok(())
    }

    fn apply(grant: &GrantRecord, state: &mut State, entry: &Entry, now: Timestamp) {
        if !state.time.is_redated(entry) {
            let by = Voter::names(&grant.by);
            (state.grants).add(&entry.entry_id(), &grant.terms, by, None, now);
        }
    }

    fn note(GrantRecord { by, terms, .. }: &GrantRecord, entry: &Entry) -> Note {
        format!("granted {terms}{}, as {}", by_whom(by), entry.entry_id()).into()
    }
}

impl GrantOrder {
    fn terms(&self) -> GrantTerms {
        GrantTerms::new(&self.agent, &self.tools, self.seconds, self.role.as_deref())
    }

    /// Says so if `policy` would deny one of the tools whatever was granted, and gives the nearest
    /// that it allows.
    fn unlisted(&self, policy: &Policy) -> Option<(String, Option<String>)> {
        let is_unlisted = |tool: &&String| !tool.ends_with('*') && !policy.coverage(tool).can_run();
        let (tool, allowed) = (self.tools.iter().find(is_unlisted)?, &policy.parts().allow);
        let hint = hint(tool, allowed.entries());
        let notice = format!("The policy does not allow the tool {tool:?}{hint}.");
        Some((notice, nearest(tool, allowed.entries())))
    }
}

pub(super) fn poll(terms: &GrantTerms, state: &State) -> Poll {
    Poll {
        interested: vec![terms.agent.clone()],
        verb: "give a grant to",
        ..Poll::of_authority(state)
    }
}
