//! Gives each new escalation and halt to a shell command, as JSON.
//!
//! [`around`] tells of one process's own decisions. That needs no right to read the ledger, and runs
//! the command in the environment of the process that decided. [`destination`] tells of everyone's.

mod input;
mod run;

use std::ffi::OsString;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::{fmt, io, iter};

use futures::future::BoxFuture;
use vsl_governor::policy::Coverage;
use vsl_governor::{Decider, Error, Request, Response, Scope};

use self::input::News;
use super::destination::Destination;
use super::notice::{Kind, Notice};
use super::outlet::{Cause, Outlet, Undelivered};
use crate::{PageUrl, Service};

/// How many commands are started together.
const MAX_AT_ONCE: usize = 16;

/// What only the front end knows.
pub trait Host: Send + Sync + 'static {
    /// The command that a person can paste to take `step`, signed if the authority `has_members`.
    fn command(&self, step: Step<'_>, has_members: bool) -> String;

    /// The variables that hold this process's credentials, which the script must not inherit.
    fn withheld(&self) -> Vec<OsString>;

    /// Tells the operator that a notification failed.
    fn error(&self, text: &str);

    /// Tells the operator of something that may be harmless.
    fn note(&self, text: &str);
}

/// What a person can do about an event.
#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    /// Approve the request with this id.
    Approve(&'a str),
    /// Lift the halt of this scope.
    ReEnable(&'a Scope),
    /// Look at the status, since the request or the halt was not found open.
    Status,
}

/// A decider that answers as `governor` does, and gives each event to the shell command `script`
/// as JSON. Dropping it waits until every command has started.
pub fn around(
    governor: Arc<dyn Service>,
    script: String,
    host: Arc<dyn Host>,
) -> io::Result<Arc<dyn Decider>> {
    let (queue, notices) = mpsc::channel();
    let (source, shared) = (Arc::clone(&governor), Arc::clone(&host));
    let worker =
        thread::Builder::new().spawn(move || announce(&notices, &*source, &script, &shared))?;
    Ok(Arc::new(Notifying {
        governor,
        host,
        worker: Some((queue, worker)),
    }))
}

/// A destination that gives the ledger's requests and halts to `script`. Its cursor moves on once the
/// command has ended or had its time, however it ends.
pub fn destination(governor: Arc<dyn Service>, script: String, host: Arc<dyn Host>) -> Destination {
    let address = script.clone();
    let script = Script {
        governor,
        script,
        host,
    };
    Destination::new("command", &address, script).only([Kind::Request, Kind::Halt])
}

struct Script {
    governor: Arc<dyn Service>,
    script: String,
    host: Arc<dyn Host>,
}

impl Outlet for Script {
    fn send(&mut self, notice: &Notice, _: Option<&PageUrl>) -> Result<(), Undelivered> {
        let news = News::told_by(notice);
        if news.is_none_or(|it| tell(&[it], &*self.governor, &self.script, &self.host)) {
            return Ok(());
        }
        Err(Undelivered {
            why: "the command could not be started".to_owned(),
            cause: Cause::Receiver,
        })
    }
}

struct Notifying {
    governor: Arc<dyn Service>,
    host: Arc<dyn Host>,
    /// `None` only while this is dropped.
    worker: Option<(mpsc::Sender<News>, JoinHandle<()>)>,
}

impl Notifying {
    fn pass_on(&self, agents: Vec<Option<String>>, responses: Vec<Response>) -> Vec<Response> {
        if let Some((queue, _)) = &self.worker {
            for notice in iter::zip(agents, &responses).filter_map(News::of) {
                if queue.send(notice).is_err() {
                    self.host
                        .error("--notify has stopped working, which is a bug");
                }
            }
        }
        responses
    }
}

impl Decider for Notifying {
    fn submit(&self, requests: Vec<Request>) -> BoxFuture<'_, Vec<Response>> {
        let agents = agents_of(&requests);
        Box::pin(async { self.pass_on(agents, self.governor.submit(requests).await) })
    }

    fn submit_blocking(&self, requests: Vec<Request>) -> Vec<Response> {
        let agents = agents_of(&requests);
        self.pass_on(agents, self.governor.submit_blocking(requests))
    }

    fn coverage(&self, tools: Vec<String>) -> BoxFuture<'_, Result<Vec<Coverage>, Error>> {
        self.governor.coverage(tools)
    }

    fn settled<'a>(&'a self, approval_id: &'a str) -> BoxFuture<'a, Result<(), Error>> {
        self.governor.settled(approval_id)
    }
}

impl Drop for Notifying {
    fn drop(&mut self) {
        if let Some((queue, worker)) = self.worker.take() {
            drop(queue);
            let _ = worker.join();
        }
    }
}

impl fmt::Debug for Notifying {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Notifying").field(&self.governor).finish()
    }
}

fn agents_of(requests: &[Request]) -> Vec<Option<String>> {
    let agent = |request: &Request| Some(request.action()?.agent().to_owned());
    requests.iter().map(agent).collect()
}

fn announce(
    queue: &mpsc::Receiver<News>,
    governor: &dyn Service,
    script: &str,
    host: &Arc<dyn Host>,
) {
    while let Ok(first) = queue.recv() {
        let waiting = iter::once(first).chain(queue.try_iter());
        let batch: Vec<_> = waiting.take(MAX_AT_ONCE).collect();
        tell(&batch, governor, script, host);
    }
}

/// Events are read back from the ledger, so that they hold nothing that it does not. Returns whether
/// every command started.
fn tell(batch: &[News], governor: &dyn Service, script: &str, host: &Arc<dyn Host>) -> bool {
    // After one failure the rest of the batch is not tried, since each try may take long.
    let mut has_failed = false;
    let events = batch.iter().map(|news| {
        let id = news.decision_id.as_deref().filter(|_| !has_failed);
        let opened = id.map(|id| governor.opened(id)).transpose();
        let opened = opened.unwrap_or_else(|error| {
            let why = error.for_agent();
            host.error(&format!("--notify cannot read the details: {why}"));
            has_failed = true;
            None
        });
        news.event(opened.unwrap_or_default(), &**host)
    });
    run::for_each(script, host, events)
}
