//! The thread that the proxy's work is done on.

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
        let runtime = DetachedRuntime(Some(Builder::new_current_thread().enable_all().build()?));
        runtime.0.as_ref().map_or(Err(Error::Panicked), work)
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new()
            .name("vsl-mcp".to_owned())
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work)?;
        thread.join().unwrap_or(Err(Error::Panicked))
    })
}

/// A runtime that, when dropped, does not wait for a read from a terminal to return.
struct DetachedRuntime(Option<Runtime>);

impl Drop for DetachedRuntime {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
