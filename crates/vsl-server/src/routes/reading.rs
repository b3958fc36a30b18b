//! What can be read of the ledger.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::Arc;

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use vsl_governor::Status;
use vsl_governor::history::Event;
use vsl_ledger::Checkpoint;
use vsl_ledger::store::Store;

use super::{Routes, Shared};
use crate::Role;
use crate::app::App;
use crate::caller::Caller;
use crate::events::{MAX_EVENTS, entry_on};
use crate::http_error::{HttpError, reply};

const MAX_PAGE_LINES: usize = 1000;
/// A page ends with the line that takes it past this.
const MAX_PAGE_BYTES: usize = 4 << 20;
const DEFAULT_EVENTS: usize = 50;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(status))
        .routes(routes!(entries))
        .routes(routes!(events))
        .routes(routes!(decision))
}

/// Show halts, waiting requests, totals and grants
///
/// For an auditor or an operator.
#[utoipa::path(
    get, path = "/v1/status", tag = "reading",
    responses((status = 200, description = "How the ledger stands", body = Status))
)]
async fn status(State(app): Shared, caller: Caller) -> Result<Response, HttpError> {
    caller.require(Role::READERS)?;
    let (ticket, governor) = (app.bulkheads.status.enter(&caller)?, app.governor.clone());
    let read = move || Ok(reply(StatusCode::OK, &governor.status()?));
    ticket.block(read).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Paging {
    /// The position to start at: 0, or the last page's `next`.
    from: Option<u64>,
    /// The most lines to give; 1,000 if it is absent or larger.
    #[param(value_type = Option<u64>, minimum = 1)]
    limit: Option<NonZeroUsize>,
}

#[derive(Default, Serialize, ToSchema)]
struct Page {
    lines: Vec<StoredLine>,
    /// Where the next page starts; null at the end.
    #[schema(required)]
    next: Option<u64>,
    /// The entry that the store was last told of. A ledger that lacks it was cut or replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    tip: Option<Checkpoint>,
}

#[derive(Serialize, ToSchema)]
struct StoredLine {
    /// The store's own position, which rises from line to line.
    position: u64,
    /// The line exactly as it is stored, without its line feed.
    text: String,
}

/// Read the ledger's lines
///
/// For an auditor or an operator. They are not verified here: that is for the reader to do.
#[utoipa::path(
    get, path = "/v1/entries", tag = "reading", params(Paging),
    responses((status = 200, description = "A page of about 4 MiB at most", body = Page))
)]
async fn entries(
    State(app): Shared,
    caller: Caller,
    paging: Result<Query<Paging>, QueryRejection>,
) -> Result<Response, HttpError> {
    caller.require(Role::READERS)?;
    let Query(Paging { from, limit }) = paging?;
    let limit = limit.map_or(MAX_PAGE_LINES, |limit| limit.get().min(MAX_PAGE_LINES));
    let ticket = app.bulkheads.entries.enter(&caller)?;
    let (store, from) = (Arc::clone(&app.store), from.unwrap_or(0));
    let read = move || Ok(reply(StatusCode::OK, &page(&*store, from, limit)?));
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
/// For an auditor or an operator; for an agent or an executor, one that its token could have asked for.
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

/// Another's decision is refused as an absent one is, so that a caller cannot learn which exist.
pub(super) async fn find(app: &App, caller: &Caller, id: String) -> Result<Event, HttpError> {
    let (ticket, governor) = (app.bulkheads.lookups.enter(caller)?, app.governor.clone());
    let event = ticket.block(move || Ok(governor.decision(&id)?)).await?;
    event
        .filter(|event| caller.may_read(&event.agent, event.run.as_deref().unwrap_or_default()))
        .ok_or_else(|| HttpError::absent("there is no such decision that this caller may read"))
}

fn page(store: &dyn Store, from: u64, limit: usize) -> Result<Page, HttpError> {
    let (mut page, mut bytes) = (Page::default(), 0);
    page.tip = Checkpoint::kept_by(store)?;
    store.read(from, &mut |line| {
        // An interrupted write was never acknowledged, and the next writer replaces it.
        if !line.is_terminated() && entry_on(line).is_none() {
            return ControlFlow::Break(());
        }
        let position = line.position();
        match str::from_utf8(line.bytes()) {
            Ok(text) if page.lines.len() < limit && bytes < MAX_PAGE_BYTES => {
                bytes += text.len();
                let text = text.to_owned();
                page.lines.push(StoredLine { position, text });
                ControlFlow::Continue(())
            }
            _ => {
                page.next = Some(position);
                ControlFlow::Break(())
            }
        }
    })?;
    match page.next {
        Some(position) if page.lines.is_empty() => Err(HttpError::new(
            StatusCode::CONFLICT,
            format_args!("the line at position {position} is not UTF-8, so the ledger is damaged"),
        )),
        _ => Ok(page),
    }
}
