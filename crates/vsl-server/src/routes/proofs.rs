//! What the server signs.

use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse as _, Response};
use utoipa_axum::routes;
use vsl_governor::{Error, Governor};
use vsl_ledger::Checkpoint;
use vsl_proof::Notary;

use super::{Routes, Shared, reading};
use crate::app::App;
use crate::caller::Caller;
use crate::http_error::HttpError;
use crate::{Role, schemas};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(checkpoint))
        .routes(routes!(receipt))
}

/// Sign the ledger as it stands
///
/// For an auditor or an operator, from a server that has a key.
#[utoipa::path(
    get, path = "/v1/checkpoint", tag = "proofs",
    responses((status = 200, description = "A C2SP checkpoint, for `vsl verify --checkpoint`", body = String))
)]
async fn checkpoint(State(app): Shared, caller: Caller) -> Result<String, HttpError> {
    caller.require(Role::READERS)?;
    let (notary, governor) = (notary(&app)?, app.governor.clone());
    let ticket = app.bulkheads.checkpoints.enter(&caller)?;
    let signed = ticket.block(move || Ok(notary.checkpoint(tip(&governor)?)?.to_string()));
    signed.await
}

/// Prove one decision
///
/// For those who may read the decision, but not an approver, from a server that has a key.
#[utoipa::path(
    get, path = "/v1/decisions/{id}/receipt", tag = "proofs",
    params(("id" = String, Path, description = "Its `decision_id`")),
    responses((status = 200, description = "A receipt, for `vsl verify --receipt`", body = schemas::Receipt))
)]
async fn receipt(
    State(app): Shared,
    caller: Caller,
    id: Result<Path<String>, PathRejection>,
) -> Result<Response, HttpError> {
    caller.require(&[Role::ASKERS, Role::READERS].concat())?;
    let (notary, governor) = (notary(&app)?, app.governor.clone());
    let ticket = app.bulkheads.receipts.enter(&caller)?;
    let id = reading::find(&app, &caller, id?.0)
        .await?
        .decision_id
        .unwrap_or_default();
    let issue = move || {
        let receipt = match governor.excerpt(&id).map_err(unsignable)? {
            Some((excerpt, tip)) => notary.receipt_of(&id, &excerpt, tip)?,
            None => notary.receipt(&id, tip(&governor)?)?,
        };
        Ok(receipt.to_string())
    };
    let receipt = ticket.block(issue).await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], receipt).into_response())
}

/// The last entry that the governor acknowledged. The notary alone would sign a ledger that was cut
/// after its own last signature.
fn tip(governor: &Governor) -> Result<Option<Checkpoint>, HttpError> {
    governor.tip().map_err(unsignable)
}

fn unsignable(error: Error) -> HttpError {
    match error {
        Error::Cut(_) => HttpError::new(StatusCode::CONFLICT, error),
        _ => error.into(),
    }
}

fn notary(app: &App) -> Result<Arc<Notary>, HttpError> {
    (app.notary.clone()).ok_or_else(|| {
        HttpError::absent("this server signs nothing, since it was started without --key")
    })
}
