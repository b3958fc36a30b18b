//! The thread and the connections that carry one process's requests.

use std::sync::OnceLock;
use std::time::Duration;
use std::{mem, process, thread};

use futures::channel::oneshot;
use reqwest::Url;
use tokio::runtime::{Builder, Handle};

use crate::http::{self, USER_AGENT, cause};

/// Shorter than a server keeps an idle connection, so that it closes none under a request.
const IDLE_TIME: Duration = Duration::from_secs(4);

/// A fork copies no thread, and shares its sockets with the parent. So a child leaves the link
/// that it inherited untouched, and adds one of its own. There is no lock for it to find held.
pub(crate) struct Link {
    process: u32,
    /// `None` only while this is dropped.
    transport: Option<Transport>,
    child: OnceLock<Box<Link>>,
}

pub(crate) struct Transport {
    pub(crate) http: reqwest::Client,
    pub(crate) runtime: Handle,
    /// Dropping it ends the thread.
    _running: oneshot::Sender<()>,
}

impl Link {
    pub(crate) fn open(url: &Url) -> Result<Self, String> {
        let builder = http::builder(url).user_agent(USER_AGENT);
        let http = builder
            .pool_idle_timeout(IDLE_TIME)
            .build()
            .map_err(cause)?;
        let (running, stopped) = oneshot::channel();
        let runtime = start(stopped).map_err(|error| format!("cannot start a thread: {error}"))?;
        Ok(Self {
            process: process::id(),
            transport: Some(Transport {
                http,
                runtime,
                _running: running,
            }),
            child: OnceLock::new(),
        })
    }

    /// The transport of this process, which a forked one opens on first use.
    pub(crate) fn transport(&self, url: &Url) -> Result<&Transport, String> {
        match (self.child.get(), &self.transport) {
            (Some(child), _) => child.transport(url),
            (None, Some(transport)) if self.process == process::id() => Ok(transport),
            (None, _) => {
                // If two threads get here, the link of either one will do.
                let _ = self.child.set(Box::new(Self::open(url)?));
                self.transport(url)
            }
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if self.process != process::id() {
            mem::forget(self.transport.take());
        }
    }
}

/// The runtime is made and dropped on its own thread: inside another, dropping it would panic.
fn start(stopped: oneshot::Receiver<()>) -> std::io::Result<Handle> {
    let (started, handle) = std::sync::mpsc::channel();
    let run = move || match Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => {
            let _ = started.send(Ok(runtime.handle().clone()));
            let _ = runtime.block_on(stopped);
        }
        Err(error) => drop(started.send(Err(error))),
    };
    thread::Builder::new()
        .name("vsl-client".into())
        .spawn(run)?;
    handle.recv().map_err(std::io::Error::other)?
}
