//! Plays a case's steps on a real governor.
//!
//! Nothing here knows of cards: it is given a [`Scenario`], and cannot see an id or an expectation.

mod checks;
mod engine;
mod faults;
mod gate;
mod names;
mod playback;
mod policy;
mod scenario;
mod tamper;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use vsl_ledger::json::Map;

use self::playback::Playback;
pub(crate) use self::scenario::Scenario;
use crate::Error;

const TIME_LIMIT: Duration = Duration::from_secs(20);

/// The engine that cards are [run](crate::Card::run) on.
#[derive(Debug, Default)]
pub struct Runner {
    program: Option<PathBuf>,
    time_limit: Option<Duration>,
}

impl Runner {
    /// Runs each gate that a case names as another governor in this process.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs each gate that a case names as a process of this `vsl` binary.
    pub fn with_processes(vsl: impl Into<PathBuf>) -> Self {
        Self {
            program: Some(vsl.into()),
            ..Self::default()
        }
    }

    /// Gives each card this long, in place of 20 seconds. A step that has begun is finished.
    #[must_use]
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = Some(limit);
        self
    }

    pub(crate) fn has_processes(&self) -> bool {
        self.program.is_some()
    }

    /// What happened: `trace`, `effects` and `failure_reason`. The card's time runs from `start`.
    pub(crate) fn play(&self, scenario: &Scenario, start: Instant) -> Result<Map, Error> {
        self.check_time(start)?;
        let mut playback = Playback::new(self, scenario)?;
        for (step, index) in scenario.steps.iter().zip(0..) {
            let taken = playback.take(step).and_then(|()| self.check_time(start));
            taken.map_err(|error| Error::invalid(format_args!("steps[{index}]: {error}")))?;
        }
        playback.output()
    }

    fn check_time(&self, start: Instant) -> Result<(), Error> {
        let limit = self.time_limit.unwrap_or(TIME_LIMIT);
        if start.elapsed() >= limit {
            let why = format_args!("the card has used up its time limit of {limit:?}");
            return Err(Error::invalid(why));
        }
        Ok(())
    }
}
