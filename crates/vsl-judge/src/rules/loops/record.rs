//! What a loop rule puts on record with an outcome.

use serde::{Deserialize, Serialize};
use vsl_limits::WordSet;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LoopStep {
    pub(crate) rule: String,
    pub(crate) step: Round,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Round {
    Call { call: u64, result: u64 },
    Words(WordSet),
}
