//! Puts a deadline on a future, without an async runtime.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Condvar, Mutex};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};
use std::{process, thread};

use crate::sync::Unpoisoned as _;

/// Wakes futures that have waited too long. Its thread runs only while one is waiting.
#[derive(Debug, Default)]
pub(crate) struct Timer {
    alarms: Mutex<Alarms>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct Alarms {
    set: BTreeMap<(Instant, u64), Waker>,
    issued: u64,
    ticking: bool,
}

impl Timer {
    /// The output of `future`, unless it takes longer than `limit`. Code that blocks cannot be
    /// interrupted; its late answer is thrown away.
    pub(crate) async fn within<T>(
        self: &Arc<Self>,
        limit: Duration,
        future: impl Future<Output = T>,
    ) -> Option<T> {
        let Some(deadline) = Instant::now().checked_add(limit) else {
            return Some(future.await);
        };
        let mut alarm = Alarm {
            timer: self,
            deadline,
            number: None,
            process: process::id(),
        };
        let mut future = pin!(future);
        poll_fn(|context| match future.as_mut().poll(context) {
            _ if Instant::now() >= deadline => Poll::Ready(None),
            Poll::Ready(output) => Poll::Ready(Some(output)),
            Poll::Pending if alarm.set(context.waker()) => Poll::Pending,
            Poll::Pending => Poll::Ready(None),
        })
        .await
    }

    fn tick(&self) {
        let mut alarms = self.alarms.lock().unpoisoned();
        while let Some(next) = alarms.set.first_entry() {
            let (deadline, _) = *next.key();
            if deadline <= Instant::now() {
                let waker = next.remove();
                drop(alarms);
                waker.wake();
                alarms = self.alarms.lock().unpoisoned();
            } else {
                let left = deadline.saturating_duration_since(Instant::now());
                (alarms, _) = self.changed.wait_timeout(alarms, left).unpoisoned();
            }
        }
        alarms.ticking = false;
    }
}

struct Alarm<'a> {
    timer: &'a Arc<Timer>,
    deadline: Instant,
    number: Option<u64>,
    /// A child of a fork may have been given the lock while it was held.
    process: u32,
}

impl Alarm<'_> {
    /// Returns false if no thread can be had to ring it.
    fn set(&mut self, waker: &Waker) -> bool {
        let mut alarms = self.timer.alarms.lock().unpoisoned();
        alarms.issued += 1;
        let number = *self.number.get_or_insert(alarms.issued);
        alarms.set.insert((self.deadline, number), waker.clone());
        if !alarms.ticking {
            let timer = Arc::clone(self.timer);
            alarms.ticking = thread::Builder::new()
                .name("vsl-timer".into())
                .spawn(move || timer.tick())
                .is_ok();
        }
        self.timer.changed.notify_one();
        alarms.ticking
    }
}

impl Drop for Alarm<'_> {
    fn drop(&mut self) {
        if let Some(number) = self.number.filter(|_| self.process == process::id()) {
            let mut alarms = self.timer.alarms.lock().unpoisoned();
            alarms.set.remove(&(self.deadline, number));
            // Or the thread would stay until this deadline, which may be hours off.
            if alarms.set.is_empty() {
                self.timer.changed.notify_one();
            }
        }
    }
}
