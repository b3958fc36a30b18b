//! A ledger's events after a place that can be saved. It knows nothing of what is done with them.

mod authority;
mod place;

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use vsl_governor::history::{Event, Happening};
use vsl_governor::{Error, Reader};
use vsl_ledger::store::{Store, StoreError};
use vsl_ledger::{Checkpoint, Cursor, Entry, Ledger};

use self::authority::Authority;
pub(crate) use self::place::Place;

/// How many entries are read at a time.
const STRETCH_ENTRIES: u64 = 512;

pub(crate) struct Feed {
    store: Arc<dyn Store>,
    authority: Authority,
}

/// What follows a place.
pub(crate) enum Scan {
    Read(Box<Stretch>),
    /// These entries were archived before they were read. The rest follow the new place.
    Archived(Range<u64>, Place),
    /// The ledger was replaced or rewritten. What it has gained since follows the new place.
    Replaced(Place),
}

/// Some entries that were read. It holds none of their values, which may yet be erased.
pub(crate) struct Stretch {
    view: Ledger,
    pub(crate) wanted: Vec<Checkpoint>,
    pub(crate) end: Place,
    pub(crate) is_last: bool,
}

impl Feed {
    /// `reader` is a view of the same `store`.
    pub(crate) fn new(store: Arc<dyn Store>, reader: Arc<Reader>) -> Self {
        Self {
            authority: Authority::new(Arc::clone(&store), reader),
            store,
        }
    }

    /// The place after the last entry.
    pub(crate) fn end(&self) -> Result<Place, Error> {
        let end = Cursor::at_end(&*self.store)?;
        Ok(end.map_or_else(Place::default, |(cursor, last)| Place::after(cursor, &last)))
    }

    /// Something cheap that changes with almost every write.
    pub(crate) fn tip(&self) -> Option<Checkpoint> {
        Checkpoint::kept_by(&*self.store).ok()?
    }

    /// Reads on from `place`. The entries that it `wants` are durable when this returns.
    pub(crate) fn scan(
        &self,
        place: &Place,
        wants: impl Fn(&Entry) -> bool,
    ) -> Result<Scan, Error> {
        let mut view = Ledger::new(Arc::clone(&self.store));
        view.seek(place.cursor);
        let (mut wanted, mut end, mut first, mut unmet) = (Vec::new(), *place, None, place.at);
        let read = view.catch_up_by(STRETCH_ENTRIES, |entry| {
            first = first.or(entry.is_first().then(|| entry.sequence()));
            unmet.take_if(|it| *it == entry.checkpoint());
            if place.precedes(entry) && wants(entry) {
                wanted.push(entry.checkpoint());
            }
            end.pass(entry);
        });
        let cursor = view.cursor();
        if let Some(first) = first.filter(|_| place.cursor.tip().is_some()) {
            let is_archived =
                cursor.origin() == place.cursor.origin() && first >= place.cursor.entries();
            return Ok(if is_archived {
                Scan::Archived(place.next()..first, place.archived(first))
            } else {
                Scan::Replaced(place.replaced())
            });
        }
        let is_last = match read {
            // What comes before a fault is still told, and the next scan meets the fault at once.
            Err(_) if cursor.tip() != place.cursor.tip() && unmet.is_none() => false,
            read => read?,
        };
        if unmet.is_some() {
            return Ok(Scan::Replaced(place.replaced()));
        }
        if !wanted.is_empty() {
            self.store.flush().map_err(vsl_ledger::Error::from)?;
        }
        Ok(Scan::Read(Box::new(Stretch {
            end: end.reached(cursor, is_last),
            view,
            wanted,
            is_last,
        })))
    }

    /// What a wanted entry tells of, with the values that it has now. An order that lacked
    /// authority is [`Happening::Unauthorised`].
    pub(crate) fn event(&mut self, of: &Stretch, at: Checkpoint) -> Result<Option<Event>, Error> {
        let read = |it: &Entry| ControlFlow::Break((it.checkpoint() == at).then(|| Event::of(it)));
        let found = of.view.look_back(at.sequence(), read)?.flatten();
        match found.ok_or_else(overtaken)? {
            Some(event) if matches!(event.what, Happening::Note { .. }) => {
                self.authority.check(event, at).map(Some)
            }
            event => Ok(event),
        }
    }
}

fn overtaken() -> Error {
    vsl_ledger::Error::from(StoreError::overtaken()).into()
}
