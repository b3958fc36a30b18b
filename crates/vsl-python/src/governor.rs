//! The governor, as the package calls it.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::executor::block_on;
use pyo3::prelude::*;
use vsl_front::ledger::{AnyStore, Expected};
use vsl_governor::Error;
use vsl_governor::status::Page;

use crate::call::Call;
use crate::constructs::Rule;
use crate::failure::{Failure, detached, duration, json};
use crate::ledger::Store;
use crate::opened::Opened;
use crate::order;
use crate::policy::{AddingRules, Policy};
use crate::request::{Request, answer};
use crate::wait::Wait;

#[pyclass(frozen, module = "vsl._native")]
pub(crate) struct Governor {
    opened: Arc<Opened>,
    has_rules: bool,
}

#[pymethods]
impl Governor {
    /// `policy` is the one that must be active, and the file for a ledger that has none. Without
    /// the first it follows the ledger's, with `rules` added. Without `check` it reads nothing.
    #[new]
    fn new(
        py: Python<'_>,
        store: &Store,
        secret: Option<PathBuf>,
        policy: (Option<PyRef<'_, Policy>>, Option<PathBuf>),
        rules: Vec<Rule>,
        create: bool,
        check: bool,
    ) -> PyResult<Self> {
        let expected = match policy {
            (Some(policy), _) => Expected::Exactly(policy.0.clone()),
            (None, fallback) => Expected::Active { fallback },
        };
        let builder = || {
            // The package keeps the deadline, since only it can stop waiting for its own rules.
            let builder = store.builder(secret.clone()).host_deadline(Duration::MAX);
            let builder = builder.compiler(AddingRules(rules.clone()));
            if create { builder.create() } else { builder }
        };
        store.govern()?;
        let opened = detached(py, || match store.durable() {
            Some(AnyStore::Server(client)) => {
                if check {
                    client.ready(expected.policy())?;
                }
                Ok(Opened::server(client.clone()))
            }
            _ if check => {
                let (governor, readiness) = expected.open(builder).map_err(Failure::policy)?;
                readiness.map_err(not_ready)?;
                Ok(Opened::local(governor))
            }
            _ => Ok(Opened::local(expected.build(builder()))),
        })?;
        Ok(Self {
            opened: Arc::new(opened),
            has_rules: !rules.is_empty(),
        })
    }

    /// Whether this process was forked from the one that opened the governor.
    #[getter]
    fn inherited(&self) -> bool {
        self.opened.is_inherited()
    }

    /// Carries out an order that is given as JSON, and returns what came of it as JSON. `by` is a
    /// person's name, key file and passphrase. An activation's `policy` is given apart from the
    /// order, since rules in Python have no JSON form. So are the `folders` of an erasure or an
    /// archiving, since not every path has one.
    fn carry_out(
        &self,
        py: Python<'_>,
        order: &str,
        policy: Option<&Policy>,
        folders: Vec<PathBuf>,
        by: (String, Option<PathBuf>, Option<String>),
    ) -> PyResult<String> {
        let order = order::read(order, policy, folders)?;
        detached(py, || {
            json(
                &self
                    .opened
                    .service()?
                    .carry_out(order, order::person(by)?)?,
            )
        })
    }

    fn expire(&self, py: Python<'_>, archives: Vec<PathBuf>) -> PyResult<String> {
        detached(py, move || {
            json(&self.opened.governor()?.expire(&archives)?)
        })
    }

    fn status(
        &self,
        py: Python<'_>,
        limit: Option<NonZeroUsize>,
        after: Option<&str>,
    ) -> PyResult<String> {
        detached(py, || {
            let mut page = limit.map_or(Page::WHOLE, |it| Page::first(it.get()));
            if let Some(next) = after {
                page = page.after(next)?;
            }
            json(&self.opened.service()?.status_page(&page)?)
        })
    }

    /// Whether the active policy spells out one of `tools`.
    fn names_any(&self, py: Python<'_>, tools: Vec<String>) -> PyResult<bool> {
        detached(py, || {
            let coverage = block_on(self.opened.service()?.coverage(tools))?;
            Ok(coverage.iter().any(|tool| tool.is_named()))
        })
    }

    /// Whether the active policy lets `tool` run without spelling out its name.
    fn allows_unnamed(&self, py: Python<'_>, tool: String) -> PyResult<bool> {
        detached(py, || {
            let coverage = block_on(self.opened.service()?.coverage(vec![tool]))?;
            Ok(coverage.iter().any(|it| it.can_run() && !it.is_named()))
        })
    }

    /// Whether an allowed action that paused has neither ended nor been halted.
    fn may_go_on(&self, py: Python<'_>, decision_id: String) -> PyResult<bool> {
        detached(py, || {
            let request = vsl_governor::Request::resume(decision_id);
            let answer = self.opened.decider()?.ask_blocking(request);
            Ok(answer.into_resumed().is_ok())
        })
    }

    /// Returns the new grant's id.
    fn delegate(
        &self,
        py: Python<'_>,
        agent: String,
        to: String,
        tools: Vec<String>,
        seconds: f64,
    ) -> PyResult<String> {
        detached(py, || {
            let lifetime = duration("seconds", seconds)?;
            let request = vsl_governor::Request::delegate(agent, to, tools, lifetime);
            Ok(self
                .opened
                .decider()?
                .ask_blocking(request)
                .into_granted()?)
        })
    }

    /// Answers on this thread, which is quickest. It cannot ask Python's rules.
    fn submit<'py>(&self, py: Python<'py>, request: &mut Request) -> PyResult<Bound<'py, PyAny>> {
        let request = request.take()?;
        if self.has_rules && request.action().is_some() {
            return Err(Failure::internal("rules in Python need a call to be driven").into());
        }
        let wants_verdict = request.wants_verdict();
        let ask = || Ok(self.opened.decider()?.ask_blocking(request));
        answer(py, detached(py, ask)?, wants_verdict)
    }

    fn start(&self, request: &mut Request) -> Result<Call, Failure> {
        Call::new(Arc::clone(&self.opened), request.take()?)
    }

    /// A call that says whether the action that got `escalation`, given as JSON, should be judged
    /// again. If the wait fails, it gives a denial instead.
    fn for_change(&self, wait: &Wait, escalation: &str) -> Result<Call, Failure> {
        let escalation = serde_json::from_str(escalation).map_err(Failure::invalid)?;
        wait.for_change(Arc::clone(&self.opened), escalation)
    }
}

fn not_ready(error: Error) -> Failure {
    match error {
        // Nobody gave an order: it is the first policy that was refused.
        Error::Refused(why) => Failure::policy(why),
        Error::NoPolicy => Failure::Ours(
            "NoPolicy",
            "there is no vsl.toml here, and none was named; give policy=".to_owned(),
        ),
        other => other.into(),
    }
}
