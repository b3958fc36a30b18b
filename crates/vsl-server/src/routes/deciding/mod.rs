//! What agents and executors ask.

mod waiting;

use std::sync::Arc;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse as _, Response as Reply};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use vsl_front::Fault;
use vsl_governor::policy::Coverage;
use vsl_governor::{Decision, Error, ErrorKind, Request, Response};

use self::waiting::Patience;
use super::{Routes, Shared};
use crate::app::App;
use crate::bulkhead::{Read, Ticket};
use crate::caller::Caller;
use crate::http_error::{HttpError, reply};
use crate::{Role, schemas, weight};

const MAX_BATCH: usize = 1000;
const MAX_TOOLS: usize = 10_000;

const IDEMPOTENCY_KEY: &str = "idempotency-key";

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(decide))
        .routes(routes!(report))
        .routes(routes!(batch))
        .routes(routes!(coverage))
        .merge(waiting::routes())
}

/// Decide whether an action may run
///
/// For an agent or an executor. The reply comes once the decision is on record. With `wait`, a held
/// action is judged again when people answer, and gets its escalation only when the time runs out.
#[utoipa::path(
    post, path = "/v1/decide", tag = "deciding",
    params(("Idempotency-Key" = Option<String>, Header, nullable = false,
        description = "For ten minutes, the same action with the same key is a retry, and is not charged again"), Patience),
    request_body = schemas::Action,
    responses(
        (status = 200, description = "The decision, whatever its verdict", body = Decision),
        (status = 503, description = "A denial that could not be recorded, or no decision at all", body = schemas::Undecided),
    )
)]
async fn decide(
    State(app): Shared,
    caller: Caller,
    headers: HeaderMap,
    query: Result<Query<Patience>, QueryRejection>,
    body: Body,
) -> Result<Reply, HttpError> {
    let patience = Patience::of(query)?;
    let (ticket, mut request) = receive_one(&app, &caller, body).await?;
    if !request.wants_verdict() {
        return Err(HttpError::malformed(
            "this is no action; send it to /v1/outcomes or /v1/batch",
        ));
    }
    if let Some(key) = headers.get(IDEMPOTENCY_KEY) {
        let key =
            (key.to_str()).map_err(|_| HttpError::malformed("`Idempotency-Key` is not ASCII"))?;
        request = request.with_idempotency_key(key);
    }
    let request = unless_contradicted(request, &headers);
    if patience.is_zero() {
        return only(submit(&app, ticket, vec![request]).await?);
    }
    only(vec![
        waiting::decide(&app, &caller, ticket, request, patience).await?,
    ])
}

/// Report what came of an allowed action
///
/// For an executor. Only the first outcome of a decision counts.
#[utoipa::path(
    post, path = "/v1/outcomes", tag = "deciding",
    request_body = schemas::Outcome,
    responses((status = 200, description = "It is on record", body = schemas::Recorded))
)]
async fn report(State(app): Shared, headers: HeaderMap, body: Body) -> Result<Reply, HttpError> {
    let caller = app.access.reporter(headers).await?;
    caller.require(&[Role::Executor])?;
    let (ticket, request) = receive_one(&app, &caller, body).await?;
    if request.wants_verdict() {
        return Err(HttpError::malformed(
            r#"this is no outcome, which reads {"outcome":"DECISION_ID","ok":true,"result":...}"#,
        ));
    }
    only(submit(&app, ticket, vec![request]).await?)
}

/// Send up to 1,000 requests at once
///
/// For an agent or an executor. Each line is an action, an outcome, a handover or a delegation, as
/// `vsl decide` reads it. Blank lines are skipped. An idempotency key goes in its action's line.
#[utoipa::path(
    post, path = "/v1/batch", tag = "deciding",
    request_body(content = String, content_type = "application/jsonl"),
    responses((status = 200, description = "One line for each request, in order", body = String, content_type = "application/jsonl"))
)]
async fn batch(
    State(app): Shared,
    caller: Caller,
    headers: HeaderMap,
    query: Result<Query<Patience>, QueryRejection>,
    body: Body,
) -> Result<Reply, HttpError> {
    if !Patience::of(query)?.is_zero() {
        return Err(HttpError::malformed(
            "a batch cannot wait; send the action to /v1/decide",
        ));
    }
    // Were it ignored, a retry would be charged again.
    if headers.contains_key(IDEMPOTENCY_KEY) {
        return Err(HttpError::malformed(
            "a batch takes no `Idempotency-Key`; give each action an `idempotency_key` in its line",
        ));
    }
    let (ticket, requests) = receive(&app, &caller, body, |body| {
        let lines = body.split(|byte| *byte == b'\n');
        let lines = lines.filter(|line| !line.trim_ascii().is_empty());
        require_at_most(MAX_BATCH, "requests", lines.clone().count())?;
        Ok(lines.map(|line| body.slice_ref(line)).collect())
    })
    .await?;
    let checked = |request| unless_contradicted(request, &headers);
    let requests = requests.into_iter().map(checked).collect();
    let mut lines = Vec::new();
    for response in submit(&app, ticket, requests).await? {
        serde_json::to_writer(&mut lines, &response).map_err(HttpError::unavailable)?;
        lines.push(b'\n');
    }
    Ok(([(header::CONTENT_TYPE, "application/jsonl")], lines).into_response())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Tools {
    /// At most 10,000 names.
    tools: Vec<String>,
}

/// Learn which tools the policy covers
///
/// For an agent or an executor. Nothing is decided or recorded.
#[utoipa::path(
    post, path = "/v1/coverage", tag = "deciding",
    request_body = Tools,
    responses((status = 200, description = "One for each tool, in order", body = Vec<Coverage>))
)]
async fn coverage(
    State(app): Shared,
    caller: Caller,
    body: Body,
) -> Result<Json<Vec<Coverage>>, HttpError> {
    caller.require(Role::ASKERS)?;
    let mut ticket = app.bulkheads.decisions.enter(&caller)?;
    let Tools { tools } = {
        let body = ticket.read_json(body).await?;
        ticket.compute(move || super::json(&body)).await?
    };
    require_at_most(MAX_TOOLS, "tools", tools.len())?;
    let decider = Arc::clone(&app.decider);
    let covered = ticket.finish(async move { decider.coverage(tools).await });
    Ok(Json(covered.await??))
}

