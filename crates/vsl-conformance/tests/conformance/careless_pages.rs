//! Pages in memory, with at most one flaw.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use vsl_ledger::store::{HEAD_PAGE, PageChange, Pages, StoreError};

use crate::careless_store::Lapse;

#[derive(Clone, Debug)]
pub(crate) struct CarelessPages(Arc<Mutex<BTreeMap<u64, Vec<u8>>>>, Lapse);

impl CarelessPages {
    pub(crate) fn new(lapse: Lapse) -> Self {
        Self(Arc::default(), lapse)
    }
}

impl Pages for CarelessPages {
    fn get(&self, number: u64) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.0.lock().unwrap().get(&number).cloned())
    }

    fn change(&self, change: &PageChange) -> Result<bool, StoreError> {
        let mut pages = self.0.lock().unwrap();
        if pages.get(&HEAD_PAGE) != change.expected.as_ref() {
            return Ok(false);
        }
        if self.1 == Lapse::LosesWholeChanges && change.is_whole {
            return Ok(true);
        }
        let is_whole = change.is_whole && self.1 != Lapse::KeepsOldPages;
        pages.retain(|number, _| !is_whole && !change.removed.contains(number));
        pages.extend(change.written.clone());
        Ok(true)
    }

    fn compact(&self) -> Result<Option<(Vec<u8>, u64)>, StoreError> {
        let pages = self.0.lock().unwrap();
        Ok((pages.get(&HEAD_PAGE)).map(|it| (it.clone(), pages.len() as u64)))
    }

    fn clear(&self) -> Result<(), StoreError> {
        self.0.lock().unwrap().clear();
        Ok(())
    }
}
