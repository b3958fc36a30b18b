//! The rules of `policy.toml`, as the design and the manual state them.
//!
//! The only state is the list of what happened. Nothing is summed ahead, indexed or swept.

mod approvals;
mod breaker;
mod judge;
mod limits;
mod people;
mod runs;
mod upkeep;

use std::collections::{BTreeMap, BTreeSet};

use vsl_governor::Scope;

use self::approvals::Request;
use self::limits::Charge;
pub(crate) use self::upkeep::Fate;
use crate::verdicts::command::{Answer, Call, Command, DAY, Id, Minute, Name, Report, Standing};
use crate::verdicts::terms::Terms;

/// How far the clock may be behind the ledger.
const MAX_LAG: Minute = 5;

/// How long an allowed action has to report.
const PERMIT_LIFETIME: Minute = DAY;

pub(crate) struct Model {
    pub(crate) clock: Minute,
    history: Vec<Event>,
    /// The command in hand.
    id: Id,
    /// The archived decisions that no seal carries.
    out_of_reach: BTreeSet<Id>,
    /// A correction has gone back before some upkeep, which dropped what seemed to have lapsed.
    pub(crate) may_have_revived: bool,
}

struct Event {
    id: Id,
    at: Minute,
    what: What,
}

enum What {
    /// The verdict follows.
    Tried(Tried),
    Allowed(Allowed),
    Stopped {
        run: String,
        rule: Name,
    },
    Asked(Request),
    Reported(Id, Report),
    /// With the voter's own clock.
    Voted(Motion, Name, Minute),
    Approved(Id),
    Rejected(Id),
    /// With the agent that broke a rule, unless a person halted it.
    Halted(Scope, Option<Name>),
    Lifted(Scope),
    RunEnded(String),
    Cleared {
        rule: Name,
        only: Option<Name>,
    },
    /// The same terms may be activated again, to reset a total.
    Activated {
        terms: Terms,
        reset: Option<Name>,
        is_change: bool,
    },
    ClockCorrected,
    /// What became of these decisions' values.
    Erased(BTreeMap<Id, Fate>),
    /// This many events went to an archive.
    Sealed(usize),
    Held(bool),
    TimeConfirmed,
    /// An entry of the governor's own, which moves the ledger's time like any other.
    Noted,
}

struct Tried {
    tool: Name,
    run: String,
    /// The arguments of a malformed call are not recorded.
    customer: Option<Name>,
}

struct Allowed {
    call: Call,
    run: String,
    depth: usize,
    charges: Vec<Charge>,
    approval: Option<Id>,
}

#[derive(PartialEq)]
enum Motion {
    Approve(Id),
    Lift(Scope),
    Activate(Terms, Option<Name>),
    CorrectClock,
}

impl Model {
    pub(crate) fn new(terms: Terms, clock: Minute) -> Self {
        let mut model = Self {
            clock,
            history: Vec::new(),
            id: 0,
            out_of_reach: BTreeSet::new(),
            may_have_revived: false,
        };
        model.record(What::Activated {
            terms,
            reset: None,
            is_change: true,
        });
        model
    }

    pub(crate) fn apply(&mut self, id: Id, command: &Command) -> Answer {
        self.id = id;
        match command.clone() {
            Command::Decide(call) => self.decide(call),
            Command::Report(decision, report) => self.report(decision, report),
            Command::Approve(request, by) => self.approve(request, by),
            Command::Reject(request, by) => self.reject(request, by),
            Command::Halt(scope, _) => self.halt(scope),
            Command::ReEnable(scope, by) => self.re_enable(scope, by),
            Command::EndRun(run, by) => self.end_run(run, by),
            Command::Clear { rule, only, by } => self.clear(rule, only, by),
            Command::Activate {
                terms,
                rolls_back: false,
                ..
            } if self.was_replaced(terms) => Answer::EarlierPolicy,
            Command::Activate {
                terms, reset, by, ..
            } => self.activate(terms, reset, by),
            Command::CorrectClock(by) => self.correct_clock(by),
            Command::Upkeep(upkeep) => self.upkeep(upkeep),
        }
    }

    pub(crate) fn standing(&self) -> Standing {
        let mut standing = Standing {
            now: self.now(),
            halts: self.halts(),
            totals: self.totals(),
            open_breakers: self.open_breakers(),
            is_held: self.is_held(),
            doubts_time: self.terms().keep.is_some() && self.has_jumped(),
            ..Standing::default()
        };
        self.list_requests(&mut standing);
        standing
    }

    pub(crate) fn terms(&self) -> Terms {
        let latest = self
            .history
            .iter()
            .rev()
            .find_map(|event| match event.what {
                What::Activated { terms, .. } => Some(terms),
                _ => None,
            });
        latest.unwrap()
    }

    pub(crate) fn halts(&self) -> BTreeSet<Scope> {
        let mut open = BTreeSet::new();
        for event in &self.history {
            match &event.what {
                What::Halted(scope, _) => open.insert(scope.clone()),
                What::Lifted(scope) => open.remove(scope),
                _ => false,
            };
        }
        open
    }

    pub(crate) fn decision_ids(&self) -> Vec<Id> {
        let decided =
            |event: &&Event| matches!(event.what, What::Allowed(_) | What::Stopped { .. });
        self.history
            .iter()
            .filter(decided)
            .map(|event| event.id)
            .collect()
    }

    /// Only an allowed decision takes an outcome, and the first counts, even during a halt.
    fn report(&mut self, decision: Id, report: Report) -> Answer {
        if !self.may_report(decision) || self.out_of_reach.contains(&decision) {
            return Answer::Refused;
        }
        self.record(What::Reported(decision, report))
    }

    fn may_report(&self, decision: Id) -> bool {
        let is_in_time = |(at, _)| self.now() <= at + PERMIT_LIFETIME;
        self.allowed(decision).is_some_and(is_in_time) && self.outcome(decision).is_none()
    }

    fn record(&mut self, what: What) -> Answer {
        let (id, at) = (self.id, self.now());
        self.history.push(Event { id, at, what });
        Answer::Done
    }

    /// Time never runs backwards.
    fn now(&self) -> Minute {
        self.history
            .iter()
            .map(|event| event.at)
            .fold(self.clock, Minute::max)
    }

    fn clock_is_far_behind(&self) -> bool {
        self.now() - self.clock > MAX_LAG
    }

    fn allowed(&self, decision: Id) -> Option<(Minute, &Allowed)> {
        self.history.iter().find_map(|event| match &event.what {
            What::Allowed(allowed) if event.id == decision => Some((event.at, allowed)),
            _ => None,
        })
    }

    fn outcome(&self, decision: Id) -> Option<Report> {
        self.history.iter().find_map(|event| match event.what {
            What::Reported(of, report) if of == decision => Some(report),
            _ => None,
        })
    }

    /// What happened after the last event that `is_start`, or everything if there is none.
    fn since(&self, is_start: impl Fn(&What) -> bool) -> &[Event] {
        self.history
            .rsplit(|event| is_start(&event.what))
            .next()
            .unwrap()
    }
}

fn is_buyer(agent: &str) -> bool {
    ["ann", "bob"].contains(&agent)
}

fn covers(scope: &Scope, agent: &str, run: &str) -> bool {
    match scope {
        Scope::Agent(halted) => halted == agent,
        Scope::Run(halted) => halted == run,
        Scope::Cluster(_) => is_buyer(agent),
        Scope::All => true,
    }
}
