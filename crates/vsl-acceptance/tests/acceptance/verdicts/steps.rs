//! What a history is made of.

use super::command::{Call, Command, Minute, Name, Place, Report, Tool, Upkeep};
use super::store::Damage;
use super::terms::{Edit, Terms};

#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub(crate) terms: Terms,
    pub(crate) start: Minute,
    /// Whether values are erased in it, and at its end.
    pub(crate) forgets: bool,
    /// Each step, and which of the two governors takes it.
    pub(crate) steps: Vec<(usize, Step)>,
}

/// A step that points at an earlier one counts `back` from the latest, so that it still means
/// something when shrinking has removed others.
#[derive(Clone, Debug)]
pub(crate) enum Step {
    Do(Command),
    /// Calls, each with its outcome, and all of that again.
    Work {
        calls: Vec<Call>,
        report: Report,
        times: usize,
    },
    /// A call that fails twice, and comes twice more at the very end of some duration.
    Return {
        call: Call,
        after: Minute,
    },
    Spawn {
        back: usize,
        call: Call,
        times: usize,
    },
    Report {
        back: usize,
        report: Report,
    },
    Approve {
        back: usize,
        by: Vec<Name>,
        retry: Option<Retry>,
    },
    Reject {
        back: usize,
        by: Name,
    },
    Retry {
        back: usize,
        retry: Retry,
    },
    /// Votes to lift an open halt.
    Lift {
        back: usize,
        by: Vec<Name>,
    },
    Activate {
        edit: Edit,
        reset: bool,
        rolls_back: bool,
        by: Vec<Name>,
    },
    MoveClock(Minute),
    /// The clock runs ahead while these steps are taken, and is then set back and corrected.
    RunAhead(Minute, Vec<Step>),
    /// An order that the store fails to carry out until these steps have been taken.
    Interrupt(Upkeep, Vec<Step>),
    Restart {
        snapshot_due: bool,
        damage: Option<Damage>,
    },
}

/// How a call that was put to people differs when it comes again.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Retry {
    Same,
    Attempt,
    Note,
    Amount,
    Context,
    Agent,
    Run,
}

impl Retry {
    pub(crate) fn of(self, mut call: Call) -> Call {
        match (self, &mut call.tool) {
            (Self::Attempt, _) => call.attempt ^= 1,
            (Self::Note, _) => call.note ^= 1,
            (
                Self::Amount,
                Tool::Refund {
                    amount: Some(amount),
                    ..
                },
            ) => *amount += 1,
            (Self::Context, Tool::Refund { total, .. }) => *total += 1,
            (Self::Agent, _) => call.agent = "bob",
            (Self::Run, _) => call.place = Place::Run("r2"),
            _ => {}
        }
        call
    }
}
