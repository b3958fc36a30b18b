//! What a row is found by, besides its key.

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_limits::Timestamp;

/// A mark that is made [of a value](Self::of) may be another value's too, so the row must be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Mark(pub(crate) Tag, pub(crate) u64);

/// What the number of a mark is. The number is 0 where this says nothing of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Tag {
    /// The minute by which rows lapse in order.
    Time,
    /// The same, for a run that lapses only if the policy asks for that.
    Restricts,
    /// Of the row's name in clear, and of its twin.
    Clear,
    Twin,
    /// Its name is not there in clear; is not there at all; was taken by a power cut.
    Erased,
    Hole,
    Void,
    /// Only the store's key can recognise something in it.
    Keyed,
    /// The sequence of a request that stands so.
    Pending,
    Approved,
    Rejected,
    /// Of a request's questions, and of its matter.
    Question,
    Matter,
    /// Of the agent that caused it.
    Agent,
    /// It is about a cluster.
    Cluster,
    /// How much it has of what a cap counts.
    Count,
}

impl Mark {
    pub(crate) fn of(tag: Tag, value: impl AsRef<[u8]>) -> Self {
        let start = Digest::of(value).as_bytes().first_chunk().copied();
        Self(tag, u64::from_be_bytes(start.unwrap_or_default()))
    }

    pub(crate) fn time(time: Timestamp) -> Self {
        Self(Tag::Time, minute(time))
    }

    pub(crate) fn flag(tag: Tag, is_set: bool) -> Option<Self> {
        is_set.then_some(Self(tag, 0))
    }
}

/// A row that is in steady use moves in its index only once a minute.
pub(crate) fn minute(time: Timestamp) -> u64 {
    u64::try_from(time.as_micros() / 60_000_000).unwrap_or_default()
}
