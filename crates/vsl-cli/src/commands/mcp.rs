//! `vsl mcp`

use std::time::Duration;

use vsl_adapter_mcp::Proxy;
use vsl_governor::Value;
use vsl_ledger::store::Durability;

use super::Exit;
use crate::args::{Caller, ServerArgs, time};
use crate::context::Context;
use crate::failure::Failure;
use crate::notify::Notify;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    caller: Caller,
    /// The server's name, for rules to read as `server`
    #[arg(long = "server", value_name = "NAME")]
    name: Option<String>,
    /// How long a held call waits for its answer, as in 10m
    #[arg(long, value_name = "DURATION", value_parser = time::duration)]
    wait: Option<Duration>,
    #[command(flatten)]
    notify: Notify,
    #[command(flatten)]
    server: ServerArgs,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let server = args.server.server(&cx.paths)?.ok_or_else(|| {
        Failure::new("no server is named").help("end with `-- COMMAND...`, or give --url")
    })?;
    let name = args.name.as_deref().unwrap_or_default();
    args.caller.check(name)?;
    let context = Value::Object(args.caller.context()?);

    let target = cx.target()?;
    let (governor, is_up) = target.decider(Durability::Flushed)?;
    let proxy = Proxy::new(args.notify.around(governor, &target)?, &args.caller.agent)
        .on_server(name)
        .with_context(context)
        .with_wait(args.wait.unwrap_or_default())
        .on_warning(|trouble| output::note(trouble));
    let proxy = args.caller.run.iter().fold(proxy, Proxy::in_run);
    let proxy = args
        .notify
        .page
        .clone()
        .into_iter()
        .fold(proxy, Proxy::with_page);
    proxy.serve_stdio(server)?;
    Ok(if is_up { Exit::Yes } else { Exit::Unable })
}
