//! How long a charge counts.

use std::fmt;
use std::num::NonZeroU64;
use std::time::Duration;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use crate::timestamp::{EPOCH, whole_micros};
use crate::{ConfigError, Timestamp};

/// How long a charge counts toward a [`Total`](crate::Total).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Window(Span);

impl Window {
    /// Charges never lapse. This is the default.
    pub const FOREVER: Self = Self(Span::Forever);
    /// Charges lapse at midnight UTC.
    pub const DAY: Self = Self(Span::Day);
    /// Charges lapse as Monday begins in UTC.
    pub const WEEK: Self = Self(Span::Week);
    /// Charges lapse as the next month begins in UTC.
    pub const MONTH: Self = Self(Span::Month);

    /// Each charge counts for at least `length`, and at most 1% longer.
    ///
    /// The length is rounded up to a microsecond. Charges in the same hundredth of the window
    /// share a bucket, and lapse with the last of them.
    pub fn rolling(length: Duration) -> Result<Self, ConfigError> {
        let micros = whole_micros(length).ok_or(ConfigError::WindowTooLong)?;
        let micros = NonZeroU64::new(micros).ok_or(ConfigError::ZeroWindow)?;
        Ok(Self(Span::RollingMicros(micros)))
    }

    /// Numbers the bucket that holds a charge made `at`. Later times never have lower numbers.
    pub(crate) fn bucket(self, at: Timestamp) -> i64 {
        let day = at.as_micros().div_euclid(DAY.cast_signed());
        // A calendar period is numbered by the day that follows it.
        match self.0 {
            Span::Forever => 0,
            Span::Day => day + 1,
            Span::Week => day + 7 - (day - FIRST_MONDAY).rem_euclid(7),
            Span::Month => day + days_to_next_month(day),
            Span::RollingMicros(length) => {
                let width = length.get().div_ceil(BUCKETS).cast_signed();
                at.as_micros().div_euclid(width)
            }
        }
    }

    /// The first instant at which a charge made `at` no longer counts, if there is one.
    pub(crate) fn lapse(self, at: Timestamp) -> Option<Timestamp> {
        let micros = match self.0 {
            Span::Forever => None,
            Span::Day | Span::Week | Span::Month => self.bucket(at).checked_mul(DAY.cast_signed()),
            Span::RollingMicros(length) => at.as_micros().checked_add_unsigned(length.get()),
        };
        micros.map(Timestamp::from_micros)
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Span::Forever => f.pad("for ever"),
            Span::Day => f.pad("day"),
            Span::Week => f.pad("week"),
            Span::Month => f.pad("month"),
            // "1d" would be mistaken for the calendar day.
            Span::RollingMicros(length) if length.get() == DAY => f.pad("24h"),
            Span::RollingMicros(length) => {
                let (size, unit) = UNITS
                    .into_iter()
                    .find(|&(size, _)| length.get().is_multiple_of(size))
                    .unwrap_or((1, "us"));
                f.pad(&format!("{}{unit}", length.get() / size))
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Span {
    #[default]
    Forever,
    Day,
    Week,
    Month,
    RollingMicros(NonZeroU64),
}

fn days_to_next_month(day: i64) -> i64 {
    // The calendar repeats every 400 years, which brings any day within jiff's range.
    let hours = day.rem_euclid(DAYS_IN_400_YEARS) * 24;
    let date = EPOCH.saturating_add(SignedDuration::from_hours(hours));
    i64::from(date.days_in_month() - date.day()) + 1
}

const BUCKETS: u64 = 100;
/// 5 January 1970, in days since the epoch.
const FIRST_MONDAY: i64 = 4;
const DAYS_IN_400_YEARS: i64 = 146_097;
const SECOND: u64 = 1_000_000;
const DAY: u64 = 86_400 * SECOND;
const UNITS: [(u64, &str); 5] = [
    (DAY, "d"),
    (3600 * SECOND, "h"),
    (60 * SECOND, "m"),
    (SECOND, "s"),
    (SECOND / 1000, "ms"),
];
