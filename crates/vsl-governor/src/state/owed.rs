//! The entries that must follow a record for vsl-core's audit to accept it.
//!
//! They follow from the first entry alone, so after a crash between lines any writer can add them.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use vsl_ledger::{Draft, Entry, EntryType, VerificationResult};

use crate::Verdict;
use crate::record::{FollowerRecord, HaltRecord, Lift, Record, Subject, Voter};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Owed {
    /// The sequence of the first entry.
    of: u64,
    subject: Subject,
    /// The id of the latest entry of the group.
    latest: String,
    followers: VecDeque<Follower>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Follower {
    PreNode { rule: String, response: String },
    Verification(VerificationResult),
    Terminal(HaltRecord),
    Transition { terminal: String, lift: Lift },
    ReEnablement,
    Update { verification: String },
}

impl Owed {
    /// What must follow `record`. An activation answers the `unanswered` verifications.
    pub(super) fn after(
        entry: &Entry,
        record: &Record,
        unanswered: &mut Vec<String>,
    ) -> Option<Self> {
        let stopped = |rule: &str, response: &str, result| {
            [
                Follower::PreNode {
                    rule: rule.to_owned(),
                    response: response.to_owned(),
                },
                Follower::Verification(result),
            ]
        };
        let followers: VecDeque<Follower> = match record {
            Record::Decision(decision) if decision.verdict != Verdict::Allow => {
                let result = if decision.exhausted {
                    VerificationResult::Insufficient
                } else {
                    VerificationResult::Sufficient
                };
                let stopped = stopped(
                    decision.rule.as_deref().unwrap_or_default(),
                    decision.verdict.as_str(),
                    result,
                );
                stopped
                    .into_iter()
                    .chain(decision.halts.iter().cloned().map(Follower::Terminal))
                    .collect()
            }
            Record::Fallback(step) => {
                stopped(&step.rule, "intervene", VerificationResult::Sufficient).into()
            }
            Record::Lift(lift) => {
                let transition = |terminal: &String| Follower::Transition {
                    terminal: terminal.clone(),
                    lift: Lift {
                        by: lift.by.clone(),
                        scope: lift.scope.clone(),
                        signed: None,
                        terminals: vec![terminal.clone()],
                    },
                };
                lift.terminals
                    .iter()
                    .skip(1)
                    .map(transition)
                    .chain([Follower::ReEnablement])
                    .collect()
            }
            Record::Activation(_) => unanswered
                .drain(..)
                .map(|verification| Follower::Update { verification })
                .collect(),
            _ => VecDeque::new(),
        };
        (!followers.is_empty()).then(|| Self {
            of: entry.sequence(),
            subject: Subject::of(entry),
            latest: entry.entry_id().into_owned(),
            followers,
        })
    }

    /// The next entry to write, and its record.
    pub(crate) fn next(&self) -> Option<(Draft, Record)> {
        let identity = &self.subject.identity;
        let follower = Record::Follower(FollowerRecord { of: self.of });
        let (draft, cause, record) = match self.followers.front()? {
            Follower::PreNode { rule, response } => {
                let draft = Draft::new(EntryType::PreNode, identity)
                    .with("pre_node", rule)
                    .with("response", response);
                (draft, &self.latest, follower)
            }
            Follower::Verification(result) => (
                Draft::verification(identity, *result),
                &self.latest,
                follower,
            ),
            Follower::Terminal(halt) => (
                halt.draft(identity),
                &self.latest,
                Record::Halt(halt.clone()),
            ),
            Follower::Transition { terminal, lift } => (
                Voter::transition(identity, &lift.by),
                terminal,
                Record::Lift(lift.clone()),
            ),
            Follower::ReEnablement => (
                Draft::new(EntryType::ReEnablement, identity),
                &self.latest,
                follower,
            ),
            Follower::Update { verification } => (
                Draft::new(EntryType::SpecificationUpdate, identity),
                verification,
                follower,
            ),
        };
        Some((self.subject.mark(draft).caused_by(cause), record))
    }

    /// Whether `entry` is the follower that must come next.
    pub(super) fn is_due(&self, entry: &Entry, record: &Record) -> bool {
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
                matches!(record, Record::Halt(halt) if halt == due)
            }
            (
                Some(Follower::Transition {
                    terminal,
                    lift: due,
                }),
                EntryType::HumanAuthorisedTransition,
            ) => matches!(record, Record::Lift(lift) if lift == due) && answers(terminal),
            _ => false,
        }
    }

    /// If `entry` is the follower that is due, ticks it off.
    pub(super) fn accept(
        &mut self,
        entry: &Entry,
        record: &Record,
        unanswered: &mut Vec<String>,
    ) -> bool {
        let is_due = self.is_due(entry, record);
        if is_due {
            self.latest = entry.entry_id().into_owned();
            if self.followers.pop_front()
                == Some(Follower::Verification(VerificationResult::Insufficient))
            {
                unanswered.push(self.latest.clone());
            }
        }
        is_due
    }

    pub(super) fn is_paid(&self) -> bool {
        self.followers.is_empty()
    }
}
