//! How far a ledger's events have been dealt with.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use vsl_governor::{Digest, Timestamp};
use vsl_ledger::{Checkpoint, Cursor, Entry};

/// It holds positions, hashes and times, and no values. The default is a ledger's start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Place {
    pub(super) cursor: Cursor,
    /// The entry in hand, which is in the stretch after the cursor. Those before it are dealt with.
    pub(crate) at: Option<Checkpoint>,
    /// Of the last entry that was passed, in seconds. It finds the place in a ledger that was replaced.
    time: f64,
    /// Until the ledger's end is reached, older entries are passed over.
    since: Option<f64>,
}

impl Place {
    /// Before the first entry from `time` on. Finding it takes reading the whole ledger.
    pub(crate) fn since(time: Timestamp) -> Self {
        Self::since_seconds(seconds(time))
    }

    /// The hash of its ledger's first entry, if any has been passed.
    pub(crate) fn origin(&self) -> Option<Digest> {
        self.cursor.origin()
    }

    pub(super) fn after(cursor: Cursor, last: &Entry) -> Self {
        Self {
            cursor,
            time: last.timestamp(),
            ..Self::default()
        }
    }

    /// The sequence of the first entry that is not dealt with.
    pub(super) fn next(&self) -> u64 {
        self.at.map_or(self.cursor.entries(), |it| it.sequence())
    }

    pub(super) fn precedes(&self, entry: &Entry) -> bool {
        entry.sequence() >= self.next() && self.since.is_none_or(|it| entry.timestamp() >= it)
    }

    pub(super) fn pass(&mut self, entry: &Entry) {
        self.time = entry.timestamp();
    }

    pub(super) fn reached(self, cursor: Cursor, is_end: bool) -> Self {
        Self {
            cursor,
            at: None,
            since: self.since.filter(|_| !is_end),
            ..self
        }
    }

    /// The same place, now that the ledger starts at the entry `first`.
    pub(super) fn archived(&self, first: u64) -> Self {
        Self {
            cursor: Cursor::default(),
            at: self.at.filter(|it| it.sequence() >= first),
            ..*self
        }
    }

    /// The nearest thing to it in another ledger.
    pub(super) fn replaced(&self) -> Self {
        let time = self.since.map_or(self.time, |it| it.max(self.time));
        // The last writer's clock may have run ahead.
        Self::since_seconds(time.min(seconds(SystemTime::now().into())))
    }

    fn since_seconds(time: f64) -> Self {
        Self {
            time,
            since: Some(time),
            ..Self::default()
        }
    }
}

#[expect(clippy::cast_precision_loss, reason = "exact until the year 2255")]
fn seconds(time: Timestamp) -> f64 {
    time.as_micros() as f64 / 1e6
}
