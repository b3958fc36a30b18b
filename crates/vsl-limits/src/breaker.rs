//! A circuit breaker with one probe.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{ConfigError, Timestamp};

/// Stops calls after consecutive failures, then lets one through to see whether they may resume.
///
/// ```
/// use std::time::Duration;
/// use vsl_limits::{Admission, Breaker, BreakerConfig, Report, Timestamp};
///
/// let cooldown = Duration::from_secs(30);
/// let config = BreakerConfig::new(1, cooldown)?;
/// let (mut breaker, now) = (Breaker::default(), Timestamp::default());
///
/// breaker.record(config, now, 1, Report::Failure);
/// assert_eq!(breaker.admit(config, now), Admission::Open { retry_after: cooldown });
///
/// let later = now.saturating_add(cooldown);
/// assert_eq!(breaker.admit(config, later), Admission::Probe);
/// breaker.start_probe(2, later);
/// breaker.record(config, later, 2, Report::Success);
/// assert_eq!(breaker.admit(config, later), Admission::Closed);
/// # Ok::<(), vsl_limits::ConfigError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breaker {
    failures: u32,
    last_failure: Option<Timestamp>,
    open: bool,
    probe: Option<Probe>,
}

impl Breaker {
    /// Whether a call may run at `now`.
    ///
    /// The cooldown runs from the last failure. A probe that never reports gives up its place
    /// after the cooldown or 60 seconds, whichever is longer.
    pub fn admit(&self, config: BreakerConfig, now: Timestamp) -> Admission {
        if !self.open {
            return Admission::Closed;
        }
        let probe_timeout = config.cooldown.max(MIN_PROBE_TIMEOUT);
        let cooled = self
            .last_failure
            .map(|at| at.saturating_add(config.cooldown));
        let abandoned = self
            .probe
            .map(|probe| probe.started.saturating_add(probe_timeout));
        match cooled.max(abandoned) {
            Some(until) if now < until => Admission::Open {
                retry_after: until.saturating_since(now),
            },
            _ => Admission::Probe,
        }
    }

    /// Makes the call `id` the probe, after [`Admission::Probe`]. A closed breaker ignores this.
    pub fn start_probe(&mut self, id: u64, now: Timestamp) {
        if self.open {
            self.probe = Some(Probe { id, started: now });
        }
    }

    /// Takes the outcome of the call `id`.
    ///
    /// While the breaker is open, only the current probe's success closes it, and the failure of
    /// any call starts the cooldown again.
    pub fn record(&mut self, config: BreakerConfig, now: Timestamp, id: u64, report: Report) {
        let probe = self.probe.take_if(|probe| probe.id == id);
        match report {
            Report::Success if probe.is_some() || !self.open => *self = Self::default(),
            Report::Success | Report::Ignored => {}
            Report::Failure => {
                self.failures = self.failures.saturating_add(1);
                self.open |= self.failures >= config.failures;
                // A clock that went back must not shorten the cooldown.
                let now = probe.map_or(now, |probe| probe.started.max(now));
                self.last_failure = self.last_failure.max(Some(now));
            }
        }
    }

    /// Whether it equals a new breaker, and so need not be kept.
    pub fn is_clear(&self) -> bool {
        *self == Self::default()
    }

    /// Whether it has opened, and no probe has succeeded since.
    pub fn is_open(&self) -> bool {
        self.open
    }

    /// How many consecutive failures it has counted.
    pub fn failures(&self) -> u32 {
        self.failures
    }
}

/// When a [`Breaker`] opens, and for how long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedConfig")]
pub struct BreakerConfig {
    failures: u32,
    cooldown: Duration,
}

impl BreakerConfig {
    /// Opens after `failures` consecutive failures, for `cooldown`. Neither may be zero.
    pub fn new(failures: u32, cooldown: Duration) -> Result<Self, ConfigError> {
        if failures == 0 {
            return Err(ConfigError::ZeroFailures);
        }
        if cooldown.is_zero() {
            return Err(ConfigError::ZeroCooldown);
        }
        Ok(Self { failures, cooldown })
    }

    /// How many consecutive failures open the breaker.
    pub fn failures(self) -> u32 {
        self.failures
    }

    /// How long after the last failure a probe may run.
    pub fn cooldown(self) -> Duration {
        self.cooldown
    }
}

/// A breaker's answer to whether a call may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Admission {
    /// It may.
    Closed,
    /// It may, as the one probe: call [`Breaker::start_probe`] before running it.
    Probe,
    /// It may not.
    Open {
        /// How long until a probe may run, if no call reports meanwhile.
        retry_after: Duration,
    },
}

/// How a call ended, as far as a breaker is concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Report {
    /// It worked.
    Success,
    /// It failed in a way that counts.
    Failure,
    /// It says nothing of the service's health, as with a bad request. A probe gives up its place.
    Ignored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Probe {
    id: u64,
    started: Timestamp,
}

#[derive(Deserialize)]
struct UncheckedConfig {
    failures: u32,
    cooldown: Duration,
}

impl TryFrom<UncheckedConfig> for BreakerConfig {
    type Error = ConfigError;

    fn try_from(config: UncheckedConfig) -> Result<Self, ConfigError> {
        Self::new(config.failures, config.cooldown)
    }
}

/// The least time to wait for a probe, so that a short cooldown does not start a second one.
const MIN_PROBE_TIMEOUT: Duration = Duration::from_mins(1);
