//! A governor, or a server in its place, that belongs to the process which opened it.

use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{mem, process, thread};

use pyo3::prelude::*;
use vsl_front::Service;
use vsl_governor::{Decider, Governor};

use crate::failure::Failure;

/// How long a governor that is being collected, perhaps at exit, may take to save its snapshot.
const CLOSING_PATIENCE: Duration = Duration::from_secs(1);

/// A fork copies a governor's locks as they stand, and none of its threads. So a child never
/// uses one that it inherited, not even to drop it.
pub(crate) struct Opened {
    /// `None` only while this is dropped.
    service: Option<Arc<dyn Service>>,
    /// The same, unless it is a server.
    governor: Option<Governor>,
    process: u32,
}

impl Opened {
    pub(crate) fn local(governor: Governor) -> Self {
        Self {
            service: Some(Arc::new(governor.clone())),
            governor: Some(governor),
            process: process::id(),
        }
    }

    pub(crate) fn server(client: impl Service + 'static) -> Self {
        Self {
            service: Some(Arc::new(client)),
            governor: None,
            process: process::id(),
        }
    }

    pub(crate) fn governor(&self) -> Result<&Governor, Failure> {
        self.service()?;
        let why = "a server expires its own values, and cannot reach your archives; name the ledger's file or database instead";
        self.governor.as_ref().ok_or_else(|| Failure::refused(why))
    }

    pub(crate) fn service(&self) -> Result<&Arc<dyn Service>, Failure> {
        self.service
            .as_ref()
            .filter(|_| !self.is_inherited())
            .ok_or_else(|| Failure::internal("the process forked in the middle of this call"))
    }

    pub(crate) fn decider(&self) -> Result<Arc<dyn Decider>, Failure> {
        Ok(Arc::clone(self.service()?) as _)
    }

    pub(crate) fn is_inherited(&self) -> bool {
        self.process != process::id()
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        let service = (self.service.take(), self.governor.take());
        if self.is_inherited() {
            return mem::forget(service);
        }
        // Closing waits for the worker and the upkeep, which may be waiting for another process's lock.
        let (closing, closed) = mpsc::channel::<()>();
        let thread = thread::Builder::new().name("vsl-close".into());
        let _ = thread.spawn(move || drop((service, closing)));
        Python::try_attach(|py| py.detach(move || closed.recv_timeout(CLOSING_PATIENCE)));
    }
}
