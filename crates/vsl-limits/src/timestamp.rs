//! The time that callers pass in.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time, datetime};
use serde::{Deserialize, Serialize};

pub(crate) const EPOCH: DateTime = datetime(1970, 1, 1, 0, 0, 0, 0);
const FROM_EPOCH: &str = "s from the Unix epoch";

/// An instant, in microseconds since the Unix epoch. Serialised as that integer.
///
/// It displays as RFC 3339 in UTC, to the second. Outside the years 0 to 9999, which RFC 3339
/// cannot write, it displays as a count of seconds.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Timestamp(i64);

impl Timestamp {
    /// The instant `micros` microseconds after the Unix epoch.
    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    /// Microseconds since the Unix epoch.
    pub const fn as_micros(self) -> i64 {
        self.0
    }

    /// The instant `duration` later, rounded up to a microsecond, or the last one there is.
    #[must_use]
    pub fn saturating_add(self, duration: Duration) -> Self {
        let micros = whole_micros(duration).unwrap_or(u64::MAX);
        Self(self.0.saturating_add_unsigned(micros))
    }

    /// The time since `earlier`, or zero if that is in fact later.
    pub fn saturating_since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.max(earlier.0).abs_diff(earlier.0))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        match time.duration_since(UNIX_EPOCH) {
            Ok(after) => Self(i64::try_from(after.as_micros()).unwrap_or(i64::MAX)),
            Err(before) => {
                let micros = whole_micros(before.duration()).unwrap_or(u64::MAX);
                Self(0_i64.saturating_sub_unsigned(micros))
            }
        }
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0.div_euclid(1_000_000);
        match EPOCH.checked_add(SignedDuration::from_secs(seconds)) {
            Ok(time) if time.year() >= 0 => f.pad(&format!("{time}Z")),
            _ => f.pad(&format!("{seconds}{FROM_EPOCH}")),
        }
    }
}

impl FromStr for Timestamp {
    type Err = ParseTimestampError;

    /// Reads RFC 3339, and whatever else a timestamp displays as.
    fn from_str(text: &str) -> Result<Self, ParseTimestampError> {
        let micros = match text.strip_suffix(FROM_EPOCH) {
            Some(seconds) => (seconds.parse().ok()).map(|it: i64| it.saturating_mul(1_000_000)),
            None => read_rfc_3339(text).and_then(|since| since.as_micros().try_into().ok()),
        };
        micros.map(Self).ok_or(ParseTimestampError)
    }
}

/// The text is no timestamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a time such as 2026-01-31T09:00:00Z")]
#[non_exhaustive]
pub struct ParseTimestampError;

/// Rounds up, so that no wait or window is cut short.
pub(crate) fn whole_micros(duration: Duration) -> Option<u64> {
    u64::try_from(duration.as_nanos().div_ceil(1000)).ok()
}

/// The time since the epoch. The shape is checked here because jiff's own parser takes much of
/// ISO 8601 too, and its instants stop a day short of the end of the year 9999.
fn read_rfc_3339(text: &str) -> Option<SignedDuration> {
    let is_like = |text: &str, shape: &str| {
        let digit_as_zero = |c: char| if c.is_ascii_digit() { '0' } else { c };
        text.chars().map(digit_as_zero).eq(shape.chars())
    };
    // The RFC allows other separators than `T`.
    let (date, clock, rest) = (text.get(..10)?, text.get(11..19)?, text.get(19..)?);
    let (fraction, zone) = rest.split_at_checked(rest.find(['Z', 'z', '+', '-'])?)?;
    let offset = match zone.split_at_checked(1)? {
        ("Z" | "z", "") => SignedDuration::ZERO,
        ("+", it) if is_like(it, "00:00") => Time::MIN.duration_until(it.parse().ok()?),
        ("-", it) if is_like(it, "00:00") => Time::MIN.duration_since(it.parse().ok()?),
        _ => return None,
    };
    let is_fraction =
        matches!(fraction.as_bytes(), [b'.', digits @ ..] if digits.iter().all(u8::is_ascii_digit));
    if !is_like(date, "0000-00-00")
        || !is_like(clock, "00:00:00")
        || !(is_fraction || fraction.is_empty())
    {
        return None;
    }
    let local: DateTime = format!("{date}T{clock}{fraction:.10}").parse().ok()?;
    if !clock.ends_with("60") {
        return local.duration_since(EPOCH).checked_sub(offset);
    }
    // A leap second ends a month in UTC, and reads as the last instant before it.
    let utc = local.checked_sub(offset).ok()?;
    let last = utc.date().last_of_month().to_datetime(Time::MAX);
    (utc.duration_until(last).as_secs() == 0).then(|| last.duration_since(EPOCH))
}
