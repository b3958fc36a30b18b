//! Votes that wait for a quorum.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_limits::Timestamp;

use crate::record::{Ballot, Motion, Voter};

/// How long a vote waits for the others.
const VOTE_LIFETIME: Duration = Duration::from_hours(7 * 24);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ballots(
    #[serde(with = "vsl_ledger::json::pairs")] BTreeMap<Motion, Vec<(Voter, Timestamp)>>,
);

impl Ballots {
    pub(crate) fn voters(&self, motion: &Motion, now: Timestamp) -> Vec<Voter> {
        let votes = self.0.get(motion).into_iter().flatten();
        votes
            .filter(|(_, cast)| counts(*cast, now))
            .map(|(voter, _)| voter.clone())
            .collect()
    }

    /// The motions that have a vote.
    pub(crate) fn open(&self, now: Timestamp) -> impl Iterator<Item = &Motion> {
        let has_vote =
            move |votes: &[(Voter, Timestamp)]| votes.iter().any(|(_, cast)| counts(*cast, now));
        (self.0.iter()).filter_map(move |(motion, votes)| has_vote(votes).then_some(motion))
    }

    pub(crate) fn cast(&mut self, ballot: &Ballot, now: Timestamp) {
        let votes = self.0.entry(ballot.motion.clone()).or_default();
        votes.retain(|(voter, _)| !voter.may_be(&ballot.voter));
        votes.push((ballot.voter.clone(), now));
    }

    pub(crate) fn close(&mut self, motion: &Motion) {
        self.0.remove(motion);
    }

    pub(crate) fn sweep(&mut self, now: Timestamp) {
        self.0.retain(|_, votes| {
            votes.retain(|(_, cast)| counts(*cast, now));
            !votes.is_empty()
        });
    }
}

fn counts(cast: Timestamp, now: Timestamp) -> bool {
    now.saturating_since(cast) < VOTE_LIFETIME
}
