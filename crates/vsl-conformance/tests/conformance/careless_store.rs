//! A store that keeps values, seals and pages, with one flaw.

use std::collections::HashMap;
use std::sync::Arc;

use vsl_ledger::store::{Line, MemoryStore, Pages, Source, Store, StoreError, Transaction, Visit};
use vsl_ledger::values::Doomed;

use crate::careless_pages::CarelessPages;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lapse {
    GivesBareLines,
    CannotErase,
    ErasesNothing,
    ErasesBothParts,
    KeepsTheSnapshot,
    ArchivesNothing,
    HasOneStamp,
    KeepsOldPages,
    HidesTheHead,
    LosesWholeChanges,
}

pub(crate) fn opener(lapse: Lapse) -> impl FnMut(&str) -> Result<Careless, StoreError> {
    let mut ledgers = HashMap::new();
    let new = move || Careless(MemoryStore::new(), lapse, CarelessPages::new(lapse));
    move |name| Ok(ledgers.entry(name.to_owned()).or_insert_with(new).clone())
}

#[derive(Clone, Debug)]
pub(crate) struct Careless(MemoryStore, Lapse, CarelessPages);

impl Source for Careless {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.0.read(from, &mut |line| match self.1 {
            Lapse::GivesBareLines => visit(Line::new(line.position(), line.bytes())),
            _ => visit(line),
        })
    }
}

impl Store for Careless {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        self.0.begin()
    }

    fn load_snapshot(&self) -> Option<Vec<u8>> {
        (self.1 == Lapse::KeepsTheSnapshot).then(|| b"a snapshot".to_vec())
    }

    fn pages(&self) -> Option<Arc<dyn Pages>> {
        let lapses = [
            Lapse::KeepsOldPages,
            Lapse::HidesTheHead,
            Lapse::LosesWholeChanges,
        ];
        lapses
            .contains(&self.1)
            .then(|| Arc::new(self.2.clone()) as _)
    }

    fn seal_stamp(&self, _: u64) -> Option<String> {
        (self.1 == Lapse::HasOneStamp).then(String::new)
    }

    fn destroy(&self, doomed: &Doomed) -> Result<(), StoreError> {
        let mut doomed = doomed.clone();
        match self.1 {
            Lapse::CannotErase => return Err(StoreError::new("cannot erase", "it has no way to")),
            Lapse::ErasesNothing => doomed = Doomed::default(),
            Lapse::ErasesBothParts => doomed.keyed.add(&doomed.said),
            _ => {}
        }
        self.0.destroy(&doomed)
    }

    fn drop_before(&self, entries: u64, first: Line<'_>) -> Result<(), StoreError> {
        match self.1 {
            Lapse::ArchivesNothing => Ok(()),
            _ => self.0.drop_before(entries, first),
        }
    }
}
