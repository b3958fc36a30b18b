//! Python's invariants and pre-nodes, as host rules that ask Python for their answers.

use pyo3::prelude::*;
use vsl_constructs::{
    BoxError, BoxFuture, ClusterKey, Fallback, GammaEstimate, GammaThreshold, HaltScope, Invariant,
    PreNode, TerminalState,
};
use vsl_governor::policy::{self, Tools};

use crate::call::{Question, Reply};
use crate::failure::Failure;

/// A construct's name, description and version.
type Heading = (String, String, String);

/// A terminal state's name and description, and whom it halts.
type Terminal = (String, String, String);

#[pyclass(frozen, from_py_object, module = "vsl._native")]
#[derive(Clone)]
pub(crate) struct Rule(pub(crate) policy::Rule);

#[pymethods]
impl Rule {
    #[staticmethod]
    fn invariant(heading: Heading, on_violation: Option<Terminal>) -> Result<Self, Failure> {
        let (name, description, version) = heading;
        let mut invariant =
            Invariant::new_async(name.clone(), description, move |_| truth(&name, None))
                .map_err(Failure::invalid)?;
        if let Some(state) = on_violation {
            invariant = invariant.on_violation(terminal_state(state)?);
        }
        Ok(Self(policy::Rule::invariant(invariant, version)))
    }

    #[staticmethod]
    fn pre_node(
        heading: Heading,
        threshold: f64,
        intervenes: bool,
        fallback: (i64, f64, Option<Terminal>),
    ) -> Result<Self, Failure> {
        let (name, description, version) = heading;
        let (max_retries, delta_factor, on_max_retries) = fallback;
        let max_retries = u32::try_from(max_retries).map_err(|_| {
            let most = Fallback::MAX_RETRIES;
            Failure::Invalid(format!("a fallback's max_retries must be from 0 to {most}"))
        })?;
        let mut fallback = Fallback::new(max_retries, delta_factor).map_err(Failure::invalid)?;
        if let Some(state) = on_max_retries {
            fallback = fallback.on_max_retries(terminal_state(state)?);
        }
        let monitor = name.clone();
        let mut pre_node = PreNode::new_async(&name, description, move |_| estimate(&monitor))
            .map_err(Failure::invalid)?
            .with_threshold(GammaThreshold::new(threshold).map_err(Failure::invalid)?)
            .with_fallback(fallback);
        if intervenes {
            pre_node = pre_node.with_async_intervention(move |_, delta| truth(&name, Some(delta)));
        }
        Ok(Self(policy::Rule::pre_node(pre_node, version)))
    }

    /// This rule, for some tools or one cluster only.
    fn narrowed(&self, tools: Option<Vec<String>>, cluster: Option<String>) -> Self {
        let rule = self.0.clone();
        let rule = rule.tools(tools.map_or_else(Tools::all, Tools::named));
        Self(cluster.into_iter().fold(rule, policy::Rule::in_cluster))
    }
}

#[pyfunction]
pub(crate) fn cluster_key(members: Vec<String>) -> String {
    ClusterKey::derive(members).to_string()
}

fn truth(name: &str, delta: Option<f64>) -> BoxFuture<'static, Result<bool, BoxError>> {
    let name = name.to_owned();
    Box::pin(async move {
        match (Question { name, delta }).ask().await? {
            Reply::Truth(truth) => Ok(truth),
            _ => Err("it gave no bool".into()),
        }
    })
}

fn estimate(name: &str) -> BoxFuture<'static, Result<GammaEstimate, BoxError>> {
    let name = name.to_owned();
    Box::pin(async move {
        match (Question { name, delta: None }).ask().await? {
            Reply::Estimate(gamma, error) => Ok(GammaEstimate::new(gamma).with_error(error)),
            _ => Err("it gave no estimate".into()),
        }
    })
}

fn terminal_state((name, description, halts): Terminal) -> Result<TerminalState, Failure> {
    let scope = match halts.as_str() {
        "agent" => HaltScope::Agent,
        "run" => HaltScope::Run,
        "cluster" => HaltScope::Cluster,
        "all" => HaltScope::All,
        other => {
            return Err(Failure::Invalid(format!(
                "a terminal state halts \"agent\", \"run\", \"cluster\" or \"all\", not {other:?}"
            )));
        }
    };
    let state = TerminalState::new(name, description).map_err(Failure::invalid)?;
    Ok(state.halting(scope))
}
