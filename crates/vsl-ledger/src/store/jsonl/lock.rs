//! Advisory file locks that give up after a time.

use std::fs::{File, TryLockError};
use std::io;
use std::ops::Deref;
use std::sync::mpsc;
use std::time::Duration;

/// A file that is locked, as `flock` does it, until this is dropped.
pub(super) struct Locked(File);

impl Locked {
    pub(super) fn exclusive(file: File, timeout: Duration) -> io::Result<Self> {
        Self::acquire(file, File::try_lock, File::lock, timeout)
    }

    pub(super) fn shared(file: File, timeout: Duration) -> io::Result<Self> {
        Self::acquire(file, File::try_lock_shared, File::lock_shared, timeout)
    }

    fn acquire(
        file: File,
        attempt: fn(&File) -> Result<(), TryLockError>,
        wait: fn(&File) -> io::Result<()>,
        timeout: Duration,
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
        receiver.recv_timeout(timeout).unwrap_or_else(|_| {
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
