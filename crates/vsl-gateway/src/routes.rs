//! The routes.

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::{any, post};

use crate::api::{Endpoint, Provider};
use crate::call;
use crate::error_reply::ErrorReply;
use crate::gateway::{Gateway, MAX_CALLS};

impl Gateway {
    /// The routes under `/openai` and `/anthropic`. They need a Tokio runtime.
    pub fn into_router(self) -> Router {
        let gateway = Arc::new(self);
        let mut router = Router::new();
        for endpoint in Endpoint::ALL {
            let gateway = Arc::clone(&gateway);
            let serve = post(move |request: Request| gateway.serve(endpoint, request));
            router = router.route(&endpoint.route(), serve);
        }
        for provider in Provider::ALL {
            let rest = format!("/{}/{{*rest}}", provider.name());
            router = router.route(&rest, any(async move || ungoverned(provider)));
        }
        router
    }

    async fn serve(self: Arc<Self>, endpoint: Endpoint, request: Request) -> Response {
        let provider = endpoint.api.provider();
        let Some(upstream) = self.upstreams.get(&provider).cloned() else {
            let message = format!("this server was started without `--{}`", provider.name());
            return ErrorReply::new(StatusCode::NOT_FOUND, message).into_response(provider);
        };
        let Ok(slot) = Arc::clone(&self.slots).try_acquire_owned() else {
            let message = format!("the limit of {MAX_CALLS} model calls at once is reached");
            return ErrorReply::retryable(StatusCode::SERVICE_UNAVAILABLE, message)
                .into_response(provider);
        };
        call::detach(self, upstream, endpoint, request, slot).await
    }
}

fn ungoverned(provider: Provider) -> Response {
    let served = Endpoint::ALL.map(Endpoint::route).join(", ");
    let message = format!("only these paths are governed, so no other is served: {served}");
    ErrorReply::new(StatusCode::NOT_FOUND, message).into_response(provider)
}
