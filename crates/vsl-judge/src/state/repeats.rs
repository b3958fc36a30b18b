//! The allows that a retry with the same idempotency key may be given again.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_limits::Timestamp;

use crate::model::{Key, Redemption};
use crate::rules::{Allowed, cap};
use crate::said::{Index, Said, Untwinned, VisitCell};
use crate::stored::fingerprint::CallDigests;

/// How many keys are remembered. An action that brings another is denied.
const MAX_IDEMPOTENCY_KEYS: usize = cap(1_000_000);
const KEY_LIFETIME: Duration = Duration::from_mins(10);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Repeats(Index<Digest, Repeatable>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Repeatable {
    pub(crate) allow: Allowed,
    pub(crate) action: Said<Untwinned<Digest>>,
    /// The allow issued a token, which is shown only once.
    pub(crate) has_token: bool,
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
    /// What an agent's idempotency key is known by.
    pub(crate) fn name(agent: &str, key: &str) -> Digest {
        // No name holds a control character.
        Digest::of([agent, key].join("\n"))
    }

    pub(crate) fn get(
        &self,
        agent: &str,
        key: &str,
        store: Option<&Key>,
        now: Timestamp,
    ) -> Option<&Repeatable> {
        let (_, allow) = self.0.get(self.0.find(&Self::name(agent, key), store)?)?;
        Some(allow).filter(|it| it.is_live(now))
    }

    pub(crate) fn live(&self, now: Timestamp) -> impl Iterator<Item = &Said<Digest>> {
        (self.0.all()).filter_map(move |(_, name, allow)| allow.is_live(now).then_some(name))
    }

    pub(crate) fn has_erased(&self) -> bool {
        self.0.has_erased()
    }

    pub(crate) fn has_hole(&self, now: Timestamp) -> bool {
        self.0.holes().any(|(_, allow)| allow.is_live(now))
    }

    pub(crate) fn cells(&mut self, visit: VisitCell<'_>) {
        self.0.cells(visit, |allow, visit| visit(&mut allow.action));
    }

    pub(crate) fn is_full(&self) -> bool {
        self.len() >= MAX_IDEMPOTENCY_KEYS
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn insert(&mut self, name: Said<Digest>, allow: Repeatable) {
        self.0.insert(name.from.sequence, name, allow);
    }

    pub(crate) fn sweep(&mut self, now: Timestamp) {
        self.0.retain(|_, allow| allow.is_live(now));
    }
}
