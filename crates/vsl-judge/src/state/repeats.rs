//! The allows that a retry with the same idempotency key may be given again.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_limits::Timestamp;

use crate::model::{Key, Redemption};
use crate::rules::Allowed;
use crate::said::{Said, Trace, Untwinned, VisitCell};
use crate::stored::fingerprint::CallDigests;
use crate::table::{Among, ByDigest, Mark, Row, Sweep, Tag, VisitTable};

const KEY_LIFETIME: Duration = Duration::from_mins(10);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Repeats(ByDigest<Repeatable>);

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

impl Row for Repeatable {
    fn marks(&self) -> Vec<Mark> {
        vec![Mark::time(self.since)]
    }

    fn cells(&mut self, visit: VisitCell<'_>) {
        visit(&mut self.action);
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
    ) -> Option<Repeatable> {
        let (_, row) = self.0.find(&Self::name(agent, key), store)?;
        row.1.is_live(now).then(|| row.1.clone())
    }

    /// The keys that still bind.
    pub(crate) fn traces(
        &self,
        among: Among<'_>,
        now: Timestamp,
    ) -> impl Iterator<Item = Trace> + use<'_> {
        (self.0.among(among)).filter_map(move |(_, it)| it.1.is_live(now).then(|| it.0.trace()))
    }

    pub(crate) fn has_erased(&self) -> bool {
        self.0.has_erased()
    }

    pub(crate) fn has_hole(&self, now: Timestamp) -> bool {
        self.0.tagged(Tag::Hole).any(|(_, it)| it.1.is_live(now))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn insert(&mut self, name: Said<Digest>, allow: Repeatable) {
        self.0.insert_named(name, allow);
    }

    pub(crate) fn sweep(&mut self, sweep: &mut Sweep, now: Timestamp) {
        self.0.sweep(sweep, |(_, allow)| !allow.is_live(now));
    }

    pub(crate) fn tables(&mut self, visit: VisitTable<'_>) {
        visit(&mut self.0);
    }
}
