//! Notifications. Addresses and secrets stay on this side, where Python can neither show nor pickle them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{mem, process};

use pyo3::prelude::*;
use pyo3::types::PyString;
use vsl_front::PageUrl;
use vsl_front::notify::{self, Kind};

use crate::failure::{Failure, detached};
use crate::ledger::Store;

const TIME_TO_END: Duration = Duration::from_secs(2);
/// More than this are dropped while Python does not collect them.
const MAX_WARNINGS: usize = 1024;

type Connect = Box<dyn Fn() -> Result<notify::Destination, notify::Error> + Send + Sync>;

/// A receiver of a governor's notifications. Its address and secret cannot be read back.
///
/// An address is `https://...`, or `http://...` on loopback. `events` chooses among `request`,
/// `vote`, `answer`, `halt`, `breaker` and `near-cap`.
#[pyclass(frozen, module = "vsl")]
pub(crate) struct Destination {
    /// Each process needs a connection of its own.
    connect: Connect,
    kinds: Option<Vec<Kind>>,
}

#[pymethods]
impl Destination {
    /// A receiver of Standard Webhooks. `secret` is `whsec_` and the base64 of 24 to 64 bytes.
    #[staticmethod]
    #[pyo3(signature = (url, secret, *, events = None))]
    fn webhook(
        url: &Bound<'_, PyString>,
        secret: &Bound<'_, PyString>,
        events: Option<Vec<String>>,
    ) -> Result<Self, Failure> {
        let (url, secret) = (text(url)?, text(secret)?);
        let connect = move || notify::Destination::webhook(&url, &secret);
        Self::checked(Box::new(connect), events)
    }

    /// A Slack incoming webhook.
    #[staticmethod]
    #[pyo3(signature = (url, *, events = None))]
    fn slack(url: &Bound<'_, PyString>, events: Option<Vec<String>>) -> Result<Self, Failure> {
        let url = text(url)?;
        Self::checked(Box::new(move || notify::Destination::slack(&url)), events)
    }

    /// The webhook of a Teams workflow that posts an Adaptive Card.
    #[staticmethod]
    #[pyo3(signature = (url, *, events = None))]
    fn teams(url: &Bound<'_, PyString>, events: Option<Vec<String>>) -> Result<Self, Failure> {
        let url = text(url)?;
        Self::checked(Box::new(move || notify::Destination::teams(&url)), events)
    }

    fn __repr__(&self) -> Result<String, Failure> {
        Ok(format!("<vsl.Destination {}>", self.open()?.name()))
    }
}

impl Destination {
    fn checked(connect: Connect, events: Option<Vec<String>>) -> Result<Self, Failure> {
        if events.as_ref().is_some_and(Vec::is_empty) {
            return Err(Failure::invalid("events is empty; leave it out for all"));
        }
        let kinds = events.map(|names| names.iter().map(|name| name.parse()).collect());
        let kinds = kinds.transpose();
        let kinds = kinds.map_err(|why: String| Failure::Invalid(format!("events: {why}")))?;
        let destination = Self { connect, kinds };
        destination.open().map(|_| destination)
    }

    fn open(&self) -> Result<notify::Destination, Failure> {
        let all = (self.connect)().map_err(Failure::invalid)?;
        Ok((self.kinds.clone().into_iter()).fold(all, notify::Destination::only))
    }
}

/// Python's own error would hold the text.
fn text(secret: &Bound<'_, PyString>) -> Result<String, Failure> {
    let text = secret.to_cow().map(String::from);
    text.map_err(|_| Failure::invalid("an address or a secret is not valid Unicode"))
}

/// Its threads never take the GIL, so they leave their warnings for Python to collect.
#[pyclass(frozen, module = "vsl._native")]
pub(crate) struct Notifier {
    running: Mutex<Option<notify::Notifier>>,
    warnings: Arc<Mutex<Vec<String>>>,
    /// A fork copies the locks as they stand, so a child leaves all this alone.
    process: u32,
}

#[pymethods]
impl Notifier {
    /// Without `check`, a ledger or a cursor that cannot be opened is only a warning.
    #[new]
    fn new(
        py: Python<'_>,
        store: &Store,
        destinations: Vec<PyRef<'_, Destination>>,
        page: Option<&str>,
        check: bool,
    ) -> PyResult<Self> {
        let warnings = Arc::<Mutex<Vec<String>>>::default();
        let left = Arc::clone(&warnings);
        let mut builder = store.notifier().on_warning(move |text| {
            let mut left = lock(&left);
            if left.len() < MAX_WARNINGS {
                left.push(text.to_owned());
            }
        });
        if let Some(page) = page {
            builder = builder.page(page.parse::<PageUrl>().map_err(Failure::invalid)?);
        }
        for destination in destinations {
            builder = builder.to(destination.open()?);
        }
        let running = detached(py, move || {
            let running = if check {
                builder.open()
            } else {
                builder.start()
            };
            running.map_err(|why| Failure::Ours("LedgerError", format!("cannot notify: {why}")))
        })?;
        Ok(Self {
            running: Mutex::new(Some(running)),
            warnings,
            process: process::id(),
        })
    }

    /// Those since the last call.
    fn warnings(&self) -> Vec<String> {
        if self.is_inherited() {
            return Vec::new();
        }
        mem::take(&mut *lock(&self.warnings))
    }

    /// Sends what is due, for up to two seconds, and stops. Returns whether nothing was left.
    fn finish(&self, py: Python<'_>) -> PyResult<bool> {
        if self.is_inherited() {
            return Ok(true);
        }
        let running = lock(&self.running).take();
        detached(py, move || {
            Ok(running.is_none_or(|it| it.finish(TIME_TO_END)))
        })
    }
}

impl Notifier {
    fn is_inherited(&self) -> bool {
        self.process != process::id()
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        if self.is_inherited() {
            mem::forget(mem::take(&mut self.running));
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
