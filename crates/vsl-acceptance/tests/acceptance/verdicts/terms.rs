//! The parts of `policy.toml` that an activation may change.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use vsl_governor::policy::Policy;
use vsl_policy::PolicyFile;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Terms {
    pub(crate) quorum: usize,
    /// Whether unlisted tools escalate.
    pub(crate) asks_unlisted: bool,
    /// Refunds above this need approval.
    pub(crate) threshold: i64,
    /// The name, maximum and window of the limit on refunds.
    pub(crate) budget: &'static str,
    pub(crate) max: i64,
    pub(crate) minutes: i64,
    /// The calendar window of the limit `spend`.
    pub(crate) period: &'static str,
    /// After how many minutes values expire.
    pub(crate) keep: Option<i64>,
}

/// One edit to the policy. Making it twice undoes it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Edit {
    Nothing,
    Quorum,
    Unlisted,
    Threshold,
    BudgetName,
    BudgetMax,
    BudgetWindow,
    Keep,
}

impl Terms {
    pub(crate) fn first(quorum: usize, period: &'static str, keep: Option<i64>) -> Self {
        Self {
            quorum,
            asks_unlisted: false,
            threshold: 200,
            budget: "refunds",
            max: 800,
            minutes: 30,
            period,
            keep,
        }
    }

    pub(crate) fn edited(mut self, edit: Edit) -> Self {
        match edit {
            Edit::Nothing => {}
            Edit::Quorum => toggle(&mut self.quorum, 1, 2),
            Edit::Unlisted => toggle(&mut self.asks_unlisted, false, true),
            Edit::Threshold => toggle(&mut self.threshold, 200, 400),
            Edit::BudgetName => toggle(&mut self.budget, "refunds", "payouts"),
            Edit::BudgetMax => toggle(&mut self.max, 800, 500),
            Edit::BudgetWindow => toggle(&mut self.minutes, 30, 10),
            Edit::Keep => toggle(&mut self.keep, None, Some(15)),
        }
        self
    }

    pub(crate) fn policy(self) -> Policy {
        thread_local! {
            static PARSED: RefCell<HashMap<Terms, Policy>> = RefCell::default();
        }
        PARSED.with_borrow_mut(|parsed| parsed.entry(self).or_insert_with(|| self.parse()).clone())
    }

    fn parse(self) -> Policy {
        let unlisted = if self.asks_unlisted {
            "escalate"
        } else {
            "deny"
        };
        let keep = self.keep.map(|minutes| format!("keep = '{minutes}min'"));
        let text = include_str!("policy.toml")
            .replace("$UNLISTED", unlisted)
            .replace("$KEEP", &keep.unwrap_or_default())
            .replace("$QUORUM", &self.quorum.to_string())
            .replace("$THRESHOLD", &self.threshold.to_string())
            .replace("$BUDGET", self.budget)
            .replace("$MAX", &self.max.to_string())
            .replace("$MINUTES", &self.minutes.to_string())
            .replace("$PERIOD", self.period);
        PolicyFile::parse(&text, Path::new("."))
            .unwrap()
            .policy()
            .clone()
    }
}

fn toggle<T: PartialEq>(value: &mut T, one: T, other: T) {
    *value = if *value == one { other } else { one };
}
