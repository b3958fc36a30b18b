//! Durations and instants, as people type them.

use std::time::{Duration, SystemTime};

use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, civil};
use vsl_governor::Timestamp;

/// A day is 24 hours. Months and years, which differ in length, are refused.
pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    text.parse::<Span>()
        .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
        .and_then(Duration::try_from)
        .or(Err(
            "a duration is a number and a unit in lower case, as in 90s, 15m, 1h30m or 7d",
        ))
}

/// A duration before now, or a date or time, in UTC unless it gives an offset.
pub(crate) fn instant(text: &str) -> Result<Timestamp, &'static str> {
    if let Ok(ago) = duration(text) {
        let then = SystemTime::now().checked_sub(ago);
        return then.map(Into::into).ok_or("that is too long ago");
    }
    let in_utc = |_| TimeZone::UTC.to_timestamp(text.parse::<civil::DateTime>()?);
    text.parse::<jiff::Timestamp>()
        .or_else(in_utc)
        .map(|time| Timestamp::from_micros(time.as_microsecond()))
        .or(Err(
            "give a duration, a date or a time, as in 2h, 2026-05-31 or 2026-05-31T09:00:00+02:00",
        ))
}
