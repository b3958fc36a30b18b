//! The thread that does a writer's upkeep. It exists only once the ledger has needed any.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use vsl_judge::retention::Wish;

use super::Upkeep;
use crate::sync::Unpoisoned as _;

/// How long the writer of an order is left to carry it out alone.
const GRACE: Duration = Duration::from_secs(2);

/// The longest wait: for the first round, after a failure, and before an idle writer looks whether
/// another has erased what it holds in memory.
const LONGEST_WAIT: Duration = Duration::from_mins(1);

#[derive(Default)]
pub(crate) struct Keeper(Mutex<Option<Thread>>);

struct Thread {
    /// A child of a fork has the handle, and not the thread.
    process: u32,
    /// The wish that it was last told of. Dropping the sender stops it.
    told: (Wish, Sender<()>),
    handle: JoinHandle<()>,
}

impl Keeper {
    /// Starts or wakes the thread, if the ledger's needs have changed or it is to run `anyway`.
    pub(crate) fn prompt(&self, upkeep: &Arc<Upkeep>, anyway: bool) {
        let wish = upkeep.queue.wish();
        if wish == Wish::Never && !anyway {
            return;
        }
        let mut thread = self.0.lock().unpoisoned();
        if let Some(Thread { told, .. }) = &mut *thread {
            if std::mem::replace(&mut told.0, wish) != wish {
                let _ = told.1.send(());
            }
            return;
        }
        let ((sender, receiver), upkeep) = (mpsc::channel(), Arc::clone(upkeep));
        let spawned = thread::Builder::new()
            .name("vsl-upkeep".into())
            .spawn(move || keep(&upkeep, &receiver));
        *thread = spawned.ok().map(|handle| Thread {
            process: std::process::id(),
            told: (wish, sender),
            handle,
        });
    }

    /// Waits for the thread, which first finishes what orders have left undone.
    pub(crate) fn stop(&self) {
        let Some(Thread {
            process,
            told,
            handle,
        }) = self.0.lock().unpoisoned().take()
        else {
            return;
        };
        if process == std::process::id() {
            drop(told);
            drop(handle.join());
        } else {
            std::mem::forget((told, handle));
        }
    }
}

/// A failure is tried again, and shows in the status meanwhile.
fn keep(upkeep: &Upkeep, woken: &mpsc::Receiver<()>) {
    let (mut last_round, mut has_failed) = (None::<Instant>, false);
    let mut since = Instant::now();
    loop {
        let wait = match upkeep.queue.wish() {
            Wish::Now if !has_failed => GRACE,
            Wish::Every(period) if !has_failed => period.min(LONGEST_WAIT),
            _ => LONGEST_WAIT,
        };
        match woken.recv_timeout(wait.saturating_sub(since.elapsed())) {
            Ok(()) => continue,
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => {}
        }
        upkeep.queue.catch_up();
        let done = match upkeep.queue.wish() {
            Wish::Now => upkeep.finish(),
            Wish::Every(period)
                if has_failed || last_round.is_none_or(|it| it.elapsed() >= period) =>
            {
                last_round = Some(Instant::now());
                upkeep.round(&[]).map(drop)
            }
            Wish::Every(_) | Wish::Never => Ok(()),
        };
        (has_failed, since) = (done.is_err(), Instant::now());
    }
    if upkeep.queue.wish() == Wish::Now {
        drop(upkeep.finish());
    }
}
