//! The API. A route is added together with its description, so the two always agree.

mod deciding;
mod entries;
mod orders;
mod proofs;
mod reading;
mod service;

use std::fmt::Display;
use std::sync::Arc;

use axum::{Extension, Router};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;
use vsl_judge::model::ErrorForm;

pub(crate) use self::orders::halting;
pub(crate) use self::service::alive;
use crate::app::App;
use crate::http_error::{HttpError, unquoted};

type Routes = OpenApiRouter<Arc<App>>;
type Shared = axum::extract::State<Arc<App>>;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "VSL",
        description = "Decides whether an automated system's next action may happen, and proves that the decision was made."
    ),
    security(("token" = [])),
    components(schemas(ErrorForm))
)]
struct Api;

pub(crate) fn router() -> Router<Arc<App>> {
    let (router, mut api) = Routes::with_openapi(Api::openapi())
        .merge(deciding::routes())
        .merge(orders::routes())
        .merge(reading::routes())
        .merge(entries::routes())
        .merge(proofs::routes())
        .merge(service::routes())
        .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    (api.components.get_or_insert_default()).add_security_scheme("token", bearer);
    let failure = ResponseBuilder::new()
        .description(
            "400 unreadable, 401 no valid token, 403 not for this token, 404 not there, \
             408 the body came too slowly, 409 refused as the ledger stands, 413 too large, \
             503 the server is full or stopping, or its store is down",
        )
        .content(
            "application/json",
            Content::new(Some(Ref::from_schema_name("Failure"))),
        )
        .build();
    let paths = api.paths.paths.values_mut();
    for operation in paths.flat_map(|path| path.get.iter_mut().chain(&mut path.post)) {
        (operation.responses.responses).insert("default".to_owned(), failure.clone().into());
    }
    let mut api = json!(api);
    open_objects(&mut api);
    router.layer(Extension(Arc::new(api)))
}

/// `deny_unknown_fields` closes a type's schema. But a reply may gain members in a later release,
/// and an order's terms share their object with `by` and `signed`.
fn open_objects(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(open_objects),
        Value::Object(members) => {
            members.retain(|key, value| key != "additionalProperties" || *value != false);
            members.values_mut().for_each(open_objects);
        }
        _ => {}
    }
}

fn json<T: DeserializeOwned>(body: &[u8]) -> Result<T, HttpError> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    serde_json::from_slice(body).map_err(unreadable)
}

fn unreadable(why: impl Display) -> HttpError {
    let why = unquoted(&why.to_string());
    HttpError::malformed(format_args!("the body cannot be read: {why}"))
}
