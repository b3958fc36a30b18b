//! One call: bound it, ask the governor, send it, and hand the reply on.

use std::sync::Arc;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::Request;
use axum::http::header::CONTENT_ENCODING;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tracing::Instrument as _;
use vsl_governor::{Action, Error, Permit, Principal};

use crate::api::Endpoint;
use crate::caller;
use crate::error_reply::ErrorReply;
use crate::gateway::Gateway;
use crate::reply::{self, OpenCall};
use crate::request::Bounded;
use crate::unbounded::Unbounded;
use crate::upstream::Upstream;

const MAX_REQUEST_BYTES: usize = 32 << 20;
/// How often a call is priced while the policy changes under it.
const MAX_PRICINGS: usize = 4;

/// Runs the call in a task of its own, so that a caller who leaves cannot keep its outcome off the
/// record.
pub(crate) async fn detach(
    gateway: Arc<Gateway>,
    upstream: Upstream,
    endpoint: Endpoint,
    request: Request,
    slot: OwnedSemaphorePermit,
) -> Response {
    let api = endpoint.api;
    let (caller, response) = oneshot::channel();
    let call = async move {
        let (parts, body) = request.into_parts();
        let principal = parts.extensions.get();
        match admit(&gateway, endpoint, principal, &parts.headers, body).await {
            Ok((permit, call)) => {
                let sent = upstream
                    .send(&permit, endpoint, &parts.headers, call.body)
                    .await;
                let open_call = OpenCall::new(api, permit, call.quote);
                reply::relay(sent, &upstream, open_call, call.hides_usage, caller).await;
            }
            Err(refusal) => drop(caller.send(refusal.into_response(api.provider()))),
        }
        drop(slot);
    };
    tokio::spawn(call.in_current_span());
    response
        .await
        .unwrap_or_else(|_| broken().into_response(api.provider()))
}

async fn admit(
    gateway: &Arc<Gateway>,
    endpoint: Endpoint,
    principal: Option<&Principal>,
    headers: &HeaderMap,
    body: Body,
) -> Result<(Permit, Bounded), ErrorReply> {
    let principal = principal
        .ok_or_else(|| ErrorReply::new(StatusCode::UNAUTHORIZED, "nothing says who is calling"))?;
    let body = read(headers, body).await?;
    let action = match caller::action(principal, headers) {
        Ok(action) => action,
        Err((action, why)) => return Err(deny(gateway, &action, Unbounded::new(why)).await),
    };
    let unanswered = |error| match vsl_governor::Request::from(action.clone()).unanswered(error) {
        vsl_governor::Response::Decided(denial) => ErrorReply::of(denial),
        _ => broken(),
    };
    // Asking the ledger for its policy would take a transaction. So the call is priced by the last
    // one seen, and again if the decision finds another.
    let governor = &gateway.governor;
    let mut policy = match governor.last_policy() {
        Some(policy) => policy,
        None => governor.policy().await.map_err(unanswered)?,
    };
    for _ in 0..MAX_PRICINGS {
        let priced_by = policy.hash();
        let prices = match gateway.prices.of(policy).await {
            Ok(prices) => prices,
            Err(error) => match governor.policy().await.map_err(unanswered)? {
                active if active.hash() == priced_by => return Err(unanswered(error)),
                active => {
                    policy = active;
                    continue;
                }
            },
        };
        let (shared, headers, body) = (Arc::clone(gateway), headers.clone(), body.clone());
        let bound = move || Bounded::new(endpoint, &headers, body, &prices, &shared);
        let turn = gateway.parses.acquire().await;
        let bounded = tokio::task::spawn_blocking(bound).await;
        drop(turn);
        policy = match bounded.map_err(|_| broken())? {
            Ok(call) => {
                let action = action.clone().with_args(call.quote.args());
                let denial = match gateway.decider.decide(action.only_under(priced_by)).await {
                    Ok(permit) => return Ok((permit, call)),
                    Err(denial) => denial,
                };
                match governor.last_policy() {
                    Some(active) if active.hash() != priced_by && denial.id().is_none() => active,
                    _ => return Err(ErrorReply::of(denial)),
                }
            }
            Err(unbounded) => match governor.policy().await.map_err(unanswered)? {
                active if active.hash() != priced_by => active,
                _ => return Err(deny(gateway, &action, unbounded).await),
            },
        };
    }
    let why = "the policy kept changing while the call was priced";
    Err(unanswered(Error::Unavailable(why.to_owned())))
}

async fn read(headers: &HeaderMap, body: Body) -> Result<Bytes, ErrorReply> {
    let mut encodings = headers.get_all(CONTENT_ENCODING).iter();
    if encodings.any(|name| !name.as_bytes().eq_ignore_ascii_case(b"identity")) {
        let message = "a compressed request cannot be priced; send it without `Content-Encoding`";
        return Err(ErrorReply::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message));
    }
    to_bytes(body, MAX_REQUEST_BYTES).await.map_err(|_| {
        let limit = MAX_REQUEST_BYTES >> 20;
        let message = format!("the request broke off, or is larger than the limit of {limit} MiB");
        ErrorReply::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    })
}

/// Puts the denial on record, with none of the request's text.
async fn deny(gateway: &Gateway, action: &Action, unbounded: Unbounded) -> ErrorReply {
    let request = vsl_governor::Request::malformed(action, b"", unbounded.why);
    let denial = gateway.decider.ask(request).await.into_decision();
    ErrorReply::of(denial).quoting(unbounded.quoted)
}

fn broken() -> ErrorReply {
    ErrorReply::new(StatusCode::INTERNAL_SERVER_ERROR, "the gateway failed")
}
