//! What has been charged within a window.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{Amount, Timestamp, Window};

/// The sum of the charges in a [`Window`]. Pass the same window to every call.
///
/// It holds one bucket for a calendar window and at most 101 for a rolling one, however many
/// charges there are. A time before the latest charge is read as the time of that charge, so a
/// clock that goes back frees nothing.
///
/// [`reserve`](Self::reserve) checks and charges in one step. A caller that must record the charge
/// elsewhere first asks [`retry_after`](Self::retry_after), then calls [`charge`](Self::charge)
/// and later [`settle`](Self::settle).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Total {
    /// Oldest first.
    #[serde(deserialize_with = "ordered_buckets")]
    buckets: Vec<Bucket>,
}

impl Total {
    /// Charges `amount` if the total would then be at most `max`. A refusal changes nothing.
    pub fn reserve(
        &mut self,
        window: Window,
        now: Timestamp,
        amount: Amount,
        max: Amount,
    ) -> Result<Reservation, OverLimit> {
        let retry_after = self.retry_after(window, now, amount, max);
        if retry_after != Some(Duration::ZERO) {
            let used = self.used(window, now);
            return Err(OverLimit {
                used,
                amount,
                max,
                retry_after,
            });
        }
        let at = self.no_earlier_than_latest(now);
        self.charge(window, at, amount);
        Ok(Reservation { window, at, amount })
    }

    /// The sum of the charges that count at `now`.
    pub fn used(&self, window: Window, now: Timestamp) -> Amount {
        self.counting(window, now)
            .fold(Amount::ZERO, |sum, bucket| sum.saturating_add(bucket.sum))
    }

    /// Whether no charge counts any more, not even one of zero that may yet be settled. Such a
    /// total can be dropped.
    pub fn has_lapsed(&self, window: Window, now: Timestamp) -> bool {
        self.counting(window, now).next().is_none()
    }

    /// When it will [have lapsed](Self::has_lapsed) if nothing is charged; `None` if never.
    pub fn lapses(&self, window: Window) -> Option<Timestamp> {
        let latest = self.buckets.last().map(|bucket| bucket.latest);
        latest.map_or(Some(Timestamp::default()), |it| window.lapse(it))
    }

    /// How long until `amount` fits under `max` if nothing else changes: zero if it fits now, and
    /// `None` if it never will. Landing exactly on `max` fits.
    pub fn retry_after(
        &self,
        window: Window,
        now: Timestamp,
        amount: Amount,
        max: Amount,
    ) -> Option<Duration> {
        let fits = |sum| sum <= max && sum < Amount::SATURATED;
        if !fits(amount) {
            return None;
        }
        let mut sum = amount;
        for bucket in self.counting(window, now) {
            sum = sum.saturating_add(bucket.sum);
            if !fits(sum) {
                return Some(window.lapse(bucket.latest)?.saturating_since(now));
            }
        }
        Some(Duration::ZERO)
    }

    /// Adds `amount`, with no check.
    pub fn charge(&mut self, window: Window, at: Timestamp, amount: Amount) {
        let at = self.no_earlier_than_latest(at);
        self.adjust(window, at, |sum| sum.saturating_add(amount));
    }

    /// Replaces the amount `reserved`, charged at `reserved_at`, with `actual`. Call it at most once
    /// for each charge.
    ///
    /// The cost counts in the period of the reservation, and so not at all if that has lapsed. It
    /// may take the total over its maximum, since it has already been spent.
    pub fn settle(
        &mut self,
        window: Window,
        reserved_at: Timestamp,
        reserved: Amount,
        actual: Amount,
    ) {
        self.adjust(window, reserved_at, |sum| {
            sum.saturating_sub(reserved.saturating_sub(actual))
                .saturating_add(actual.saturating_sub(reserved))
        });
    }

