//! The server's limits, as options.

use std::time::Duration;

use clap::value_parser;

use crate::args::time;
use crate::output;

/// For the ledger's files, and for connections that are being turned away.
const SPARE_DESCRIPTORS: u64 = 256;

#[derive(clap::Args)]
pub(super) struct Limits {
    /// Open connections; one more gets 503 [default: 768]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_connections: Option<u32>,
    /// Requests that are being decided or wait to be; one more gets 503 [default: 512]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_requests: Option<u32>,
    /// Held calls that wait for their answer; one more gets 503 [default: 2048]
    #[arg(long, value_name = "N")]
    max_waiting: Option<u32>,
    /// The size of a request's body; a larger one gets 413 [default: 32 MiB]
    #[arg(long, value_name = "BYTES", value_parser = value_parser!(u32).range(1..))]
    max_body: Option<u32>,
    /// How long a client may stay idle, or take over a request's head or body [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = above_zero)]
    client_timeout: Option<Duration>,
    /// How long accepted requests may go on after SIGTERM or SIGINT [default: 25s]
    #[arg(long, value_name = "DURATION", value_parser = time::duration)]
    grace: Option<Duration>,
}

impl From<&Limits> for vsl_server::Limits {
    fn from(given: &Limits) -> Self {
        let mut limits = Self::default();
        limits.connections = given.max_connections.unwrap_or(limits.connections);
        limits.requests = given.max_requests.unwrap_or(limits.requests);
        limits.body_bytes = given.max_body.unwrap_or(limits.body_bytes);
        limits.timeout = given.client_timeout.unwrap_or(limits.timeout);
        limits.grace = given.grace.unwrap_or(limits.grace);
        limits.waiting = given.max_waiting.unwrap_or(limits.waiting);
        limits.waiting = room_to_wait(&limits);
        limits
    }
}

/// How many calls can wait and still leave descriptors for the orders that would free them.
fn room_to_wait(limits: &vsl_server::Limits) -> u32 {
    let others = u64::from(limits.connections) + SPARE_DESCRIPTORS;
    let room = descriptors(others + u64::from(limits.waiting)).saturating_sub(others);
    let room = u32::try_from(room).map_or(limits.waiting, |room| room.min(limits.waiting));
    if room < limits.waiting {
        output::note(format_args!(
            "only {room} held calls can wait at once, since this process may open too few files"
        ));
    }
    room
}

/// Raises the limit on open files toward `wanted`, and returns what it then is.
#[cfg(unix)]
fn descriptors(wanted: u64) -> u64 {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let before = current.unwrap_or(u64::MAX);
    let raised = wanted.min(maximum.unwrap_or(u64::MAX)).max(before);
    let current = Some(raised);
    let is_raised =
        raised > before && setrlimit(Resource::Nofile, Rlimit { current, maximum }).is_ok();
    if is_raised { raised } else { before }
}

#[cfg(not(unix))]
fn descriptors(wanted: u64) -> u64 {
    wanted
}

fn above_zero(text: &str) -> Result<Duration, &'static str> {
    let duration = Some(time::duration(text)?).filter(|duration| !duration.is_zero());
    duration.ok_or("no client could be that quick")
}
