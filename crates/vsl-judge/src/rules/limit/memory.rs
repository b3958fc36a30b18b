//! Each limit's totals: charged with an allow, and settled with its outcome.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use vsl_ledger::json::Value;
use vsl_limits::{Amount, Timestamp, Total};

use super::Limit;
use crate::expression::Expression;
use crate::model::Field;
use crate::rules::{
    Bindings, Blinding, Compared, Counters, Effects, FoldEvent, Forgotten, Gaps, Held, HeldMut,
    MemoryOutline, OutcomeRecord, OutcomeUse, Rule, RuleKey, RuleMemory, RuleOutline, Run,
    Settling, Succession, Written, doubt_of_keys, flag, key_basis, masked_doubt_of_keys, renew,
};
use crate::said::{Need, VisitCell, VisitNeed};
use crate::table::{Among, Mark, Row, Tag};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Spent {
    pub(crate) total: Total,
    /// The maximum at the latest charge; a maximum may be an expression.
    pub(crate) max: Amount,
    /// When the total lapses; `None` if never.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lapses: Option<Timestamp>,
}

impl Row for Spent {
    fn marks(&self) -> Vec<Mark> {
        vec![self.lapses.map_or(Mark(Tag::Time, u64::MAX), Mark::time)]
    }

    fn cells(&mut self, _: VisitCell<'_>) {}
}

/// On record with an allow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Charge {
    pub(crate) amount: Amount,
    pub(crate) key: RuleKey,
    pub(crate) max: Amount,
    pub(crate) rule: String,
}

/// On record with an outcome that changes the charge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settlement {
    pub(crate) actual: Amount,
    pub(crate) key: RuleKey,
    pub(crate) reserved: Amount,
    pub(crate) rule: String,
}

impl Charge {
    /// What it counts as if it may have cost anything: the most that `rule` could allow any call.
    pub(crate) fn at_worst(&self, rule: Option<&Rule>) -> Amount {
        let is_fixed = |it: &Limit| it.max.text().parse::<Decimal>().is_ok();
        if rule.and_then(Limit::of).is_some_and(is_fixed) {
            self.max.max(self.amount)
        } else {
            Amount::LARGEST
        }
    }
}

impl Settlement {
    /// Whether an outcome of an allow with these `effects` could make it, whatever their values.
    pub(crate) fn is_possible(&self, effects: &Effects, rule: Option<&Rule>, ok: bool) -> bool {
        let is_own = |it: &Charge| it.rule == self.rule && it.amount == self.reserved;
        let may_fall = |it: &Limit| {
            if ok {
                it.actual.is_some()
            } else {
                it.releases_on_failure
            }
        };
        effects.charges.iter().any(is_own)
            && (self.actual > self.reserved || rule.and_then(Limit::of).is_some_and(may_fall))
    }
}

pub(super) struct Totals;

impl RuleMemory for Totals {
    fn outline(&self, rule: &Rule, private: &[Field], outline: &mut RuleOutline) {
        let Some(limit) = Limit::of(rule) else { return };
        let basis = [
            vec![limit.amount.to_string()],
            key_basis(&limit.by, private),
        ]
        .concat();
        let (window, max) = (limit.window, limit.max.text().parse().ok());
        outline.memory = Some(MemoryOutline::Limit { window, basis });
        outline.max = max.and_then(|max| Amount::new_rounding_down(max).ok());
    }

    fn note_error(&self, _: &Rule, _: &str, _: &mut Effects) {}

    fn settle(&self, settling: &Settling<'_>, record: &mut OutcomeRecord) {
        let bindings = &settling.bindings;
        for charge in &settling.effects.charges {
            let Some(limit) = settling.rule(&charge.rule).and_then(Limit::of) else {
                continue;
            };
            let mut actual = actual(limit, charge.amount, bindings, settling.ok);
            if settling.instead.is_some() {
                actual = actual.max(bindings.amount(&limit.amount).unwrap_or_default());
            }
            if let Some((claimed, _)) = &settling.unchecked {
                actual = (actual.max(charge.amount))
                    .max(claimed.amount(&limit.amount).unwrap_or_default());
            }
            if limit.actual.iter().any(|it| bindings.misses_erased(it)) {
                actual = actual.max(charge.at_worst(settling.rule(&charge.rule)));
            }
            // A result that cannot be read might have said that it cost all of the charge.
            let may_fall = !record.unreadable && settling.instead.is_none();
            if actual > charge.amount || (actual < charge.amount && may_fall) {
                record.settled.push(settlement(charge, actual));
            }
        }
    }

