//! Whether decisions can be made.

use std::fmt::Display;
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError};
use std::time::Instant;

use tokio::sync::Mutex;
use vsl_governor::Governor;

#[derive(Default)]
pub(crate) struct Health {
    is_down: AtomicBool,
    /// The last that was logged.
    cause: std::sync::Mutex<String>,
    /// When the latest check began, and whether it passed.
    checked: Arc<Mutex<Option<(Instant, bool)>>>,
}

impl Health {
    /// Anyone may ask, so all who wait share one check, and only one is ever under way.
    pub(crate) async fn check(self: &Arc<Self>, governor: &Governor) -> bool {
        let asked = Instant::now();
        let mut checked = Arc::clone(&self.checked).lock_owned().await;
        if let Some((_, passed)) = checked.filter(|(began, _)| *began > asked) {
            return passed;
        }
        let (health, governor) = (Arc::clone(self), governor.clone());
        let check = tokio::spawn(async move {
            let began = Instant::now();
            let fault = governor.policy().await.err();
            health.note(fault.as_ref());
            *checked = Some((began, fault.is_none()));
            fault.is_none()
        });
        check.await.unwrap_or(false)
    }

    /// Logs an outage once, and not for each request that meets it.
    pub(crate) fn note(&self, fault: Option<impl Display>) {
        match (self.is_down.swap(fault.is_some(), Ordering::Relaxed), fault) {
            (false, Some(fault)) => {
                tracing::error!("every action is denied: {fault}");
                self.remember(&fault.to_string());
            }
            (true, Some(fault)) => self.explain(&fault.to_string()),
            (true, None) => {
                tracing::warn!("decisions are being made again");
                self.remember("");
            }
            _ => {}
        }
    }

    /// Logs a cause that a caller may not have been told, unless it has just been logged.
    pub(crate) fn explain(&self, cause: &str) {
        if self.remember(cause) {
            tracing::error!("a request failed: {cause}");
        }
    }

    /// Returns whether `cause` differs from the last one.
    fn remember(&self, cause: &str) -> bool {
        let mut last = self.cause.lock().unwrap_or_else(PoisonError::into_inner);
        mem::replace(&mut *last, cause.to_owned()) != cause
    }
}
