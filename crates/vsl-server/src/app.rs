//! What every route shares.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use vsl_governor::{Decider, Governor};
use vsl_ledger::store::Store;
use vsl_proof::Notary;

use crate::Tokens;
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
    pub(crate) tokens: Option<Tokens>,
    pub(crate) notary: Option<Arc<Notary>>,
    pub(crate) events: Events,
    pub(crate) bulkheads: Bulkheads,
    pub(crate) health: Arc<Health>,
    pub(crate) metrics: Metrics,
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, HttpError> {
        Self::of(&parts.headers, app.tokens.as_ref())
    }
}
