//! Circuits, as a status shows them.

use serde::{Deserialize, Serialize};

use crate::rules::{Held, Pager};

/// One circuit of a breaker.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Circuit {
    /// The breaker.
    pub rule: String,
    /// The value of its `by`.
    pub key: String,
    /// How many failures in a row it has counted.
    pub failures: u32,
    /// Whether it is open.
    pub open: bool,
}

/// Each circuit that has counted a failure.
pub(crate) fn circuit_rows(held: &Held<'_>, pager: &mut Pager<'_>) -> Vec<Circuit> {
    let mut rows = Vec::new();
    for (rule, circuits) in &held.counters.breakers {
        rows.extend(pager.take(&format!("breakers {rule}"), |(_, first)| {
            circuits.slots().starting_at(first).map(|(slot, it)| {
                let row = Circuit {
                    rule: rule.clone(),
                    key: it.label(&slot),
                    failures: it.held.failures(),
                    open: it.held.is_open(),
                };
                ((0, slot), Some(row))
            })
        }));
    }
    rows.sort_by(|a, b| (&a.rule, &a.key).cmp(&(&b.rule, &b.key)));
    rows
}
