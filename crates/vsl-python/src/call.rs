//! A request that Python drives step by step, answering for its own rules on the way.

use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::mem;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll};

use futures::future::BoxFuture;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyString};
use vsl_constructs::BoxError;
use vsl_governor::{Answer, Decision, Request};

use crate::failure::{Failure, contained};
use crate::opened::Opened;
use crate::request::{answer, fields};
use crate::wake_queue::WakeQueue;

// A host rule is given only the action, so these lead from it to the call that is polling it.
// Both are empty between polls.
thread_local! {
    static ASKED: Cell<Option<Question>> = const { Cell::new(None) };
    static REPLIED: Cell<Option<Reply>> = const { Cell::new(None) };
}

#[pyclass(module = "vsl._native")]
pub(crate) struct Call {
    /// The mutex only makes this `Sync`.
    future: Mutex<BoxFuture<'static, Ending>>,
    /// Dropped after the future, so that it is what closes the governor.
    opened: Arc<Opened>,
}

pub(crate) enum Ending {
    Answered {
        answer: Answer,
        wants_verdict: bool,
    },
    /// Whether a held call should be judged again.
    Changed(bool),
    Denied(Decision),
}

/// Asks for the answer of the rule or monitor `name` or, with a `delta`, of its intervention.
#[pyclass(frozen, get_all, module = "vsl._native")]
pub(crate) struct Question {
    pub(crate) name: String,
    pub(crate) delta: Option<f64>,
}

pub(crate) enum Reply {
    Truth(bool),
    Estimate(f64, f64),
    Failed(String),
}

#[pymethods]
impl Call {
    /// Goes on as far as it can, with no I/O. It returns a question, whose reply the next poll
    /// must bring; or `None`, and will put `token` on the queue; or the answer.
    fn poll<'py>(
        &mut self,
        py: Python<'py>,
        wake_queue: &WakeQueue,
        token: u64,
        reply: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.opened.service()?;
        REPLIED.set(reply.as_ref().map(Reply::of).transpose()?);
        let future = self
            .future
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        let waker = wake_queue.waker(token);
        let polled =
            contained::<_, Failure>(|| Ok(future.as_mut().poll(&mut Context::from_waker(&waker))));
        let (question, _) = (ASKED.take(), REPLIED.take());
        Ok(match (polled?, question) {
            (Poll::Ready(ready), _) => Some(ready.into_python(py)?),
            (Poll::Pending, Some(question)) => Some(Bound::new(py, question)?.into_any()),
            (Poll::Pending, None) => None,
        })
    }

    /// Stops a wait now, though a traceback may keep this object for long.
    fn close(&mut self) {
        let future = mem::replace(&mut self.future, Mutex::new(Box::pin(pending())));
        if self.opened.is_inherited() {
            mem::forget(future);
        }
    }
}

impl Call {
    pub(crate) fn new(opened: Arc<Opened>, request: Request) -> Result<Self, Failure> {
        let decider = opened.decider()?;
        Ok(Self::of(opened, async move {
            Ending::Answered {
                wants_verdict: request.wants_verdict(),
                answer: decider.ask(request).await,
            }
        }))
    }

    pub(crate) fn of(
        opened: Arc<Opened>,
        future: impl Future<Output = Ending> + Send + 'static,
    ) -> Self {
        let future = Mutex::new(Box::pin(future) as _);
        Self { future, opened }
    }
}

impl Ending {
    fn into_python(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        match self {
            Self::Answered {
                answer: given,
                wants_verdict,
            } => answer(py, given, wants_verdict),
            Self::Changed(has_changed) => Ok(PyBool::new(py, has_changed).to_owned().into_any()),
            Self::Denied(denial) => fields(py, &denial),
        }
    }
}

impl Question {
    /// Suspends the call until Python replies. No waker is needed: the reply comes with a poll.
    pub(crate) async fn ask(self) -> Result<Reply, BoxError> {
        let mut question = Some(self);
        let reply = poll_fn(|_| match question.take() {
            None => Poll::Ready(REPLIED.take()),
            unasked => {
                ASKED.set(unasked);
                Poll::Pending
            }
        });
        match reply.await.ok_or("it gave no answer")? {
            Reply::Failed(why) => Err(why.into()),
            reply => Ok(reply),
        }
    }
}

impl Reply {
    fn of(reply: &Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(why) = reply.cast_exact::<PyString>() {
            return Ok(Self::Failed(why.to_string_lossy().into_owned()));
        }
        if let Ok(truth) = reply.cast_exact::<PyBool>() {
            return Ok(Self::Truth(truth.is_true()));
        }
        let (gamma, error) = reply.extract()?;
        Ok(Self::Estimate(gamma, error))
    }
}
