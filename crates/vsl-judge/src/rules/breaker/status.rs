//! Circuits, as a status shows them.

use serde::{Deserialize, Serialize};

use crate::rules::Held;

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
pub(crate) fn circuit_rows(held: &Held<'_>) -> Vec<Circuit> {
    let circuits = held.counters.breakers.iter().flat_map(|(rule, circuits)| {
        circuits.all().map(|(key, breaker)| Circuit {
            rule: rule.clone(),
            key,
            failures: breaker.failures(),
            open: breaker.is_open(),
        })
    });
    let mut rows: Vec<_> = circuits.collect();
    rows.sort_by(|a, b| (&a.rule, &a.key).cmp(&(&b.rule, &b.key)));
    rows
}
