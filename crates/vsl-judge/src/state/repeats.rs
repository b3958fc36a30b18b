//! The allows that a retry with the same idempotency key may be given again.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_limits::Timestamp;

use crate::model::Redemption;
use crate::rules::{Allowed, cap};
use crate::stored::fingerprint::CallDigests;

/// How many keys are remembered. An action that brings another is denied.
const MAX_IDEMPOTENCY_KEYS: usize = cap(1_000_000);
const KEY_LIFETIME: Duration = Duration::from_mins(10);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Repeats(BTreeMap<Digest, Repeatable>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Repeatable {
    pub(crate) allow: Allowed,
    /// `None` if the allow issued a token, which is shown only once.
    pub(crate) action: Option<Digest>,
    pub(crate) since: Timestamp,
}

impl Repeatable {
    /// What makes a retry the same request.
    pub(crate) fn digest(binding: CallDigests, redeems: Option<&Redemption>) -> Digest {
        let token = redeems.map_or(Digest::ZERO, |it| {
            Digest::of([&it.hash.to_string(), &*it.action_id, &it.audience].join("\n"))
        });
        let parts = [binding.call, binding.context, token];
        Digest::of_parts(parts.iter().map(|part| part.as_bytes().as_slice()))
    }

    fn is_live(&self, now: Timestamp) -> bool {
        now.saturating_since(self.since) <= KEY_LIFETIME
    }
}

impl Repeats {
    pub(crate) fn get(&self, agent: &str, key: &str, now: Timestamp) -> Option<&Repeatable> {
        self.0.get(&own(agent, key)).filter(|it| it.is_live(now))
    }

    pub(crate) fn is_full(&self) -> bool {
        self.len() >= MAX_IDEMPOTENCY_KEYS
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn insert(&mut self, agent: &str, key: &str, allow: Repeatable) {
        self.0.insert(own(agent, key), allow);
    }

    pub(crate) fn sweep(&mut self, now: Timestamp) {
        self.0.retain(|_, allow| allow.is_live(now));
    }
}

fn own(agent: &str, key: &str) -> Digest {
    // No name holds a control character.
    Digest::of([agent, key].join("\n"))
}
