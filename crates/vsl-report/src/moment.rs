//! The times that entries state, which may be anything.

use std::fmt;

use time::UtcDateTime;
use vsl_governor::Timestamp;
use vsl_ledger::Entry;

/// 1 January 2000. A clock that was never set says 1970.
const EARLIEST_PLAUSIBLE: i64 = 946_684_800;
const TOLERATED_LEAD: i64 = 24 * 60 * 60;

/// A time to the second, or a timestamp that is no date.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(Option<UtcDateTime>);

impl Moment {
    pub(crate) fn now() -> Self {
        Self(Some(UtcDateTime::now()))
    }

    /// The time, unless it is before the year 2000 or more than a day after `now`.
    pub(crate) fn plausible(self, now: Self) -> Option<UtcDateTime> {
        let plausible = EARLIEST_PLAUSIBLE..=now.0?.unix_timestamp() + TOLERATED_LEAD;
        self.0
            .filter(|time| plausible.contains(&time.unix_timestamp()))
    }

    #[expect(clippy::cast_possible_truncation, reason = "the cast saturates")]
    fn from_seconds(seconds: f64) -> Self {
        let time = UtcDateTime::from_unix_timestamp(seconds.floor() as i64);
        Self(
            time.ok()
                .filter(|time| !seconds.is_nan() && time.year() > 0),
        )
    }
}

impl From<Timestamp> for Moment {
    fn from(time: Timestamp) -> Self {
        Self(UtcDateTime::from_unix_timestamp(time.as_micros().div_euclid(1_000_000)).ok())
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(time) = self.0 else {
            return f.write_str("no valid time");
        };
        let (hour, minute, second) = time.as_hms();
        write!(f, "{} {hour:02}:{minute:02}:{second:02}", time.date())
    }
}

/// Where and when an entry stands.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) sequence: u64,
    pub(crate) time: Moment,
}

impl Place {
    pub(crate) fn of(entry: &Entry) -> Self {
        Self {
            sequence: entry.sequence(),
            time: Moment::from_seconds(entry.timestamp()),
        }
    }
}
