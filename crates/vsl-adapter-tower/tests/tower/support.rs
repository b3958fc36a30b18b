//! A service to guard, and a governor to guard it with.

use std::future::{Ready, ready};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use serde_json::json;
use tower::Service;
use vsl_adapter_plain::{PlainAdapter, PlainGate};
use vsl_constructs::{Adapter, BoxFuture, Invariant};
use vsl_governor::history::{Event, Happening};
use vsl_governor::policy::Coverage;
use vsl_governor::{Action, Decider, Error, Governor, Request, Response};
use vsl_ledger::store::{Line, MemoryStore, Source, Store, StoreError, Transaction, Visit};
use vsl_ledger::values::Doomed;
use vsl_policy::PolicyFile;

/// The amount that [`Till`] fails to pay.
pub(crate) const DECLINED: u32 = 13;

/// Pays amounts. Like a service with a buffer, it panics if this very value was not readied.
#[derive(Debug, Default)]
pub(crate) struct Till {
    paid: Arc<Mutex<Vec<u32>>>,
    is_ready: bool,
}

impl Till {
    /// The amounts that it and its clones were called with.
    pub(crate) fn calls(&self) -> Vec<u32> {
        self.paid.lock().clone()
    }
}

impl Clone for Till {
    fn clone(&self) -> Self {
        Self {
            paid: Arc::clone(&self.paid),
            is_ready: false,
        }
    }
}

impl Service<u32> for Till {
    type Response = u32;
    type Error = &'static str;
    type Future = Ready<Result<u32, &'static str>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        self.is_ready = true;
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, amount: u32) -> Self::Future {
        assert!(std::mem::take(&mut self.is_ready), "called when not ready");
        self.paid.lock().push(amount);
        ready(match amount {
            DECLINED => Err("declined"),
            _ => Ok(amount),
        })
    }
}

pub(crate) fn cap() -> PlainGate<u32> {
    let cap = Invariant::new("cap", "At most 1000.", |amount: &u32| Ok(*amount <= 1000));
    PlainAdapter::new().compile_invariant(cap.unwrap())
}

#[expect(
    clippy::trivially_copy_pass_by_ref,
    reason = "a layer lends its request"
)]
pub(crate) fn refund(amount: &u32) -> Action {
    Action::new("support", "send_refund").with_args(json!({ "amount": amount }))
}

/// A governor on a ledger that can be broken, with a clock that moves only when told.
pub(crate) struct Office {
    pub(crate) governor: Arc<Governor>,
    pub(crate) store: Breakable,
    pub(crate) now: Arc<Mutex<SystemTime>>,
}

impl Office {
    pub(crate) fn with_rules(rules: &str) -> Self {
        let text = format!("[specification]\nname = 'support'\nallow = ['send_refund']\n{rules}");
        let file = PolicyFile::parse(&text, Path::new(".")).unwrap();
        let store = Breakable::default();
        let start = SystemTime::UNIX_EPOCH + Duration::from_hours(500_000);
        let now = Arc::new(Mutex::new(start));
        let clock = Arc::clone(&now);
        let governor = Governor::builder(store.clone())
            .policy(file.policy().clone())
            .clock(move || *clock.lock());
        Self {
            governor: Arc::new(governor.open().unwrap()),
            store,
            now,
        }
    }

    /// The verdicts and outcomes on record, in order.
    pub(crate) fn record(&self) -> Vec<&'static str> {
        let mut record = Vec::new();
        let chain = vsl_ledger::read(&self.store, |entry| {
            match Event::of(entry).map(|event| event.what) {
                Some(Happening::Decision(decided)) => record.push(decided.verdict.as_str()),
                Some(Happening::Outcome { ok: true, .. }) => record.push("success"),
                Some(Happening::Outcome { ok: false, .. }) => record.push("failure"),
                _ => {}
            }
        });
        assert!(chain.unwrap().is_intact());
        record
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Breakable {
    lines: MemoryStore,
    is_broken: Arc<AtomicBool>,
}

impl Breakable {
    pub(crate) fn break_down(&self) {
        self.is_broken.store(true, Ordering::SeqCst);
    }
}

impl Source for Breakable {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.lines.read(from, visit)
    }
}

impl Store for Breakable {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        if self.is_broken.load(Ordering::SeqCst) {
            return Err(StoreError::new("cannot write", "the disk is full"));
        }
        self.lines.begin()
    }

    fn destroy(&self, doomed: &Doomed) -> Result<(), StoreError> {
        self.lines.destroy(doomed)
    }

    fn drop_before(&self, entries: u64, first: Line<'_>) -> Result<(), StoreError> {
        self.lines.drop_before(entries, first)
    }
}

/// A faulty decider, which gives these answers whatever it is asked.
#[derive(Debug)]
pub(crate) struct Parrot(pub(crate) Vec<Response>);

impl Decider for Parrot {
    fn submit(&self, requests: Vec<Request>) -> BoxFuture<'_, Vec<Response>> {
        Box::pin(ready(self.submit_blocking(requests)))
    }

    fn submit_blocking(&self, _: Vec<Request>) -> Vec<Response> {
        self.0.clone()
    }

    fn coverage(&self, _: Vec<String>) -> BoxFuture<'_, Result<Vec<Coverage>, Error>> {
        Box::pin(ready(Err(Error::NoPolicy)))
    }
}
