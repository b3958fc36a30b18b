//! Puts the routes together, with what happens around every request.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse as _, Response};
use tracing::{Instrument as _, field};

use crate::app::{App, Trusted};
use crate::http_error::{Cause, HttpError};
use crate::{Oidc, local, page, routes};

impl App {
    pub(crate) fn router(self: &Arc<Self>, mounted: Router) -> Router {
        let wrong_method = async || {
            let why = "this route does not take that method; see /v1/openapi.json";
            HttpError::new(StatusCode::METHOD_NOT_ALLOWED, why)
        };
        routes::router()
            .with_state(Arc::clone(self))
            .merge(page::router())
            .merge(
                self.access
                    .oidc
                    .as_ref()
                    .map(Oidc::router)
                    .unwrap_or_default(),
            )
            .method_not_allowed_fallback(wrong_method)
            .merge(mounted.layer(from_fn_with_state(Arc::clone(self), admit)))
            .fallback(async || HttpError::absent("there is no such route; see /v1/openapi.json"))
            .layer(from_fn_with_state(Arc::clone(self), around_request))
    }

    pub(crate) fn halting(self: &Arc<Self>) -> Router {
        routes::halting()
            .with_state(Arc::clone(self))
            .route_layer(from_fn_with_state(Arc::clone(self), around_request))
    }
}

/// The span names the route's pattern and the token's holder: no path, header or body.
async fn around_request(State(app): State<Arc<App>>, mut request: Request, next: Next) -> Response {
    let began = Instant::now();
    let matched = request.extensions().get::<MatchedPath>().cloned();
    let route = matched.as_ref().map_or("other", MatchedPath::as_str);
    let span = tracing::info_span!("request", route, caller = field::Empty);
    let admitted = if app.access.is_open() {
        local::require_same_origin(request.headers())
    } else {
        Ok(())
    };
    let trusted = Trusted::default();
    request.extensions_mut().insert(trusted.clone());
    let mut response = match admitted {
        Ok(()) => next.run(request).instrument(span.clone()).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        (response.headers_mut()).insert(name, HeaderValue::from_static(value));
    }
    if let Some(Cause(cause)) = response.extensions_mut().remove() {
        app.health.explain(&cause);
        if trusted.is_set() {
            response = HttpError::unavailable(cause).into_response();
        }
    }
    let (status, took) = (response.status(), began.elapsed());
    app.metrics.answered(route, status, took);
    tracing::info!(parent: &span, status = status.as_u16(), ?took, "answered");
    response
}

/// Stands before mounted routes, which get a principal, a whole body and no token.
async fn admit(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Result<Response, HttpError> {
    let (mut parts, body) = request.into_parts();
    let caller = app.access.take_caller(&mut parts.headers).await?;
    parts.extensions.insert(caller.principal()?.clone());
    let mut ticket = app.bulkheads.mounted.enter(&caller)?;
    let body = Body::from(ticket.read_to_keep(body).await?);
    let reply = next.run(Request::from_parts(parts, body));
    let reply = caller.unless_revoked(reply).await?;
    Ok(reply.map(|body| caller.guard(body)))
}
