//! What people do: activate, halt, re-enable, approve, reject and clear.
//!
//! These calls block. A name in `by` is recorded as given: nothing proves that it is the caller's.

mod activate;
mod answer;
mod clear;
mod halt;

use serde::Serialize;
use vsl_ledger::{Draft, GOVERNOR_IDENTITY};

pub use self::activate::{Activation, Change};
use crate::Error;
use crate::action::check_own_name;
use crate::engine::Session;
use crate::record::{Ballot, Motion, Record, Voter};

/// The longest reason, root cause or proposal.
const MAX_TEXT_BYTES: usize = 64 << 10;

/// How a vote stands, with the one just given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[must_use = "a vote short of the quorum changes nothing yet"]
pub struct Tally {
    done: bool,
    votes: usize,
    quorum: usize,
}

impl Tally {
    const ALONE: Self = Self {
        done: true,
        votes: 1,
        quorum: 1,
    };

    /// Whether the quorum is met, and the act has taken effect.
    pub fn is_done(&self) -> bool {
        self.done
    }

    /// How many distinct people have voted for it.
    pub fn votes(&self) -> usize {
        self.votes
    }

    /// How many must.
    pub fn quorum(&self) -> usize {
        self.quorum
    }
}

impl Session<'_> {
    /// Records a vote that falls short of the quorum. One that meets it is left to the caller to
    /// record with the act, and comes back with the others.
    fn vote(&mut self, motion: Motion, voter: Voter) -> Result<(Tally, Option<Vec<Voter>>), Error> {
        let quorum = self
            .state()
            .policy
            .as_ref()
            .map_or(1, |policy| policy.authority.quorum.get() as usize);
        let mut voters = self.state().ballots.voters(&motion, self.now());
        if voters
            .iter()
            .any(|earlier| is_same_person(&earlier.name, &voter.name))
        {
            let (name, count) = (&voter.name, voters.len());
            return Err(Error::Refused(format!(
                "{name} has already voted; this has {count} of {quorum} votes from distinct people"
            )));
        }
        voters.push(voter.clone());
        let tally = Tally {
            done: voters.len() >= quorum,
            votes: voters.len(),
            quorum,
        };
        if !tally.done {
            self.write(
                Draft::monitor(GOVERNOR_IDENTITY, false),
                &Record::Ballot(Ballot { motion, voter }),
            )?;
        }
        Ok((tally, tally.done.then_some(voters)))
    }
}

fn person(name: &str) -> Result<Voter, Error> {
    let name = name.trim();
    check_own_name("by", name).map_err(Error::Refused)?;
    Ok(Voter {
        name: name.to_owned(),
        evidence: None,
    })
}

/// `Dana`, `dana` and `d.a.n.a` are one person, so that respelling a name makes no quorum.
fn is_same_person(one: &str, other: &str) -> bool {
    let letters = |name: &str| {
        name.chars()
            .filter(|c| c.is_alphanumeric())
            .flat_map(char::to_lowercase)
            .collect::<String>()
    };
    letters(one) == letters(other)
}

/// An agent may not loosen what holds it.
fn check_not_agent<'a>(
    voter: &Voter,
    agents: impl IntoIterator<Item = &'a str>,
    act: &str,
) -> Result<(), Error> {
    match agents
        .into_iter()
        .find(|agent| is_same_person(agent, &voter.name))
    {
        Some(agent) => Err(Error::Refused(format!(
            "the agent {agent} cannot {act} itself"
        ))),
        None => Ok(()),
    }
}

pub(crate) fn check_text(field: &str, text: &str) -> Result<(), Error> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(Error::Refused(format!(
            "`{field}` is longer than the limit of {} KiB",
            MAX_TEXT_BYTES >> 10
        )));
    }
    Ok(())
}
