//! What can be read of the ledger.

use std::num::NonZeroUsize;
use std::sync::Arc;

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use vsl_governor::history::Event;
use vsl_governor::status::{Opened, Page};
use vsl_governor::{Operator as _, Status};

use super::{Routes, Shared};
use crate::Role;
use crate::app::App;
use crate::approver::Approver;
use crate::caller::Caller;
use crate::events::MAX_EVENTS;
use crate::http_error::{HttpError, reply};

const DEFAULT_EVENTS: usize = 50;
const MAX_STATUS_ROWS: usize = 1000;

const SEE_REQUESTS: &[Role] = &[Role::Approver, Role::Auditor, Role::Operator];

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(status))
        .routes(routes!(events))
        .routes(routes!(decision))
        .routes(routes!(opened))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Paging {
    /// The most rows to give of each list, and of each rule's totals; 100 if it is absent, and 1,000
    /// if it is larger.
    #[param(value_type = Option<u64>, minimum = 1)]
    limit: Option<NonZeroUsize>,
    /// The `next` of the page before.
    after: Option<String>,
}

/// Show halts, waiting requests, totals and grants
///
/// For an auditor or an operator. An approver gets only the policy's name, quorum and members, and
/// the requests that they may answer.
#[utoipa::path(
    get, path = "/v1/status", tag = "reading", params(Paging),
    responses((status = 200, description = "How the ledger stands", body = Status))
)]
async fn status(
    State(app): Shared,
    caller: Caller,
    paging: Result<Query<Paging>, QueryRejection>,
) -> Result<Response, HttpError> {
    caller.require(SEE_REQUESTS)?;
    let Query(Paging { limit, after }) = paging?;
    let mut page =
        Page::first(limit.map_or(Page::DEFAULT_LIMIT, |it| it.get().min(MAX_STATUS_ROWS)));
    if let Some(next) = after {
        page = page
            .after(&next)
            .map_err(|it| HttpError::new(StatusCode::BAD_REQUEST, it))?;
    }
    let (ticket, governor) = (app.bulkheads.status.enter(&caller)?, app.governor.clone());
    let read = move || {
        let status = match Approver::of(&caller, &governor) {
            Some(approver) => approver.status(&page)?,
            None => governor.status_page(&page)?,
        };
        Ok(reply(StatusCode::OK, &status))
    };
    ticket.block(read).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Count {
    /// The most events to give; 50 if it is absent, and 200 if it is larger.
    #[param(value_type = Option<u64>, minimum = 1)]
    limit: Option<NonZeroUsize>,
}

#[derive(Serialize, ToSchema)]
struct Events {
    /// Newest first. There are fewer than were asked for if their entries pass 4 MiB.
    events: Vec<Event>,
}

/// Show the latest decisions, outcomes and acts
///
/// For an auditor or an operator.
#[utoipa::path(
    get, path = "/v1/events", tag = "reading", params(Count),
    responses((status = 200, description = "The latest of the whole ledger", body = Events))
)]
async fn events(
    State(app): Shared,
    caller: Caller,
    count: Result<Query<Count>, QueryRejection>,
) -> Result<Response, HttpError> {
    caller.require(Role::READERS)?;
    let count = (count?.limit).map_or(DEFAULT_EVENTS, |limit| limit.get().min(MAX_EVENTS));
    let (ticket, app) = (app.bulkheads.events.enter(&caller)?, Arc::clone(&app));
    let read = ticket.block(move || {
        let events = app.events.latest(count, &app.governor)?;
        Ok(reply(StatusCode::OK, &Events { events }))
    });
    read.await
}

/// Show one decision
///
/// For an auditor or an operator; for an agent or an executor, one that its token could have asked for;
/// for an approver, one that opened a request of theirs, while that stands.
#[utoipa::path(
    get, path = "/v1/decisions/{id}", tag = "reading",
    params(("id" = String, Path, description = "Its `decision_id`")),
    responses((status = 200, description = "The decision as it stands on record", body = Event))
)]
async fn decision(
    State(app): Shared,
    caller: Caller,
    id: Result<Path<String>, PathRejection>,
) -> Result<Response, HttpError> {
    Ok(reply(StatusCode::OK, &find(&app, &caller, id?.0).await?))
}

/// Show the request or the halt that one decision opened
///
/// For an auditor or an operator; for an approver, only a request of theirs.
#[utoipa::path(
    get, path = "/v1/decisions/{id}/opened", tag = "reading",
    params(("id" = String, Path, description = "Its `decision_id`")),
    responses((status = 200, description = "What is still open of it", body = Opened))
)]
async fn opened(
    State(app): Shared,
    caller: Caller,
    id: Result<Path<String>, PathRejection>,
) -> Result<Response, HttpError> {
    caller.require(SEE_REQUESTS)?;
    let Path(id) = id?;
    let (ticket, governor) = (app.bulkheads.lookups.enter(&caller)?, app.governor.clone());
    let read = move || {
        let opened = match Approver::of(&caller, &governor) {
            Some(approver) => approver.opened(&id)?,
            None => governor.opened(&id)?,
        };
        Ok(reply(StatusCode::OK, &opened))
    };
    ticket.block(read).await
}

/// Another's decision is refused as an absent one is, so that a caller cannot learn which exist.
pub(super) async fn find(app: &App, caller: &Caller, id: String) -> Result<Event, HttpError> {
    // An approver's may take a search of the status, which must not hold up agents.
    let bulkhead = if caller.is_approver() {
        &app.bulkheads.status
    } else {
        &app.bulkheads.lookups
    };
    let ticket = bulkhead.enter(caller)?;
    let (caller, governor) = (caller.clone(), app.governor.clone());
    let event = ticket.block(move || {
        if let Some(approver) = Approver::of(&caller, &governor) {
            return Ok(approver.decision(&id)?);
        }
        Ok(governor.decision(&id)?.filter(|it| caller.may_read(it)))
    });
    (event.await?)
        .ok_or_else(|| HttpError::absent("there is no such decision that this caller may read"))
}
