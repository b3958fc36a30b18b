//! The transaction: observe, lock, fold what others wrote, judge, append, flush, unlock, answer.

mod batch;
mod key;
mod queue;
mod session;

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, RwLock};
use std::time::SystemTime;

use vsl_judge::model::{Error, Key};
use vsl_judge::policy::Policy;
use vsl_judge::process::{Plugins, PolicyCache};
use vsl_judge::state::State;
use vsl_ledger::store::Store;
use vsl_limits::Timestamp;

pub(crate) use self::batch::Batch;
pub(crate) use self::queue::{Caller, Queue};
use self::queue::{Job, Latest};
pub(crate) use self::session::{Entries, Session};
use crate::cache::{StateCache, Warn};
use crate::secret::HeldSecret;
use crate::sync::Unpoisoned as _;

pub(crate) type Clock = Box<dyn Fn() -> SystemTime + Send + Sync>;

/// Something to do while the ledger is locked.
pub(crate) trait Work: Send + 'static {
    /// Blocking work that comes before the lock.
    fn observe(&mut self) {}

    fn run(&mut self, session: &mut Session<'_>);
}

/// What this process keeps from one transaction to the next, besides the state.
pub(crate) struct Process {
    pub(crate) plugins: Plugins,
    pub(crate) secret: HeldSecret,
    pub(crate) policies: PolicyCache,
    /// The policy that was active when last asked.
    pub(crate) latest: Option<Policy>,
    /// The store's key, as it was last found.
    pub(crate) store_key: Option<Key>,
}

pub(crate) struct Engine {
    cache: StateCache,
    process: Process,
    clock: Option<Clock>,
    /// What the store's clock and the system's last showed together.
    store_clock: Option<(SystemTime, SystemTime)>,
    has_run: bool,
}

impl Engine {
    pub(crate) fn new(
        store: Arc<dyn Store>,
        process: Process,
        clock: Option<Clock>,
        creates: bool,
        warn: Option<Warn>,
    ) -> Self {
        let mut cache = StateCache::new(store, process.plugins.verifier.clone());
        (cache.writes, cache.creates, cache.warn) = (true, creates, warn);
        Self {
            cache,
            process,
            clock,
            store_clock: None,
            has_run: false,
        }
    }

    /// No job hears back before the commit that covers it has returned.
    fn run(&mut self, mut jobs: VecDeque<Box<dyn Job>>, latest: &RwLock<Latest>) {
        while !jobs.is_empty() {
            let mut taken = jobs.len();
            let committed = catch_unwind(AssertUnwindSafe(|| self.transact(&mut jobs, &mut taken)));
            let committed =
                committed.unwrap_or_else(|_| Err(Error::Internal("it panicked".to_owned())));
            let mut found = latest.write().unpoisoned();
            found.policy = self.process.latest.clone().or(found.policy.take());
            found.wish = self.cache.state().map_or(found.wish, State::wish);
            drop(found);
            for job in jobs.drain(..taken) {
                job.finish(committed.clone());
            }
        }
        let at_work = std::mem::replace(&mut self.has_run, true);
        self.save(at_work);
    }

    /// Runs as many of `jobs` as one transaction can take, and says how many in `taken`.
    fn transact(
        &mut self,
        jobs: &mut VecDeque<Box<dyn Job>>,
        taken: &mut usize,
    ) -> Result<(), Error> {
        for job in jobs.iter_mut() {
            job.work().observe();
        }
        self.cache.write(|writer, state, tree| {
            let own = self.clock.as_ref().map(|clock| clock());
            let stores = writer.store_time();
            self.store_clock = stores.map(|time| (time, SystemTime::now()));
            let clock = own.or(stores).unwrap_or_else(SystemTime::now);
            let mut session =
                Session::begin(writer, (state, tree), &mut self.process, clock.into())?;
            for (index, job) in jobs.iter_mut().enumerate() {
                job.work().run(&mut session);
                if !session.is_usable() {
                    *taken = index + 1;
                    break;
                }
            }
            session.commit()
        })
    }

    /// About what time a transaction would have now.
    fn time(&self) -> Timestamp {
        let own = self.clock.as_ref().map(|clock| clock());
        let stores = (self.store_clock)
            .and_then(|(time, then)| time.checked_add(then.elapsed().unwrap_or_default()));
        own.or(stores).unwrap_or_else(SystemTime::now).into()
    }

    fn save(&mut self, at_work: bool) {
        // A store that panics here must not take the callers' answers with it.
        let _ = catch_unwind(AssertUnwindSafe(|| self.cache.save_if_due(at_work)));
    }
}

/// The error for a request whose answer never came.
pub(crate) fn lost() -> Error {
    Error::Internal("the request was not answered".to_owned())
}
