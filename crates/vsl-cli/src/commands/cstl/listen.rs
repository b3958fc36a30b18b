//! `vsl cstl listen`

use std::net::{SocketAddr, ToSocketAddrs as _};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;
use vsl_cstl::to_hex;
use vsl_handover::Listener;

use super::{Exit, desk, signing_key};
use crate::args::time;
use crate::context::Context;
use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to listen
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:5050")]
    listen: String,
    /// Listen off loopback, where whoever sees the traffic reads every message
    #[arg(long)]
    unencrypted: bool,
    /// Sign a token for each action that is allowed, with the private key in this file
    #[arg(long, value_name = "PRIVATE")]
    key: Option<PathBuf>,
    /// How many clients may be connected [default: 64]
    #[arg(long, value_name = "COUNT")]
    max_connections: Option<NonZeroUsize>,
    /// How long a client has for each message [default: 60s]
    #[arg(long, value_name = "DURATION", value_parser = time::duration)]
    idle: Option<Duration>,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let key = args.key.as_deref().map(signing_key).transpose()?;
    let cannot = |error| Failure::new(format_args!("cannot listen on {}: {error}", args.listen));
    let addresses: Vec<_> = args.listen.to_socket_addrs().map_err(cannot)?.collect();
    if !args.unencrypted && is_exposed(&addresses) {
        let exposed = format!(
            "{} is not loopback, and CSTL travels unencrypted",
            args.listen
        );
        return Err(Failure::new(exposed)
            .help("put a tunnel before a loopback address, or add --unencrypted"));
    }
    let listener = Listener::bind(&addresses[..], desk(&cx.target()?)?).map_err(cannot)?;
    let address = listener.address().map_err(cannot)?;
    let public = key
        .as_ref()
        .map(|key| to_hex(key.verifying_key().as_bytes()));
    cx.out.either(
        &json!({ "listening": address, "token_key": public }),
        |out| {
            out.say(format_args!("Listening for CSTL on {address}"));
            if let Some(public) = &public {
                out.say(format_args!("Tokens are signed by the key {public}"));
            }
        },
    );
    cx.out.flush();
    let connections = args
        .max_connections
        .map_or(Listener::MAX_CONNECTIONS, NonZeroUsize::get);
    let listener = listener
        .max_connections(connections)
        .idle(args.idle.unwrap_or(Listener::IDLE));
    key.into_iter().fold(listener, Listener::key).run()
}

fn is_exposed(addresses: &[SocketAddr]) -> bool {
    addresses.iter().any(|address| !address.ip().is_loopback())
}

#[cfg(test)]
mod tests {
    use std::net::{Ipv4Addr, Ipv6Addr};

    use super::is_exposed;

    #[test]
    fn one_address_off_loopback_exposes_the_listener() {
        let own = (Ipv4Addr::LOCALHOST, 0).into();
        assert!(!is_exposed(&[own, (Ipv6Addr::LOCALHOST, 0).into()]));
        assert!(is_exposed(&[own, (Ipv4Addr::UNSPECIFIED, 0).into()]));
    }
}
