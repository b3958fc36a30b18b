//! What the keys of totals and breakers are made of.

use std::collections::BTreeSet;

use vsl_ledger::json::Value;

use super::by_key::ERASED_KEY;
use super::memory::{Compared, Gaps, NO_RESULTS, NO_SECRET};
use super::rule::Rule;
use crate::expression::Expression;
use crate::mask::Masked;
use crate::model::Field;

/// How the key of a total or a breaker starts if it is a digest under the store's key.
pub(crate) const HIDDEN_KEY: &str = "#k";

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

/// Whether a key with this [basis](key_basis) holds only names, which are on the chain anyway.
pub(crate) fn is_of_names(basis: &[String]) -> bool {
    const NAMES: [&str; 5] = ["agent", "cluster", "run", "server", "tool"];
    (basis.iter()).all(|part| {
        part.strip_prefix("by ")
            .is_some_and(|it| NAMES.contains(&it))
    })
}

/// Whether one of these clusters' names may have gone into `key`, which may be a list or a digest.
pub(crate) fn may_hold(key: &str, clusters: &BTreeSet<&str>) -> bool {
    clusters.iter().any(|cluster| {
        key.contains('#')
            || key.starts_with(ERASED_KEY)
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
