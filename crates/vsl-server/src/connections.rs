//! Accepts connections up to the limit, and lets them finish when the server stops.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::app::App;
use crate::http_error::HttpError;
use crate::{Limits, Tls, routes};

const MAX_HEAD_BYTES: usize = 64 << 10;

/// How many connections are told at once that they cannot be served, and for how long. Any more
/// are closed unanswered.
const MAX_TURNED_AWAY: usize = 128;
const TIME_TO_TURN_AWAY: Duration = Duration::from_secs(5);

/// How long a closed connection is still read from.
const LINGER: Duration = Duration::from_secs(1);
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(100);

pub(crate) struct Connections {
    app: Arc<App>,
    listener: TcpListener,
    protocol: Protocol,
    served: JoinSet<()>,
    turned_away: JoinSet<()>,
    stopping: watch::Sender<bool>,
}

impl Connections {
    pub(crate) fn new(
        app: Arc<App>,
        listener: TcpListener,
        tls: Option<Tls>,
        limits: Limits,
    ) -> Self {
        Self {
            app,
            listener,
            protocol: Protocol {
                tls: tls.map(|tls| tls.0.into()),
                limits,
            },
            served: JoinSet::new(),
            turned_away: JoinSet::new(),
            stopping: watch::Sender::new(false),
        }
    }

    pub(crate) async fn serve(&mut self, router: Router, stop: impl Future<Output = ()>) {
        let limit = self.protocol.limits.connections;
        let full = refusing(format!(
            "the server is at its limit of {limit} connections; try again"
        ));
        // A halt still gets through: the agent that holds every connection may be its target.
        let full = full.merge(self.app.halting());
        let mut stop = pin!(stop);
        loop {
            tokio::select! {
                // A connection that has ended gives up its place before a new one asks for it.
                biased;
                () = &mut stop => return,
                Some(_) = self.served.join_next() => {
                    self.app.metrics.connections.dec();
                }
                stream = accept(&self.listener) => {
                    let waiting = self.app.bulkheads.waiting.occupied();
                    if (self.served.len() as u64) < u64::from(limit) + waiting {
                        self.app.metrics.connections.inc();
                        let (protocol, stopping) = (self.protocol.clone(), self.stopping.subscribe());
                        self.served.spawn(protocol.speak(stream, router.clone(), Some(stopping)));
                    } else {
                        self.turn_away(stream, &full);
                    }
                }
            }
        }
    }

    /// Returns when every accepted request has had its reply. New connections are told to go elsewhere.
    pub(crate) async fn drain(&mut self) {
        self.stopping.send_replace(true);
        self.app.bulkheads.end_waits();
        let stopping = refusing("the server is stopping".to_owned());
        while !self.served.is_empty() {
            tokio::select! {
                _ = self.served.join_next() => {}
                stream = accept(&self.listener) => self.turn_away(stream, &stopping),
            }
        }
    }

    /// Cuts the connections that remain, and says how many did.
    pub(crate) async fn close(mut self) -> usize {
        let remaining = self.served.len();
        self.served.shutdown().await;
        remaining
    }

    fn turn_away(&mut self, stream: TcpStream, router: &Router) {
        self.app.metrics.turned_away.inc();
        while self.turned_away.try_join_next().is_some() {}
        if self.turned_away.len() < MAX_TURNED_AWAY {
            let answer = self.protocol.clone().speak(stream, router.clone(), None);
            (self.turned_away)
                .spawn(async { timeout(TIME_TO_TURN_AWAY, answer).await.unwrap_or(()) });
        }
    }
}

#[derive(Clone)]
struct Protocol {
    tls: Option<TlsAcceptor>,
    limits: Limits,
}

impl Protocol {
    /// Answers until `stopping` is set; without it, only once.
    async fn speak(
        self,
        stream: TcpStream,
        router: Router,
        stopping: Option<watch::Receiver<bool>>,
    ) {
        // These fail only on a connection that has gone, which the first read will find.
        let _ = stream.set_nodelay(true);
        // A client that stops reading would otherwise keep its place for ever.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(self.limits.timeout));
        let Some(tls) = &self.tls else {
            return self.http(stream, router, stopping).await;
        };
        let handshake = timeout(self.limits.timeout, Box::pin(tls.accept(stream)));
        let secured = tokio::select! {
            secured = handshake => secured,
            () = stopped(stopping.clone()) => return,
        };
        match secured {
            Ok(Ok(stream)) => Box::pin(self.http(stream, router, stopping)).await,
            Ok(Err(error)) => tracing::info!(%error, "a TLS handshake failed"),
            Err(_) => tracing::info!("a TLS handshake took too long"),
        }
    }

    async fn http(
        &self,
        mut stream: impl AsyncRead + AsyncWrite + Unpin,
        router: Router,
        stopping: Option<watch::Receiver<bool>>,
    ) {
        let ended = {
            let connection = http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(self.limits.timeout)
                .max_header_size(MAX_HEAD_BYTES)
                .keep_alive(stopping.is_some())
                .serve_connection(TokioIo::new(&mut stream), TowerToHyperService::new(router));
            let mut connection = pin!(connection);
            tokio::select! {
                biased;
                ended = connection.as_mut() => ended,
                () = stopped(stopping) => {
                    connection.as_mut().graceful_shutdown();
                    connection.await
                }
            }
        };
        // Closing on unread bytes sends a reset, which can destroy a refusal on its way to a client
        // that is still sending.
        if ended.is_ok() || ended.is_err_and(|error| error.is_parse()) {
            let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
        }
    }
}

async fn stopped(stopping: Option<watch::Receiver<bool>>) {
    match stopping {
        Some(mut stopping) => drop(stopping.wait_for(|is_set| *is_set).await),
        None => std::future::pending().await,
    }
}

async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => return stream,
            Err(error) => {
                // Most likely no file descriptor is left, until a connection ends.
                tracing::warn!(%error, "cannot accept a connection");
                sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
            }
        }
    }
}

/// A server that is full or stopping is still alive, and must not be restarted for it.
fn refusing(why: String) -> Router {
    Router::new()
        .route("/healthz", get(routes::alive))
        .fallback(async move || HttpError::unavailable(why))
}
