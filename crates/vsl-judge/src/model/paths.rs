//! Where an action's paths lead.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// How many paths are resolved for one action. A rule that needs another is in error.
pub const MAX_PATHS: usize = 1000;
/// Linux's own limit.
pub(crate) const MAX_PATH_BYTES: usize = 4096;

/// Why a path that tools resolve in different ways has no answer.
pub const AMBIGUOUS: &str = "the path has `..` after a link, and tools differ on where that leads";

/// Where one path leads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resolution {
    /// To this absolute path, with every link followed.
    LeadsTo(String),
    /// That cannot be told, for this reason.
    Failed(String),
}

/// Where an action's paths lead, according to an executor on another host.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct RemotePaths {
    pub(crate) known: BTreeMap<String, Resolution>,
    /// Whether the sender can be asked about others.
    pub(crate) can_ask: bool,
}
