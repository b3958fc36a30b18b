//! Totals, as a status shows them.

use serde::{Deserialize, Serialize};
use vsl_limits::Amount;

use crate::rules::{Held, Pager};
use crate::table::{Tag, minute};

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

/// The totals that are above zero. Those of a rule are paged in the order in which they lapse.
pub(crate) fn total_rows(held: &Held<'_>, pager: &mut Pager<'_>) -> Vec<Spending> {
    let mut rows = Vec::new();
    for (rule, limit) in &held.counters.limits {
        let fixed = held.rules.get(rule).and_then(|it| it.max);
        rows.extend(pager.take(&format!("totals {rule}"), |start| {
            let (first, slot) = start.max((minute(held.now), String::new()));
            let slots = limit.slots().within(Tag::Time, first..=u64::MAX, slot);
            slots.map(move |(lapses, slot, it)| {
                let used = it.held.total.used(limit.config, held.now);
                let row = (used > Amount::ZERO).then(|| Spending {
                    rule: rule.clone(),
                    key: it.label(&slot),
                    used,
                    max: fixed.unwrap_or(it.held.max),
                    window: limit.config.to_string(),
                });
                ((lapses, slot), row)
            })
        }));
    }
    rows.sort_by(|a, b| (&a.rule, &a.key).cmp(&(&b.rule, &b.key)));
    rows
}
