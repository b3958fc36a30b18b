//! Whose fault a denial is.

use vsl_governor::{Decision, rules};

/// Why an action was stopped. Each front end's status codes and exit statuses derive from this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A rule, a halt or a person objects to the action, or it waits for approval.
    Objection,
    /// Only full limits and open breakers are in the way.
    Throttled,
    /// The request is no well-formed action.
    Malformed,
    /// The governor is at a cap, or its clock is behind the ledger's.
    Overloaded,
    /// This process lacks something that the policy needs. The denial is on record.
    CannotJudge,
    /// No decision could be recorded.
    Unrecorded,
}

impl Fault {
    /// `None` for an allow.
    pub fn of(decision: &Decision) -> Option<Self> {
        Some(match decision.rule().unwrap_or_default() {
            _ if decision.id().is_none() => Self::Unrecorded,
            _ if decision.is_allowed() => return None,
            _ if decision.is_throttled() => Self::Throttled,
            rules::STORE => Self::Unrecorded,
            rules::POLICY => Self::CannotJudge,
            rules::CLOCK | rules::CAPACITY => Self::Overloaded,
            rules::MALFORMED => Self::Malformed,
            _ => Self::Objection,
        })
    }

    /// Whether the same call may work once an operator has mended something.
    pub fn is_ours(self) -> bool {
        self == Self::Overloaded || self.is_outage()
    }

    /// Whether the ledger or the policy cannot be used. A command then exits with 2, not 1.
    pub fn is_outage(self) -> bool {
        matches!(self, Self::CannotJudge | Self::Unrecorded)
    }
}

/// The HTTP status with which middleware in front of an application answers a denial.
pub fn middleware_status(denial: &Decision) -> u16 {
    match Fault::of(denial) {
        Some(Fault::Throttled) => 429,
        Some(Fault::Unrecorded) => 503,
        _ => 403,
    }
}
