//! What a seal says of the entries that it stands for.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use vsl_ledger::seal::Seal;

use crate::text::Text;

/// How things stood at the seal.
pub(crate) struct Sealed {
    pub(crate) policy_name: Text,
    pub(crate) policy_version: Text,
    pub(crate) has_members: bool,
    pub(super) is_held: bool,
}

#[derive(Deserialize)]
struct State {
    policy: Policy,
    retention: Retention,
}

#[derive(Deserialize)]
struct Policy {
    name: String,
    version: String,
    authority: Authority,
}

#[derive(Deserialize)]
struct Authority {
    #[serde(default)]
    members: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Retention {
    hold: Option<IgnoredAny>,
}

impl Sealed {
    /// `None` if no policy was active. Replay has already refused a seal that is malformed.
    pub(super) fn of(seal: &Seal) -> Option<Self> {
        let State { policy, retention } = serde_json::from_str(seal.state()).ok()?;
        Some(Self {
            policy_name: Text::name(policy.name),
            policy_version: Text::name(policy.version),
            has_members: !policy.authority.members.is_empty(),
            is_held: retention.hold.is_some(),
        })
    }
}
