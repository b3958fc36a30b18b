//! Counting people's votes.

use vsl_limits::Timestamp;

use super::done::Done;
use crate::model::{Error, is_same_person};
use crate::orders::poll;
use crate::policy::Outline;
use crate::record::{Motion, Via, Voter};
use crate::rules::Panel;
use crate::state::State;

/// The terms of a vote.
pub(crate) struct Poll {
    /// It counts only where there are no panels.
    pub(crate) quorum: usize,
    /// For a request, the people of each rule that asks.
    pub(crate) panels: Vec<Panel>,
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
            panels: Vec::new(),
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

    /// Refuses someone who may answer for none of the rules.
    pub(crate) fn check_entitled(&self, voter: &Voter) -> Result<(), String> {
        let (name, claims) = (&voter.name, voter.claims());
        if self.panels.is_empty() || self.panels.iter().any(|it| it.admits(name, claims)) {
            return Ok(());
        }
        Err(
            match self.panels.iter().find(|it| it.excludes(name, claims)) {
                Some(Panel { rule, .. }) => {
                    format!("{name} may not answer this request: the `not_by` of {rule} says so")
                }
                None => format!(
                    "{name} may not answer this request, which takes {}",
                    needs(&self.panels)
                ),
            },
        )
    }

    /// The panels, each with those of the `voters` who count for it.
    pub(crate) fn count(&self, voters: &[Voter]) -> Vec<Panel> {
        let count = |panel: &Panel| {
            let admitted = voters
                .iter()
                .filter(|it| panel.admits(&it.name, it.claims()));
            Panel {
                votes: admitted.map(|it| it.name.clone()).collect(),
                ..panel.clone()
            }
        };
        self.panels.iter().map(count).collect()
    }

    /// How many more must vote, at the least. It is 0 exactly when the `voters` are enough.
    pub(crate) fn lacks(&self, voters: &[Voter]) -> usize {
        if self.panels.is_empty() {
            return self.quorum.saturating_sub(voters.len());
        }
        let mut wanted: Vec<(Panel, usize)> = Vec::new();
        for panel in self.count(voters) {
            let shared = wanted.iter().filter(|(other, _)| other.overlaps(&panel));
            let more = (panel.lacks()).saturating_sub(shared.map(|(_, more)| more).sum());
            wanted.push((panel, more));
        }
        wanted.iter().map(|(_, more)| more).sum()
    }

    /// What to tell a voter whose vote was not the last, if it matters who gives the next.
    fn still_needed(&self, voters: &[Voter], state: &State) -> Option<String> {
        let has_terms = |rule: &String| {
            state
                .policy
                .iter()
                .flat_map(Outline::terms)
                .any(|it| it.0 == rule)
        };
        let mut panels = self.count(voters);
        panels.retain(|it| it.lacks() > 0 && has_terms(&it.rule));
        for panel in &mut panels {
            panel.quorum = panel.lacks();
            panel.not_by.extend(panel.votes.drain(..));
        }
        (!panels.is_empty()).then(|| format!("It still needs {}.", needs(&panels)))
    }
}

/// All who are for `motion`, with `voter` last. `done` is told how that leaves it.
pub(crate) fn count_votes(
    motion: &Motion,
    voter: &Voter,
    state: &State,
    now: Timestamp,
    done: &mut Done,
) -> Result<Vec<Voter>, Error> {
    let poll = poll(motion, state, now);
    poll.check_disinterested(voter).map_err(Error::Refused)?;
    poll.check_entitled(voter).map_err(Error::Refused)?;
    let mut voters = state.ballots.voters(motion, now);
    if let Some(clock) = voter.clock {
        // An earlier vote may have come from a wrong clock. It must not block this one.
        voters.retain(|earlier| earlier.accepts(clock) && !earlier.may_be(voter));
    }
    if let Some(earlier) = voters.iter().find(|earlier| earlier.may_be(voter)) {
        let standing = format!(
            "this has {} of {} votes from distinct people",
            voters.len(),
            voters.len() + poll.lacks(&voters)
        );
        return Err(Error::Refused(second_vote(earlier, voter, &standing)));
    }
    voters.push(voter.clone());
    let (tally, lacks) = (&mut done.tally, poll.lacks(&voters));
    (tally.votes, tally.quorum, tally.done) = (voters.len(), voters.len() + lacks, lacks == 0);
    done.add_notice(poll.still_needed(&voters, state));
    Ok(voters)
}

fn needs(panels: &[Panel]) -> String {
    let each: Vec<_> = panels.iter().map(Panel::to_string).collect();
    each.join(", and ")
}

fn second_vote(earlier: &Voter, voter: &Voter, standing: &str) -> String {
    let name = &earlier.name;
    if is_same_person(name, &voter.name) || matches!(voter.via, Some(Via::SignIn(_))) {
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
