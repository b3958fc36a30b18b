//! Rules that run the embedding program's own code, and all else that is seen outside the ledger.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use vsl_constructs::{Invariant, PreNode};

use crate::model::{Action, Resolution};

/// Code of the embedding program. It runs before the ledger is locked, and its answer is recorded.
#[derive(Clone, Debug)]
pub enum HostRule {
    /// It is asked whether it holds.
    Invariant(Invariant<Action>),
    /// Its monitor is asked for an estimate.
    PreNode(PreNode<Action>),
}

impl HostRule {
    /// The rule's name.
    pub fn name(&self) -> &str {
        match self {
            Self::Invariant(invariant) => invariant.name(),
            Self::PreNode(pre_node) => pre_node.name(),
        }
    }
}

/// What a [`HostRule`] said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum HostAnswer {
    /// Whether an invariant holds.
    Holds(bool),
    /// A monitor's estimate. Both numbers are finite: any other estimate is a failure.
    Gamma {
        /// The estimation error.
        error: f64,
        /// The estimate of Gamma.
        estimate: f64,
    },
    /// Why it gave no answer.
    Failed(String),
}

/// What was seen outside the ledger before it was locked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RecordedObservations {
    /// The paths that lead elsewhere for a tool that removes `..` before it follows links.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) ambiguous: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) host: BTreeMap<String, HostAnswer>,
    /// For each pre-node, what its interventions returned.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) interventions: BTreeMap<String, Vec<bool>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) paths: BTreeMap<String, Resolution>,
}

impl RecordedObservations {
    pub(crate) fn answer(&self, rule: &str) -> Result<&HostAnswer, String> {
        match self.host.get(rule) {
            Some(HostAnswer::Failed(why)) => Err(why.clone()),
            Some(answer) => Ok(answer),
            None => Err("the host rule was not run".to_owned()),
        }
    }

    /// How many interventions `rule` has had.
    pub(crate) fn retries(&self, rule: &str) -> u32 {
        let done = self.interventions.get(rule).map_or(0, Vec::len);
        u32::try_from(done).unwrap_or(u32::MAX)
    }
}