    fn fold(&self, event: FoldEvent<'_>, held: &mut HeldMut<'_>) {
        let (limits, now) = (&mut held.counters.limits, held.now);
        match event {
            FoldEvent::Allow { effects, .. } => {
                for charge in &effects.charges {
                    if let Some(limit) = limits.get_mut(&charge.rule) {
                        limit.change(&charge.key, held.origin, |window, spent| {
                            spent.total.charge(*window, now, charge.amount);
                            (spent.max, spent.lapses) = (charge.max, spent.total.lapses(*window));
                            true
                        });
                    }
                }
            }
            FoldEvent::Outcome {
                outcome,
                decided_at,
            } => {
                for it in &outcome.settled {
                    // A key that is gone has lapsed, and the reservation's period with it.
                    if let Some(limit) = limits.get_mut(&it.rule)
                        && limit.has_counted(outcome.decision)
                    {
                        limit.alter(&it.key, |window, spent| {
                            (spent.total).settle(*window, decided_at, it.reserved, it.actual);
                            spent.lapses = spent.total.lapses(*window);
                        });
                    }
                }
            }
            FoldEvent::Activation { next, carried, .. } => {
                let since = held.entry.sequence();
                renew(limits, next, carried, since, |memory| match memory {
                    MemoryOutline::Limit { window, basis } => Some((*window, basis.get(1..)?)),
                    MemoryOutline::Breaker { .. } | MemoryOutline::Loop { .. } => None,
                });
            }
            FoldEvent::Forget(_) => {}
        }
    }

    fn blind(&self, written: &mut Written<'_>, blinding: &Blinding<'_>) {
        let Blinding {
            held,
            key: store,
            sequence,
            ..
        } = blinding;
        let blind = |rule: &str, key: &mut RuleKey, decision| {
            if let Some(limit) = held.counters.limits.get(rule) {
                limit.blind(key, store, *sequence, decision);
            }
        };
        match written {
            Written::Allow { effects, .. } => {
                (effects.charges.iter_mut()).for_each(|it| blind(&it.rule, &mut it.key, *sequence));
            }
            Written::Outcome(outcome) => (outcome.settled.iter_mut())
                .for_each(|it| blind(&it.rule, &mut it.key, outcome.decision)),
        }
    }

    fn needs(&self, held: &Held<'_>, among: Among<'_>, visit: VisitNeed<'_>) {
        for (rule, limit) in &held.counters.limits {
            let is_live = |it: &Spent| !it.total.has_lapsed(limit.config, held.now);
            let need = Need::Total(rule.clone());
            limit.traces(among, is_live, |it| visit(&need, it));
        }
    }

    fn has_erased(
        &self,
        name: &str,
        key: Option<&str>,
        counters: &Counters,
        _: Option<&Run>,
    ) -> bool {
        counters
            .limits
            .get(name)
            .is_some_and(|it| it.may_be_erased(key))
    }

    fn need_of_key(&self, held: &Held<'_>) -> Option<String> {
        let (rule, _) = held.counters.limits.iter().find(|(_, limit)| {
            limit
                .hidden()
                .any(|spent| !spent.held.total.has_lapsed(limit.config, held.now))
        })?;
        Some(format!(
            "the limit `{rule}` cannot find its totals; to do without them, run `vsl activate --reset {rule}`"
        ))
    }

    fn is_lost(&self, name: &str, held: &Held<'_>, next: &Succession<'_>) -> bool {
        let limit = (held.counters.limits.get(name)).filter(|_| next.drops_any());
        let has_spent = limit.is_some_and(|limit| {
            limit.slots().all().any(|(slot, it)| {
                next.drops(&it.label(&slot))
                    && it.held.total.used(limit.config, held.now) > Amount::ZERO
            })
        });
        has_spent || (next.is_awaited && !next.is_carried)
    }

