//! What operators and approvers order.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Map, Value};
use utoipa_axum::routes;
use vsl_governor::{Done, Order, SignedOrder, orders};
use vsl_judge::model::ErrorForm;

use super::{Routes, Shared};
use crate::Role;
use crate::app::App;
use crate::approver;
use crate::caller::Caller;
use crate::http_error::HttpError;
use crate::schemas::Given;

/// Gives each order a route and a description. They differ in nothing else.
macro_rules! orders {
    ($($handler:ident $path:literal $terms:ident $summary:literal;)*) => {
        pub(super) fn routes() -> Routes {
            Routes::new()$(.routes(routes!($handler)))*
        }

        $(#[utoipa::path(
            post, path = $path, tag = "orders", summary = $summary,
            description = "For an operator, who acts in their own name. An approver may approve, reject and halt.",
            request_body = Given<orders::$terms>,
            responses(
                (status = 200, description = "The order, or a vote for it, is on record", body = Done),
                (status = 428, description = "A member must sign the statement in this reply, and send the order again", body = ErrorForm),
            )
        )]
        async fn $handler(State(app): Shared, caller: Caller, body: Body) -> Result<Json<Done>, HttpError> {
            execute($path, &app, caller, body).await
        })*
    };
}

orders! {
    activate "/v1/activate" ActivateOrder "Make a policy the active one";
    approve "/v1/approve" ApproveOrder "Approve an escalated action";
    reject "/v1/reject" RejectOrder "Reject an escalated action";
    halt "/v1/halt" HaltOrder "Stop an agent, a run, a cluster or everything";
    re_enable "/v1/re-enable" ReEnableOrder "Lift a halt";
    end_run "/v1/end-run" EndRunOrder "Forget a run's facts and loops";
    clear "/v1/clear" ClearOrder "Lift a loop or a breaker";
    correct_clock "/v1/correct-clock" CorrectClockOrder "Bring the ledger's time back";
    grant "/v1/grant" GrantOrder "Let an agent use some tools for a time";
    revoke "/v1/revoke" RevokeOrder "End a grant, or all of an agent's";
    erase "/v1/erase" EraseOrder "Destroy the values of some records";
    legal_hold "/v1/legal-hold" LegalHoldOrder "Suspend erasure and expiry";
    lift_hold "/v1/lift-hold" LiftHoldOrder "Lift the legal hold";
    confirm_time "/v1/confirm-time" ConfirmTimeOrder "Let values expire again after the time has jumped";
}

/// The one order that a server still takes when it is out of connections.
pub(crate) fn halting() -> Router<Arc<App>> {
    Router::new().route("/v1/halt", post(halt))
}

async fn execute(
    path: &'static str,
    app: &App,
    caller: Caller,
    body: Body,
) -> Result<Json<Done>, HttpError> {
    let name = path.trim_start_matches("/v1/");
    caller.require(match name {
        "approve" | "reject" | "halt" => &[Role::Approver, Role::Operator],
        _ => &[Role::Operator],
    })?;
    let mut ticket = app.bulkheads.orders.enter(&caller)?;
    let (body, sender) = (ticket.read_json(body).await?, caller.clone());
    let sent = ticket.compute(move || read_order(name, &sender, &body));
    let mut sent = sent.await?;
    let is_halt = matches!(sent.order, Order::Halt(_));
    if let Order::Approve(orders::ApproveOrder { approval_id, .. })
    | Order::Reject(orders::RejectOrder { approval_id, .. }) = &mut sent.order
        && let Some(holder) = caller.holder()
        && (holder.role == Role::Approver || holder.sign_in.is_some())
    {
        // It may take a search of the status, which must not hold up a halt.
        let search = app.bulkheads.status.enter(&caller)?;
        let (holder, governor, typed) = (holder.clone(), app.governor.clone(), approval_id.clone());
        let find = move || Ok(approver::request_to_answer(&holder, &governor, &typed)?);
        *approval_id = search.block(find).await?;
    }
    let governor = app.governor.clone();
    let done = ticket.block(move || Ok(governor.execute(sent)?)).await?;
    if is_halt && caller.is_approver() {
        return Ok(Json(done.without_names()));
    }
    Ok(Json(done))
}

fn read_order(order: &str, caller: &Caller, body: &[u8]) -> Result<SignedOrder, HttpError> {
    let mut fields: Map<String, Value> = match body.trim_ascii() {
        [] => Map::new(),
        body => super::json(body)?,
    };
    if *fields.entry("order").or_insert(order.into()) != order {
        return Err(HttpError::malformed(format_args!(
            "`order` must be {order} on this route"
        )));
    }
    if fields.get("dry_run") == Some(&true.into()) && fields.get("by").is_none_or(|it| it == "") {
        // A dry run is nobody's act.
        fields.insert(
            "by".to_owned(),
            caller.holder().map_or("", |it| &it.name).into(),
        );
    }
    if let Some(name) = caller.holder().map(|holder| holder.name.as_str())
        && *fields.entry("by").or_insert(name.into()) != name
    {
        return Err(HttpError::forbidden(format_args!(
            "this token acts only in the name {name}"
        )));
    }
    let signed: SignedOrder = serde_json::from_value(fields.into()).map_err(super::unreadable)?;
    Ok(match caller.holder().map(|it| it.sign_in.clone()) {
        Some(Some(sign_in)) => signed.signed_in(sign_in),
        Some(None) => signed.authenticated(),
        None => signed,
    })
}
