//! Halting by hand, and the one way out of any halt.

use std::collections::BTreeSet;

use uuid::Uuid;
use vsl_constructs::Evidence;
use vsl_ledger::{GOVERNOR_IDENTITY, Scope};

use super::{Tally, check_not_agent, check_text, person};
use crate::action::check_name;
use crate::engine::Session;
use crate::record::{HaltRecord, Lift, Motion, Record, StatedEvidence, Voter};
use crate::{Error, Governor};

const BY_HAND: &str = "halted-by-operator";

impl Governor {
    /// Stops every action in `scope`, in every process, until it is re-enabled. One person is
    /// enough. Returns false if exactly that scope was already halted.
    pub fn halt(&self, scope: Scope, by: &str, reason: &str) -> Result<bool, Error> {
        let (by, reason) = (person(by)?.name, reason.trim().to_owned());
        check_text("reason", &reason)?;
        if reason.is_empty() {
            return Err(Error::Refused("a halt needs a reason".to_owned()));
        }
        self.transact(move |session| session.halt(scope, by, reason))
    }

    /// Votes to lift the halt of exactly `scope`. Wider and narrower halts stay.
    pub fn re_enable(&self, scope: Scope, by: &str, evidence: &Evidence) -> Result<Tally, Error> {
        let (root_cause, proposal) = (
            evidence.root_cause().to_owned(),
            evidence.proposal().to_owned(),
        );
        check_text("root cause", &root_cause)?;
        check_text("proposal", &proposal)?;
        let voter = Voter {
            evidence: Some(StatedEvidence {
                hash: evidence.hash(),
                proposal,
                root_cause,
            }),
            ..person(by)?
        };
        self.transact(move |session| session.re_enable(scope, voter))
    }
}

impl Session<'_> {
    fn halt(&mut self, scope: Scope, by: String, reason: String) -> Result<bool, Error> {
        if self
            .state()
            .halts
            .get(&scope)
            .is_some_and(|halt| halt.record.is_some())
        {
            return Ok(false);
        }
        let members = match &scope {
            Scope::Agent(name) => check_name("agent", name).map(|()| BTreeSet::new()),
            Scope::Run(name) => {
                check_name("run", name.trim_start_matches(&crate::standing_run("")))
                    .map(|()| BTreeSet::new())
            }
            Scope::Cluster(name) => {
                let members = self
                    .state()
                    .policy
                    .as_ref()
                    .and_then(|policy| policy.clusters.get(name));
                members
                    .cloned()
                    .ok_or_else(|| format!("the active policy has no cluster {name:?}"))
            }
            _ => Ok(BTreeSet::new()),
        };
        let members = members.map_err(Error::Refused)?;
        let terminal_state = BY_HAND.to_owned();
        let halt = HaltRecord {
            agent: None,
            by: Some(by),
            id: Uuid::new_v4(),
            members,
            reason,
            rule: None,
            scope,
            terminal_state,
        };
        self.write(halt.draft(identity(&halt.scope)), &Record::Halt(halt))?;
        Ok(true)
    }

    fn re_enable(&mut self, scope: Scope, voter: Voter) -> Result<Tally, Error> {
        let halts = &self.state().halts;
        let terminals = halts.terminals(&scope);
        let Some(first) = terminals.first().cloned() else {
            let open: Vec<String> = halts
                .all()
                .take(5)
                .map(|halt| halt.scope.to_string())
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
        let record = halts.get(&scope).and_then(|halt| halt.record);
        let involved = record
            .into_iter()
            .flat_map(|halt| halt.members.iter().chain(&halt.agent))
            .map(String::as_str);
        check_not_agent(&voter, involved.chain([identity(&scope)]), "re-enable")?;
        let (tally, voters) = self.vote(
            Motion::ReEnable {
                scope: scope.clone(),
                terminals: terminals.clone(),
            },
            voter,
        )?;
        if let Some(by) = voters {
            let draft = Voter::transition(identity(&scope), &by).caused_by(first);
            self.write(
                draft,
                &Record::Lift(Lift {
                    by,
                    scope,
                    terminals,
                }),
            )?;
        }
        Ok(tally)
    }
}

fn identity(scope: &Scope) -> &str {
    match scope {
        Scope::Agent(agent) => agent,
        _ => GOVERNOR_IDENTITY,
    }
}
