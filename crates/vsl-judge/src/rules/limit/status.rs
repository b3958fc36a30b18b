//! Totals, as a status shows them.

use serde::{Deserialize, Serialize};
use vsl_limits::Amount;

use crate::rules::Held;

/// One total of a limit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Spending {
    /// The limit.
    pub rule: String,
    /// The value of its `by`; a private or long one is `#` and a digest.
    pub key: String,
    /// What counts now.
    pub used: Amount,
    /// The maximum; if that is an expression, its value at the latest charge.
    pub max: Amount,
    /// The window, as a policy spells it.
    pub window: String,
}

/// Each total that is above zero.
pub(crate) fn total_rows(held: &Held<'_>) -> Vec<Spending> {
    let mut rows = Vec::new();
    for (rule, limit) in &held.counters.limits {
        let fixed = held.rules.get(rule).and_then(|it| it.max);
        for (key, spent) in limit.all() {
            let used = spent.total.used(limit.config, held.now);
            rows.extend((used > Amount::ZERO).then(|| Spending {
                rule: rule.clone(),
                key,
                used,
                max: fixed.unwrap_or(spent.max),
                window: limit.config.to_string(),
            }));
        }
    }
    rows.sort_by(|a, b| (&a.rule, &a.key).cmp(&(&b.rule, &b.key)));
    rows
}
