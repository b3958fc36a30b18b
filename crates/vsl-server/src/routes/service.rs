//! What the server says of itself.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse as _, Response};
use axum::{Extension, Json};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use vsl_governor::history::Identified;

use super::{Routes, Shared};
use crate::caller::Caller;
use crate::http_error::HttpError;
use crate::{Oidc, Role, Tokens};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(auth))
        .routes(routes!(whoami))
        .routes(routes!(description))
        .routes(routes!(alive))
        .routes(routes!(ready))
        .routes(routes!(metrics))
}

#[derive(Serialize, ToSchema)]
struct Ways {
    /// Whether a browser can sign in, at `/auth/sign-in`.
    sign_in: bool,
}

/// Say whether people can sign in
#[utoipa::path(
    get, path = "/v1/auth", tag = "service", security(()),
    responses((status = 200, description = "What the live page can offer", body = Ways))
)]
async fn auth(State(app): Shared) -> Json<Ways> {
    let sign_in = app.access.oidc.as_ref().is_some_and(Oidc::has_sign_in);
    Json(Ways { sign_in })
}

/// On a server without tokens, all but `policy` are null.
#[derive(Serialize, ToSchema)]
struct Identity {
    name: Option<String>,
    role: Option<Role>,
    /// `sign_in` for a person whom the identity provider vouches for, and otherwise `token`.
    identified: Option<Identified>,
    /// The agent that the token is bound to.
    agent: Option<String>,
    /// The run that the token is bound to.
    run: Option<String>,
    /// Null while no decision can be made.
    policy: Option<PolicyInForce>,
}

/// The ledger's active policy.
#[derive(Serialize, ToSchema)]
struct PolicyInForce {
    name: String,
    version: String,
    hash: String,
}

/// Say whose token this is, and which policy is active
#[utoipa::path(
    get, path = "/v1/whoami", tag = "service",
    responses((status = 200, description = "The token's holder", body = Identity))
)]
async fn whoami(State(app): Shared, caller: Caller) -> Result<Json<Identity>, HttpError> {
    let ticket = app.bulkheads.identities.enter(&caller)?;
    let governor = app.governor.clone();
    // The live page must know its holder even while the store is down.
    let policy = ticket.finish(async move { governor.policy().await.ok() });
    let (policy, holder) = (policy.await?, caller.holder());
    Ok(Json(Identity {
        name: holder.map(|holder| holder.name.clone()),
        role: holder.map(|holder| holder.role),
        identified: holder.map(|holder| match holder.sign_in {
            Some(_) => Identified::SignIn,
            None => Identified::Token,
        }),
        agent: holder.and_then(|holder| holder.binding.agent.clone()),
        run: holder.and_then(|holder| holder.binding.run.clone()),
        policy: policy.map(|policy| PolicyInForce {
            name: policy.name().to_owned(),
            version: policy.version().to_owned(),
            hash: policy.hash().to_string(),
        }),
    }))
}

/// Describe the API
#[utoipa::path(
    get, path = "/v1/openapi.json", tag = "service", security(()),
    responses((status = 200, description = "This document", body = Object))
)]
async fn description(Extension(api): Extension<Arc<serde_json::Value>>) -> Response {
    Json(&*api).into_response()
}

/// Say that the process is alive
#[utoipa::path(
    get, path = "/healthz", tag = "service", security(()),
    responses((status = 200, description = "It is, whatever the state of its store", body = String))
)]
pub(crate) async fn alive() -> &'static str {
    "alive\n"
}

/// Say whether decisions can be made
#[utoipa::path(
    get, path = "/readyz", tag = "service", security(()),
    responses((status = 200, description = "The ledger can be locked, and its policy followed", body = String))
)]
async fn ready(State(app): Shared) -> Result<&'static str, HttpError> {
    app.access
        .tokens
        .iter()
        .try_for_each(Tokens::require_usable)?;
    let is_ready = app.health.check(&app.governor).await;
    // The cause may name a path or a host, and anyone can ask.
    (is_ready.then_some("ready\n"))
        .ok_or_else(|| HttpError::unavailable("no decision can be made; the server's log says why"))
}

/// Give metrics to Prometheus
///
/// For an auditor or an operator.
#[utoipa::path(
    get, path = "/metrics", tag = "service",
    responses((status = 200, description = "This process's counts since it started", body = String, content_type = "application/openmetrics-text"))
)]
async fn metrics(State(app): Shared, caller: Caller) -> Result<Response, HttpError> {
    caller.require(Role::READERS)?;
    let text = app.metrics.text().map_err(HttpError::unavailable)?;
    Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], text).into_response())
}
