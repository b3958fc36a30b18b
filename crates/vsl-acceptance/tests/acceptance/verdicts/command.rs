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
}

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
            Self::Wipe => "wipe",
        }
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
}
