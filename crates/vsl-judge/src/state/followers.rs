//! The entries that must follow a record for vsl-core's audit to accept it.
//!
//! They follow from the first entry alone, so after a crash between lines any writer can add them.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use vsl_ledger::{Draft, Entry, EntryType, VerificationResult};
use vsl_limits::Timestamp;

use super::State;
use crate::model::Subject;
use crate::record::{FollowerRecord, HaltRecord, Lift, NewEntry, OrderRecord, Record, Voter};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PendingFollowers {
    /// The sequence of the first entry.
    of: u64,
    subject: Subject,
    /// The id of the latest entry of the group.
    latest: String,
    followers: VecDeque<Follower>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Follower {
    PreNode { rule: String, response: String },
    Verification(VerificationResult),
    Terminal(HaltRecord),
    Transition { terminal: String, lift: Lift },
    ReEnablement,
    Update { verification: String },
}

impl Follower {
    /// What follows an action that `rule` stopped.
    pub(crate) fn of_stop(rule: &str, response: &str, is_exhausted: bool) -> [Self; 2] {
        let result = if is_exhausted {
            VerificationResult::Insufficient
        } else {
            VerificationResult::Sufficient
        };
        let (rule, response) = (rule.to_owned(), response.to_owned());
        [Self::PreNode { rule, response }, Self::Verification(result)]
    }
}

impl State {
    /// The entry that must be written before any other, if the latest record lacks one.
    pub fn next_follower(&self, now: Timestamp) -> Option<NewEntry> {
        self.followers.as_ref()?.next(now)
    }

    /// Notes what must follow `entry`.
    pub(crate) fn expect_followers(
        &mut self,
        entry: &Entry,
        followers: impl IntoIterator<Item = Follower>,
    ) {
        let followers: VecDeque<Follower> = followers.into_iter().collect();
        self.followers = (!followers.is_empty()).then(|| PendingFollowers {
            of: entry.sequence(),
            subject: Subject::of(entry),
            latest: entry.entry_id().into_owned(),
            followers,
        });
    }

    /// If `entry` is the follower that is due, ticks it off and returns true.
    pub(crate) fn accept_follower(&mut self, entry: &Entry, record: &Record) -> bool {
        let Some(pending) = self
            .followers
            .as_mut()
            .filter(|it| it.is_due(entry, record))
        else {
            return false;
        };
        pending.latest = entry.entry_id().into_owned();
        if let Some(Follower::Verification(VerificationResult::Insufficient)) =
            pending.followers.pop_front()
        {
            (self.unanswered).insert(&entry.sequence(), pending.latest.clone());
        }
        self.followers.take_if(|it| it.followers.is_empty());
        true
    }
}

impl PendingFollowers {
    /// A seal holds the state's values apart, and these are not needed to know a follower.
    pub(super) fn drop_reasons(&mut self) {
        for follower in &mut self.followers {
            if let Follower::Terminal(halt) = follower {
                halt.reason.clear();
            }
        }
    }

    /// The next entry to write.
    fn next(&self, now: Timestamp) -> Option<NewEntry> {
        let identity = &self.subject.identity;
        let new = |kind| Draft::new(kind, identity);
        let (mut cause, mut record) = (
            &self.latest,
            Record::Follower(FollowerRecord { of: self.of }),
        );
        let draft = match self.followers.front()? {
            Follower::PreNode { rule, response } => new(EntryType::PreNode)
                .with("pre_node", rule)
                .with("response", response),
            Follower::Verification(result) => Draft::verification(identity, *result),
            Follower::Terminal(halt) => {
                record = Record::Order(OrderRecord::Halt(halt.clone()));
                halt.draft(identity)
            }
            Follower::Transition { terminal, lift } => {
                (cause, record) = (terminal, Record::Order(OrderRecord::Lift(lift.clone())));
                Voter::authorising(&lift.by, new(EntryType::HumanAuthorisedTransition))
            }
            Follower::ReEnablement => new(EntryType::ReEnablement),
            Follower::Update { verification } => {
                cause = verification;
                new(EntryType::SpecificationUpdate)
            }
        };
        let draft = self.subject.mark(draft).caused_by(cause);
        Some(NewEntry::new(draft, now, record))
    }

    /// Whether `entry` is the follower that must come next.
    pub(crate) fn is_due(&self, entry: &Entry, record: &Record) -> bool {
        let follows = matches!(record, Record::Follower(follower) if follower.of == self.of);
        let answers = |cause: &str| entry.caused_by().as_deref() == Some(cause);
        match (self.followers.front(), entry.entry_type()) {
            (Some(Follower::PreNode { .. }), EntryType::PreNode)
            | (Some(Follower::Verification(_)), EntryType::Verification)
            | (Some(Follower::ReEnablement), EntryType::ReEnablement) => follows,
            (Some(Follower::Update { verification }), EntryType::SpecificationUpdate) => {
                follows && answers(verification)
            }
            (Some(Follower::Terminal(due)), EntryType::Terminal) => {
                matches!(record, Record::Order(OrderRecord::Halt(halt)) if halt.without_reason() == due.without_reason())
            }
            (
                Some(Follower::Transition {
                    terminal,
                    lift: due,
                }),
                EntryType::HumanAuthorisedTransition,
            ) => {
                matches!(record, Record::Order(OrderRecord::Lift(lift)) if lift == due)
                    && answers(terminal)
            }
            _ => false,
        }
    }
}
