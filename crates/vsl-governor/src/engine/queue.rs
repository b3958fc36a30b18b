//! Lets concurrent callers share one transaction, and so one flush.
//!
//! A blocking caller that finds the engine idle runs it on its own thread. Whatever arrives
//! meanwhile, and whatever async callers send, goes to a worker thread that exists only while
//! there is work for it. The worker lets latecomers join the transaction that it has open.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, RwLock};
use std::thread;
use std::time::{Duration, Instant};

use futures::channel::oneshot;
use vsl_judge::model::Error;
use vsl_judge::policy::Policy;
use vsl_judge::retention::Wish;
use vsl_judge::state::State;
use vsl_limits::Timestamp;

use super::{Engine, Session, Work, lost};
use crate::sync::{Unpoisoned as _, block_on};

/// How long the worker waits for more before it ends.
const WORKER_LINGER: Duration = Duration::from_secs(1);

/// How long after its start a transaction takes in latecomers. It has one time for all its entries,
/// which must not lie noticeably before any of them was asked for.
const OPEN_TO_LATECOMERS: Duration = Duration::from_millis(1);

/// Busy pages are waited for this often, since another process may be compacting them. Then they are
/// removed, since it may be stuck.
const MAX_WAITS_FOR_PAGES: u32 = 4;
const PAUSE_FOR_DECISIONS: Duration = Duration::from_millis(100);

/// Whether the caller's thread may block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caller {
    Blocking,
    Async,
}

pub(crate) struct Queue {
    engine: Mutex<Engine>,
    /// Held by whoever is next for the engine, which a busy worker could otherwise take back for ever.
    turn: Mutex<()>,
    line: Mutex<Line>,
    handed_over: Condvar,
    latest: RwLock<Latest>,
}

/// What the engine last found.
#[derive(Default)]
pub(crate) struct Latest {
    /// The active policy, to observe the next actions for.
    pub(crate) policy: Option<Policy>,
    pub(crate) wish: Wish,
}

#[derive(Default)]
struct Line {
    jobs: VecDeque<Waiting>,
    driver: Driver,
    has_worker: bool,
}

struct Waiting {
    job: Box<dyn Job>,
    /// Whether it has nothing to [observe](Work::observe) before the lock is taken.
    is_observed: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Driver {
    #[default]
    Nobody,
    Caller,
    Worker,
}

/// Work, and the caller who waits to have it back.
pub(crate) trait Job: Send {
    fn work(&mut self) -> &mut dyn Work;

    fn finish(self: Box<Self>, committed: Result<(), Error>);
}

struct Submitted<W> {
    work: W,
    reply: oneshot::Sender<(W, Result<(), Error>)>,
}

impl Queue {
    pub(crate) fn new(engine: Engine) -> Self {
        let latest = RwLock::new(Latest {
            policy: engine.process.plugins.own.clone(),
            wish: Wish::Never,
        });
        Self {
            engine: Mutex::new(engine),
            turn: Mutex::default(),
            line: Mutex::default(),
            handed_over: Condvar::new(),
            latest,
        }
    }

    pub(crate) fn latest_policy(&self) -> Option<Policy> {
        self.latest.read().unpoisoned().policy.clone()
    }

    pub(crate) fn wish(&self) -> Wish {
        self.latest.read().unpoisoned().wish
    }

    /// Folds what others have written, without locking the ledger. After an erasure, the save lets go
    /// of the pages that were read before it.
    pub(crate) fn catch_up(&self) {
        let mut engine = self.engine.lock().unpoisoned();
        let wish = engine.cache.read(|state, _| state.wish());
        engine.save(true);
        if let Ok(wish) = wish {
            self.latest.write().unpoisoned().wish = wish;
        }
    }

    /// Folds what others have written, without locking the ledger, and asks about the result.
    pub(crate) fn look<T>(&self, mut ask: impl FnMut(&State, Timestamp) -> T) -> Result<T, Error> {
        let mut engine = self.engine_in_turn();
        let time = engine.time();
        let found = (engine.cache).read(|state, _| ask(state, state.time_at(time)));
        engine.save(true);
        found
    }

    /// Folds the ledger again if values were missing from it.
    pub(crate) fn look_for_missing_values(&self) -> Result<(), Error> {
        let mut engine = self.engine.lock().unpoisoned();
        engine.cache.look_for_missing_values()
    }

    /// Leaves in the store's pages nothing that the ledger has erased.
    pub(crate) fn scrub_pages(&self) -> Result<(), Error> {
        for waits in 0.. {
            if (self.engine.lock().unpoisoned().cache).scrub_pages(waits < MAX_WAITS_FOR_PAGES)? {
                break;
            }
            thread::sleep(PAUSE_FOR_DECISIONS);
        }
        Ok(())
    }

    /// The same, once the store has destroyed values. It took any snapshot with them.
    pub(crate) fn save_anew(&self) -> Result<(), Error> {
        self.scrub_pages()?;
        let mut engine = self.engine.lock().unpoisoned();
        engine.cache.forget_snapshot();
        engine.save(false);
        Ok(())
    }

    /// Runs `work` while the ledger is locked, and returns its result once that is on record.
    /// It runs again if it has misread the state, and written nothing.
    pub(crate) fn transact<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnMut(&mut Session<'_>) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        block_on(self.run_once(Caller::Blocking, work))
    }

