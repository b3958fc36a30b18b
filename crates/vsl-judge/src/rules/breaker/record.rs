//! What a breaker puts on record.

use serde::{Deserialize, Serialize};
use vsl_limits::Report;

use crate::model::is_default;

/// With an allow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct BreakerUse {
    pub(crate) key: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) probe: bool,
    pub(crate) rule: String,
}

/// With an outcome.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct BreakerReport {
    pub(crate) key: String,
    pub(crate) report: Report,
    pub(crate) rule: String,
}
