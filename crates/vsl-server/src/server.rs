//! A server, and how one is set up.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};
use vsl_governor::{Decider, Governor, Reader};
use vsl_ledger::store::Store;
use vsl_proof::{Notary, PrivateKey, SshVerifier};

use crate::access::Access;
use crate::app::App;
use crate::bulkhead::Bulkheads;
use crate::connections::Connections;
use crate::events::Events;
use crate::metrics::Metrics;
use crate::{Error, Limits, Oidc, Tls, Tokens};

/// A server that has its address. Connections wait until it is [run](Self::run).
#[must_use]
pub struct Server {
    app: Arc<App>,
    router: Router,
    connections: Connections,
    address: SocketAddr,
    limits: Limits,
}

impl Server {
    /// Starts a server for `governor`, whose ledger is in `store`. The store need not be up.
    pub fn builder(governor: Governor, store: impl Store + Clone + 'static) -> ServerBuilder {
        ServerBuilder {
            decider: Arc::new(governor.clone()),
            governor,
            reader: (Governor::builder(store.clone()).verifier(SshVerifier)).read_only(),
            store: Arc::new(store),
            access: Access::default(),
            no_tokens: false,
            key: None,
            tls: None,
            plain_http: false,
            limits: Limits::default(),
            mounted: Router::new(),
        }
    }

    /// Where it listens, with the port that the system chose if it was asked to.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `stop` completes, and then drains: new requests get 503, `/readyz` among them,
    /// and accepted ones have [`Limits::grace`] to finish.
    pub async fn run(mut self, stop: impl Future<Output = ()>) {
        // Dropping the set stops the watchers.
        let mut watching = JoinSet::new();
        if let Some(tokens) = &self.app.access.tokens {
            watching.spawn(tokens.clone().watch());
        }
        if let Some(oidc) = &self.app.access.oidc {
            watching.spawn(oidc.clone().watch());
        }
        self.connections.serve(self.router, stop).await;
        let deadline = Instant::now() + self.limits.grace;
        let _ = timeout_at(deadline, self.connections.drain()).await;
        let cut = self.connections.close().await;
        if cut > 0 {
            tracing::warn!(
                connections = cut,
                "the grace ran out, and replies were cut off"
            );
        }
        // The governor works in order, so this waits for the records of clients that have gone.
        let _ = timeout_at(deadline, self.app.governor.policy()).await;
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("address", &self.address)
            .finish_non_exhaustive()
    }
}

/// A server in the making; see [`Server::builder`].
#[derive(Debug)]
#[must_use]
pub struct ServerBuilder {
    governor: Governor,
    decider: Arc<dyn Decider>,
    reader: Reader,
    store: Arc<dyn Store>,
    access: Access,
    no_tokens: bool,
    key: Option<PrivateKey>,
    tls: Option<Tls>,
    plain_http: bool,
    limits: Limits,
    mounted: Router,
}

impl ServerBuilder {
    /// Who may call. A server needs this, [`oidc`](Self::oidc) or [`no_tokens`](Self::no_tokens).
    pub fn tokens(mut self, tokens: Tokens) -> Self {
        self.access.tokens = Some(tokens);
        self
    }

    /// Lets in the people and clients that an identity provider vouches for, beside any tokens.
    pub fn oidc(mut self, oidc: Oidc) -> Self {
        self.access.oidc = Some(oidc);
        self
    }

    /// Lets it start without tokens or a provider. Any program on the machine may then do anything, so it takes
    /// only a loopback address, and refuses requests from web pages.
    pub fn no_tokens(mut self) -> Self {
        self.no_tokens = true;
        self
    }

    /// The key that signs checkpoints and receipts. Without it their routes answer 404.
    pub fn key(mut self, key: PrivateKey) -> Self {
        self.key = Some(key);
        self
    }

    /// Speaks HTTPS, and nothing else.
    pub fn tls(mut self, tls: Tls) -> Self {
        self.tls = Some(tls);
        self
    }

    /// Lets it take an address other than loopback without TLS, as behind a proxy that has it.
    pub fn plain_http(mut self) -> Self {
        self.plain_http = true;
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits.capped();
        self
    }

    /// Sends agents' requests through `decider`, which wraps the governor, say to tell people of them.
    pub fn decider(mut self, decider: Arc<dyn Decider>) -> Self {
        self.decider = decider;
        self
    }

    /// Adds routes for agents and executors, such as the model gateway's.
    ///
    /// The token may come in `X-VSL-Token`, `Authorization: Bearer` or `x-api-key`. A request reaches
    /// `routes` with its [`Principal`](vsl_governor::Principal) among its extensions, its body read
    /// within the server's limits, and without any header that held a token or a cookie. Replies may stream.
    /// The body comes in one piece, which counts against the limit of memory until it is dropped.
    ///
    /// # Panics
    /// As [`Router::merge`] does, here or in [`bind`](Self::bind), if a route is there already.
    pub fn mount(mut self, routes: Router) -> Self {
        self.mounted = self.mounted.merge(routes);
        self
    }

    /// Takes the address. Port 0 lets the system choose one.
    pub async fn bind(self, address: SocketAddr) -> Result<Server, Error> {
        let is_exposed = !address.ip().to_canonical().is_loopback();
        match (self.access.is_open(), &self.tls) {
            (true, _) if is_exposed => return Err(Error::NeedsTokens(address)),
            (true, _) if !self.no_tokens => return Err(Error::NoTokens),
            (_, None) if is_exposed && !self.plain_http => return Err(Error::NeedsTls(address)),
            _ => {}
        }
        let failed = |error| Error::Listen(address, error);
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        let notary = |key| Arc::new(Notary::new(Arc::clone(&self.store), key));
        let app = Arc::new(App {
            notary: self.key.map(notary),
            events: Events::new(Arc::clone(&self.store), &self.reader),
            governor: self.governor,
            decider: self.decider,
            store: self.store,
            access: self.access,
            bulkheads: Bulkheads::new(self.limits),
            health: Arc::default(),
            metrics: Metrics::new(),
        });
        Ok(Server {
            address: listener.local_addr().map_err(failed)?,
            router: app.router(self.mounted),
            connections: Connections::new(Arc::clone(&app), listener, self.tls, self.limits),
            limits: self.limits,
            app,
        })
    }
}
