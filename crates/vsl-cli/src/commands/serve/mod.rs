//! `vsl serve`

mod access;
mod gateway;
mod limits;
mod signals;
pub(super) mod token;

use std::io;
use std::net::{SocketAddr, ToSocketAddrs as _};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Runtime;
use tracing_subscriber::filter::LevelFilter;
use vsl_ledger::store::Durability;
use vsl_server::{Server, ServerBuilder, Tokens};

use self::access::Access;
use self::gateway::Models;
use self::limits::Limits;
use self::signals::Signals;
use super::Exit;
use crate::context::Context;
use crate::failure::Failure;
use crate::notify::Notify;
use crate::target::Target;
use crate::{keys, output};

/// How long to wait for threads at exit. Those left are only reading, for clients that have gone.
const WAIT_FOR_THREADS: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to listen; with port 0 the system chooses one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8470", value_parser = address)]
    listen: SocketAddr,
    #[command(flatten)]
    access: Access,
    /// The file of the private key that signs checkpoints and receipts
    #[arg(long, value_name = "PRIVATE")]
    key: Option<PathBuf>,
    #[command(flatten)]
    notify: Notify,
    /// Log each request's route, caller, status and time on stderr
    #[arg(long)]
    log_requests: bool,
    #[command(flatten, next_help_heading = "Model gateway")]
    models: Models,
    #[command(flatten, next_help_heading = "Limits")]
    limits: Limits,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let (target, tokens) = (cx.target()?, args.access.tokens()?);
    let server = assemble(args, &target)?;
    let server = tokens.iter().cloned().fold(server, ServerBuilder::tokens);
    let level = if args.log_requests {
        LevelFilter::INFO
    } else {
        LevelFilter::WARN
    };
    // A program that embeds this command may have a subscriber of its own.
    let _ = tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_target(false)
        .with_max_level(level)
        .log_internal_errors(false)
        .try_init();
    let runtime = Runtime::new()
        .map_err(|error| Failure::new(format_args!("cannot start threads: {error}")))?;
    let result = runtime.block_on(serve(args, server, tokens));
    runtime.shutdown_timeout(WAIT_FOR_THREADS);
    result.map(|()| Exit::Yes)
}

/// Each group of options adds its part to the server. A mistake in them is reported before
/// any of the ledger's.
fn assemble(args: &Args, target: &Target) -> Result<ServerBuilder, Failure> {
    let tls = args.access.tls()?;
    let oidc = args.access.oidc(args.notify.page.as_ref())?;
    let key = args.key.as_deref().map(keys::private).transpose()?;
    let upstreams = args.models.upstreams()?;
    args.access.check(args.listen)?;
    let (governor, _) = target.governor(Durability::Flushed)?;
    governor.watch();
    let decider = args.notify.around(Arc::new(governor.clone()), target)?;

    let mut server = Server::builder(governor.clone(), target.store().without_bar());
    server = args
        .models
        .mount(server, governor, Arc::clone(&decider), upstreams);
    server = server.decider(decider).limits((&args.limits).into());

    server = tls.into_iter().fold(server, ServerBuilder::tls);
    server = oidc.into_iter().fold(server, ServerBuilder::oidc);
    server = key.into_iter().fold(server, ServerBuilder::key);
    Ok(args.access.waive(server, args.listen))
}

async fn serve(args: &Args, server: ServerBuilder, tokens: Option<Tokens>) -> Result<(), Failure> {
    // Catch signals before printing the address, since whoever reads it may signal at once.
    let (mut first, mut all) = (Signals::catch()?, Signals::catch()?);
    signals::on_hangup(move || tokens.iter().for_each(Tokens::reload))?;
    let server = server.bind(args.listen).await.map_err(Failure::new)?;
    args.access.announce(server.address());
    let stop = async {
        first.next().await;
        output::note("stopping, once accepted requests have finished");
    };
    tokio::select! {
        () = server.run(stop) => Ok(()),
        () = async { all.next().await; all.next().await } => {
            Err(Failure::new("stopped by a second signal, before every request had finished"))
        }
    }
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let unfit = |why: &dyn std::fmt::Display| {
        format!("{why}; an address reads like 127.0.0.1:8470 or [::]:8470")
    };
    let mut addresses = text.to_socket_addrs().map_err(|error| unfit(&error))?;
    addresses
        .next()
        .ok_or_else(|| unfit(&"that name has no address"))
}
