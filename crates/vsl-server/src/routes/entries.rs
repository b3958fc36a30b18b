//! The ledger's lines and what lies beside them, for a reader who believes nothing.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::Arc;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use vsl_ledger::Checkpoint;
use vsl_ledger::seal::seal_bytes;
use vsl_ledger::store::{Line, Store, StoreError};

use super::{Routes, Shared};
use crate::Role;
use crate::caller::Caller;
use crate::events::{content, entry_on};
use crate::http_error::{HttpError, reply};

const MAX_PAGE_LINES: usize = 1000;
/// A page ends with the line that takes it past this.
const MAX_PAGE_BYTES: usize = 4 << 20;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(entries)).routes(routes!(seal))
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
    /// `false` gives the chain alone.
    values: Option<bool>,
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
    /// How many entries lie before the first line. If it changes, earlier pages' positions are void.
    #[serde(skip_serializing_if = "Option::is_none")]
    archived: Option<u64>,
}

#[derive(Serialize, ToSchema)]
struct StoredLine {
    /// The store's own position, which rises from line to line.
    position: u64,
    /// The line exactly as it is stored, without its line feed.
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    values: Option<StoredValues>,
}

/// What lies beside a line. Its record holds the SHA-256 of each part.
#[derive(Serialize, ToSchema)]
struct StoredValues {
    /// The values in clear.
    #[serde(skip_serializing_if = "Option::is_none")]
    said: Option<String>,
    /// Their keyed digests.
    #[serde(skip_serializing_if = "Option::is_none")]
    keyed: Option<String>,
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
    let Query(Paging {
        from,
        limit,
        values,
    }) = paging?;
    let limit = limit.map_or(MAX_PAGE_LINES, |limit| limit.get().min(MAX_PAGE_LINES));
    let ticket = app.bulkheads.entries.enter(&caller)?;
    let (store, from) = (Arc::clone(&app.store), from.unwrap_or(0));
    let with_values = values.unwrap_or(true);
    let read = move || {
        Ok(reply(
            StatusCode::OK,
            &page(&*store, from, limit, with_values)?,
        ))
    };
    ticket.block(read).await
}

#[derive(Default, Serialize, ToSchema)]
struct StoredSeal {
    /// How many entries it stands for; 0 if there is none.
    entries: u64,
    /// Its lines, as they are stored.
    #[schema(required)]
    text: Option<String>,
}

/// Read the seal that the ledger starts from
///
/// For an auditor or an operator. It is not verified here.
#[utoipa::path(
    get, path = "/v1/seal", tag = "reading",
    responses((status = 200, description = "What stands for the archived entries", body = StoredSeal))
)]
async fn seal(State(app): Shared, caller: Caller) -> Result<Response, HttpError> {
    caller.require(Role::READERS)?;
    let (ticket, store) = (
        app.bulkheads.entries.enter(&caller)?,
        Arc::clone(&app.store),
    );
    let read = ticket.block(move || {
        let seal = seal_bytes(&*store)?.map(|(entries, bytes)| StoredSeal {
            entries,
            text: Some(String::from_utf8_lossy(&bytes).into_owned()),
        });
        Ok(reply(StatusCode::OK, &seal.unwrap_or_default()))
    });
    read.await
}

fn page(store: &dyn Store, from: u64, limit: usize, with_values: bool) -> Result<Page, HttpError> {
    let (mut page, mut bytes, mut failure) = (Page::default(), 0, Ok(()));
    page.tip = Checkpoint::kept_by(store)?;
    page.archived = archived(store)?;
    store.read(from, &mut |line| {
        // An interrupted write was never acknowledged, and the next writer replaces it.
        if !line.is_terminated() && entry_on(line).is_none() {
            return ControlFlow::Break(());
        }
        let position = line.position();
        match str::from_utf8(line.bytes()) {
            Ok(text) if page.lines.len() < limit && bytes < MAX_PAGE_BYTES => {
                let values = match with_values.then(|| values_beside(line)).transpose() {
                    Ok(values) => values.flatten(),
                    Err(error) => {
                        failure = Err(error);
                        return ControlFlow::Break(());
                    }
                };
                let parts = values.iter().flat_map(|it| [&it.said, &it.keyed]).flatten();
                bytes += text.len() + parts.map(String::len).sum::<usize>();
                let text = text.to_owned();
                page.lines.push(StoredLine {
                    position,
                    text,
                    values,
                });
                ControlFlow::Continue(())
            }
            _ => {
                page.next = Some(position);
                ControlFlow::Break(())
            }
        }
    })?;
    failure?;
    if page.archived != archived(store)? {
        return Err(HttpError::unavailable(
            "entries were archived while they were being read; try again",
        ));
    }
    match page.next {
        Some(position) if page.lines.is_empty() => Err(HttpError::new(
            StatusCode::CONFLICT,
            format_args!("the line at position {position} is not UTF-8, so the ledger is damaged"),
        )),
        _ => Ok(page),
    }
}

fn values_beside(line: Line<'_>) -> Result<Option<StoredValues>, StoreError> {
    let values = entry_on(line)
        .map(|it| line.values(it.sequence()))
        .transpose()?;
    Ok(values.filter(|it| !it.is_empty()).map(|it| StoredValues {
        said: it.said,
        keyed: it.keyed,
    }))
}

/// The sequence of the first entry.
fn archived(store: &dyn Store) -> Result<Option<u64>, StoreError> {
    let mut first = None;
    store.read(0, &mut |line| {
        if content(line).is_empty() {
            return ControlFlow::Continue(());
        }
        first = entry_on(line).map(|it| it.sequence());
        ControlFlow::Break(())
    })?;
    Ok(first.filter(|it| *it > 0))
}
