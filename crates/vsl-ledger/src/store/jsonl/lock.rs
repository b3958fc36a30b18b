//! Advisory file locks that give up after a time.

use std::fs::{File, TryLockError};
use std::io;
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// How long a store waits for its locks.
///
/// One call takes several in turn, and callers queue behind each other. So once a wait has failed, the
/// next ones are short for a while, and nobody waits out the same holder twice.
#[derive(Debug)]
pub(super) struct Patience {
    pub(super) timeout: Duration,
    start: Instant,
    /// Until this many milliseconds after `start`, waits are short.
    short_until: AtomicU64,
}

impl Patience {
    pub(super) fn new(timeout: Duration) -> Self {
        Self {
            timeout,
            start: Instant::now(),
            short_until: AtomicU64::new(0),
        }
    }

    fn receive<T>(&self, receiver: &mpsc::Receiver<T>) -> Option<T> {
        let wait = self.wait_at(self.start.elapsed());
        let answer = receiver.recv_timeout(wait).ok();
        if answer.is_none() && wait == self.timeout {
            self.run_out_at(self.start.elapsed());
        }
        answer
    }

    fn wait_at(&self, now: Duration) -> Duration {
        let is_short = now < Duration::from_millis(self.short_until.load(Ordering::Relaxed));
        self.timeout / if is_short { 1000 } else { 1 }
    }

    fn run_out_at(&self, now: Duration) {
        let until = now.saturating_add(self.timeout / 5).as_millis();
        let until = u64::try_from(until).unwrap_or(u64::MAX);
        self.short_until.store(until, Ordering::Relaxed);
    }
}

/// A file that is locked, as `flock` does it, until this is dropped.
pub(super) struct Locked(File);

impl Locked {
    pub(super) fn exclusive(file: File, patience: &Patience) -> io::Result<Self> {
        Self::acquire(file, File::try_lock, File::lock, patience)
    }

    pub(super) fn shared(file: File, patience: &Patience) -> io::Result<Self> {
        Self::acquire(file, File::try_lock_shared, File::lock_shared, patience)
    }

    fn acquire(
        file: File,
        attempt: fn(&File) -> Result<(), TryLockError>,
        wait: fn(&File) -> io::Result<()>,
        patience: &Patience,
    ) -> io::Result<Self> {
        match attempt(&file) {
            Ok(()) => return Ok(Self(file)),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) => {}
        }
        // Polling would let a busy writer starve the rest, so a thread waits in the kernel's
        // queue. If it gets the lock too late, nobody receives it and it is released.
        let (sender, receiver) = mpsc::sync_channel(0);
        let waiter = std::thread::Builder::new().name("vsl-lock".into());
        waiter.spawn(move || sender.send(wait(&file).map(|()| Self(file))).is_ok())?;
        patience.receive(&receiver).unwrap_or_else(|| {
            let timeout = patience.timeout;
            let message = format!("another process has held the lock for {timeout:?}");
            Err(io::Error::new(io::ErrorKind::TimedOut, message))
        })
    }
}

impl Deref for Locked {
    type Target = File;

    fn deref(&self) -> &File {
        &self.0
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        // Closing is not enough: a child forked meanwhile shares the descriptor.
        let _ = self.0.unlock();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_waits_after_one_that_ran_out_are_short_for_a_while() {
        let seconds = Duration::from_secs;
        let patience = Patience::new(seconds(30));
        assert_eq!(patience.wait_at(seconds(0)), seconds(30));
        patience.run_out_at(seconds(30));
        assert_eq!(patience.wait_at(seconds(31)), Duration::from_millis(30));
        assert_eq!(patience.wait_at(seconds(36)), seconds(30));
    }
}