    /// The buckets that count at `now`, newest first.
    fn counting(&self, window: Window, now: Timestamp) -> impl Iterator<Item = &Bucket> {
        let now = self.no_earlier_than_latest(now);
        let newest_first = self.buckets.iter().rev();
        newest_first.take_while(move |bucket| bucket.counts(window, now))
    }

    /// Changes the sum of the bucket for `at`, then drops the buckets that have lapsed.
    fn adjust(&mut self, window: Window, at: Timestamp, change: impl FnOnce(Amount) -> Amount) {
        let number = window.bucket(at);
        // Taking the last match keeps the order even if earlier calls passed another window.
        let index = self
            .buckets
            .partition_point(|bucket| window.bucket(bucket.latest) <= number);
        match self.buckets.iter_mut().take(index).next_back() {
            Some(bucket) if window.bucket(bucket.latest) == number => {
                bucket.latest = bucket.latest.max(at);
                // The true sum of a saturated bucket is unknown, so nothing may be taken off it.
                if bucket.sum < Amount::SATURATED {
                    bucket.sum = change(bucket.sum);
                }
            }
            _ => self.buckets.insert(
                index,
                Bucket {
                    latest: at,
                    sum: change(Amount::ZERO),
                },
            ),
        }
        let now = self.no_earlier_than_latest(at);
        let lapsed = self
            .buckets
            .partition_point(|bucket| !bucket.counts(window, now));
        self.buckets.drain(..lapsed);
    }

    fn no_earlier_than_latest(&self, time: Timestamp) -> Timestamp {
        self.buckets
            .last()
            .map_or(time, |bucket| bucket.latest.max(time))
    }
}

/// An estimate that has been charged. If it is dropped, the estimate stays charged.
///
/// Settling consumes it, so an outcome cannot count twice:
///
/// ```compile_fail,E0382
/// # use vsl_limits::{Amount, Reservation, Total};
/// fn settle_twice(total: &mut Total, reservation: Reservation) {
///     reservation.settle(total, Amount::ZERO);
///     reservation.settle(total, Amount::ZERO);
/// }
/// ```
#[derive(Debug)]
#[must_use = "the estimate stays charged unless the reservation is settled"]
pub struct Reservation {
    window: Window,
    at: Timestamp,
    amount: Amount,
}

impl Reservation {
    /// Replaces the estimate with `actual`, in the total that made this reservation.
    pub fn settle(self, total: &mut Total, actual: Amount) {
        total.settle(self.window, self.at, self.amount, actual);
    }
}

/// The amount does not fit under the maximum.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{amount} does not fit: {used} of {max} is used")]
pub struct OverLimit {
    used: Amount,
    amount: Amount,
    max: Amount,
    retry_after: Option<Duration>,
}

impl OverLimit {
    /// How long until the amount fits if nothing else changes, or `None` if it never will.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }
}

/// Charges that lapse together, when the latest of them does. Serialised as a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(Timestamp, Amount)", into = "(Timestamp, Amount)")]
struct Bucket {
    latest: Timestamp,
    sum: Amount,
}

impl Bucket {
    fn counts(&self, window: Window, now: Timestamp) -> bool {
        window.lapse(self.latest).is_none_or(|lapse| now < lapse)
    }
}

impl From<(Timestamp, Amount)> for Bucket {
    fn from((latest, sum): (Timestamp, Amount)) -> Self {
        Self { latest, sum }
    }
}

impl From<Bucket> for (Timestamp, Amount) {
    fn from(bucket: Bucket) -> Self {
        (bucket.latest, bucket.sum)
    }
}

/// Refuses buckets that are out of order, because a lapsed one would hide those before it.
fn ordered_buckets<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Bucket>, D::Error> {
    let buckets = Vec::<Bucket>::deserialize(deserializer)?;
    if !buckets.is_sorted_by_key(|bucket| bucket.latest) {
        return Err(de::Error::custom("a total's charges are out of order"));
    }
    Ok(buckets)
}
