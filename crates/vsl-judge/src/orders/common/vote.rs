//! Counting people's votes.

use vsl_limits::Timestamp;

use super::done::Tally;
use crate::model::{Error, is_same_person};
use crate::orders::poll;
use crate::record::{Motion, Via, Voter};
use crate::state::State;

/// The terms of a vote.
pub(crate) struct Poll {
    pub(crate) quorum: usize,
    /// The agents that the order would loosen, who may not vote.
    pub(crate) interested: Vec<String>,
    /// Completes the refusal "the agent cannot ... itself".
    pub(crate) verb: &'static str,
    /// The request that is voted on can still be answered.
    pub(crate) is_open: bool,
}

impl Poll {
    /// The authority's quorum, in which anyone may vote.
    pub(crate) fn of_authority(state: &State) -> Self {
        let quorum = state.policy.as_ref().map(|it| it.authority.quorum);
        Self {
            quorum: quorum.map_or(1, |it| it.get() as usize),
            interested: Vec::new(),
            verb: "",
            is_open: true,
        }
    }

    pub(crate) fn check_disinterested(&self, voter: &Voter) -> Result<(), String> {
        match (self.interested.iter()).find(|agent| is_same_person(agent, &voter.name)) {
            Some(agent) => Err(format!("the agent {agent} cannot {} itself", self.verb)),
            None => Ok(()),
        }
    }
}

/// All who are for `motion`, with `voter` last. `tally` is set to how that leaves it.
pub(crate) fn count_votes(
    motion: &Motion,
    voter: &Voter,
    state: &State,
    now: Timestamp,
    tally: &mut Tally,
) -> Result<Vec<Voter>, Error> {
    let poll = poll(motion, state, now);
    poll.check_disinterested(voter).map_err(Error::Refused)?;
    let (quorum, mut voters) = (poll.quorum, state.ballots.voters(motion, now));
    if let Some(clock) = voter.clock {
        // An earlier vote may have come from a wrong clock. It must not block this one.
        voters.retain(|earlier| earlier.accepts(clock) && !earlier.may_be(voter));
    }
    if let Some(earlier) = voters.iter().find(|earlier| earlier.may_be(voter)) {
        let standing = format!(
            "this has {} of {quorum} votes from distinct people",
            voters.len()
        );
        return Err(Error::Refused(second_vote(earlier, voter, &standing)));
    }
    voters.push(voter.clone());
    (tally.votes, tally.quorum, tally.done) = (voters.len(), quorum, voters.len() >= quorum);
    Ok(voters)
}

fn second_vote(earlier: &Voter, voter: &Voter, standing: &str) -> String {
    let name = &earlier.name;
    if is_same_person(name, &voter.name) {
        return format!("{name} has already voted; {standing}");
    }
    let place = if earlier.via == voter.via && voter.via != Some(Via::Anyone) {
        "on this account"
    } else {
        "and a server without tokens cannot tell people apart"
    };
    format!(
        "{name} has already voted {place}, so this name adds no vote; {standing}. The next must \
         come from another account, or through `vsl serve --tokens` with that person's own token; \
         or give the policy `members`, who each sign with `--key`"
    )
}
