//! The alerts that an outcome raises. Those of an allow come from its limits, as they judge.

use vsl_limits::{Amount, Timestamp};

use crate::rules::breaker::BreakerReport;
use crate::rules::limit::Settlement;
use crate::rules::{Alert, Counters, Effects, OutcomeRecord};

/// `effects` are those of the allow that `outcome` ends, which is not yet folded into `counters`.
pub(super) fn of_outcome(
    outcome: &OutcomeRecord,
    effects: &Effects,
    counters: &Counters,
    now: Timestamp,
) -> Vec<Alert> {
    let near_cap = |settled: &Settlement| {
        let (rule, key) = (settled.rule.as_str(), settled.key.text.as_deref()?);
        let max = effects.charges.iter().find(|it| it.rule == rule)?.max;
        let totals = counters.limits.get(rule)?;
        let used = (totals.find(key, None)).map(|(_, it)| it.held.total.used(totals.config, now));
        let before = used.unwrap_or(Amount::ZERO);
        let after = (before.saturating_sub(settled.reserved)).saturating_add(settled.actual);
        Alert::near_cap((rule, key), before, after, max)
    };
    let opened = |BreakerReport { key, report, rule }: &BreakerReport| {
        let circuits = counters.breakers.get(rule)?;
        let held = circuits.find(key.text(), None);
        let mut circuit = held.map(|(_, it)| it.held.clone()).unwrap_or_default();
        let may_open = !circuit.is_open() && circuits.has_counted(outcome.decision);
        circuit.record(circuits.config, now, outcome.decision, *report);
        (may_open && circuit.is_open()).then(|| Alert::BreakerOpen {
            key: key.text.clone(),
            rule: rule.clone(),
        })
    };
    let risen = outcome.settled.iter().filter(|it| it.actual > it.reserved);
    (risen.filter_map(near_cap))
        .chain(outcome.breakers.iter().filter_map(opened))
        .collect()
}
