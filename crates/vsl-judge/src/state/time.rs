//! The ledger's time, which moves forward except by an authorised correction.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use vsl_ledger::Entry;
use vsl_limits::Timestamp;

use crate::model::from_seconds;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LedgerTime {
    pub(super) now: Timestamp,
    /// By sequence: no earlier entry counts as later than this.
    corrections: BTreeMap<u64, Timestamp>,
    /// A correction was met that the entries before it were folded without. Their windows may
    /// have lapsed too soon, and only folding them again brings those charges back.
    #[serde(skip)]
    pub(super) needs_refold: bool,
}

impl LedgerTime {
    /// When the entry with `sequence`, which says `stated`, counts as written.
    pub(crate) fn corrected(&self, sequence: u64, stated: Timestamp) -> Timestamp {
        self.corrections
            .range(sequence..)
            .map(|(_, time)| *time)
            .fold(stated, Timestamp::min)
    }

    /// Whether a correction has dated `entry` back. A grant or token that it gave is then void, since
    /// nobody knows when its lifetime began.
    pub(crate) fn is_redated(&self, entry: &Entry) -> bool {
        let stated = from_seconds(entry.timestamp());
        self.corrected(entry.sequence(), stated) < stated
    }

    /// When `entry`, which comes next, counts as written.
    pub(crate) fn of(&self, entry: &Entry) -> Timestamp {
        self.now
            .max(self.corrected(entry.sequence(), from_seconds(entry.timestamp())))
    }

    /// The start of a fold that knows the corrections met so far.
    pub(crate) fn restarted(&self) -> Self {
        Self {
            corrections: self.corrections.clone(),
            ..Self::default()
        }
    }

    pub(crate) fn advance(&mut self, entry: &Entry) -> Timestamp {
        self.now = self.of(entry);
        self.now
    }

    pub(crate) fn correct(&mut self, sequence: u64, time: Timestamp) {
        self.needs_refold |= self.corrections.insert(sequence, time).is_none();
    }
}