    fn reset_words(&self) -> (&'static str, &'static str) {
        ("totals of", "reset to zero")
    }

    fn clearing(&self, _: &str, _: Option<&str>, _: &Held<'_>) -> Option<(Forgotten, bool)> {
        None
    }

    fn outcome_use(&self, rule: &Rule) -> OutcomeUse {
        let limit = Limit::of(rule);
        let releases = limit.is_some_and(|it| it.releases_on_failure);
        let actual = limit.and_then(|it| Some(it.actual.as_ref()?.to_string()));
        OutcomeUse {
            is_affected: actual.is_some() || releases,
            digests_result: false,
            terms: vec![
                limit.map(|it| it.amount.to_string()),
                actual,
                flag(releases, "releases"),
            ],
        }
    }

    fn believe(&self, settling: &Settling<'_>, reported: &OutcomeRecord, due: &mut OutcomeRecord) {
        due.settled.retain(|it| !settling.reads_result(&it.rule));
        let place = |rule: &str| reported.settled.iter().position(|said| said.rule == rule);
        for charge in &settling.effects.charges {
            let said = reported.settled.iter().find(|it| it.rule == charge.rule);
            let Some(said) = said.filter(|_| settling.reads_result(&charge.rule)) else {
                continue;
            };
            let limit = settling.rule(&charge.rule).and_then(Limit::of);
            let releases = limit.is_some_and(|it| it.releases_on_failure);
            let may_fall =
                (reported.ok || releases) && !reported.unreadable && reported.instead.is_none();
            let least = if may_fall {
                Amount::ZERO
            } else {
                charge.amount
            };
            due.settled.push(settlement(charge, said.actual.max(least)));
        }
        due.settled.sort_by_key(|it| place(&it.rule));
    }

    fn doubt(&self, rule: &Rule, gaps: &Gaps<'_>) -> Option<String> {
        doubt_of_keys(rule, gaps)
    }

    fn masked_doubt(&self, rule: &Rule, compared: &Compared<'_>) -> Option<&'static str> {
        masked_doubt_of_keys(rule, compared)
    }
}

fn settlement(charge: &Charge, actual: Amount) -> Settlement {
    Settlement {
        actual,
        key: charge.key.clone(),
        reserved: charge.amount,
        rule: charge.rule.clone(),
    }
}

fn actual(limit: &Limit, reserved: Amount, bindings: &Bindings<'_>, ok: bool) -> Amount {
    let reported = limit
        .actual
        .as_ref()
        .and_then(|actual| cost(actual, reserved, bindings));
    match (ok, limit.releases_on_failure) {
        (true, _) => reported.unwrap_or(reserved),
        (false, true) => reported.unwrap_or(Amount::ZERO),
        // A failure stays charged, and may turn out to have cost more.
        (false, false) => reported.map_or(reserved, |reported| reported.max(reserved)),
    }
}

/// What the outcome says that the action cost. A cost that is stated but unusable counts as no less
/// than was `reserved`.
fn cost(actual: &Expression, reserved: Amount, bindings: &Bindings<'_>) -> Option<Amount> {
    bindings.amount(actual).ok().or_else(|| {
        let result = bindings.result?;
        let mut read = actual.reads().iter();
        read.find(|field| field.root() == "result" && states(result, field.keys()))?;
        let is_vast = (bindings.number(actual)).is_ok_and(|cost| cost > Amount::LARGEST.get());
        Some(if is_vast { Amount::LARGEST } else { reserved })
    })
}

fn states(value: &Value, keys: &[String]) -> bool {
    match (value, keys.split_first()) {
        (Value::Array(items), Some(_)) => items.iter().any(|item| states(item, keys)),
        (_, Some((key, rest))) => value.get(key).is_some_and(|member| states(member, rest)),
        (value, None) => *value != Value::Null,
    }
}
