//! The thread that the proxy's work is done on.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use tokio::runtime::{Builder, Runtime};

use crate::Error;

/// Schemas and arguments are walked by recursion, to a depth of 128.
const STACK_BYTES: usize = 16 << 20;

/// Runs `work` on a thread of its own, so that it does not matter what runs on the caller's.
pub(crate) fn on_own_thread<T: Send>(
    work: impl FnOnce(&Runtime) -> Result<T, Error> + Send,
) -> Result<T, Error> {
    let work = || {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let done = catch_unwind(AssertUnwindSafe(|| work(&runtime)));
        // Dropping it would wait for a read from a terminal to return.
        runtime.shutdown_background();
        done.unwrap_or(Err(Error::Panicked))
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new()
            .name("vsl-mcp".to_owned())
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work)?;
        thread.join().unwrap_or(Err(Error::Panicked))
    })
}
