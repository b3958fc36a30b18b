//! A governor on a ledger file that a test can hold up or break.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tempfile::TempDir;
use tokio::sync::{Mutex, Notify, OwnedMutexGuard};
use vsl_adapter_mcp::Proxy;
use vsl_governor::Governor;
use vsl_governor::history::{Decided, Event, Happening};
use vsl_ledger::store::{
    Durability, JsonlStore, Line, Source, Store, StoreError, Transaction, Visit,
};
use vsl_ledger::values::Doomed;
use vsl_policy::PolicyFile;

/// One `pay` is all that there is room for, unless it fails.
pub(crate) const ONE_PAYMENT: &str = "
    [[limit]]
    name = 'one-payment'
    tools = ['pay']
    max = 1
    on_failure = 'release'
";

pub(crate) struct Office {
    pub(crate) governor: Governor,
    pub(crate) store: Moody,
    pub(crate) folder: TempDir,
}

impl Office {
    /// The policy allows `pay` and `look`, and has `rules`.
    pub(crate) fn new(rules: &str) -> Self {
        Self::allowing("'pay', 'look'", rules)
    }

    pub(crate) fn allowing(tools: &str, rules: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let text = format!("[specification]\nname = 'shop'\nallow = [{tools}]\n{rules}");
        let policy = PolicyFile::parse(&text, Path::new(".")).unwrap();
        let file = JsonlStore::new(folder.path().join("ledger.jsonl"));
        let store = Moody {
            file: Arc::new(file.durability(Durability::Unflushed)),
            is_broken: Arc::default(),
            door: Arc::default(),
            knock: Arc::default(),
        };
        let governor = Governor::builder(store.clone()).policy(policy.policy().clone());
        Self {
            governor: governor.open().unwrap(),
            store,
            folder,
        }
    }

    pub(crate) fn proxy(&self) -> Proxy {
        Proxy::new(Arc::new(self.governor.clone()), "clerk")
    }

    /// `allow`, `success`, `failure`, or the rule that objected, for each thing on record.
    pub(crate) fn record(&self) -> Vec<String> {
        let told = self
            .events()
            .into_iter()
            .filter_map(|event| match event.what {
                Happening::Decision(decided) => Some(decided.rule.unwrap_or("allow".into())),
                Happening::Outcome { ok, .. } => {
                    Some(if ok { "success" } else { "failure" }.into())
                }
                _ => None,
            });
        told.collect()
    }

    pub(crate) fn decisions(&self) -> Vec<Decided> {
        let decided = self
            .events()
            .into_iter()
            .filter_map(|event| match event.what {
                Happening::Decision(decided) => Some(*decided),
                _ => None,
            });
        decided.collect()
    }

    pub(crate) fn events(&self) -> Vec<Event> {
        let mut events = Vec::new();
        let chain = vsl_ledger::read(&self.store, |entry| events.extend(Event::of(entry)));
        assert!(chain.unwrap().is_intact());
        events
    }

    /// The chain, and then its values.
    pub(crate) fn text(&self) -> String {
        let chain = self.store.file.path();
        let values = std::fs::read_to_string(chain.with_added_extension("values"));
        std::fs::read_to_string(chain).unwrap() + &values.unwrap_or_default()
    }

    pub(crate) fn assert_passes_audit(&self) {
        let audit = vsl_ledger::audit(&self.store, None).unwrap();
        assert!(audit.certify().is_ok(), "{audit:?}");
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Moody {
    file: Arc<JsonlStore>,
    is_broken: Arc<AtomicBool>,
    door: Arc<Mutex<()>>,
    knock: Arc<Notify>,
}

impl Moody {
    pub(crate) fn break_down(&self) {
        self.is_broken.store(true, Ordering::SeqCst);
    }

    /// Transactions wait until the guard is dropped.
    pub(crate) async fn hold(&self) -> OwnedMutexGuard<()> {
        Arc::clone(&self.door).lock_owned().await
    }

    /// Returns once a transaction is being held up.
    pub(crate) async fn knocked(&self) {
        self.knock.notified().await;
    }
}

impl Source for Moody {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.file.read(from, visit)
    }
}

impl Store for Moody {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        if self.door.try_lock().is_err() {
            self.knock.notify_one();
            drop(self.door.blocking_lock());
        }
        if self.is_broken.load(Ordering::SeqCst) {
            return Err(StoreError::new("cannot write dana@db", "the disk is full")
                .summarised_as("the disk is full"));
        }
        self.file.begin()
    }

    fn destroy(&self, doomed: &Doomed) -> Result<(), StoreError> {
        self.file.destroy(doomed)
    }

    fn drop_before(&self, entries: u64, first: Line<'_>) -> Result<(), StoreError> {
        self.file.drop_before(entries, first)
    }
}