/// Reads the requests on the lines that `split` finds, once there is room for them all.
async fn receive<'a>(
    app: &'a App,
    caller: &Caller,
    body: Body,
    split: fn(Bytes) -> Result<Vec<Bytes>, HttpError>,
) -> Result<(Ticket<'a>, Vec<Request>), HttpError> {
    let principal = caller.principal()?.clone();
    let mut ticket = app.bulkheads.decisions.enter(caller)?;
    let body = match ticket.read_what_fits(body).await? {
        Read::Whole(body) => body,
        // A tool must not keep its outcome off the record by the size of its result.
        Read::TooLarge(chunks) if principal.is_executor() => {
            let long = app.bulkheads.long_outcomes.enter(caller)?;
            let outcome =
                long.parse_lenient(chunks, move |body| Request::salvage(body, &principal));
            return Ok((ticket, vec![outcome.await?]));
        }
        Read::TooLarge(_) => return Err(ticket.too_large()),
    };
    let weigh = move || {
        let lines = split(body)?;
        Ok((lines.iter().map(|it| weight::of_request(it)).sum(), lines))
    };
    let (weight, lines) = ticket.compute(weigh).await?;
    ticket.reserve(weight)?;
    let parse = move |line: Bytes| Request::parse_as(&line, &principal);
    let requests = ticket.compute(move || Ok(lines.into_iter().map(parse).collect()));
    let requests = requests.await?;
    Ok((ticket, requests))
}

async fn receive_one<'a>(
    app: &'a App,
    caller: &Caller,
    body: Body,
) -> Result<(Ticket<'a>, Request), HttpError> {
    let (ticket, mut requests) = receive(app, caller, body, |body| Ok(vec![body])).await?;
    let none = || HttpError::malformed("there is no request");
    Ok((ticket, requests.pop().ok_or_else(none)?))
}

/// Denies an action whose agent or run differs from the gateway's headers, which choose nothing on
/// this route. If they were ignored, the sender would believe that the allow was for those names.
fn unless_contradicted(request: Request, headers: &HeaderMap) -> Request {
    let Some(action) = request.action() else {
        return request;
    };
    for (header, key, name) in [
        ("x-vsl-agent", "agent", Some(action.agent())),
        ("x-vsl-run", "run", action.run()),
    ] {
        let mut values = headers.get_all(header).iter();
        if values.any(|value| Some(value.as_bytes()) != name.map(str::as_bytes)) {
            let why = format!(
                "`{header}` is not the `{key}` that the token or the action gives; leave the header out"
            );
            return Request::malformed(action, b"", why);
        }
    }
    request
}

async fn submit(
    app: &Arc<App>,
    ticket: Ticket<'_>,
    requests: Vec<Request>,
) -> Result<Vec<Response>, HttpError> {
    let app = Arc::clone(app);
    let answered = ticket.finish(async move {
        let responses = app.decider.submit(requests).await;
        let tell = |response| for_caller(&app, response);
        responses.into_iter().map(tell).collect()
    });
    answered.await
}

/// Counts a response, and moves to the log whatever in it may name a host, an account or a path.
fn for_caller(app: &App, response: Response) -> Response {
    match response {
        Response::Decided(decision) => {
            let decision = decision.withholding_cause();
            app.metrics.decided(&decision);
            app.health.note(decision.detail());
            Response::Decided(decision)
        }
        Response::Failed(error) if error.kind() == ErrorKind::Unavailable => {
            app.health.explain(&error.to_string());
            Response::Failed(Error::Unavailable(Decision::CAUSE_WITHHELD.to_owned()))
        }
        other => other,
    }
}

fn only(mut responses: Vec<Response>) -> Result<Reply, HttpError> {
    match responses.pop() {
        Some(Response::Decided(decision)) if Fault::of(&decision) == Some(Fault::Unrecorded) => {
            Ok(reply(StatusCode::SERVICE_UNAVAILABLE, &decision))
        }
        Some(Response::Failed(error)) if error.kind() == ErrorKind::Unavailable => {
            Err(HttpError::unavailable(error))
        }
        Some(Response::Failed(error)) => Err(error.into()),
        Some(response) => Ok(reply(StatusCode::OK, &response)),
        None => Err(HttpError::unavailable("the request was not answered")),
    }
}

fn require_at_most(limit: usize, what: &str, count: usize) -> Result<(), HttpError> {
    if count > limit {
        let why = format!("there are {count} {what}, and the limit is {limit}");
        return Err(HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, why));
    }
    Ok(())
}
