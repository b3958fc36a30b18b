//! Held calls that wait for their answer. They have a bulkhead of their own, and their connections do
//! not count against the limit, so they keep out neither decisions nor the orders that free them.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use vsl_governor::{Request, Response, Wait};
use vsl_judge::model::ErrorForm;

use super::for_caller;
use crate::Role;
use crate::app::App;
use crate::bulkhead::Ticket;
use crate::caller::Caller;
use crate::http_error::HttpError;
use crate::routes::{Routes, Shared};

const MAX_SECONDS: u64 = 3600;

/// The least time that is given to finding out whether a request waits.
const TIME_TO_LOOK: Duration = Duration::from_secs(1);

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(waiting))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Patience {
    /// How many seconds to wait for people's answer; at most 3,600.
    #[param(value_type = Option<u64>, maximum = 3600)]
    wait: Option<u64>,
}

impl Patience {
    pub(super) fn of(query: Result<Query<Self>, QueryRejection>) -> Result<Duration, HttpError> {
        match query.map(|query| query.wait.unwrap_or(0)) {
            Ok(seconds @ ..=MAX_SECONDS) => Ok(Duration::from_secs(seconds)),
            _ => Err(HttpError::malformed(format_args!(
                "`wait` must be a whole number of seconds, up to the limit of {MAX_SECONDS}"
            ))),
        }
    }
}

/// Decides `request`, and lets it wait if it is held. A client that hangs up drops this future.
pub(super) async fn decide(
    app: &Arc<App>,
    caller: &Caller,
    ticket: Ticket<'_>,
    request: Request,
    patience: Duration,
) -> Result<Response, HttpError> {
    let closed = async { drop(caller.unless_revoked(app.bulkheads.waits_end()).await) };
    let wait = Wait::up_to(patience).until(closed);
    let request = ticket.compute(move || unless_resolved(request)).await?;
    let (size, decider, first) = (ticket.size(), Arc::clone(&app.decider), request.clone());
    let mut answer = ticket
        .finish(async move { decider.ask(first).await })
        .await?;
    if answer.escalation().is_some() {
        let _place = app.bulkheads.waiting.enter_with(caller, size)?;
        answer = answer.wait(&request, wait).await;
    }
    if answer.escalation().is_some() {
        caller.unless_revoked(async {}).await?;
    }
    Ok(for_caller(app, answer.into_response()))
}

/// A link may be changed during the wait, and only the sender could tell where it leads by then.
fn unless_resolved(request: Request) -> Result<Request, HttpError> {
    #[derive(Deserialize)]
    struct Keys {
        #[serde(default)]
        paths: Map<String, Value>,
    }
    if request.action().is_none() {
        return Ok(request);
    }
    match serde_json::from_str(&request.to_json()) {
        Ok(Keys { paths }) if paths.is_empty() => Ok(request),
        _ => Err(HttpError::malformed(
            "an action with `paths` cannot wait, since they may lead elsewhere by then; \
             wait at /v1/decisions/{id}/waiting, and then send it again",
        )),
    }
}

#[derive(Serialize, ToSchema)]
struct Standing {
    /// If it is false, send the action again to have its verdict.
    waiting: bool,
}

/// Wait until a held action is worth sending again
///
/// For whoever may read the decision; to anyone else, the request is one that does not wait. Nothing is
/// decided or recorded.
#[utoipa::path(
    get, path = "/v1/decisions/{id}/waiting", tag = "deciding",
    params(("id" = String, Path, description = "The escalation's `approval_id`"), Patience),
    responses(
        (status = 200, description = "As soon as it waits no more, or else after `wait` and at least a second", body = Standing),
        (status = 409, description = "Its run may have forgotten why the action was held", body = ErrorForm),
    )
)]
async fn waiting(
    State(app): Shared,
    caller: Caller,
    id: Result<Path<String>, PathRejection>,
    query: Result<Query<Patience>, QueryRejection>,
) -> Result<Json<Standing>, HttpError> {
    caller.require(&[Role::ASKERS, Role::READERS].concat())?;
    let (Path(id), patience) = (id?, Patience::of(query)?);
    let place = app.bulkheads.waiting.enter(&caller)?;
    let (governor, reader, asked) = (app.governor.clone(), caller.clone(), id.clone());
    let is_own = place.block(move || {
        let event = governor.decision(&asked)?;
        Ok(event.is_some_and(|it| reader.may_know(&it)))
    });
    if !is_own.await? {
        return Ok(Json(Standing { waiting: false }));
    }
    let waiting = caller.unless_revoked(async {
        tokio::select! {
            settled = app.decider.settled(&id) => settled.map(|()| false),
            () = tokio::time::sleep(patience.max(TIME_TO_LOOK)) => Ok(true),
            () = app.bulkheads.waits_end() => Ok(true),
        }
    });
    let waiting = waiting.await??;
    app.bulkheads.stagger().await;
    Ok(Json(Standing { waiting }))
}
