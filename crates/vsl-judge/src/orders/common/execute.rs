//! From an order that is prepared to the entry that carries it out, or that records a vote for it.

use std::fmt;

use uuid::Uuid;
use vsl_ledger::{Draft, EntryType, GOVERNOR_IDENTITY};
use vsl_limits::Timestamp;

use super::done::Done;
use super::kind::{Act, motion_of};
use super::person::Actor;
use super::vote::count_votes;
use crate::mask::in_message;
use crate::model::{Error, check_text};
use crate::policy::Policy;
use crate::process::Situation;
use crate::record::{Ballot, LookBack, NewEntry, OrderRecord, Record, Signed, Voter};

/// Gives an order's record its voters and its signature.
type MakeRecord = Box<dyn Fn(Vec<Voter>, Option<Signed>) -> OrderRecord>;

/// Completes the answer from the ledger's entries, of which there are this many.
type Search = Box<dyn FnOnce(Done, &dyn LookBack, u64) -> Done + Send>;

/// What an order would write, and what the person is told.
pub(crate) struct Prepared {
    /// `None` if there is nothing to do.
    entry: Option<(Draft, MakeRecord)>,
    /// The entry's time, if it is not the ledger's.
    pub(crate) time: Option<Timestamp>,
    pub(crate) done: Done,
    /// What the voter says, if this turns out to be only a ballot.
    pub(crate) comment: Option<String>,
    /// The policy that is active once the order has taken effect.
    pub(crate) activates: Option<Policy>,
    search: Option<Search>,
}

impl Prepared {
    /// Nothing is written.
    pub(crate) fn needless() -> Self {
        let done = Done {
            needless: true,
            ..Done::alone()
        };
        Self {
            entry: None,
            time: None,
            done,
            comment: None,
            activates: None,
            search: None,
        }
    }

    pub(crate) fn write(
        draft: Draft,
        record: impl Fn(Vec<Voter>, Option<Signed>) -> OrderRecord + 'static,
    ) -> Self {
        Self {
            entry: Some((draft, Box::new(record))),
            done: Done::alone(),
            ..Self::needless()
        }
    }

    /// Has `search` run after the ledger is unlocked, so that it delays nobody.
    pub(crate) fn then(
        self,
        search: impl FnOnce(Done, &dyn LookBack, u64) -> Done + Send + 'static,
    ) -> Self {
        Self {
            search: Some(Box::new(search)),
            ..self
        }
    }

    /// Counts the votes, and signs.
    pub(crate) fn enact(
        mut self,
        situation: &Situation<'_>,
        actor: &Actor,
    ) -> Result<Executed, Error> {
        let entry = self.entry.take();
        let entry = entry.map(|(draft, make)| self.signed_entry(draft, &make, situation, actor));
        Ok(Executed {
            entry: entry.transpose()?,
            activated: self.activates,
            done: self.done,
            search: self.search,
        })
    }

    /// The order's own entry or, short of the quorum, the actor's ballot.
    fn signed_entry(
        &mut self,
        mut draft: Draft,
        make: &MakeRecord,
        situation: &Situation<'_>,
        actor: &Actor,
    ) -> Result<NewEntry, Error> {
        let (mut voters, now) = (vec![actor.voter.clone()], situation.now());
        let alone = Record::Order(make(voters.clone(), None));
        if let Some(motion) = motion_of(&alone) {
            voters = count_votes(&motion, &actor.voter, situation.state, now, &mut self.done)?;
            if !self.done.tally.is_done() {
                let ballot = |signed| {
                    let (motion, voter) = (motion.clone(), actor.voter.clone());
                    Record::Ballot(Ballot {
                        motion,
                        reason: self.comment.clone(),
                        signed,
                        voter,
                    })
                };
                (self.activates, self.done.grants) = (None, Vec::new());
                let draft = Draft::monitor(GOVERNOR_IDENTITY, false);
                return actor.sign(draft, ballot, now, situation);
            }
        }
        if Act::of(&alone).is_some_and(|act| act.entry_type == EntryType::HumanAuthorisedTransition)
        {
            draft = Voter::authorising(&voters, draft);
        }
        let time = self.time.unwrap_or(now);
        let record = |signed| Record::Order(make(voters.clone(), signed));
        actor.sign(draft, record, time, situation)
    }
}

/// An order, as far as the judge can take it.
#[must_use]
pub struct Executed {
    /// What to append.
    pub entry: Option<NewEntry>,
    /// The policy that is active after that, if the order was for one.
    pub activated: Option<Policy>,
    done: Done,
    search: Option<Search>,
}

impl Executed {
    /// What to tell the person, once the entry is on record. The `ledger`, which has this many
    /// `entries`, may be searched for a name that the order gave; it need not be locked.
    pub fn finish(self, ledger: &dyn LookBack, entries: u64) -> Done {
        match self.search {
            Some(search) => search(self.done, ledger, entries),
            None => self.done,
        }
    }
}

impl fmt::Debug for Executed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Executed").field("done", &self.done)).finish_non_exhaustive()
    }
}

/// A transition of `identity` that answers the entry `cause`.
pub(crate) fn transition(identity: &str, cause: impl Into<String>) -> Draft {
    Draft::new(EntryType::HumanAuthorisedTransition, identity).caused_by(cause)
}

/// A transition that answers no entry. It names itself as its cause, because vsl-core's audit takes
/// one without a cause as the answer to every halt of its identity.
pub(crate) fn unprompted(id: Uuid) -> Draft {
    transition(GOVERNOR_IDENTITY, id.to_string()).with_id(id)
}

/// The reason that an `order` which needs no key must still give, as it goes on record.
pub(crate) fn stated_reason(order: &str, reason: &str) -> Result<String, Error> {
    let reason = reason.trim();
    check_text("reason", reason)?;
    if reason.is_empty() {
        return Err(Error::Refused(format!("{order} needs a reason")));
    }
    Ok(in_message(reason).into_owned())
}
