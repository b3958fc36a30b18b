//! A ledger that ends where it ended when the report began.

use std::cmp::Ordering;
use std::ops::ControlFlow;
use std::sync::Arc;

use vsl_ledger::store::{Line, Sidecar, Source, Store, StoreError, Transaction, Visit};
use vsl_ledger::values::Removal;

use crate::Error;

/// Hides later lines. It keeps no hashes, so the passes must still compare their tips.
#[derive(Clone, Debug)]
pub(crate) struct Pinned {
    store: Arc<dyn Store>,
    last: Option<LastLine>,
    /// The tip and the snapshot. They are read before the last line is found, so neither is past
    /// it.
    tip: Option<Vec<u8>>,
    snapshot: Option<Vec<u8>>,
}

#[derive(Clone, Debug)]
struct LastLine {
    position: u64,
    /// Its bytes, if no line feed ended it: the next writer may finish or replace such a line.
    unterminated: Option<Arc<[u8]>>,
}

impl Pinned {
    pub(crate) fn new(store: Box<dyn Store>) -> Result<Self, StoreError> {
        // A pipe fails this read. It could serve only one pass, and the next might wait for ever.
        store.read(1, &mut |_| ControlFlow::Break(()))?;
        let (tip, snapshot) = (store.load(Sidecar::Tip)?, store.load(Sidecar::Snapshot)?);
        let mut last = None;
        store.read(0, &mut |line| {
            last = Some(LastLine {
                position: line.position(),
                unterminated: (!line.is_terminated()).then(|| line.bytes().into()),
            });
            ControlFlow::Continue(())
        })?;
        Ok(Self {
            store: store.into(),
            last,
            tip,
            snapshot,
        })
    }

    /// Whether a hidden line takes values away.
    pub(crate) fn hides_a_removal(&self) -> Result<bool, StoreError> {
        let (end, mut is_found) = (self.last.as_ref().map_or(0, |it| it.position), false);
        self.store.read(end, &mut |line| {
            let entry = str::from_utf8(line.bytes())
                .ok()
                .and_then(|it| it.parse().ok());
            is_found |= line.position() > end && entry.is_some_and(|it| Removal::of(&it).is_some());
            ControlFlow::Continue(())
        })?;
        Ok(is_found)
    }
}

impl Source for Pinned {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        let Some(last) = self.last.as_ref().filter(|last| from <= last.position) else {
            return Ok(());
        };
        let mut is_complete = false;
        self.store.read(from, &mut |line| {
            match line.position().cmp(&last.position) {
                Ordering::Less if visit(line).is_continue() => return ControlFlow::Continue(()),
                Ordering::Less => is_complete = true,
                Ordering::Equal => {
                    let kept = last.unterminated.as_deref();
                    let kept = kept.map(|kept| Line::unterminated(last.position, kept).with(&line));
                    let _ = visit(kept.unwrap_or(line));
                    is_complete = true;
                }
                Ordering::Greater => {}
            }
            ControlFlow::Break(())
        })?;
        is_complete
            .then_some(())
            .ok_or_else(|| StoreError::new("cannot read the ledger again", Error::Changed))
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        match sidecar {
            Sidecar::Tip => Ok(self.tip.clone()),
            Sidecar::Snapshot => Ok(self.snapshot.clone()),
            Sidecar::Key => self.store.load(sidecar),
        }
    }
}

impl Store for Pinned {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        Err(StoreError::new(
            "cannot write the ledger",
            "a report only reads it",
        ))
    }
}
