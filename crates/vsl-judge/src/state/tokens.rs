//! The one-use tokens that have been issued, and the action ids that have been committed.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_limits::Timestamp;

use crate::model::Redemption;
use crate::rules::{Allowed, cap};
use crate::stored::fingerprint::CallDigests;

/// How many of each are remembered. An action that needs another is denied.
const MAX_ISSUED: usize = cap(200_000);
const MAX_COMMITTED: usize = 1_000_000;
/// How long after its expiry a token is still told from one that never was.
const KNOWN_FOR: Duration = Duration::from_hours(1);
const COMMITTED_FOR: Duration = Duration::from_hours(24);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tokens {
    issued: BTreeMap<Digest, Issued>,
    /// By the digest of an action id: when it was redeemed.
    committed: BTreeMap<Digest, Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Issued {
    pub(crate) allow: Allowed,
    pub(crate) agent: String,
    pub(crate) binding: CallDigests,
    /// The digest of its action id and audience.
    pub(crate) purpose: Digest,
    /// The version of the agent's grants, if it held one for the tool.
    pub(crate) version: Option<u64>,
    pub(crate) expires: Timestamp,
    pub(crate) is_used: bool,
}

impl Issued {
    pub(crate) fn purpose(action_id: &str, audience: &str) -> Digest {
        // No name holds a control character.
        Digest::of([action_id, audience].join("\n"))
    }

    fn is_known(&self, now: Timestamp) -> bool {
        now.saturating_since(self.expires) <= KNOWN_FOR
    }
}

impl Tokens {
    pub(crate) fn get(&self, hash: Digest, now: Timestamp) -> Option<&Issued> {
        self.issued.get(&hash).filter(|token| token.is_known(now))
    }

    pub(crate) fn is_committed(&self, action_id: &str, now: Timestamp) -> bool {
        let committed = self.committed.get(&Digest::of(action_id));
        committed.is_some_and(|since| now.saturating_since(*since) <= COMMITTED_FOR)
    }

    /// Only issuing is refused, so a token that was issued can always be redeemed.
    pub(crate) fn is_full(&self) -> bool {
        self.issued.len() >= MAX_ISSUED || self.committed.len() >= MAX_COMMITTED
    }

    pub(crate) fn len(&self) -> usize {
        self.issued.len() + self.committed.len()
    }

    pub(crate) fn issue(&mut self, hash: Digest, token: Issued) {
        self.issued.entry(hash).or_insert(token);
    }

    /// Returns the sequence of the allow that issued the token.
    pub(crate) fn redeem(&mut self, redemption: &Redemption, now: Timestamp) -> Option<u64> {
        let action_id = Digest::of(&redemption.action_id);
        self.committed.insert(action_id, now);
        let token = self.issued.get_mut(&redemption.hash)?;
        token.is_used = true;
        Some(token.allow.permit)
    }

    pub(crate) fn sweep(&mut self, now: Timestamp) {
        self.issued.retain(|_, token| token.is_known(now));
        self.committed
            .retain(|_, since| now.saturating_since(*since) <= COMMITTED_FOR);
    }
}
