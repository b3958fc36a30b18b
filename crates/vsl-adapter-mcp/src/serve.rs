//! The ways to run a proxy.

use futures::future::LocalBoxFuture;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::runtime::Runtime;
use vsl_governor::MAX_REQUEST_BYTES;

use crate::relay::{Peers, Relay};
use crate::runtime::on_own_thread;
use crate::wire::{Inbox, Outbox};
use crate::{Error, Proxy, Server, stdio};

impl Proxy {
    /// [Serves](Self::serve) on standard input and output, which nothing else may use meanwhile.
    /// SIGTERM, SIGINT and SIGHUP stop the proxy, and from this call on no longer end the process.
    pub fn serve_stdio(self, server: Server) -> Result<(), Error> {
        on_own_thread(|runtime| {
            let (signals, (input, output, _restore)) = {
                let _inside = runtime.enter();
                (stdio::signals()?, stdio::open(MAX_REQUEST_BYTES)?)
            };
            self.relay(runtime, server, input, output, signals)
        })
    }

    /// Starts or reaches `server`, and serves the client on `input` and `output`. This call blocks.
    ///
    /// When `input` ends, the requests already read are still answered. When `stop` completes or
    /// `output` breaks, those at the server get one more second. Then the server is stopped, and
    /// this returns `Ok`. If the server goes first, this returns why. Either way, a call with no
    /// answer gets an error and stays charged.
    pub fn serve(
        self,
        server: Server,
        input: impl AsyncRead + Send + 'static,
        output: impl AsyncWrite + Send + 'static,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> Result<(), Error> {
        on_own_thread(|runtime| {
            let input = Inbox::new(input, MAX_REQUEST_BYTES);
            self.relay(runtime, server, input, Outbox::new(output), Box::pin(stop))
        })
    }

    fn relay(
        &self,
        runtime: &Runtime,
        server: Server,
        input: Inbox,
        output: Outbox,
        stop: LocalBoxFuture<'static, ()>,
    ) -> Result<(), Error> {
        self.action("any").check().map_err(Error::Setting)?;
        let server = runtime.block_on(async { server.connect() })?;
        Relay::new(self, Peers::new(input, output, server, stop)).run(runtime)
    }
}
