//! What a halt stops.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a halt stops.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Scope {
    /// One agent, in every run.
    Agent(String),
    /// One run, whichever agent acts in it.
    Run(String),
    /// Every member of a cluster.
    Cluster(String),
    /// Everything on the ledger.
    All,
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agent(agent) => write!(f, "agent {agent}"),
            Self::Run(run) => write!(f, "run {run}"),
            Self::Cluster(cluster) => write!(f, "cluster {cluster}"),
            Self::All => f.write_str("every agent"),
        }
    }
}
