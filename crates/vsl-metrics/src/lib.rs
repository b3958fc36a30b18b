//! Gamma, its sufficiency rule and the other VSL metrics.
//!
//! Gamma is the ratio of the corrective force on a system to the energy gap that it must overcome.
//! A monitor estimates it, and an action may go ahead only when the estimate is sufficient:
//!
//! ```
//! use vsl_metrics::{GammaEstimate, GammaThreshold};
//!
//! let estimate = GammaEstimate::new(1.15);
//! assert!(estimate.is_sufficient(GammaThreshold::DEFAULT));
//! assert!(!estimate.is_sufficient(GammaThreshold::new(1.2).unwrap()));
//!
//! // A less certain measurement has to be higher.
//! let uncertain = estimate.with_error(0.25);
//! assert_eq!(uncertain.required(GammaThreshold::DEFAULT), 1.25);
//! assert!(!uncertain.is_sufficient(GammaThreshold::DEFAULT));
//! ```

mod assurance;
mod effectiveness;
mod error;
mod gamma;

pub use assurance::{AssuranceBasis, AssuranceLevel, F2Modification};
pub use effectiveness::{Delta, Eef, EefZone, Ges};
pub use error::InvalidMetric;
pub use gamma::{GammaEstimate, GammaThreshold, RULES_VERSION};
