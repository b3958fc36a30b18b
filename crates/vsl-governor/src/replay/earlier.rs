//! Finds the earlier decision that an outcome, a child or a retry names.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Arc;

use vsl_ledger::store::Store;
use vsl_ledger::{Entry, Error as LedgerError, Ledger};

use crate::Error;
use crate::decision_id::{self, Found};

/// How much of the ledger is kept in memory. Older decisions are looked up in the store.
const MAX_RECENT_BYTES: usize = 16 << 20;

pub(super) struct Earlier {
    /// The latest entries, with no gaps.
    recent: VecDeque<Entry>,
    recent_bytes: usize,
    ledger: Ledger,
}

impl Earlier {
    pub(super) fn new(store: Arc<dyn Store>) -> Self {
        Self {
            recent: VecDeque::new(),
            recent_bytes: 0,
            ledger: Ledger::new(store),
        }
    }

    pub(super) fn push(&mut self, entry: &Entry) {
        self.recent_bytes += entry.json().len();
        self.recent.push_back(entry.clone());
        while self.recent_bytes > MAX_RECENT_BYTES && self.recent.len() > 1 {
            self.recent_bytes -= self.recent.pop_front().map_or(0, |old| old.json().len());
        }
    }

    /// The decision with this id among the entries pushed so far.
    pub(super) fn find(&mut self, id: &str) -> Result<Option<Found>, Error> {
        let first = self.recent.front().map_or(0, Entry::sequence);
        let end = first + self.recent.len() as u64;
        let found = decision_id::find(id, |from, visit| {
            if let Some(skip) = from.checked_sub(first) {
                let skip = usize::try_from(skip)
                    .unwrap_or(usize::MAX)
                    .min(self.recent.len());
                return Ok(self
                    .recent
                    .range(skip..)
                    .find_map(|entry| visit(entry).break_value()));
            }
            if self.ledger.cursor().entries() < end {
                match self.ledger.catch_up(|_| {}) {
                    // The replay reports a break when it gets there.
                    Ok(()) | Err(LedgerError::Broken(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            self.ledger.look_back(from, |entry| {
                if entry.sequence() < end {
                    visit(entry)
                } else {
                    ControlFlow::Break(None)
                }
            })
        });
        Ok(found?)
    }
}
