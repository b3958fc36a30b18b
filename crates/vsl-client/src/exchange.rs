//! One request and its reply.

use std::fmt::Display;
use std::sync::mpsc;
use std::time::Duration;

use futures::channel::oneshot;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE};
use reqwest::{RequestBuilder, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::runtime::Handle;
use vsl_governor::{Error, ErrorKind};

use crate::Client;
use crate::http::{cause, read_body};

/// The most that is read of a reply, unless it holds stored arguments.
const MAX_REPLY_BYTES: usize = 16 << 20;
/// Room for the longest line of a ledger, written as a JSON string.
const MAX_LONG_REPLY_BYTES: usize = 4 * vsl_ledger::MAX_LINE_BYTES;
const MAX_COMPLAINT_CHARS: usize = 1000;

pub(crate) const JSON: &str = "application/json";

/// A request to a route beneath `/v1`.
pub(crate) struct Call {
    route: String,
    /// With its media type.
    body: Option<(&'static str, String)>,
    max_reply_bytes: usize,
}

impl Call {
    pub(crate) fn get(route: impl Into<String>) -> Self {
        Self {
            route: route.into(),
            body: None,
            max_reply_bytes: MAX_LONG_REPLY_BYTES,
        }
    }

    pub(crate) fn post(route: &str, media_type: &'static str, body: String) -> Self {
        Self {
            route: route.to_owned(),
            body: Some((media_type, body)),
            max_reply_bytes: MAX_REPLY_BYTES,
        }
    }
}

struct Reply {
    status: StatusCode,
    body: Vec<u8>,
}

impl Reply {
    /// Whether the server, or a proxy before it, is only full, stopping or down.
    fn may_pass(&self) -> bool {
        let busy = [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS];
        self.status.is_server_error() || busy.contains(&self.status)
    }
}

impl Client {
    /// The body of a reply with status 200. If the future is dropped, the request still goes out.
    pub(crate) async fn exchange(&self, call: Call) -> Result<Vec<u8>, Error> {
        let (sender, reply) = oneshot::channel();
        self.start(call, |reply| drop(sender.send(reply)))?;
        self.accept(reply.await.ok())
    }

    pub(crate) fn exchange_blocking(&self, call: Call) -> Result<Vec<u8>, Error> {
        let (sender, reply) = mpsc::channel();
        self.start(call, move |reply| drop(sender.send(reply)))?;
        self.accept(reply.recv().ok())
    }

    /// For a route that may take `patience` to answer, and changes nothing: dropping the future hangs
    /// up. It returns whether the reply `is_last`. After any other, or a failure that may pass, it has
    /// taken at least `pause`, so that it can be called in a loop.
    pub(crate) async fn long_poll(
        &self,
        call: Call,
        (patience, pause): (Duration, Duration),
        is_last: fn(&[u8]) -> bool,
    ) -> Result<bool, Error> {
        let (runtime, fetched) = self.prepare(call, self.deadline.saturating_add(patience))?;
        let (mut sender, reply) = oneshot::channel();
        runtime.spawn(async move {
            let paced = async {
                let paused = tokio::time::sleep(pause);
                let reply = fetched.await.ok().filter(|it| !it.may_pass());
                if reply
                    .as_ref()
                    .is_none_or(|it| it.status == StatusCode::OK && !is_last(&it.body))
                {
                    paused.await;
                    return None;
                }
                reply
            };
            tokio::select! {
                reply = paced => drop(sender.send(reply)),
                () = sender.cancellation() => {}
            }
        });
        match reply.await {
            Ok(None) => Ok(false),
            reply => self.accept(reply.ok().flatten().map(Ok)).map(|_| true),
        }
    }

    pub(crate) fn decode<T: DeserializeOwned>(&self, json: &[u8]) -> Result<T, Error> {
        serde_json::from_slice(json).map_err(|error| self.unreadable(error))
    }

    pub(crate) fn unreadable(&self, why: impl Display) -> Error {
        self.unavailable(format_args!("sent a reply that cannot be read: {why}"))
    }

    /// `what` reads like "gave no answer".
    pub(crate) fn unavailable(&self, what: impl Display) -> Error {
        Error::Unavailable(self.complaint(what))
    }

    fn complaint(&self, what: impl Display) -> String {
        let what = self.without_token(&what.to_string());
        let what: String = what.chars().take(MAX_COMPLAINT_CHARS).collect();
        format!("the server {self} {what}")
    }

    fn start(
        &self,
        call: Call,
        deliver: impl FnOnce(Result<Reply, String>) + Send + 'static,
    ) -> Result<(), Error> {
        let (runtime, fetched) = self.prepare(call, self.deadline)?;
        runtime.spawn(async move { deliver(fetched.await) });
        Ok(())
    }

    /// The exchange, and the runtime that must poll it.
    fn prepare(
        &self,
        call: Call,
        deadline: Duration,
    ) -> Result<(&Handle, impl Future<Output = Result<Reply, String>> + use<>), Error> {
        let transport = self.link.transport(&self.url).map_err(Error::Unavailable)?;
        let url = format!("{self}/v1/{}", call.route);
        let mut request = match call.body {
            None => transport.http.get(url),
            Some((media_type, body)) => (transport.http.post(url))
                .header(CONTENT_TYPE, media_type)
                .body(body),
        };
        if let Some(authorization) = &self.authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        let fetched = async move {
            let reply = tokio::time::timeout(deadline, fetch(request, call.max_reply_bytes)).await;
            reply.unwrap_or_else(|_| Err(format!("gave no answer within {deadline:?}")))
        };
        Ok((&transport.runtime, fetched))
    }

    fn accept(&self, reply: Option<Result<Reply, String>>) -> Result<Vec<u8>, Error> {
        let reply = reply.unwrap_or_else(|| Err("was not heard to the end".to_owned()));
        let reply = reply.map_err(|what| self.unavailable(what))?;
        match reply.status {
            StatusCode::OK => Ok(reply.body),
            _ => Err(self.explain(&reply)),
        }
    }

    /// What the governor refused comes back as its own error, so that callers can act on it.
    fn explain(&self, Reply { status, body }: &Reply) -> Error {
        #[derive(Deserialize)]
        struct Words {
            error: String,
        }
        let body = self.without_token(&String::from_utf8_lossy(body));
        let refusal = serde_json::from_str::<Error>(&body).ok();
        let fits_status = |error: &Error| match error.kind() {
            ErrorKind::Refused => *status == StatusCode::CONFLICT,
            ErrorKind::Forbidden => *status == StatusCode::FORBIDDEN,
            ErrorKind::SignatureNeeded => *status == StatusCode::PRECONDITION_REQUIRED,
            _ => false,
        };
        refusal.filter(fits_status).unwrap_or_else(|| {
            let words = match serde_json::from_str(&body) {
                Ok(Words { error }) => format!(": {error}"),
                Err(_) if status.is_redirection() => ", and no redirect is followed".to_owned(),
                Err(_) => String::new(),
            };
            self.unavailable(format_args!("answered {status}{words}"))
        })
    }
}

async fn fetch(request: RequestBuilder, max_bytes: usize) -> Result<Reply, String> {
    let lost = |error: reqwest::Error| {
        let what = if error.is_connect() {
            "cannot be reached"
        } else {
            "gave no whole answer"
        };
        format!("{what}: {}", cause(error))
    };
    let mut response = request.send().await.map_err(lost)?;
    let body = read_body(&mut response, max_bytes).await.map_err(lost)?;
    if body.len() > max_bytes {
        let limit = max_bytes >> 20;
        return Err(format!("sent more than the limit of {limit} MiB"));
    }
    let status = response.status();
    Ok(Reply { status, body })
}
