//! Compares what one call did with what its case expects.

use std::fmt;

use vsl_constructs::Denial;

use super::cases::{Construct, Expected};
use super::{Input, Method};

pub(super) enum CallResult {
    Allowed,
    Denied(Denial),
    Dropped,
}

/// Reports the most serious difference, if there is one.
pub(super) fn compare(
    construct: &Construct,
    expected: &Expected,
    outcome: &CallResult,
    input: &Input,
    method: Method,
) -> Result<(), String> {
    let counts = input.counts();
    let should_act = method == Method::Guard && matches!(expected, Expected::Allowed);

    Err(if counts.actions > 0 && !should_act {
        format!("the action ran; expected {expected}, and got {outcome}")
    } else if !is_met(expected, outcome) {
        format!("expected {expected}, but got {outcome}")
    } else if let CallResult::Denied(denial) = outcome
        && denial.rule() != construct.name()
    {
        format!(
            "the denial names {:?}, not {:?}",
            denial.rule(),
            construct.name()
        )
    } else if counts.actions == 0 && should_act {
        "the call was allowed, but the action did not run".to_owned()
    } else if counts.acted_unjudged {
        "the action ran before the monitor or rule had answered".to_owned()
    } else if counts.acted_on_another {
        "the action was given another call's input".to_owned()
    } else if counts.interventions > 0 {
        "the gate called the intervention, which only the governor may do".to_owned()
    } else if counts.answers != 1 && !matches!(outcome, CallResult::Dropped) {
        format!("the monitor or rule ran {} times, not once", counts.answers)
    } else {
        return Ok(());
    })
}

fn is_met(expected: &Expected, outcome: &CallResult) -> bool {
    match (expected, outcome) {
        (Expected::Allowed, CallResult::Allowed)
        | (Expected::Dropped, CallResult::Dropped)
        | (Expected::InsufficientGamma, CallResult::Denied(Denial::InsufficientGamma { .. }))
        | (Expected::Violation, CallResult::Denied(Denial::Violation { .. })) => true,
        (
            Expected::TerminalViolation { terminal_state },
            CallResult::Denied(Denial::TerminalViolation { state, .. }),
        ) => state.name() == terminal_state,
        (Expected::Failed { cause: wanted }, CallResult::Denied(Denial::Failed { cause, .. })) => {
            cause.to_string().contains(wanted)
        }
        _ => false,
    }
}

impl fmt::Display for CallResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allowed => f.write_str("an allow"),
            Self::Denied(denial) => write!(f, "a denial ({denial})"),
            Self::Dropped => f.write_str("no verdict, as the call was dropped"),
        }
    }
}

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allowed => f.write_str("an allow"),
            Self::Dropped => f.write_str("the call to wait for its monitor or rule"),
            Self::InsufficientGamma => f.write_str("a denial for insufficient Gamma"),
            Self::Violation => f.write_str("a violation with no terminal state"),
            Self::TerminalViolation { terminal_state } => {
                write!(f, "a violation into the terminal state {terminal_state:?}")
            }
            Self::Failed { cause } => write!(f, "a denial for the failure {cause:?}"),
        }
    }
}
