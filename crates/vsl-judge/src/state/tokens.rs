//! The one-use tokens that have been issued, and the action ids that have been committed.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_limits::Timestamp;

use crate::mask::{Masking, Purpose};
use crate::model::Redemption;
use crate::rules::{Allowed, cap};
use crate::said::{Index, Said, Untwinned, VisitCell};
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
    committed: Index<Digest, Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Issued {
    pub(crate) allow: Allowed,
    pub(crate) agent: String,
    /// What it is bound to, and the digest of its action id and audience.
    pub(crate) terms: Said<Untwinned<(CallDigests, Digest)>>,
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

    /// What an action id is known by.
    pub(crate) fn name(action_id: &str) -> Digest {
        Digest::of(action_id)
    }

    /// An id that is lost may be any. A replay goes on, since it lacks what the writer had.
    pub(crate) fn is_committed(
        &self,
        action_id: &str,
        masking: Masking<'_>,
        now: Timestamp,
    ) -> bool {
        let own = self.committed.find(&Self::name(action_id), masking.key);
        let own = own.and_then(|it| Some(&self.committed.get(it)?.1));
        let lost = self
            .committed
            .holes()
            .filter(|_| masking.purpose == Purpose::Record);
        (lost.map(|(_, since)| since).chain(own)).any(|since| binds(*since, now))
    }

    pub(crate) fn committed(&self, now: Timestamp) -> impl Iterator<Item = &Said<Digest>> {
        (self.committed.all()).filter_map(move |(_, id, since)| binds(*since, now).then_some(id))
    }

    /// Whether a replay may lack what the redemption of the token with this `hash` was judged by.
    pub(crate) fn has_erased(&self, hash: Digest) -> bool {
        self.committed.has_erased()
            || self
                .issued
                .get(&hash)
                .is_some_and(|it| it.terms.clear.is_none())
    }

    pub(crate) fn cells(&mut self, visit: VisitCell<'_>) {
        self.issued.values_mut().for_each(|it| visit(&mut it.terms));
        self.committed.cells(visit, |_, _| {});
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
    pub(crate) fn redeem(
        &mut self,
        redemption: &Redemption,
        action_id: Said<Digest>,
        now: Timestamp,
    ) -> Option<u64> {
        self.committed
            .insert(action_id.from.sequence, action_id, now);
        let token = self.issued.get_mut(&redemption.hash)?;
        token.is_used = true;
        Some(token.allow.permit)
    }

    pub(crate) fn sweep(&mut self, now: Timestamp) {
        self.issued.retain(|_, token| token.is_known(now));
        self.committed.retain(|_, since| binds(*since, now));
    }
}

fn binds(committed: Timestamp, now: Timestamp) -> bool {
    now.saturating_since(committed) <= COMMITTED_FOR
}
