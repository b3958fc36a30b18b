//! An HTTP server on loopback whose every answer comes from the test.

use std::convert::Infallible;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::{HeaderMap, Method};
use axum::response::Response;
use futures::StreamExt as _;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use crate::rig::soon;

pub(crate) struct Web {
    pub(crate) url: String,
    visits: UnboundedReceiver<Visit>,
}

pub(crate) struct Visit {
    pub(crate) method: Method,
    pub(crate) path: String,
    pub(crate) headers: HeaderMap,
    /// Null if there is none.
    pub(crate) body: Value,
    reply: oneshot::Sender<Response>,
}

impl Web {
    pub(crate) async fn new() -> Self {
        let (door, visits) = unbounded();
        let receive = async move |request: Request| {
            let (head, body) = request.into_parts();
            let body = to_bytes(body, usize::MAX).await.unwrap();
            let (reply, replied) = oneshot::channel();
            let visit = Visit {
                method: head.method,
                path: head.uri.path().to_owned(),
                headers: head.headers,
                body: serde_json::from_slice(&body).unwrap_or_default(),
                reply,
            };
            let _ = door.unbounded_send(visit);
            replied.await.unwrap_or_default()
        };
        Self {
            url: host(Router::new().fallback(receive)).await,
            visits,
        }
    }

    pub(crate) async fn visit(&mut self) -> Visit {
        soon(self.visits.next()).await.unwrap()
    }

    pub(crate) fn was_visited(&mut self) -> bool {
        futures::FutureExt::now_or_never(self.visits.next()).is_some()
    }
}

impl Visit {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub(crate) fn reply(self, status: u16, headers: &[(&str, &str)], body: impl Into<Body>) {
        let head = headers
            .iter()
            .fold(Response::builder(), |head, (name, value)| {
                head.header(*name, *value)
            });
        let response = head.status(status).body(body.into()).unwrap();
        self.reply.send(response).unwrap();
    }

    /// Answers the request with `result`, spread over several lines.
    pub(crate) fn answer(self, result: Value) {
        let answer = crate::rig::answer(self.body["id"].clone(), result);
        self.reply(
            200,
            &[("content-type", "application/json")],
            format!("{answer:#}"),
        );
    }

    pub(crate) fn stream(self) -> UnboundedSender<String> {
        let (events, body) = unbounded();
        let body = Body::from_stream(body.map(Ok::<_, Infallible>));
        self.reply(
            200,
            &[("content-type", "Text/Event-Stream; charset=utf-8")],
            body,
        );
        events
    }
}

/// Serves `router` until the test ends, and returns its URL.
pub(crate) async fn host(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}
