//! Denials as HTTP responses.

use std::convert::Infallible;
use std::task::{Context, Poll};

use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Response, StatusCode};
use serde_json::json;
use tower_layer::Layer;
use tower_service::Service;
use vsl_constructs::BoxFuture;
use vsl_front::denial::retry_seconds;
use vsl_front::middleware_status;
use vsl_governor::{Decision, Outcome, Verdict};

use crate::{GateError, GateLayer, Gated, Governed, GovernorError, GovernorLayer};

impl<R> GateLayer<R> {
    /// Answers a denial with 403, and a JSON body of `verdict`, `rule` and `reason`. The verdict is
    /// always `deny`, since a gate cannot halt.
    pub fn http(self) -> HttpLayer<Self> {
        HttpLayer(self)
    }
}

impl<R, B, E> GovernorLayer<R, Response<B>, E> {
    /// Answers with a response wherever the layer would fail with an error of its own.
    ///
    /// | Status | When | JSON body |
    /// |---|---|---|
    /// | 429 | only limits and breakers object; with `Retry-After`, unless waiting cannot help | the decision |
    /// | 503 | the denial could not be recorded, as with `vsl:store` | the decision |
    /// | 403 | any other denial, an escalation or a halt | the decision |
    /// | 500 | [`Withheld`](GovernorError::Withheld): the action ran, so no retry is invited | `error` |
    ///
    /// Unless [`outcome`](Self::outcome) is set, a response of 400 or more is reported as a failure.
    pub fn http(self) -> HttpLayer<Self> {
        HttpLayer(match self.outcome {
            Some(_) => self,
            None => self.outcome(|result| match result {
                Ok(response) if response.status() < StatusCode::BAD_REQUEST => Outcome::success(),
                _ => Outcome::failure(),
            }),
        })
    }
}

/// A layer that answers denials itself; see [`GateLayer::http`] and [`GovernorLayer::http`].
#[derive(Clone, Debug)]
pub struct HttpLayer<L>(L);

impl<S, L: Layer<S>> Layer<S> for HttpLayer<L> {
    type Service = Http<L::Service>;

    fn layer(&self, inner: S) -> Self::Service {
        Http(self.0.layer(inner))
    }
}

/// The service that an [`HttpLayer`] makes. Its only errors are the inner service's.
#[derive(Clone, Debug)]
pub struct Http<S>(S);

impl<S, R, B> Service<R> for Http<Gated<S, R>>
where
    S: Service<R, Response = Response<B>, Future: Send> + Clone + Send + 'static,
    R: Send + 'static,
    B: From<String> + 'static,
{
    type Response = Response<B>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<B>, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.inner.poll_ready(context)
    }

    fn call(&mut self, request: R) -> Self::Future {
        let answer = self.0.call(request);
        Box::pin(async move { answer.await.or_else(answer_for_gate) })
    }
}

impl<S, R, B> Service<R> for Http<Governed<S, R>>
where
    S: Service<R, Response = Response<B>, Error: Send, Future: Send> + Clone + Send + 'static,
    R: Send + 'static,
    B: From<String> + Send + 'static,
{
    type Response = Response<B>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<B>, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.inner.poll_ready(context)
    }

    fn call(&mut self, request: R) -> Self::Future {
        let answer = self.0.call(request);
        Box::pin(async move { answer.await.or_else(answer_for_governor) })
    }
}

fn answer_for_gate<B: From<String>, E>(error: GateError<E>) -> Result<Response<B>, E> {
    match error {
        GateError::Denied(denial) => {
            let (rule, reason) = (denial.rule(), denial.to_string());
            let body = json!({ "verdict": Verdict::Deny, "rule": rule, "reason": reason });
            Ok(respond(StatusCode::FORBIDDEN, &body))
        }
        GateError::Inner(error) => Err(error),
    }
}

fn answer_for_governor<B: From<String>, E>(error: GovernorError<E>) -> Result<Response<B>, E> {
    match error {
        GovernorError::Inner(error) => Err(error),
        GovernorError::Denied(decision) => Ok(refuse(&decision)),
        GovernorError::Withheld { decision_id, cause } => {
            // Without `E`, which need not be printable.
            let error = GovernorError::<Infallible>::Withheld { decision_id, cause };
            let body = json!({ "error": error.to_string() });
            Ok(respond(StatusCode::INTERNAL_SERVER_ERROR, &body))
        }
    }
}

fn refuse<B: From<String>>(decision: &Decision) -> Response<B> {
    let status = StatusCode::from_u16(middleware_status(decision)).unwrap_or(StatusCode::FORBIDDEN);
    let mut response = respond(status, &serde_json::to_value(decision).unwrap_or_default());
    if let Some(seconds) = retry_seconds(decision) {
        response.headers_mut().insert(RETRY_AFTER, seconds.into());
    }
    response
}

fn respond<B: From<String>>(status: StatusCode, body: &serde_json::Value) -> Response<B> {
    let mut response = Response::new(body.to_string().into());
    *response.status_mut() = status;
    let json = HeaderValue::from_static("application/json");
    response.headers_mut().insert(CONTENT_TYPE, json);
    response
}
