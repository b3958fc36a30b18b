//! Errors as HTTP responses.

use std::fmt::Display;

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use tokio::task::JoinError;
use vsl_governor::{Decision, Error, ErrorKind};
use vsl_ledger::store::StoreError;

/// An error with its HTTP status. Its body is the governor's own form, so a client reads only one.
#[derive(Debug)]
pub(crate) struct HttpError {
    status: StatusCode,
    error: Box<Error>,
    closes: bool,
    cause: Option<Cause>,
}

/// What went wrong inside the server, which may name a host, an account or a path. It is an
/// extension of the response, which is logged, and is sent only to those who may read everything.
#[derive(Clone, Debug)]
pub(crate) struct Cause(pub(crate) String);

impl HttpError {
    pub(crate) fn new(status: StatusCode, why: impl Display) -> Self {
        let why = why.to_string();
        let error = match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Error::Forbidden(why),
            StatusCode::SERVICE_UNAVAILABLE => Error::Unavailable(why),
            _ => Error::Refused(why),
        };
        Self::of(status, error)
    }

    pub(crate) fn malformed(why: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, why)
    }

    pub(crate) fn forbidden(why: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, why)
    }

    pub(crate) fn absent(why: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, why)
    }

    pub(crate) fn unavailable(why: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, why)
    }

    fn withholding(cause: impl Display) -> Self {
        Self {
            cause: Some(Cause(cause.to_string())),
            ..Self::unavailable(Decision::CAUSE_WITHHELD)
        }
    }

    /// Also ends the connection.
    pub(crate) fn closing(self) -> Self {
        Self {
            closes: true,
            ..self
        }
    }

    /// For a person in a browser: the `sentences` that are made of its message.
    pub(crate) fn into_text(self, sentences: impl FnOnce(&Error) -> String) -> Response {
        (self.status, advice(self.status), sentences(&self.error)).into_response()
    }

    fn of(status: StatusCode, error: Error) -> Self {
        Self {
            status,
            error: Box::new(error),
            closes: false,
            cause: None,
        }
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let closing = self.closes.then_some([(header::CONNECTION, "close")]);
        (
            closing,
            self.cause.map(Extension),
            reply(self.status, &self.error),
        )
            .into_response()
    }
}

/// JSON, with the header that its status calls for.
pub(crate) fn reply(status: StatusCode, body: &impl serde::Serialize) -> Response {
    (status, advice(status), Json(body)).into_response()
}

fn advice(status: StatusCode) -> Option<[(HeaderName, HeaderValue); 1]> {
    let advice = match status {
        StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
        StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
        _ => None,
    };
    advice.map(|(name, value)| [(name, HeaderValue::from_static(value))])
}

/// serde's message, without the key or the value that it found.
pub(crate) fn unquoted(message: &str) -> String {
    let quoting = [
        "unknown field",
        "unknown variant",
        "invalid type",
        "invalid value",
    ];
    let Some(fault) = quoting.into_iter().find(|it| message.contains(it)) else {
        return message.to_owned();
    };
    match message.rsplit_once(", expected ") {
        Some((_, expected)) => format!("{fault}, expected {expected}"),
        None => fault.to_owned(),
    }
}

impl From<Error> for HttpError {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Refused => StatusCode::CONFLICT,
            ErrorKind::Forbidden => StatusCode::FORBIDDEN,
            ErrorKind::SignatureNeeded => StatusCode::PRECONDITION_REQUIRED,
            _ => return Self::withholding(error),
        };
        Self::of(status, error)
    }
}

impl From<vsl_proof::Error> for HttpError {
    fn from(error: vsl_proof::Error) -> Self {
        match error {
            vsl_proof::Error::NoSuchDecision(_) | vsl_proof::Error::NoLiveDecision(_) => {
                Self::absent(error)
            }
            vsl_proof::Error::Archived { .. } => Self::new(StatusCode::CONFLICT, error),
            _ if error.is_refusal() => Self::new(StatusCode::CONFLICT, error),
            _ => Self::withholding(error),
        }
    }
}

impl From<StoreError> for HttpError {
    fn from(error: StoreError) -> Self {
        Self::withholding(error)
    }
}

impl From<JoinError> for HttpError {
    fn from(_: JoinError) -> Self {
        Self::unavailable("the server failed while it worked on this request")
    }
}

impl From<QueryRejection> for HttpError {
    fn from(rejection: QueryRejection) -> Self {
        let why = unquoted(&rejection.body_text());
        Self::malformed(format_args!("the query cannot be read: {why}"))
    }
}

impl From<PathRejection> for HttpError {
    fn from(rejection: PathRejection) -> Self {
        Self::malformed(unquoted(&rejection.body_text()))
    }
}
