//! The server behind the proxy.

#[cfg(feature = "http")]
mod address;
#[cfg(feature = "http")]
mod client;
#[cfg(feature = "http")]
mod exchange;
#[cfg(feature = "http")]
mod headers;
#[cfg(feature = "http")]
mod http;
#[cfg(not(feature = "http"))]
mod left_out;
mod process;

use std::ffi::OsStr;
use std::fmt;
use std::process::Command;
use std::time::Duration;

#[cfg(not(feature = "http"))]
use self::left_out::{Address, Remote};
use self::process::Process;
#[cfg(feature = "http")]
use self::{address::Address, http::Remote};
use crate::Error;
use crate::wire::{Id, Message, Unreadable};

/// The longest message that is read from a server.
const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// More than the longest request, so that one of those does not look like a stuck server.
const MAX_BACKLOG_BYTES: usize = vsl_governor::MAX_REQUEST_BYTES + (4 << 20);

/// How long a server gets at each step of being stopped. Clients give the proxy itself about two
/// seconds a step, and it must be done first.
pub(crate) const GRACE: Duration = Duration::from_secs(1);

/// Those that say only where a database is, or how strict TLS must be, are not among them: without
/// those, a server would silently reach another database, or reach it less safely.
const DATABASE_CREDENTIALS: &[&str] = &[
    "PGPASSWORD",
    "PGPASSFILE",
    "PGSERVICE",
    "PGSERVICEFILE",
    "PGSSLCERT",
    "PGSSLKEY",
    "PGSSLPASSWORD",
];

/// An MCP server to start, or to reach.
pub struct Server(Transport);

enum Transport {
    Command(Command),
    Http(Address),
}

impl Server {
    /// A server that speaks on its standard input and output.
    ///
    /// It runs in a process group of its own, and inherits no variable that is
    /// [withheld](Self::withholds), unless `command` sets it. To stop it, its input is closed; what
    /// is left of the group gets SIGTERM a second later, and SIGKILL a second after that.
    pub fn command(command: Command) -> Self {
        Self(Transport::Command(command))
    }

    /// Whether a variable of this name may open the ledger: `VSL_*`, and those with which
    /// `PostgreSQL`'s clients log in.
    pub fn withholds(variable: &OsStr) -> bool {
        let name = variable.to_string_lossy().to_ascii_uppercase();
        name.starts_with("VSL_") || DATABASE_CREDENTIALS.contains(&name.as_str())
    }

    /// A streamable HTTP server. `headers`, such as `Authorization`, go with every request, never
    /// to another origin, and into no message or record.
    ///
    /// It counts as dead once it cannot be connected to, or has forgotten the session. Without the
    /// feature `http`, which is a default, this fails.
    pub fn http(
        url: &str,
        headers: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self, Error> {
        Ok(Self(Transport::Http(Address::new(url, headers)?)))
    }

    /// Needs a runtime.
    pub(crate) fn connect(self) -> Result<Connection, Error> {
        Ok(match self.0 {
            Transport::Command(command) => Connection::Process(Box::new(Process::start(command)?)),
            Transport::Http(address) => Connection::Http(Box::new(address.connect()?)),
        })
    }
}

/// Arguments, variables, headers and most of a URL may hold secrets.
impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut server = f.debug_tuple("Server");
        match &self.0 {
            Transport::Command(command) => server.field(&command.get_program()),
            Transport::Http(address) => server.field(&address.origin()),
        };
        server.finish_non_exhaustive()
    }
}

/// A server that has been started or can be reached.
pub(crate) enum Connection {
    Process(Box<Process>),
    Http(Box<Remote>),
}

/// What happens at a server's end.
#[derive(Debug)]
#[cfg_attr(not(feature = "http"), allow(dead_code))]
pub(crate) enum Event {
    Said(Result<Message, Unreadable>),
    /// The request with this id will get no answer, for this reason. It may have run.
    Unanswered(Id, String),
    /// A notification or a response did not arrive, for this reason.
    Undelivered(String),
    /// The backlog may have shrunk.
    Progress,
    /// The server is gone. For a process, only stopping it tells why.
    Gone(Option<Error>),
}

/// Arguments that an HTTP request of the new era repeats in headers, by the headers' last parts.
pub(crate) type Mirrored = Vec<(String, String)>;

impl Connection {
    /// Queues `message`. It leaves while [`next`](Self::next) is polled.
    pub(crate) fn send(&mut self, message: Message, mirrored: Mirrored) {
        match self {
            Self::Process(process) => process.input.send(message),
            Self::Http(remote) => remote.send(message, mirrored),
        }
    }

    /// Queues `message`, unless the server has long stopped reading. Returns whether it did.
    pub(crate) fn send_if_reading(&mut self, message: Message) -> bool {
        let is_heeded = self.backlog() < MAX_BACKLOG_BYTES;
        if is_heeded {
            self.send(message, Mirrored::new());
        }
        is_heeded
    }

    /// About how many bytes the server has yet to take; zero only if none.
    pub(crate) fn backlog(&self) -> usize {
        match self {
            Self::Process(process) => process.input.backlog(),
            Self::Http(remote) => remote.backlog(),
        }
    }

    /// Nothing is read unless `is_heard`. Dropping the future loses nothing.
    pub(crate) async fn next(&mut self, is_heard: bool) -> Event {
        match self {
            Self::Process(process) => process.next(is_heard).await,
            Self::Http(remote) if is_heard => remote.next().await,
            Self::Http(_) => std::future::pending().await,
        }
    }

    /// Stops the process or ends the session, and says how the server ended.
    pub(crate) async fn close(&mut self) -> Error {
        match self {
            Self::Process(process) => process.stop().await.map_or_else(Error::Io, Error::Exited),
            Self::Http(remote) => {
                remote.close().await;
                Error::SessionEnded
            }
        }
    }
}
