//! Finds entries in a long ledger without reading it.

use std::fmt;
use std::ops::Range;

use vsl_judge::history::{Event, Indexed, UnreadExcerpt};
use vsl_judge::model::Error;
use vsl_judge::state::State;
use vsl_ledger::seal::Excerpt;
use vsl_ledger::values::Ranges;
use vsl_ledger::{Cursor, Entry};

use crate::cache::StateCache;
use crate::engine::Entries;

/// A shorter ledger is read whole. That is as quick, and checks every link of its chain.
const LEAST_ENTRIES: u64 = 2048;

/// The index that a ledger's writers keep in its store's pages; see
/// [`Reader::index`](crate::Reader::index).
///
/// It believes their word for the chain up to the last save, and checks only the entries that it reads.
pub struct Index {
    cache: Box<StateCache>,
    live: Range<u64>,
}

impl Index {
    pub(super) fn of(mut cache: StateCache) -> Result<Option<Self>, Error> {
        if cache.paged_entries() < LEAST_ENTRIES {
            return Ok(None);
        }
        let live = cache.read(|_, it| it.cursor().archived()..it.cursor().entries())?;
        let mut index = Self {
            cache: Box::new(cache),
            live,
        };
        Ok(index.ask(|_| ()).is_ok().then_some(index))
    }

    /// The sequences of the entries that were there when it was opened, less those archived.
    pub fn live(&self) -> Range<u64> {
        self.live.clone()
    }

    /// Those of a run, and perhaps a few others.
    pub fn run(&mut self, run: &str) -> Result<Ranges, Error> {
        Ok(self.ask(|it| it.run(run))?.within(&self.live().into()))
    }

    /// The same for a decision or a request.
    pub fn decision(&mut self, id: &str) -> Result<Ranges, Error> {
        Ok(self.ask(|it| it.decision(id))?.within(&self.live().into()))
    }

    /// Visits what these `entries` tell of, in order.
    pub fn events(
        &mut self,
        entries: &Ranges,
        visit: impl FnMut(Event, &Entry),
    ) -> Result<(), Error> {
        let chosen = self.ask(|it| it.choose(entries.clone()))?;
        chosen.events(&Entries(self.cache.ledger()), visit)
    }

    /// What a receipt for a decision takes; `None` if the ledger must be read for that.
    pub fn excerpt(&mut self, decision_id: &str) -> Result<Option<Excerpt>, Error> {
        let unread =
            (self.cache).read(|state, it| unread_excerpt(decision_id, state, it.cursor()))?;
        unread.map_or(Ok(None), |it| it.read(&Entries(self.cache.ledger())))
    }

    fn ask<T>(&mut self, ask: impl Fn(Indexed<'_>) -> T) -> Result<T, Error> {
        let answer =
            (self.cache).read(|state, it| Indexed::of(state, it.cursor().entries()).map(&ask))?;
        answer.ok_or_else(|| {
            Error::Refused("the ledger's index could not be read; try again".to_owned())
        })
    }
}

/// For a `state` that has folded up to `cursor`.
pub(crate) fn unread_excerpt(
    decision_id: &str,
    state: &State,
    cursor: Cursor,
) -> Option<UnreadExcerpt> {
    let first_live = cursor.archived().max(state.archived().0);
    let is_long = cursor.entries().saturating_sub(first_live) >= LEAST_ENTRIES;
    let index = Indexed::of(state, cursor.entries()).filter(|_| is_long)?;
    index.unread_excerpt(decision_id, cursor.origin()?, first_live)
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Index").field("live", &self.live)).finish_non_exhaustive()
    }
}
