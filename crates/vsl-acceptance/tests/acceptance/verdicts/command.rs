//! What both the model and the governor are asked, and what they answer.

use std::collections::{BTreeMap, BTreeSet};

use rust_decimal::Decimal;
use vsl_governor::{Scope, Verdict};

use super::terms::Terms;

/// A decision or a request is known by the number of the command that made it.
pub(crate) type Id = usize;

/// Minutes since Friday 1 May 2026, 00:00 UTC.
pub(crate) type Minute = i64;

pub(crate) const HOUR: Minute = 60;
pub(crate) const DAY: Minute = 24 * HOUR;

pub(crate) type Name = &'static str;

/// The people whom calls are about. Their names are the markers that an erasure must take.
pub(crate) const CUSTOMERS: [Name; 2] = ["Quillon", "Zephyrine"];

pub(crate) fn customer(number: u8) -> Name {
    CUSTOMERS[usize::from(number)]
}

#[derive(Clone, Debug)]
pub(crate) enum Command {
    Decide(Call),
    Report(Id, Report),
    Approve(Id, Name),
    Reject(Id, Name),
    Halt(Scope, Name),
    ReEnable(Scope, Name),
    EndRun(String, Name),
    Clear {
        rule: Name,
        only: Option<Name>,
        by: Name,
    },
    Activate {
        terms: Terms,
        reset: Option<Name>,
        rolls_back: bool,
        by: Name,
    },
    CorrectClock(Name),
    Upkeep(Upkeep),
}

/// What is done about values. Each order gets as many votes as it needs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Upkeep {
    Erase {
        what: Selection,
        in_archives: bool,
    },
    Expire {
        in_archives: bool,
    },
    /// What is more than this much older than the clock.
    Archive(Minute),
    Hold,
    LiftHold,
    ConfirmTime,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Selection {
    Containing(Name),
    /// By a condition.
    Tool(Name),
    Run(Name),
    /// What is more than this much older than the clock.
    Older(Minute),
}

impl Command {
    /// The customer whose name it may put on record.
    pub(crate) fn mentions(&self) -> Option<Name> {
        match self {
            Self::Decide(call) => call.tool.customer(),
            Self::Report(_, report) => report.order.map(customer),
            Self::Reject(..) | Self::Halt(..) => Some(IN_REASONS),
            _ => None,
        }
    }
}

/// People name this customer in their reasons.
pub(crate) const IN_REASONS: Name = CUSTOMERS[0];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Call {
    pub(crate) agent: Name,
    pub(crate) place: Place,
    pub(crate) tool: Tool,
    /// An argument that both approval rules ignore.
    pub(crate) attempt: u8,
    /// An argument that only `after-the-web` ignores.
    pub(crate) note: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    StandingRun,
    Run(Name),
    Under(Id),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Tool {
    /// An amount of `None` is sent as a string. `total` is context.
    Refund {
        amount: Option<i64>,
        total: i64,
    },
    Write {
        zones: Vec<Name>,
    },
    Lookup {
        order: u8,
    },
    Ship {
        order: u8,
    },
    Fetch,
    Mail,
    Ask {
        cost: Decimal,
    },
    /// Its limit and its breaker count by a value, and not by a name.
    Pay {
        to: u8,
    },
    /// Not in the policy.
    Wipe,
}

impl Tool {
    pub(crate) fn name(&self) -> Name {
        match self {
            Self::Refund { .. } => "refund",
            Self::Write { .. } => "write",
            Self::Lookup { .. } => "lookup",
            Self::Ship { .. } => "ship",
            Self::Fetch => "fetch",
            Self::Mail => "mail",
            Self::Ask { .. } => "ask",
            Self::Pay { .. } => "pay",
            Self::Wipe => "wipe",
        }
    }

    /// The argument `customer`.
    pub(crate) fn customer(&self) -> Option<Name> {
        match self {
            Self::Lookup { order: number } | Self::Ship { order: number } => Some(*number),
            Self::Pay { to } => Some(*to),
            Self::Refund { amount, .. } => Some(u8::from(*amount > Some(300))),
            Self::Write { .. } | Self::Mail => Some(0),
            Self::Fetch => Some(1),
            Self::Ask { .. } | Self::Wipe => None,
        }
        .map(customer)
    }
}

/// An outcome. A field that is `None` is absent from its result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Report {
    pub(crate) ok: bool,
    pub(crate) status: Option<u16>,
    pub(crate) order: Option<u8>,
    pub(crate) cost: Option<Decimal>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Answer {
    Decided {
        verdict: Verdict,
        rule: Option<String>,
        request: Option<Id>,
        not_enforced: Option<String>,
    },
    Done,
    NothingToDo,
    ShortOfQuorum,
    ResetNeeded(Vec<String>),
    EarlierPolicy,
    Refused,
}

/// The parts of a status that the rules fix.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Standing {
    pub(crate) now: Minute,
    pub(crate) halts: BTreeSet<Scope>,
    /// Each request, with the rules that it lists.
    pub(crate) pending: BTreeMap<Id, Vec<String>>,
    pub(crate) approved: BTreeSet<Id>,
    pub(crate) rejected: BTreeSet<Id>,
    /// By limit and key.
    pub(crate) totals: BTreeMap<(String, String), Decimal>,
    pub(crate) open_breakers: BTreeSet<String>,
    pub(crate) is_held: bool,
    /// Whether `keep` waits for a person to confirm the time.
    pub(crate) doubts_time: bool,
}

impl Standing {
    /// Adds up the totals of all customers.
    pub(crate) fn pool_customers(&mut self) {
        let own = self
            .totals
            .extract_if(.., |(rule, _), _| rule == "per-customer");
        let sum = own.map(|(_, used)| used).sum();
        self.totals
            .insert(("per-customer".into(), "all".into()), sum);
    }

    /// Gives each erased key the name of one of `whole` that it may stand for.
    pub(crate) fn name_erased_keys(&mut self, whole: &Self) {
        let is_erased = |key: &str| key.starts_with("[erased key");
        let erased = self.totals.extract_if(.., |(_, key), _| is_erased(key));
        for (slot, used) in erased.collect::<Vec<_>>() {
            let mut named = whole.totals.iter().filter(|it| *it.1 == used);
            let named = named.find(|(it, _)| it.0 == slot.0 && !self.totals.contains_key(it));
            self.totals
                .insert(named.map_or(slot, |it| it.0.clone()), used);
        }
        for slot in self
            .open_breakers
            .extract_if(.., |it| is_erased(it))
            .collect::<Vec<_>>()
        {
            let mut named = whole.open_breakers.difference(&self.open_breakers);
            let named = named.find(|it| CUSTOMERS.contains(&it.as_str())).cloned();
            self.open_breakers.insert(named.unwrap_or(slot));
        }
    }
}
