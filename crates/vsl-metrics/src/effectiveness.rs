//! Whether governance works (GES), whether it is worth its cost (EEF), and its force (Delta).

use crate::GammaEstimate;
use crate::error::{InvalidMetric, finite, not_negative, positive};

/// GES: the share of drift that governance removed. 1 is all of it; below 0, it made things worse.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Ges(f64);

impl Ges {
    /// A score worked out elsewhere. Refuses one that is not finite.
    pub fn new(score: f64) -> Result<Self, InvalidMetric> {
        finite("a GES score", score).map(Self)
    }

    /// `1 - governed / ungoverned`, from the KL divergence accumulated with and without governance.
    pub fn from_kl_integrals(governed: f64, ungoverned: f64) -> Result<Self, InvalidMetric> {
        let governed = not_negative("the governed KL integral", governed)?;
        let ungoverned = positive("the ungoverned KL integral", ungoverned)?;
        Self::new(1.0 - governed / ungoverned)
    }

    /// The score.
    pub const fn get(self) -> f64 {
        self.0
    }

    /// Whether the score is below `theta`. No score satisfies a NaN `theta`.
    pub fn needs_specification_update(self, theta: f64) -> bool {
        theta.is_nan() || self.0 < theta
    }
}

/// EEF: a pre-node's cost as a share of the most that can be sustained.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Eef(f64);

impl Eef {
    /// A share worked out elsewhere. Refuses one that is negative or not finite.
    pub fn new(value: f64) -> Result<Self, InvalidMetric> {
        not_negative("an EEF value", value).map(Self)
    }

    /// `pre_node_cost / max_sustainable_cost`, both in the same unit.
    pub fn from_costs(
        pre_node_cost: f64,
        max_sustainable_cost: f64,
    ) -> Result<Self, InvalidMetric> {
        let cost = not_negative("the pre-node cost", pre_node_cost)?;
        let most = positive("the maximum sustainable cost", max_sustainable_cost)?;
        Self::new(cost / most)
    }

    /// The share.
    pub const fn get(self) -> f64 {
        self.0
    }

    /// Where this cost stands, given the Gamma that it buys.
    pub fn zone(self, gamma: GammaEstimate) -> EefZone {
        if !gamma.is_well_formed() || gamma.robust() <= 1.0 {
            EefZone::Insufficient
        } else if self.0 <= 1.0 {
            EefZone::Optimal
        } else {
            EefZone::OverGovernance
        }
    }
}

/// The verdict on a pre-node's cost.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum EefZone {
    /// Robust Gamma is at most 1, or the estimate is not well formed. The cost does not matter.
    Insufficient,
    /// It governs, at a cost that can be sustained.
    Optimal,
    /// It governs, but costs more than can be sustained.
    OverGovernance,
}

impl EefZone {
    /// `INSUFFICIENT`, `OPTIMAL` or `OVER_GOVERNANCE`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Insufficient => "INSUFFICIENT",
            Self::Optimal => "OPTIMAL",
            Self::OverGovernance => "OVER_GOVERNANCE",
        }
    }
}

/// Delta: the corrective force that governance applies.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Delta(f64);

impl Delta {
    /// Refuses a value that is not finite.
    pub fn new(value: f64) -> Result<Self, InvalidMetric> {
        finite("Delta", value).map(Self)
    }

    /// The force that reaches `gamma` across `energy_gap`: their product.
    pub fn from_gamma(gamma: f64, energy_gap: f64) -> Result<Self, InvalidMetric> {
        Self::new(finite("Gamma", gamma)? * finite("the energy gap", energy_gap)?)
    }

    /// The force.
    pub const fn get(self) -> f64 {
        self.0
    }
}
