//! A rule's memory for each value of its `by`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use serde::{Deserialize, Serialize};
use vsl_ledger::json::Value;

use super::memory::{Compared, Gaps, NO_RESULTS, NO_SECRET};
use super::outline::{MemoryOutline, RuleOutlines};
use super::rule::Rule;
use super::runs::cap;
use crate::expression::Expression;
use crate::mask::Masked;
use crate::model::Field;

/// How many keys one rule may hold. An action that needs another is denied.
const MAX_KEYS: usize = cap(250_000);

/// How the key of a total or a breaker starts if it is a digest under the store's key.
pub(crate) const HIDDEN_KEY: &str = "#k";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ByKey<C, T> {
    pub(crate) config: C,
    /// The sequence at which counting began. Outcomes of earlier decisions do not touch it.
    since: u64,
    pub(crate) keys: BTreeMap<String, T>,
}

impl<C, T: Default> ByKey<C, T> {
    /// Whether the decision at this sequence was counted here.
    pub(crate) fn has_counted(&self, decision: u64) -> bool {
        self.since < decision
    }

    pub(crate) fn has_room_for(&self, key: &str) -> bool {
        self.keys.len() < MAX_KEYS || self.keys.contains_key(key)
    }

    pub(crate) fn change(&mut self, key: &str, change: impl FnOnce(&C, &mut T)) {
        match self.keys.get_mut(key) {
            Some(held) => change(&self.config, held),
            None => change(&self.config, self.keys.entry(key.to_owned()).or_default()),
        }
    }
}

/// Leaves in `held` one memory for each rule of `next` that has a `config`: the old one under that
/// config if it is `carried`, and otherwise an empty one that begins at the sequence `since`.
pub(crate) fn renew<C, T>(
    held: &mut BTreeMap<String, ByKey<C, T>>,
    next: &RuleOutlines,
    carried: &dyn Fn(&str) -> bool,
    since: u64,
    config: impl Fn(&MemoryOutline) -> Option<C>,
) {
    let mut old = std::mem::take(held);
    for (name, rule) in next {
        let Some(config) = rule.memory.as_ref().and_then(&config) else {
            continue;
        };
        let old = old.remove(name).filter(|_| carried(name));
        let (since, keys) = old.map_or((since, BTreeMap::new()), |old| (old.since, old.keys));
        held.insert(
            name.clone(),
            ByKey {
                config,
                since,
                keys,
            },
        );
    }
}

/// What is held under keys that are digests under the store's key.
pub(crate) fn hidden<T>(held: &BTreeMap<String, T>) -> impl Iterator<Item = &T> {
    let from = held.range::<str, _>((Bound::Included(HIDDEN_KEY), Bound::Unbounded));
    from.take_while(|(key, _)| key.starts_with(HIDDEN_KEY))
        .map(|(_, it)| it)
}

/// How each part of a key is spelt in an outline. A key that turns private is stored in another
/// form, so its old totals no longer match.
pub(crate) fn key_basis(by: &[Expression], private: &[Field]) -> Vec<String> {
    let part = |by: &Expression| match by.reads_any(private) {
        Some(_) => format!("{PRIVATE_KEY} {by}"),
        None => format!("by {by}"),
    };
    by.iter().map(part).collect()
}

pub(crate) const PRIVATE_KEY: &str = "privately by";

/// Whether one of these clusters' names may have gone into `key`, which may be a list or a digest.
pub(crate) fn may_hold(key: &str, clusters: &BTreeSet<&str>) -> bool {
    clusters.iter().any(|cluster| {
        key.contains('#')
            || key.contains(&Value::from(*cluster).to_string())
            || if cluster.is_empty() {
                key.is_empty()
            } else {
                key.contains(cluster)
            }
    })
}

/// [`doubt`](super::RuleMemory::doubt), for a rule that counts by key.
pub(crate) fn doubt_of_keys(rule: &Rule, gaps: &Gaps<'_>) -> Option<String> {
    if gaps.lacks_results {
        return Some(NO_RESULTS.to_owned());
    }
    let is_keyed = || rule.keys().any(|by| by.reads_any(gaps.private).is_some());
    (gaps.lacks_secret && is_keyed()).then(|| NO_SECRET.to_owned())
}

/// [`masked_doubt`](super::RuleMemory::masked_doubt), for a rule that counts by key.
pub(crate) fn masked_doubt_of_keys(rule: &Rule, compared: &Compared<'_>) -> Option<&'static str> {
    let key = compared.recorded.1.key_of(&rule.name)?;
    let is_hidden =
        key.starts_with(HIDDEN_KEY) && rule.keys().any(|by| compared.bindings.reads_mask(by));
    is_hidden.then_some(Masked::UNKNOWN)
}
