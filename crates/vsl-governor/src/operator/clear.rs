//! Clearing what is stuck. None of this touches a total.

use uuid::Uuid;
use vsl_ledger::GOVERNOR_IDENTITY;

use super::{check_not_agent, person};
use crate::engine::Session;
use crate::policy::outline::Memory;
use crate::record::{ClockCorrection, Forget, Forgotten, Record, Voter};
use crate::{Error, Governor, standing_run};

impl Governor {
    /// Forgets a run's facts and loops, and restarts its deadline. Its rejections and halts stay.
    /// For an agent's standing run, pass [`standing_run`]. Returns false, and writes nothing, if
    /// nothing is remembered of the run.
    pub fn end_run(&self, run: &str, by: &str) -> Result<bool, Error> {
        let (run, voter) = (run.to_owned(), person(by)?);
        check_not_agent(
            &voter,
            run.strip_prefix(&standing_run("")),
            "end the run of",
        )?;
        self.transact(move |session| {
            let is_known = session.state().runs.get(&run, session.now()).is_some();
            if is_known {
                session.forget(voter, Forgotten::Run(run))?;
            }
            Ok(is_known)
        })
    }

    /// Clears a loop rule or closes a breaker: everywhere, or `only` in one run or under one key.
    /// Returns false, and writes nothing, if there was nothing to clear.
    pub fn clear(&self, rule: &str, only: Option<&str>, by: &str) -> Result<bool, Error> {
        let (rule, only, voter) = (rule.to_owned(), only.map(str::to_owned), person(by)?);
        self.transact(move |session| {
            let state = session.state();
            let is_meant = |name: &String| only.as_ref().is_none_or(|only| only == name);
            let (is_held, what) = match state
                .policy
                .as_ref()
                .and_then(|policy| policy.memory(&rule))
            {
                Some(Memory::Loop { .. }) => {
                    let mut runs = state
                        .runs
                        .live(session.now())
                        .filter(|(name, _)| is_meant(name));
                    let is_held = runs.any(|(_, run)| {
                        run.loops.contains_key(&rule) || run.texts.contains_key(&rule)
                    });
                    (is_held, Forgotten::Loop { rule, run: only })
                }
                Some(Memory::Breaker { .. }) => {
                    let is_held = state
                        .counters
                        .breakers
                        .get(&rule)
                        .is_some_and(|circuits| circuits.keys.keys().any(is_meant));
                    (is_held, Forgotten::Breaker { rule, key: only })
                }
                Some(Memory::Limit { .. }) => {
                    return Err(Error::Refused(format!(
                        "{rule:?} is a limit, which only `vsl activate --reset` clears"
                    )));
                }
                None => {
                    return Err(Error::Refused(format!(
                        "the active policy has no loop or breaker named {rule:?}"
                    )));
                }
            };
            if is_held {
                session.forget(voter, what)?;
            }
            Ok(is_held)
        })
    }

    /// Brings the ledger's time back to this process's clock, after a writer's clock ran ahead.
    /// Whatever was written "in the future" counts as written now, and charges that seemed to
    /// lapse count again. Returns false, and writes nothing, if the ledger is not ahead.
    pub fn correct_clock(&self, by: &str) -> Result<bool, Error> {
        let by = vec![person(by)?];
        self.transact(move |session| {
            let is_ahead = session.own_clock() < session.now();
            if is_ahead {
                session.write_at(
                    session.own_clock(),
                    unprompted(&by),
                    &Record::Clock(ClockCorrection { by }),
                )?;
            }
            Ok(is_ahead)
        })
    }
}

impl Session<'_> {
    fn forget(&mut self, voter: Voter, what: Forgotten) -> Result<(), Error> {
        let by = vec![voter];
        self.write(unprompted(&by), &Record::Forget(Forget { by, what }))
    }
}

/// A transition that answers no entry. It names itself as its cause, because vsl-core's audit
/// takes one without a cause as the answer to every halt of its identity.
fn unprompted(by: &[Voter]) -> vsl_ledger::Draft {
    let id = Uuid::new_v4();
    Voter::transition(GOVERNOR_IDENTITY, by)
        .with_id(id)
        .caused_by(id.to_string())
}
