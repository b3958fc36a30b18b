//! The thread that follows the ledger for a governor's waiting calls. It exists only while there are any.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};
use std::{process, thread};

use futures::channel::oneshot;
use vsl_judge::model::Error;

use crate::engine::{Queue, lost};
use crate::sync::Unpoisoned as _;

/// Decisions wait while the watcher looks at the state. So it pauses this many times as long as its
/// last look took, within bounds that still wake a call in under a second.
const PAUSE_PER_LOOK: u32 = 40;
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(600);

type Wake = oneshot::Sender<Result<(), Error>>;

#[derive(Default)]
pub(crate) struct Watcher(Mutex<Waiters>);

#[derive(Default)]
struct Waiters {
    /// By request, and then by a number that is each one's own.
    waiting: BTreeMap<(Arc<str>, u64), Wake>,
    issued: u64,
    has_thread: bool,
}

impl Watcher {
    /// Completes once the request `id` is seen to wait no more.
    pub(crate) async fn settled(
        self: &Arc<Self>,
        queue: &Arc<Queue>,
        id: &str,
    ) -> Result<(), Error> {
        let (wake, woken) = oneshot::channel();
        let _place = self.enter(queue, id, wake)?;
        woken.await.map_err(|_| lost())?
    }

    fn enter(
        self: &Arc<Self>,
        queue: &Arc<Queue>,
        id: &str,
        wake: Wake,
    ) -> Result<Place<'_>, Error> {
        let mut waiters = self.0.lock().unpoisoned();
        if !waiters.has_thread {
            let (watcher, queue) = (Arc::clone(self), Arc::downgrade(queue));
            thread::Builder::new()
                .name("vsl-watcher".into())
                .spawn(move || watcher.watch(&queue))
                .map_err(|error| Error::Internal(format!("cannot start a thread: {error}")))?;
            waiters.has_thread = true;
        }
        waiters.issued += 1;
        let key = (Arc::from(id), waiters.issued);
        waiters.waiting.insert(key.clone(), wake);
        Ok(Place {
            watcher: self,
            key,
            process: process::id(),
        })
    }

    /// A store that cannot be read wakes nobody, and is tried again.
    fn watch(&self, queue: &Weak<Queue>) {
        while let Some(keys) = self.keys() {
            let mut took = Duration::ZERO;
            let look = AssertUnwindSafe(|| {
                let settled = queue.upgrade()?.look(|state, now| {
                    let began = Instant::now();
                    let settled =
                        keys.iter()
                            .filter_map(|key| match state.awaits_answer(&key.0, now) {
                                Ok(true) => None,
                                over => Some((key, over.map(drop))),
                            });
                    let settled: Vec<_> = settled.collect();
                    took = began.elapsed();
                    settled
                });
                settled.ok()
            });
            let Some(settled) = catch_unwind(look).ok().flatten() else {
                thread::sleep(LONGEST_PAUSE);
                continue;
            };
            for (key, how) in settled {
                let wake = self.0.lock().unpoisoned().waiting.remove(key);
                let _ = wake.map(|wake| wake.send(how));
            }
            thread::sleep((took * PAUSE_PER_LOOK).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        }
    }

    /// Those who wait. With `None` the thread must end.
    fn keys(&self) -> Option<Vec<(Arc<str>, u64)>> {
        let mut waiters = self.0.lock().unpoisoned();
        waiters.has_thread = !waiters.waiting.is_empty();
        (waiters.has_thread).then(|| waiters.waiting.keys().cloned().collect())
    }
}

/// One waiter's place, until it is dropped.
struct Place<'a> {
    watcher: &'a Watcher,
    key: (Arc<str>, u64),
    /// A child of a fork may have been given the lock while it was held.
    process: u32,
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        if self.process == process::id() {
            // Dropping the sender wakes its task, which may run any code, so the lock goes first.
            let wake = self.watcher.0.lock().unpoisoned().waiting.remove(&self.key);
            drop(wake);
        }
    }
}
