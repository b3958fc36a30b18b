//! The records that a writer adds unasked, as it looks after the ledger's values.

use serde::{Deserialize, Serialize};
use vsl_ledger::values::Ranges;
use vsl_limits::Timestamp;

/// Erases the first `entries`, none of which has values from after `until`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Expiry {
    pub(crate) entries: u64,
    pub(crate) until: Timestamp,
}

/// The store has done what the orders among the first `entries` asked of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Destroyed {
    pub(crate) entries: u64,
    /// The entries that they erased whose twins had to stay.
    #[serde(default, skip_serializing_if = "Ranges::is_empty")]
    pub(crate) kept: Ranges,
    /// Those whose twins were kept before, and have gone now.
    #[serde(default, skip_serializing_if = "Ranges::is_empty")]
    pub(crate) released: Ranges,
}

/// Mends what a crash left. The ledger writes one too, with other members.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Repair {
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) followers_added: bool,
    /// The last entries, which were never acknowledged, and whose values a power cut took.
    #[serde(default, skip_serializing_if = "Ranges::is_empty")]
    pub(crate) without_values: Ranges,
}