    pub(crate) async fn run_once<T: Send + 'static>(
        self: &Arc<Self>,
        caller: Caller,
        work: impl FnMut(&mut Session<'_>) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let mut once = Once { work, result: None };
        loop {
            let committed;
            (once, committed) = self.run(once, true, caller).await.ok_or_else(lost)?;
            committed?;
            if let Some(result) = once.result {
                return result;
            }
        }
    }

    /// Runs `work` in a transaction, and gives it back with the result of the commit. It runs
    /// even if this future is dropped after its first poll.
    pub(crate) async fn run<W: Work>(
        self: &Arc<Self>,
        work: W,
        is_observed: bool,
        caller: Caller,
    ) -> Option<(W, Result<(), Error>)> {
        let (reply, replied) = oneshot::channel();
        let job = Box::new(Submitted { work, reply });
        self.enqueue(Waiting { job, is_observed }, caller);
        replied.await.ok()
    }

    /// Saves the state, if that is worth it.
    pub(crate) fn close(&self) {
        self.engine.lock().unpoisoned().save(false);
    }

    fn engine_in_turn(&self) -> MutexGuard<'_, Engine> {
        let _turn = self.turn.lock().unpoisoned();
        self.engine.lock().unpoisoned()
    }

    fn enqueue(self: &Arc<Self>, job: Waiting, caller: Caller) {
        let mut line = self.line.lock().unpoisoned();
        line.jobs.push_back(job);
        if line.driver != Driver::Nobody {
            return;
        }
        if caller == Caller::Blocking {
            line.driver = Driver::Caller;
            line = self.drive(line);
        }
        line.driver = Driver::Nobody;
        if !line.jobs.is_empty() {
            self.hand_to_worker(&mut line);
        }
    }

    /// Runs the waiting jobs, letting others join the line meanwhile.
    fn drive<'a>(self: &'a Arc<Self>, mut line: MutexGuard<'a, Line>) -> MutexGuard<'a, Line> {
        let mut jobs: VecDeque<_> = line.jobs.drain(..).map(|it| it.job).collect();
        if line.driver == Driver::Worker {
            jobs.push_back(Box::new(Latecomers {
                queue: Arc::clone(self),
                since: Instant::now(),
                jobs: Vec::new(),
            }));
        }
        drop(line);
        self.engine_in_turn().run(jobs, &self.latest);
        self.line.lock().unpoisoned()
    }

    fn hand_to_worker(self: &Arc<Self>, line: &mut Line) {
        if !line.has_worker {
            let queue = Arc::clone(self);
            if let Err(error) = thread::Builder::new()
                .name("vsl-governor".into())
                .spawn(move || queue.work())
            {
                let error = Error::Internal(format!("cannot start a thread: {error}"));
                return line
                    .jobs
                    .drain(..)
                    .for_each(|it| it.job.finish(Err(error.clone())));
            }
        }
        (line.driver, line.has_worker) = (Driver::Worker, true);
        self.handed_over.notify_one();
    }

    fn work(self: &Arc<Self>) {
        let mut line = self.line.lock().unpoisoned();
        while line.driver == Driver::Worker {
            while !line.jobs.is_empty() {
                line = self.drive(line);
            }
            line.driver = Driver::Nobody;
            let is_idle = |line: &mut Line| line.driver != Driver::Worker;
            (line, _) = self
                .handed_over
                .wait_timeout_while(line, WORKER_LINGER, is_idle)
                .unpoisoned();
        }
        line.has_worker = false;
    }
}

impl<W: Work> Job for Submitted<W> {
    fn work(&mut self) -> &mut dyn Work {
        &mut self.work
    }

    fn finish(self: Box<Self>, committed: Result<(), Error>) {
        // If the caller has gone, the record stands and nobody gets a permit.
        let _ = self.reply.send((self.work, committed));
    }
}

/// The last job of a transaction, which runs those that have arrived since it began. Otherwise
/// callers who ask again at once would fall into two groups, and each would wait for the other's
/// flush.
struct Latecomers {
    queue: Arc<Queue>,
    since: Instant,
    jobs: Vec<Box<dyn Job>>,
}

impl Work for Latecomers {
    fn run(&mut self, session: &mut Session<'_>) {
        while session.is_usable() {
            let mut line = self.queue.line.lock().unpoisoned();
            let is_open = self.since.elapsed() < OPEN_TO_LATECOMERS;
            let Some(next) = line.jobs.pop_front_if(|it| is_open && it.is_observed) else {
                return;
            };
            drop(line);
            self.jobs.push_mut(next.job).work().run(session);
        }
    }
}

impl Job for Latecomers {
    fn work(&mut self) -> &mut dyn Work {
        self
    }

    fn finish(self: Box<Self>, committed: Result<(), Error>) {
        for job in self.jobs {
            job.finish(committed.clone());
        }
    }
}

struct Once<F, T> {
    work: F,
    result: Option<Result<T, Error>>,
}

impl<F, T> Work for Once<F, T>
where
    F: FnMut(&mut Session<'_>) -> Result<T, Error> + Send + 'static,
    T: Send + 'static,
{
    fn run(&mut self, session: &mut Session<'_>) {
        let before = session.writer.next_sequence();
        let result = (self.work)(session);
        let has_written = session.writer.next_sequence() != before;
        self.result = (has_written || session.check_read().is_ok()).then_some(result);
    }
}
