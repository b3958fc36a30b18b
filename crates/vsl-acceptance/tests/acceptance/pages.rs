//! Pages in memory, that a test can damage.

use std::collections::BTreeMap;
use std::sync::Mutex;

use vsl_ledger::store::{HEAD_PAGE, PageChange, Pages, StoreError};

pub(crate) type Held = BTreeMap<u64, Vec<u8>>;

#[derive(Debug, Default)]
pub(crate) struct TestPages {
    pub(crate) held: Mutex<Held>,
    /// As they were before the last change.
    pub(crate) before: Mutex<Held>,
}

impl Pages for TestPages {
    fn get(&self, number: u64) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.held.lock().unwrap().get(&number).cloned())
    }

    fn change(&self, change: &PageChange) -> Result<bool, StoreError> {
        let mut held = self.held.lock().unwrap();
        if held.get(&HEAD_PAGE) != change.expected.as_ref() {
            return Ok(false);
        }
        self.before.lock().unwrap().clone_from(&held);
        held.retain(|number, _| !change.is_whole && !change.removed.contains(number));
        held.extend(change.written.clone());
        Ok(true)
    }

    fn compact(&self) -> Result<Option<(Vec<u8>, u64)>, StoreError> {
        let pages = self.held.lock().unwrap();
        Ok((pages.get(&HEAD_PAGE)).map(|it| (it.clone(), pages.len() as u64)))
    }

    fn clear(&self) -> Result<(), StoreError> {
        self.held.lock().unwrap().clear();
        Ok(())
    }
}
