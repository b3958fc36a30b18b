//! What people do, and how their votes are counted.

use vsl_governor::{Scope, standing_run};

use super::breaker::CIRCUITS;
use super::limits::keeps_budget;
use super::{Event, MAX_LAG, Model, Motion, What, covers};
use crate::verdicts::command::{Answer, DAY, Minute, Name};
use crate::verdicts::terms::Terms;

/// How long a vote waits for the others.
const VOTE_LIFETIME: Minute = 7 * DAY;

impl Model {
    pub(super) fn halt(&mut self, scope: Scope) -> Answer {
        if self.halts().contains(&scope) {
            return Answer::NothingToDo;
        }
        self.record(What::Halted(scope, None))
    }

    pub(super) fn re_enable(&mut self, scope: Scope, by: Name) -> Answer {
        let is_named = covers(&scope, by, "") && scope != Scope::All;
        let is_cause = |event: &Event| matches!(&event.what, What::Halted(it, agent) if *it == scope && *agent == Some(by));
        let since_lifted = self.since(|what| matches!(what, What::Lifted(it) if *it == scope));
        if is_named || since_lifted.iter().any(is_cause) || !self.halts().contains(&scope) {
            return Answer::Refused;
        }
        self.vote(Motion::Lift(scope.clone()), by, What::Lifted(scope))
    }

    pub(super) fn end_run(&mut self, run: String, by: Name) -> Answer {
        if run == standing_run(by) {
            return Answer::Refused;
        }
        if !self.remembers(&run) {
            return Answer::NothingToDo;
        }
        self.record(What::RunEnded(run))
    }

    pub(super) fn clear(&mut self, rule: Name, only: Option<Name>, _by: Name) -> Answer {
        let named = |key: &str| only.is_none_or(|only| only == key);
        let holds_something = match rule {
            "flaky" | "bounces" => CIRCUITS
                .iter()
                .any(|(of, key)| *of == rule && named(key) && self.has_failures(rule, key)),
            _ => self
                .runs()
                .iter()
                .any(|run| named(run) && !self.loop_steps(run).is_empty()),
        };
        if !holds_something {
            return Answer::NothingToDo;
        }
        self.record(What::Cleared { rule, only })
    }

    pub(super) fn activate(&mut self, terms: Terms, reset: Option<Name>, by: Name) -> Answer {
        let active = self.terms();
        if reset.is_some_and(|limit| limit != active.budget) {
            return Answer::Refused;
        }
        if terms == active && reset.is_none() {
            return Answer::NothingToDo;
        }
        let is_spent = self
            .totals()
            .keys()
            .any(|(limit, _)| limit == active.budget);
        if is_spent && !keeps_budget(active, terms) && reset.is_none() {
            return Answer::ResetNeeded(vec![active.budget.to_owned()]);
        }
        let act = What::Activated {
            terms,
            reset,
            is_change: terms != active,
        };
        self.vote(Motion::Activate(terms, reset), by, act)
    }

    pub(super) fn was_replaced(&self, terms: Terms) -> bool {
        let activates =
            |event: &Event| matches!(event.what, What::Activated { terms: it, .. } if it == terms);
        terms != self.terms() && self.history.iter().any(activates)
    }

    /// Whatever was written in the future counts as written now.
    pub(super) fn correct_clock(&mut self, by: Name) -> Answer {
        if self.now() == self.clock {
            return Answer::NothingToDo;
        }
        if self.is_clock_before_seal() {
            return Answer::Refused;
        }
        let answer = self.vote(Motion::CorrectClock, by, What::ClockCorrected);
        if answer == Answer::Done {
            self.note_what_cannot_come_back();
            for event in &mut self.history {
                event.at = event.at.min(self.clock);
            }
        }
        answer
    }

    /// Records `act` if this vote makes a quorum of different people, and otherwise the vote.
    pub(super) fn vote(&mut self, motion: Motion, by: Name, act: What) -> Answer {
        let round = self.since(|what| match (what, &motion) {
            (
                What::Activated {
                    is_change: true, ..
                },
                _,
            ) => true,
            (What::Activated { terms, reset, .. }, _) => motion == Motion::Activate(*terms, *reset),
            (What::ClockCorrected | What::Allowed(_), _) => motion == Motion::CorrectClock,
            (What::Lifted(lifted), Motion::Lift(scope)) => lifted == scope,
            (What::Approved(answered) | What::Rejected(answered), Motion::Approve(request)) => {
                answered == request
            }
            _ => false,
        });
        let voter = |event: &Event| match event.what {
            What::Voted(ref on, voter, clock)
                if *on == motion && self.now() < event.at + VOTE_LIFETIME =>
            {
                Some((voter, clock))
            }
            _ => None,
        };
        let mut voters: Vec<(Name, Minute)> = Vec::new();
        for (name, clock) in round.iter().filter_map(voter) {
            voters.retain(|(earlier, _)| !is_same_person(earlier, name));
            voters.push((name, clock));
        }
        if motion == Motion::CorrectClock {
            // Only those count who voted for no later time, and anyone may vote again.
            voters.retain(|(name, clock)| {
                *clock <= self.clock + MAX_LAG && !is_same_person(name, by)
            });
        }
        if voters.iter().any(|(voter, _)| is_same_person(voter, by)) {
            return Answer::Refused;
        }
        if voters.len() + 1 >= self.terms().quorum {
            return self.record(act);
        }
        self.record(What::Voted(motion, by, self.clock));
        Answer::ShortOfQuorum
    }
}

pub(super) fn is_same_person(one: &str, other: &str) -> bool {
    one.eq_ignore_ascii_case(other)
}
