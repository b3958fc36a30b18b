//! The entries that a replay has passed, among which an outcome, a child or a retry names a decision.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Arc;

use vsl_judge::model::Error;
use vsl_judge::record::LookBack;
use vsl_ledger::store::Store;
use vsl_ledger::{Entry, Ledger};

/// How much of the ledger is kept in memory. Older decisions are looked up in the store.
const MAX_RECENT_BYTES: usize = 16 << 20;

pub(crate) struct Earlier {
    /// The latest entries, with no gaps.
    recent: VecDeque<Entry>,
    recent_bytes: usize,
    /// The sequence of the entry in hand, while there are none.
    next: u64,
    ledger: RefCell<Ledger>,
}

impl Earlier {
    pub(crate) fn new(store: Arc<dyn Store>) -> Self {
        Self {
            recent: VecDeque::new(),
            recent_bytes: 0,
            next: 0,
            ledger: RefCell::new(Ledger::new(store)),
        }
    }

    /// Notes where the entries start, which is after a seal if there is one.
    pub(crate) fn start_at(&mut self, first: &Entry) {
        self.next = first.sequence();
    }

    pub(crate) fn push(&mut self, entry: &Entry) {
        self.recent_bytes += entry.json().len();
        self.recent.push_back(entry.clone());
        while self.recent_bytes > MAX_RECENT_BYTES && self.recent.len() > 1 {
            self.recent_bytes -= self.recent.pop_front().map_or(0, |old| old.json().len());
        }
    }
}

impl LookBack for Earlier {
    fn look_back(
        &self,
        from: u64,
        visit: &mut dyn FnMut(&Entry) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let first = self.recent.front().map_or(self.next, Entry::sequence);
        if let Some(skip) = from.checked_sub(first) {
            let skip = usize::try_from(skip).unwrap_or(usize::MAX);
            let _ = (self.recent.range(skip.min(self.recent.len())..)).try_for_each(visit);
            return Ok(());
        }
        let (mut ledger, end) = (self.ledger.borrow_mut(), first + self.recent.len() as u64);
        if ledger.cursor().entries() < end {
            match ledger.catch_up(|_| {}) {
                // The replay reports a break when it gets there.
                Ok(()) | Err(vsl_ledger::Error::Broken(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        let visit = |entry: &Entry| {
            if entry.sequence() < end {
                visit(entry)
            } else {
                ControlFlow::Break(())
            }
        };
        Ok(ledger.look_back(from, visit).map(drop)?)
    }
}
