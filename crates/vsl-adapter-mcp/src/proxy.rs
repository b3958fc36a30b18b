//! The proxy's settings.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use vsl_front::PageUrl;
use vsl_governor::{Action, Decider, Decision, Map, Value};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);
/// Far enough, and sure to fit a clock.
const MAX_PATIENCE: Duration = Duration::from_hours(24 * 365);

/// Stands between one MCP client and one server, and has each tool call decided.
///
/// One thread reads, asks the decider through [`Decider::submit_blocking`], and writes. So a call
/// costs no hand-over between threads, and calls and results that arrive together share a flush.
/// While the decider works, nothing else moves.
#[must_use]
pub struct Proxy {
    pub(crate) decider: Arc<dyn Decider>,
    agent: String,
    run: Option<String>,
    server: String,
    context: Value,
    pub(crate) patience: Duration,
    pub(crate) wait: Duration,
    page: Option<PageUrl>,
    pub(crate) warn: Box<dyn Fn(&str) + Send + Sync>,
}

impl Proxy {
    /// A proxy whose client acts as `agent`, in that agent's standing run.
    pub fn new(decider: Arc<dyn Decider>, agent: impl Into<String>) -> Self {
        Self {
            decider,
            agent: agent.into(),
            run: None,
            server: String::new(),
            context: Value::Object(Map::new()),
            patience: DEFAULT_PATIENCE,
            wait: Duration::ZERO,
            page: None,
            warn: Box::new(|_| {}),
        }
    }

    /// Names the run, which other proxies and hooks may share. Only a named run has a deadline.
    pub fn in_run(self, run: impl Into<String>) -> Self {
        Self {
            run: Some(run.into()),
            ..self
        }
    }

    /// Names the server, for rules to read as `server`.
    pub fn on_server(self, server: impl Into<String>) -> Self {
        Self {
            server: server.into(),
            ..self
        }
    }

    /// Sets what the host knows, an object, for rules to read as `context`.
    pub fn with_context(self, context: impl Into<Value>) -> Self {
        Self {
            context: context.into(),
            ..self
        }
    }

    /// How long to wait for the server's list of tools, and for each further answer once the
    /// client's input has ended; 30 seconds unless set. Calls have no time limit otherwise.
    pub fn with_patience(self, patience: Duration) -> Self {
        Self {
            patience: patience.min(MAX_PATIENCE),
            ..self
        }
    }

    /// Lets a held call [wait](vsl_governor::Wait) this long for its answer, while others go on.
    pub fn with_wait(self, wait: Duration) -> Self {
        Self { wait, ..self }
    }

    /// Gives each held call a link to its request, and offers that to a client that has declared URL
    /// elicitation.
    pub fn with_page(self, page: PageUrl) -> Self {
        Self {
            page: Some(page),
            ..self
        }
    }

    /// Is told, in a line that quotes no value, of each trouble that neither the client nor the
    /// ledger hears of, such as a server that logs to its standard output.
    pub fn on_warning(self, warn: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self {
            warn: Box::new(warn),
            ..self
        }
    }

    /// Where people can answer, if `decision` is an escalation.
    pub(crate) fn link(&self, decision: &Decision) -> Option<String> {
        Some(self.page.as_ref()?.request(decision.approval_id()?))
    }

    /// An action of this proxy's agent, with no arguments yet.
    pub(crate) fn action(&self, tool: &str) -> Action {
        let action = Action::new(&self.agent, tool)
            .on_server(&self.server)
            .with_context(self.context.clone());
        match &self.run {
            Some(run) => action.in_run(run),
            None => action.untimed(),
        }
    }
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Proxy")
            .field("decider", &self.decider)
            .field("agent", &self.agent)
            .field("run", &self.run)
            .field("server", &self.server)
            .finish_non_exhaustive()
    }
}
