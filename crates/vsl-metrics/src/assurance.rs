//! The F1/F2 table: what an author claims about a construct, and the level that follows.

use std::fmt;

/// An author's claim about how a construct acts. Nothing checks it, and no verdict depends on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct AssuranceBasis {
    f1_pre_commitment: bool,
    f2_modification: F2Modification,
}

impl AssuranceBasis {
    /// F1: does it act before the system commits? F2: how far does it change the system's choice?
    pub const fn new(f1_pre_commitment: bool, f2_modification: F2Modification) -> Self {
        Self {
            f1_pre_commitment,
            f2_modification,
        }
    }

    /// The level that follows from the claim.
    ///
    /// | F1 | F2 | Level |
    /// |---|---|---|
    /// | yes | `FULL` | `HIGH` |
    /// | yes | `PARTIAL`, `INDIRECT` | `MEDIUM` |
    /// | yes | `NONE` | `LOW` |
    /// | no | any | `LOW` |
    pub const fn level(self) -> AssuranceLevel {
        AssuranceLevel(match (self.f1_pre_commitment, self.f2_modification) {
            (true, F2Modification::Full) => Rank::High,
            (true, F2Modification::Partial | F2Modification::Indirect) => Rank::Medium,
            (true, F2Modification::None) | (false, _) => Rank::Low,
        })
    }
}

impl fmt::Display for AssuranceBasis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let f1 = if self.f1_pre_commitment { "yes" } else { "no" };
        let f2 = self.f2_modification.as_str();
        write!(f, "F1 {f1}, F2 {f2}: {}", self.level())
    }
}

/// F2: how far a construct changes what the system will choose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum F2Modification {
    /// It changes the choice itself.
    Full,
    /// It changes part of the choice.
    Partial,
    /// It changes only what the choice is made from.
    Indirect,
    /// It changes nothing.
    None,
}

impl F2Modification {
    /// `FULL`, `PARTIAL`, `INDIRECT` or `NONE`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Full => "FULL",
            Self::Partial => "PARTIAL",
            Self::Indirect => "INDIRECT",
            Self::None => "NONE",
        }
    }
}

/// `LOW`, `MEDIUM` or `HIGH`, in that order. The only way to get one is [`AssuranceBasis::level`].
///
/// ```compile_fail,E0599
/// let claimed = vsl_metrics::AssuranceLevel::High;
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AssuranceLevel(Rank);

impl AssuranceLevel {
    /// `LOW`, `MEDIUM` or `HIGH`, for machines. Show people the `Display` form, which has the caveat.
    pub const fn as_str(self) -> &'static str {
        match self.0 {
            Rank::Low => "LOW",
            Rank::Medium => "MEDIUM",
            Rank::High => "HIGH",
        }
    }
}

impl fmt::Display for AssuranceLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (declared, not verified)", self.as_str())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Rank {
    Low,
    Medium,
    High,
}
