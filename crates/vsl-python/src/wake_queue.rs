//! How the governor's thread tells Python that a call can go on, without taking the GIL.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::{Wake, Waker};

use pyo3::prelude::*;

use crate::failure::{detached, duration};

/// Collects the tokens of the calls that should be polled again.
#[pyclass(frozen, module = "vsl._native")]
pub(crate) struct WakeQueue(Arc<Woken>);

#[derive(Default)]
struct Woken {
    tokens: Mutex<Vec<u64>>,
    changed: Condvar,
}

#[pymethods]
impl WakeQueue {
    #[new]
    fn new() -> Self {
        Self(Arc::default())
    }

    /// The tokens woken since the last wait; none if `seconds` pass first.
    fn wait(&self, py: Python<'_>, seconds: f64) -> PyResult<Vec<u64>> {
        let Woken { tokens, changed } = &*self.0;
        detached(py, || {
            let tokens = tokens.lock().unwrap_or_else(PoisonError::into_inner);
            let (mut tokens, _) = changed
                .wait_timeout_while(tokens, duration("the wait", seconds)?, |tokens| {
                    tokens.is_empty()
                })
                .unwrap_or_else(PoisonError::into_inner);
            Ok(std::mem::take(&mut *tokens))
        })
    }
}

impl WakeQueue {
    pub(crate) fn waker(&self, token: u64) -> Waker {
        Arc::new(TokenWaker(Arc::clone(&self.0), token)).into()
    }
}

struct TokenWaker(Arc<Woken>, u64);

impl Wake for TokenWaker {
    fn wake(self: Arc<Self>) {
        let Self(woken, token) = &*self;
        let tokens = woken.tokens.lock();
        tokens.unwrap_or_else(PoisonError::into_inner).push(*token);
        woken.changed.notify_one();
    }
}
