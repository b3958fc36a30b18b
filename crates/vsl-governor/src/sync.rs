//! The standard library's locks without poisoning, and waiting without a runtime.
//!
//! These locks keep no table for the whole process, as `parking_lot` does, so a governor that is
//! built after a `fork` inherits nothing from its parent's threads. Panics are caught before they
//! can leave what a lock guards half changed.

use std::pin::pin;
use std::process;
use std::sync::{Arc, LockResult, OnceLock, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

pub(crate) trait Unpoisoned<T> {
    fn unpoisoned(self) -> T;
}

impl<T> Unpoisoned<T> for LockResult<T> {
    fn unpoisoned(self) -> T {
        self.unwrap_or_else(PoisonError::into_inner)
    }
}

/// A value of which each process has its own. A fork copies no thread, so a child leaves untouched
/// what it has inherited, and adds another.
pub(crate) struct PerProcess<T>(OnceLock<Box<(u32, T, Self)>>);

impl<T: Default> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub(crate) fn get(&self) -> &T {
        let fresh = || Box::new((process::id(), T::default(), Self::new()));
        match &**self.0.get_or_init(fresh) {
            (owner, value, _) if *owner == process::id() => value,
            (.., child) => child.get(),
        }
    }
}

/// Runs `future` on this thread. Unlike an executor's, calls may nest.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut future = pin!(future);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}
