//! Runs the asynchronous client for callers that block.

use std::time::{Duration, Instant};
use std::{io, mem, process, thread};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::time::timeout_at;

use crate::fault::DbError;

/// When a call must have ended, however many steps it takes.
#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    at: Instant,
    pub(crate) allowed: Duration,
}

impl Deadline {
    pub(crate) fn after(allowed: Duration) -> Self {
        let at = Instant::now() + allowed;
        Self { at, allowed }
    }
}

/// One connection's runtime. It runs on its caller's thread, so a round trip wakes no other.
pub(crate) struct Driver {
    /// Taken only when dropped.
    runtime: Option<Runtime>,
    process: u32,
}

impl Driver {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self {
            runtime: Some(Builder::new_current_thread().enable_all().build()?),
            process: process::id(),
        })
    }

    /// Whether it came through a `fork`, and so is still the parent's.
    pub(crate) fn is_inherited(&self) -> bool {
        self.process != process::id()
    }

    pub(crate) fn run<T: Send>(
        &self,
        deadline: Deadline,
        work: impl Future<Output = Result<T, DbError>> + Send,
    ) -> Result<T, DbError> {
        let own = self.runtime.as_ref().filter(|_| !self.is_inherited());
        let runtime = own.ok_or(DbError::Forked)?;
        let run = move || {
            runtime
                .block_on(async { timeout_at(deadline.at.into(), work).await })
                .unwrap_or(Err(DbError::Timeout(deadline.allowed)))
        };
        if Handle::try_current().is_err_and(|error| error.is_missing_context()) {
            return run();
        }
        // Tokio panics if one runtime is started on a thread that another is driving.
        thread::scope(|scope| {
            let finished = thread::Builder::new().spawn_scoped(scope, run)?.join();
            finished.map_err(|_| io::Error::other("the database's client panicked"))?
        })
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        match self.runtime.take() {
            // After a fork, a shutdown would remove the parent's socket from the poller that they
            // share.
            Some(runtime) if self.is_inherited() => mem::forget(runtime),
            // A plain drop waits for name lookups, and panics inside another runtime.
            Some(runtime) => runtime.shutdown_background(),
            None => {}
        }
    }
}
