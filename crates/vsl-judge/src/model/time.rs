//! The forms that a time takes in an entry and in a view.

use std::time::Duration;

use vsl_limits::Timestamp;

/// How far a writer's clock may lag the ledger before its windows and expiries mean nothing.
pub(crate) const MAX_CLOCK_LAG: Duration = Duration::from_mins(5);

/// An entry's timestamp. It is exact to the microsecond for the next two centuries.
#[expect(clippy::cast_precision_loss)]
pub fn to_seconds(time: Timestamp) -> f64 {
    time.as_micros() as f64 / 1e6
}

/// The time of an entry's timestamp.
#[expect(
    clippy::cast_possible_truncation,
    reason = "the cast saturates, and takes NaN for 0"
)]
pub fn from_seconds(seconds: f64) -> Timestamp {
    Timestamp::from_micros((seconds * 1e6).round() as i64)
}

/// A time as people read it.
pub(crate) mod as_text {
    use serde::de::Error as _;
    use serde::{Deserialize, Deserializer, Serializer};
    use vsl_limits::Timestamp;

    #[expect(
        clippy::trivially_copy_pass_by_ref,
        reason = "serde passes a reference"
    )]
    pub(crate) fn serialize<S: Serializer>(time: &Timestamp, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(time)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Timestamp, D::Error> {
        String::deserialize(from)?.parse().map_err(D::Error::custom)
    }
}
