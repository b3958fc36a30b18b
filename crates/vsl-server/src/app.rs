//! What every route shares.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use vsl_governor::{Decider, Governor};
use vsl_ledger::store::Store;
use vsl_proof::Notary;

use crate::access::Access;
use crate::bulkhead::Bulkheads;
use crate::caller::Caller;
use crate::events::Events;
use crate::health::Health;
use crate::http_error::HttpError;
use crate::metrics::Metrics;

pub(crate) struct App {
    pub(crate) governor: Governor,
    pub(crate) decider: Arc<dyn Decider>,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) access: Access,
    pub(crate) notary: Option<Arc<Notary>>,
    pub(crate) events: Events,
    pub(crate) bulkheads: Bulkheads,
    pub(crate) health: Arc<Health>,
    pub(crate) metrics: Metrics,
}

/// An extension of each request, which is set once its caller is known to read everything.
#[derive(Clone, Default)]
pub(crate) struct Trusted(Arc<AtomicBool>);

impl Trusted {
    pub(crate) fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, HttpError> {
        let caller = app.access.caller(&parts.headers).await?;
        if let Some(Trusted(trusted)) = parts.extensions.get() {
            trusted.store(caller.reads_everything(), Ordering::Relaxed);
        }
        Ok(caller)
    }
}
