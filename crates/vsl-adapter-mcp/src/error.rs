//! Why the proxy could not start, or had to end.

use std::io;
use std::process::ExitStatus;

/// Why the proxy could not start or had to end, or why a server's tools could not be listed. No
/// message holds a header's value, or the path or query of a URL.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The server's program could not be started.
    #[error("cannot start the server {program:?}: {cause}")]
    #[non_exhaustive]
    Start {
        /// The program, without its arguments.
        program: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The server's process ended, or closed its input or output and was stopped.
    #[error("the server ended ({0})")]
    Exited(ExitStatus),
    /// No connection to the HTTP server could be made.
    #[error("cannot reach the server: {0}")]
    Unreachable(String),
    /// The HTTP server no longer knows the session.
    #[error("the server ended the session")]
    SessionEnded,
    /// The server gave no list of tools that could be read.
    #[error("cannot list the server's tools: {0}")]
    Listing(String),
    /// A URL, a header, a name or the context cannot be used.
    #[error("{0}")]
    Setting(String),
    /// The system refused a thread, a descriptor or a signal handler.
    #[error("the proxy failed: {0}")]
    Io(#[from] io::Error),
    /// The proxy or its decider panicked. Nothing was forwarded after that.
    #[error("the proxy or its decider panicked")]
    Panicked,
}
