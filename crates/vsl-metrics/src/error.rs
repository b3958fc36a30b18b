//! The refusal of a number that a metric cannot hold.

/// A number that a metric cannot hold.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[error("{quantity} must be {expected}, but is {value:?}")]
pub struct InvalidMetric {
    quantity: &'static str,
    expected: &'static str,
    value: f64,
}

pub(crate) fn finite(quantity: &'static str, value: f64) -> Result<f64, InvalidMetric> {
    checked(quantity, value, true, "finite")
}

pub(crate) fn positive(quantity: &'static str, value: f64) -> Result<f64, InvalidMetric> {
    checked(quantity, value, value > 0.0, "finite and above zero")
}

pub(crate) fn not_negative(quantity: &'static str, value: f64) -> Result<f64, InvalidMetric> {
    checked(quantity, value, value >= 0.0, "finite and not negative")
}

fn checked(
    quantity: &'static str,
    value: f64,
    in_range: bool,
    expected: &'static str,
) -> Result<f64, InvalidMetric> {
    if in_range && value.is_finite() {
        Ok(value)
    } else {
        Err(InvalidMetric {
            quantity,
            expected,
            value,
        })
    }
}
