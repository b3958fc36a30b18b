//! The times that entries state, which may be anything.

use std::fmt;
use std::time::SystemTime;

use jiff::SignedDuration;
use jiff::civil::{DateTime, datetime};
use vsl_governor::Timestamp;
use vsl_ledger::Entry;

pub(crate) const EPOCH: DateTime = datetime(1970, 1, 1, 0, 0, 0, 0);
/// A clock that was never set says 1970.
const EARLIEST_PLAUSIBLE_YEAR: i16 = 2000;
const TOLERATED_LEAD: SignedDuration = SignedDuration::from_hours(24);

/// A time to the second, or a timestamp that is no date.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(Option<DateTime>);

impl Moment {
    pub(crate) fn now() -> Self {
        Timestamp::from(SystemTime::now()).into()
    }

    /// The time, unless it is before the year 2000 or more than a day after `now`.
    pub(crate) fn plausible(self, now: Self) -> Option<DateTime> {
        let latest = now.0?.saturating_add(TOLERATED_LEAD);
        self.0
            .filter(|time| time.year() >= EARLIEST_PLAUSIBLE_YEAR && *time <= latest)
    }

    #[expect(clippy::cast_possible_truncation, reason = "the cast saturates")]
    fn from_seconds(seconds: f64) -> Self {
        let time = EPOCH.checked_add(SignedDuration::from_secs(seconds.floor() as i64));
        Self(
            time.ok()
                .filter(|time| !seconds.is_nan() && time.year() > 0),
        )
    }
}

impl From<Timestamp> for Moment {
    fn from(time: Timestamp) -> Self {
        let seconds = time.as_micros().div_euclid(1_000_000);
        Self(EPOCH.checked_add(SignedDuration::from_secs(seconds)).ok())
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(time) = self.0 else {
            return f.write_str("no valid time");
        };
        let (sign, year) = (if time.year() < 0 { "-" } else { "" }, time.year().abs());
        write!(f, "{sign}{year:04}-{}", time.strftime("%m-%d %H:%M:%S"))
    }
}

/// Where and when an entry stands.
#[derive(Clone, Copy)]
pub(crate) struct Stamp {
    pub(crate) sequence: u64,
    pub(crate) time: Moment,
}

impl Stamp {
    pub(crate) fn of(entry: &Entry) -> Self {
        Self {
            sequence: entry.sequence(),
            time: Moment::from_seconds(entry.timestamp()),
        }
    }
}
