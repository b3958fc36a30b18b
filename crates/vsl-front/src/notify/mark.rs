//! What is kept for one destination: its place in the ledger, and when to try again.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use vsl_governor::Digest;

use super::outlet::Cause;
use crate::feed::Place;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(5);
/// A receiver that asks for a longer pause gets this one.
const LONGEST_ASKED_PAUSE: Duration = Duration::from_hours(1);
const PAUSE_WHEN_GONE: Duration = Duration::from_hours(24);

/// After so many refusals of a message, word that it was missed is offered in its place.
const REFUSALS_TO_STAND_IN: u32 = 3;
/// The same for a receiver that only fails. That takes about two minutes.
const FAILURES_TO_STAND_IN: u32 = 8;
/// After so many refusals, it is passed over even if that word is refused too. That takes three days.
const REFUSALS_TO_GIVE_UP: u32 = 870;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Mark {
    pub(super) place: Place,
    /// How many notices of the entry in hand are dealt with.
    pub(super) told: usize,
    pub(super) tries: Tries,
}

/// Of the next notice. Every process goes by them, so a new one does not start afresh.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tries {
    begun: u32,
    refused: u32,
    failed: u32,
    /// In milliseconds since the Unix epoch.
    not_before: u64,
    /// Whether the receiver chose that time.
    was_asked: bool,
}

impl Mark {
    pub(super) fn at(place: Place) -> Self {
        Self {
            place,
            ..Self::default()
        }
    }

    /// `None` if `line` is damaged.
    pub(super) fn read(line: &[u8]) -> Option<Self> {
        let (digest, json) = str::from_utf8(line).ok()?.split_once(' ')?;
        (digest.parse() == Ok(Digest::of(json))).then(|| serde_json::from_str(json).ok())?
    }

    pub(super) fn line(&self) -> Vec<u8> {
        // Numbers and digests always have a JSON form.
        let json = serde_json::to_string(self).unwrap_or_default();
        format!("{} {json}", Digest::of(&json)).into_bytes()
    }
}

impl Tries {
    /// How long it is until the next try, unless that is due.
    pub(super) fn pause(&self) -> Option<Duration> {
        let left = Duration::from_millis(self.not_before.saturating_sub(millis_in(Duration::ZERO)));
        // A longer one comes from a clock that was wrong.
        (!left.is_zero() && left <= PAUSE_WHEN_GONE).then_some(left)
    }

    /// Makes the next try due, unless the receiver has asked for the pause.
    pub(super) fn hasten(&mut self) {
        if !self.was_asked {
            self.not_before = 0;
        }
    }

    /// A try counts before it is made. Otherwise a receiver that outlasts short-lived processes
    /// would hold up each of them.
    pub(super) fn begin(&mut self) {
        self.begun = self.begun.saturating_add(1);
        (self.not_before, self.was_asked) = (millis_in(self.backoff()), false);
    }

    /// Gives the pause until the next try.
    pub(super) fn fail(&mut self, cause: Cause) -> Duration {
        self.refused = self
            .refused
            .saturating_add((cause == Cause::Refused).into());
        self.failed = self.failed.saturating_add((cause == Cause::Failed).into());
        let pause = match cause {
            Cause::Busy(asked) => asked.clamp(FIRST_PAUSE, LONGEST_ASKED_PAUSE),
            Cause::Gone => PAUSE_WHEN_GONE,
            Cause::Receiver | Cause::Refused | Cause::Failed => self.backoff(),
        };
        (self.not_before, self.was_asked) = (millis_in(pause), matches!(cause, Cause::Busy(_)));
        pause
    }

    /// Whether the message itself seems to be what failed for this `cause`.
    pub(super) fn blame_message(&self, cause: Cause) -> bool {
        (cause == Cause::Refused && self.refused >= REFUSALS_TO_STAND_IN)
            || (cause == Cause::Failed && self.failed >= FAILURES_TO_STAND_IN)
    }

    pub(super) fn are_spent(&self) -> bool {
        self.refused >= REFUSALS_TO_GIVE_UP
    }

    fn backoff(&self) -> Duration {
        let factor = 2_u32.saturating_pow(self.begun.saturating_sub(1));
        FIRST_PAUSE.saturating_mul(factor).min(LONGEST_PAUSE)
    }
}

fn millis_in(pause: Duration) -> u64 {
    let now = SystemTime::now().duration_since(UNIX_EPOCH);
    u64::try_from((now.unwrap_or_default() + pause).as_millis()).unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How long a receiver that always fails for `cause` is tried, until `is_over`.
    fn time_until(cause: Cause, is_over: impl Fn(&Tries) -> bool) -> Duration {
        let (mut tries, mut time) = (Tries::default(), Duration::ZERO);
        while time < Duration::from_hours(1000) {
            tries.begin();
            let pause = tries.fail(cause);
            if is_over(&tries) {
                break;
            }
            time += pause;
        }
        time
    }

    #[test]
    fn only_a_message_that_is_itself_at_fault_is_ever_passed_over() {
        let blamed = |cause| time_until(cause, |it| it.blame_message(cause)).as_secs();
        let spent = |cause| time_until(cause, Tries::are_spent).as_secs() / 3600;
        assert_eq!((blamed(Cause::Refused), spent(Cause::Refused)), (3, 71));
        assert_eq!((blamed(Cause::Failed), spent(Cause::Failed)), (127, 1000));
        for cause in [Cause::Receiver, Cause::Gone, Cause::Busy(Duration::MAX)] {
            assert!(blamed(cause) / 3600 >= 1000 && spent(cause) >= 1000);
        }
    }

    #[test]
    fn a_pause_from_a_clock_that_ran_ahead_is_ignored() {
        let not_before = millis_in(PAUSE_WHEN_GONE * 2);
        let tries = Tries {
            not_before,
            ..Tries::default()
        };
        assert_eq!(tries.pause(), None);
    }
}
