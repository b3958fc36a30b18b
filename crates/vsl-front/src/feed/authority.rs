//! Whether an order had authority, which only a fold can tell.

use std::collections::BTreeMap;
use std::sync::Arc;

use vsl_governor::history::{Event, Happening, History, Participant};
use vsl_governor::{Error, Reader};
use vsl_ledger::store::Store;
use vsl_ledger::{Checkpoint, Ledger};

use super::{STRETCH_ENTRIES, overtaken};

pub(super) struct Authority {
    store: Arc<dyn Store>,
    reader: Arc<Reader>,
    /// Only for a ledger that has no index. It is kept, so that each entry is folded once.
    fold: Option<Fold>,
}

struct Fold {
    view: Ledger,
    history: History,
    /// By sequence, what it made of the orders that may yet be asked about.
    orders: BTreeMap<u64, (Checkpoint, Standing)>,
}

/// What a fold adds to an event. It holds no values.
#[derive(Clone)]
enum Standing {
    Applied(Vec<Participant>),
    Unauthorised(Happening),
}

impl Authority {
    pub(super) fn new(store: Arc<dyn Store>, reader: Arc<Reader>) -> Self {
        Self {
            store,
            reader,
            fold: None,
        }
    }

    /// Gives the `event` that the entry `at` claims, as a fold sees it.
    pub(super) fn check(&mut self, mut event: Event, at: Checkpoint) -> Result<Event, Error> {
        match (self.standing(at)?.ok_or_else(overtaken)?, &mut event.what) {
            (Standing::Applied(known), Happening::Note { people, .. }) => *people = known,
            (Standing::Applied(_), _) => {}
            (Standing::Unauthorised(claim), what) => *what = claim,
        }
        Ok(event)
    }

    fn standing(&mut self, at: Checkpoint) -> Result<Option<Standing>, Error> {
        let kept = self.fold.take();
        if let Some(mut index) = self.reader.index()? {
            let mut found = None;
            index.events(
                &(at.sequence()..at.sequence() + 1).into(),
                |event, entry| {
                    found = Standing::of(event).filter(|_| entry.checkpoint() == at);
                },
            )?;
            return Ok(found);
        }
        // The fold that was kept may have passed the entry, or be of a ledger that was replaced.
        if let Some(mut fold) = kept
            && let Ok(Some(found)) = fold.standing(at)
        {
            self.fold = Some(fold);
            return Ok(Some(found));
        }
        let mut fold = Fold {
            view: Ledger::new(Arc::clone(&self.store)),
            history: self.reader.history(),
            orders: BTreeMap::new(),
        };
        let found = fold.standing(at)?;
        self.fold = Some(fold);
        Ok(found)
    }
}

impl Fold {
    fn standing(&mut self, at: Checkpoint) -> Result<Option<Standing>, Error> {
        self.orders = self.orders.split_off(&at.sequence());
        let (mut is_at_end, mut fault) = (false, None);
        while !is_at_end && self.view.cursor().entries() <= at.sequence() {
            let read =
                self.view
                    .catch_up_by(STRETCH_ENTRIES, |entry| match self.history.event(entry) {
                        Ok(Some(event)) if entry.sequence() >= at.sequence() => {
                            let order = Standing::of(event).map(|it| (entry.checkpoint(), it));
                            self.orders.extend(order.map(|it| (entry.sequence(), it)));
                        }
                        Ok(_) => {}
                        Err(error) => fault = fault.take().or(Some(error)),
                    });
            fault.take().map_or(Ok(()), Err)?;
            // A break after the entry takes nothing from it.
            is_at_end = self.view.cursor().entries() > at.sequence() || read?;
        }
        let found = self.orders.get(&at.sequence()).filter(|it| it.0 == at);
        Ok(found.map(|it| it.1.clone()))
    }
}

impl Standing {
    fn of(event: Event) -> Option<Self> {
        match event.what {
            Happening::Note { people, .. } => Some(Self::Applied(people)),
            mut what @ Happening::Unauthorised { .. } => {
                if let Happening::Unauthorised { claim, .. } = &mut what {
                    claim.clear();
                }
                Some(Self::Unauthorised(what))
            }
            _ => None,
        }
    }
}
