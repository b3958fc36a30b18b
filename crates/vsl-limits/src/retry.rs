//! One allowance of retries for a whole task.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Counts the retries of one task. Layers that share it cannot multiply each other's retries.
///
/// Only retries draw on it: the first call needs no leave, even when no retries are allowed.
///
/// ```
/// use std::time::Duration;
/// use vsl_limits::{RetryBudget, RetryConfig};
///
/// let config = RetryConfig::new(1);
/// let mut budget = RetryBudget::default();
/// let random = 0x9e37_79b9; // From any generator.
/// let retry_after = Some(Duration::from_secs(20));
///
/// assert_eq!(budget.retry(config, random, retry_after), retry_after);
/// assert_eq!(budget.retry(config, random, None), None);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RetryBudget {
    used: u32,
}

impl RetryBudget {
    /// Takes one retry and says how long to wait before it, or returns `None` if none is left.
    ///
    /// `random`, drawn evenly from all of `u32`, picks a wait from half the backoff to all of it.
    /// The wait is never less than the server's `retry_after`, even if that is above the longest
    /// backoff.
    #[must_use = "`None` means that the call must not be retried"]
    pub fn retry(
        &mut self,
        config: RetryConfig,
        random: u32,
        retry_after: Option<Duration>,
    ) -> Option<Duration> {
        if self.remaining(config) == 0 {
            return None;
        }
        let backoff = config.backoff(self.used);
        self.used += 1;
        // A duration has under 2^94 nanoseconds, so the product fits; the share is at most half.
        let jitter =
            (backoff / 2).as_nanos() * u128::from(u32::MAX - random) / u128::from(u32::MAX);
        let wait = backoff.saturating_sub(Duration::from_nanos_u128(jitter));
        Some(wait.max(retry_after.unwrap_or_default()))
    }

    /// How many retries are left.
    pub fn remaining(&self, config: RetryConfig) -> u32 {
        config.retries.saturating_sub(self.used)
    }
}

/// How many retries a [`RetryBudget`] allows, and how far apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RetryConfig {
    retries: u32,
    first_backoff: Duration,
    longest_backoff: Duration,
}

impl RetryConfig {
    /// Allows `retries` after the first call, with a backoff that doubles from 1 second up to 30.
    pub const fn new(retries: u32) -> Self {
        Self {
            retries,
            first_backoff: Duration::from_secs(1),
            longest_backoff: Duration::from_secs(30),
        }
    }

    /// Makes the backoff start at `first` and double with each retry, never exceeding `longest`.
    #[must_use]
    pub const fn with_backoff(self, first: Duration, longest: Duration) -> Self {
        Self {
            first_backoff: first,
            longest_backoff: longest,
            ..self
        }
    }

    fn backoff(self, earlier_retries: u32) -> Duration {
        let factor = 2_u128.saturating_pow(earlier_retries);
        let nanos = self.first_backoff.as_nanos().saturating_mul(factor);
        Duration::from_nanos_u128(nanos.min(self.longest_backoff.as_nanos()))
    }
}
