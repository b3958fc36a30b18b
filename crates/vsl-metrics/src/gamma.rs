//! A measurement of Gamma, and the rule that says whether it is enough.

use std::fmt;

use crate::error::{InvalidMetric, positive};

/// The version of the sufficiency rule, as gate records state it.
pub const RULES_VERSION: &str = "2026.10";

/// One measurement of Gamma.
///
/// It holds whatever the monitor reported, NaN included, so that a bad reading can be recorded.
/// A bad reading is never [sufficient](Self::is_sufficient).
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GammaEstimate {
    gamma_hat: f64,
    error: f64,
}

impl GammaEstimate {
    /// An estimate with no estimation error.
    pub const fn new(gamma_hat: f64) -> Self {
        Self {
            gamma_hat,
            error: 0.0,
        }
    }

    /// Sets the relative estimation error: 0.1 means that the estimate may be 10% too high.
    #[must_use]
    pub const fn with_error(self, delta: f64) -> Self {
        Self {
            error: delta,
            ..self
        }
    }

    /// Gamma as measured.
    pub const fn gamma_hat(&self) -> f64 {
        self.gamma_hat
    }

    /// The relative estimation error.
    pub const fn error(&self) -> f64 {
        self.error
    }

    /// The lowest Gamma that the estimate is consistent with: `gamma_hat / (1 + error)`.
    pub fn robust(&self) -> f64 {
        // Plain division can differ from vsl-core in the last bit, and this value gets hashed.
        self.gamma_hat * (1.0 + self.error).recip()
    }

    /// What the estimate has to exceed: the larger of the threshold and `1 + error`.
    pub fn required(&self, threshold: GammaThreshold) -> f64 {
        threshold.get().max(1.0 + self.error)
    }

    /// Whether the estimate is [well formed](Self::is_well_formed) and strictly above what is
    /// [required](Self::required).
    pub fn is_sufficient(&self, threshold: GammaThreshold) -> bool {
        self.is_well_formed() && self.gamma_hat > self.required(threshold)
    }

    /// Whether the estimate is finite, and its error finite and not negative.
    pub fn is_well_formed(&self) -> bool {
        self.gamma_hat.is_finite() && self.error.is_finite() && self.error >= 0.0
    }
}

/// The value that Gamma has to exceed: finite and above zero.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct GammaThreshold(f64);

impl GammaThreshold {
    /// 1.1, for ordinary actions.
    pub const DEFAULT: Self = Self(1.1);
    /// Refuses a value that is not finite and above zero.
    pub fn new(value: f64) -> Result<Self, InvalidMetric> {
        positive("a Gamma threshold", value).map(Self)
    }

    /// The threshold as a number.
    pub const fn get(self) -> f64 {
        self.0
    }
}

impl Default for GammaThreshold {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl fmt::Display for GammaThreshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
