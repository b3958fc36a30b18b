//! Why a gate stopped an action.

use crate::{BoxError, GammaEstimate, GammaThreshold, Invariant, PreNode, TerminalState};

/// Why an action may not happen. Whatever the variant, it must not run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Denial {
    /// A pre-node's estimate was too low, or not well formed.
    #[error("pre-node {pre_node:?} denied the action: {}", shortfall(*estimate, *threshold))]
    #[non_exhaustive]
    InsufficientGamma {
        /// The pre-node's name.
        pre_node: String,
        /// What its monitor measured.
        estimate: GammaEstimate,
        /// Its threshold.
        threshold: GammaThreshold,
    },
    /// An invariant with no terminal state does not hold.
    #[error("invariant {invariant:?} is violated{}", explanation(description))]
    #[non_exhaustive]
    Violation {
        /// The invariant's name.
        invariant: String,
        /// Its description.
        description: String,
    },
    /// An invariant with a terminal state does not hold.
    #[error(
        "invariant {invariant:?} is violated, which leads to the terminal state {:?}{}",
        state.name(),
        explanation(description)
    )]
    #[non_exhaustive]
    TerminalViolation {
        /// The invariant's name.
        invariant: String,
        /// Its description.
        description: String,
        /// The state that it names.
        state: TerminalState,
    },
    /// A monitor or rule returned an error or panicked. This never leads to a terminal state.
    // The cause is in the message and not a `source`, since agents are shown only the message.
    #[error("{rule:?} could not judge the action: {cause}")]
    #[non_exhaustive]
    Failed {
        /// The name of the pre-node or invariant.
        rule: String,
        /// What went wrong.
        cause: BoxError,
    },
}

impl Denial {
    /// `estimate` was not sufficient for `pre_node`.
    pub fn insufficient_gamma<I>(pre_node: &PreNode<I>, estimate: GammaEstimate) -> Self {
        Self::InsufficientGamma {
            pre_node: pre_node.name().to_owned(),
            estimate,
            threshold: pre_node.threshold(),
        }
    }

    /// `invariant` does not hold. The denial carries its terminal state, if it has one.
    pub fn violation<I>(invariant: &Invariant<I>) -> Self {
        let description = invariant.description().to_owned();
        let state = invariant.terminal_state().cloned();
        let invariant = invariant.name().to_owned();
        match state {
            Some(state) => Self::TerminalViolation {
                invariant,
                description,
                state,
            },
            None => Self::Violation {
                invariant,
                description,
            },
        }
    }

    /// The pre-node or invariant named `rule` gave no answer.
    pub fn failed(rule: impl Into<String>, cause: impl Into<BoxError>) -> Self {
        Self::Failed {
            rule: rule.into(),
            cause: cause.into(),
        }
    }

    /// The name of the pre-node or invariant that denied.
    pub fn rule(&self) -> &str {
        match self {
            Self::InsufficientGamma { pre_node, .. } => pre_node,
            Self::Violation { invariant, .. } | Self::TerminalViolation { invariant, .. } => {
                invariant
            }
            Self::Failed { rule, .. } => rule,
        }
    }

    /// The terminal state that the denial leads to, if any.
    pub fn terminal_state(&self) -> Option<&TerminalState> {
        match self {
            Self::TerminalViolation { state, .. } => Some(state),
            Self::InsufficientGamma { .. } | Self::Violation { .. } | Self::Failed { .. } => None,
        }
    }
}

fn shortfall(estimate: GammaEstimate, threshold: GammaThreshold) -> String {
    let (gamma, error) = (estimate.gamma_hat(), estimate.error());
    if estimate.is_well_formed() {
        format!(
            "Gamma is {gamma:?}, and must exceed {:?}",
            estimate.required(threshold)
        )
    } else {
        format!(
            "Gamma is {gamma:?} with an error of {error:?}; both must be finite, and the error not negative"
        )
    }
}

fn explanation(description: &str) -> String {
    if description.trim().is_empty() {
        String::new()
    } else {
        format!(": {description}")
    }
}
