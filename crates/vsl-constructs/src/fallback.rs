//! What the governor does when Gamma is insufficient.

use crate::{InvalidConstruct, TerminalState};

/// How often to intervene and measure again, and what happens when Gamma is still insufficient.
///
/// The default retries 3 times with a factor of 1.5, and then denies.
#[derive(Debug, Clone, PartialEq)]
pub struct Fallback {
    max_retries: u32,
    delta_factor: f64,
    terminal_state: Option<TerminalState>,
}

impl Fallback {
    /// The most retries that a fallback may ask for.
    pub const MAX_RETRIES: u32 = 100;

    /// Refuses more than [`MAX_RETRIES`](Self::MAX_RETRIES), and a factor with which some retry's
    /// delta would not be finite and above zero.
    pub fn new(max_retries: u32, delta_factor: f64) -> Result<Self, InvalidConstruct> {
        if max_retries > Self::MAX_RETRIES {
            return Err(InvalidConstruct::TooManyRetries {
                asked: max_retries,
                most: Self::MAX_RETRIES,
            });
        }
        let fallback = Self {
            max_retries,
            delta_factor,
            terminal_state: None,
        };
        let extremes = [delta_factor, fallback.delta(max_retries)];
        if extremes
            .iter()
            .all(|delta| delta.is_finite() && *delta > 0.0)
        {
            Ok(fallback)
        } else {
            Err(InvalidConstruct::DeltaFactor(delta_factor))
        }
    }

    /// Enters `state` when the retries run out, as well as denying the action.
    #[must_use]
    pub fn on_max_retries(mut self, state: TerminalState) -> Self {
        self.terminal_state = Some(state);
        self
    }

    /// How many times to intervene and measure again.
    pub fn max_retries(&self) -> u32 {
        self.max_retries
    }

    /// What the delta is multiplied by at each retry.
    pub fn delta_factor(&self) -> f64 {
        self.delta_factor
    }

    /// The delta for the intervention at `retry`, which counts from 1: the factor to that power.
    pub fn delta(&self, retry: u32) -> f64 {
        self.delta_factor.powf(f64::from(retry))
    }

    /// The state to enter when the retries run out. `None` means a plain denial.
    pub fn terminal_state(&self) -> Option<&TerminalState> {
        self.terminal_state.as_ref()
    }
}

impl Default for Fallback {
    fn default() -> Self {
        Self {
            max_retries: 3,
            delta_factor: 1.5,
            terminal_state: None,
        }
    }
}
