//! The people who approve, re-enable and change a policy.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Authority {
    pub(crate) name: String,
    pub(crate) contact: String,
    pub(crate) quorum: NonZeroU32,
    /// Each member's public key, by name. With none, nothing is signed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) members: BTreeMap<String, String>,
}

impl Authority {
    /// Two thirds of the members; the quorum, if there are none.
    pub(crate) fn council(&self) -> NonZeroU32 {
        let two_thirds = u32::try_from((self.members.len() * 2).div_ceil(3)).ok();
        two_thirds.and_then(NonZeroU32::new).unwrap_or(self.quorum)
    }
}
