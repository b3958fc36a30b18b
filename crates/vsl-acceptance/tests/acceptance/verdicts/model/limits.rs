//! A total is the sum of every charge that still counts.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use vsl_governor::Verdict;

use super::{Model, What, is_buyer};
use crate::verdicts::command::{Call, DAY, Minute, Name, Report, Tool, customer};
use crate::verdicts::terms::Terms;

pub(super) struct Charge {
    pub(super) limit: Name,
    key: String,
    amount: Decimal,
}

impl Model {
    /// What the call would be charged, in the order of the policy's limits.
    pub(super) fn charges(&self, call: &Call, run: &str) -> Vec<Charge> {
        let charge = |limit, key: &str, amount| Charge {
            limit,
            key: key.to_owned(),
            amount,
        };
        let mut charges = match call.tool {
            Tool::Refund {
                amount: Some(amount),
                ..
            } => {
                vec![charge(self.terms().budget, call.agent, amount.into())]
            }
            Tool::Ask { cost } => vec![charge("spend", "", cost)],
            Tool::Mail => vec![charge("mails", run, Decimal::ONE)],
            Tool::Pay { to } => vec![charge("per-customer", customer(to), Decimal::ONE)],
            _ => Vec::new(),
        };
        if is_buyer(call.agent) && matches!(call.tool, Tool::Ship { .. } | Tool::Ask { .. }) {
            charges.push(charge("buyers-calls", "buyers", Decimal::ONE));
        }
        charges
    }

    pub(super) fn objection_to(&self, charge: &Charge) -> Option<Verdict> {
        if charge.amount < Decimal::ZERO {
            return Some(Verdict::Deny);
        }
        let (max, over) = match charge.limit {
            "spend" => (Decimal::new(60, 2), Verdict::Escalate),
            "mails" => (2.into(), Verdict::Deny),
            "buyers-calls" | "per-customer" => (3.into(), Verdict::Deny),
            _ => (self.terms().max.into(), Verdict::Deny),
        };
        let used = self
            .totals()
            .remove(&(charge.limit.to_owned(), charge.key.clone()));
        (used.unwrap_or_default() + charge.amount > max).then_some(over)
    }

    /// Each total that is above zero.
    pub(super) fn totals(&self) -> BTreeMap<(String, String), Decimal> {
        let (terms, now) = (self.terms(), self.now());
        let mut totals = BTreeMap::<_, Decimal>::new();
        let mut earlier = terms;
        for event in &self.history {
            match &event.what {
                What::Allowed(allowed) => {
                    for charge in &allowed.charges {
                        if counts(charge.limit, terms, event.at, now) {
                            let key = (charge.limit.to_owned(), charge.key.clone());
                            *totals.entry(key).or_default() +=
                                charge.settled(self.outcome(event.id));
                        }
                    }
                }
                &What::Activated { terms, reset, .. } => {
                    if !keeps_budget(earlier, terms) || reset.is_some() {
                        totals.retain(|(limit, _), _| limit != earlier.budget);
                    }
                    earlier = terms;
                }
                _ => {}
            }
        }
        totals.retain(|_, used| !used.is_zero());
        totals
    }
}

impl Charge {
    fn settled(&self, outcome: Option<Report>) -> Decimal {
        let Some(Report { ok, cost, .. }) = outcome else {
            return self.amount;
        };
        match (self.limit, cost.filter(|cost| *cost >= Decimal::ZERO)) {
            ("spend", Some(actual)) if ok => actual,
            // A failure stays charged, and may have cost more.
            ("spend", Some(actual)) => actual.max(self.amount),
            ("mails" | "per-customer", _) if !ok => Decimal::ZERO,
            _ => self.amount,
        }
    }
}

/// A total carries over while its name and window stay the same, whatever its maximum.
pub(super) fn keeps_budget(before: Terms, after: Terms) -> bool {
    (before.budget, before.minutes) == (after.budget, after.minutes)
}

/// Whether a charge made `at` counts `now`.
fn counts(limit: Name, terms: Terms, at: Minute, now: Minute) -> bool {
    match limit {
        "spend" => period(terms.period, at) == period(terms.period, now),
        "buyers-calls" | "per-customer" => period("day", at) == period("day", now),
        "mails" => true,
        // The window is half a minute longer than this.
        _ => now - at <= terms.minutes,
    }
}

/// The first day of the calendar period that holds `at`.
fn period(window: Name, at: Minute) -> i64 {
    /// From March 2026 to January 2027.
    const FIRSTS_OF_MONTHS: [i64; 11] = [-61, -30, 0, 31, 61, 92, 123, 153, 184, 214, 245];
    const A_MONDAY: i64 = 3;

    let day = at.div_euclid(DAY);
    match window {
        "day" => day,
        "week" => day - (day - A_MONDAY).rem_euclid(7),
        _ => FIRSTS_OF_MONTHS
            .into_iter()
            .rfind(|first| *first <= day)
            .unwrap(),
    }
}
