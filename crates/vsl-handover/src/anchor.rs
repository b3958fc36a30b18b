//! What the table keeps about a delivered message.

use serde::{Deserialize, Serialize};

use crate::Conflicts;

/// A delivered message. Its text is in the record of its decision.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Anchor {
    pub(crate) decision: String,
    pub(crate) seq: u64,
    pub(crate) sender: String,
    pub(crate) receiver: String,
    /// The hash of the message that was delivered before it, to anyone.
    pub(crate) previous: String,
    pub(crate) conflicts: Conflicts,
    /// The values of its record are gone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_erased: bool,
}
