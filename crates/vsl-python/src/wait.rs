//! A held call's wait. Python has the call judged again, since only it can read the call afresh.

use std::sync::Arc;
use std::time::Duration;

use futures::lock::Mutex;
use pyo3::prelude::*;
use vsl_governor::{Action, Decision, Request, Response};

use crate::call::{Call, Ending};
use crate::failure::Failure;
use crate::opened::Opened;

#[pyclass(frozen, module = "vsl._native")]
pub(crate) struct Wait(Arc<Mutex<vsl_governor::Wait<'static>>>);

#[pymethods]
impl Wait {
    /// What is too long for a clock has no end.
    #[new]
    fn new(seconds: f64) -> Self {
        let limit = Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX);
        Self(Arc::new(Mutex::new(vsl_governor::Wait::up_to(limit))))
    }
}

impl Wait {
    /// One turn of the wait, for the call that got `escalation`.
    pub(crate) fn for_change(
        &self,
        opened: Arc<Opened>,
        escalation: Decision,
    ) -> Result<Call, Failure> {
        let (wait, decider) = (Arc::clone(&self.0), opened.decider()?);
        Ok(Call::of(opened, async move {
            let changed = wait.lock().await.for_change(&*decider, &escalation).await;
            // The denial does not depend on the action.
            let any = || Request::from(Action::new("", ""));
            match changed.map_err(|error| any().unanswered(error)) {
                Ok(has_changed) => Ending::Changed(has_changed),
                Err(Response::Decided(denial)) => Ending::Denied(denial),
                Err(_) => Ending::Changed(false),
            }
        }))
    }
}
