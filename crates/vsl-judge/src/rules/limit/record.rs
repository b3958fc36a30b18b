//! What a limit puts on record.

use serde::{Deserialize, Serialize};
use vsl_limits::Amount;

/// With an allow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Charge {
    pub(crate) amount: Amount,
    pub(crate) key: String,
    pub(crate) max: Amount,
    pub(crate) rule: String,
}

/// With an outcome that changes the charge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settlement {
    pub(crate) actual: Amount,
    pub(crate) key: String,
    pub(crate) reserved: Amount,
    pub(crate) rule: String,
}
