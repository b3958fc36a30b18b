//! The one-use tokens that have been issued, and the action ids that have been committed.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_limits::Timestamp;

use crate::mask::{Masking, Purpose};
use crate::model::Redemption;
use crate::rules::{Allowed, version_1};
use crate::said::{Said, Trace, Untwinned, VisitCell};
use crate::stored::fingerprint::CallDigests;
use crate::table::{Among, ByDigest, Mark, Row, Sweep, Table, Tag, VisitTable};

/// How long after its expiry a token is still told from one that never was.
const KNOWN_FOR: Duration = Duration::from_hours(1);
const COMMITTED_FOR: Duration = Duration::from_hours(24);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tokens {
    /// By hash.
    issued: Table<String, Issued>,
    /// By the digest of an action id: when it was redeemed.
    committed: ByDigest<Timestamp>,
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

impl Row for Issued {
    fn marks(&self) -> Vec<Mark> {
        vec![Mark::time(self.expires)]
    }

    fn cells(&mut self, visit: VisitCell<'_>) {
        visit(&mut self.terms);
    }
}

impl Row for Timestamp {
    fn marks(&self) -> Vec<Mark> {
        vec![Mark::time(*self)]
    }

    fn cells(&mut self, _: VisitCell<'_>) {}
}

impl Tokens {
    pub(crate) fn get(&self, hash: Digest, now: Timestamp) -> Option<Arc<Issued>> {
        (self.issued.get(&hash.to_string())).filter(|token| token.is_known(now))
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
        let lost =
            (self.committed.tagged(Tag::Hole)).filter(|_| masking.purpose == Purpose::Record);
        lost.chain(own).any(|(_, it)| binds(it.1, now))
    }

    /// The action ids that still bind.
    pub(crate) fn traces(
        &self,
        among: Among<'_>,
        now: Timestamp,
    ) -> impl Iterator<Item = Trace> + use<'_> {
        (self.committed.among(among))
            .filter_map(move |(_, it)| binds(it.1, now).then(|| it.0.trace()))
    }

    /// Whether a replay may lack what the redemption of the token with this `hash` was judged by.
    pub(crate) fn has_erased(&self, hash: Digest) -> bool {
        self.committed.has_erased()
            || (self.issued.get(&hash.to_string())).is_some_and(|it| it.terms.clear.is_none())
    }

    pub(crate) fn is_full_for_version_1(&self) -> bool {
        self.issued.len() >= version_1::TOKENS || self.committed.len() >= version_1::ACTION_IDS
    }

    pub(crate) fn len(&self) -> usize {
        self.issued.len() + self.committed.len()
    }

    pub(crate) fn issue(&mut self, hash: Digest, token: Issued) {
        (self.issued).change(&hash.to_string(), |it| *it = it.take().or(Some(token)));
    }

    /// Returns the sequence of the allow that issued the token.
    pub(crate) fn redeem(
        &mut self,
        redemption: &Redemption,
        action_id: Said<Digest>,
        now: Timestamp,
    ) -> Option<u64> {
        self.committed.insert_named(action_id, now);
        self.issued.alter(&redemption.hash.to_string(), |token| {
            token.is_used = true;
            token.allow.permit
        })
    }

    pub(crate) fn sweep(&mut self, sweep: &mut Sweep, now: Timestamp) {
        self.issued.sweep(sweep, |token| !token.is_known(now));
        self.committed
            .sweep(sweep, |(_, since)| !binds(*since, now));
    }

    pub(crate) fn tables(&mut self, visit: VisitTable<'_>) {
        visit(&mut self.issued);
        visit(&mut self.committed);
    }
}

fn binds(committed: Timestamp, now: Timestamp) -> bool {
    now.saturating_since(committed) <= COMMITTED_FOR
}
