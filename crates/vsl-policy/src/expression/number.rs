//! Decimal arithmetic that is exact or fails, until something has been divided.

use rust_decimal::Decimal;
use vsl_ledger::json::Value;

use super::failure::Cause;

const OVERFLOW: Cause<'_> = Cause::Invalid("the result is too large for 28 digits");
const INEXACT: Cause<'_> = Cause::Invalid("28 digits cannot hold the result exactly");
const BY_ZERO: Cause<'_> = Cause::Invalid("division by zero");
const MAX_TEXT_BYTES: usize = 128;

#[derive(Clone, Copy, Debug)]
pub(super) struct Number {
    pub(super) value: Decimal,
    /// Whether it comes from a division. Arithmetic on it then rounds instead of failing.
    pub(super) divided: bool,
}

impl Number {
    pub(super) fn add(self, other: Self) -> Result<Self, Cause<'static>> {
        let divided = self.divided || other.divided;
        let value = if divided {
            self.value.checked_add(other.value).ok_or(OVERFLOW)?
        } else {
            exact_sum(self.value, other.value).ok_or(INEXACT)?
        };
        Ok(Self { value, divided })
    }

    pub(super) fn multiply(self, other: Self) -> Result<Self, Cause<'static>> {
        let divided = self.divided || other.divided;
        let value = self.value.checked_mul(other.value).ok_or(OVERFLOW)?;
        let holds = if value.is_zero() {
            self.value.is_zero() || other.value.is_zero()
        } else {
            divided || is_exact_product(value, self.value, other.value)
        };
        if holds {
            Ok(Self { value, divided })
        } else {
            Err(INEXACT)
        }
    }

    pub(super) fn divide(self, divisor: Self) -> Result<Self, Cause<'static>> {
        if divisor.value.is_zero() {
            return Err(BY_ZERO);
        }
        let value = self.value.checked_div(divisor.value).ok_or(OVERFLOW)?;
        if value.is_zero() && !self.value.is_zero() {
            return Err(INEXACT);
        }
        Ok(Self {
            value,
            divided: true,
        })
    }

    pub(super) fn remainder(self, divisor: Self) -> Result<Self, Cause<'static>> {
        let value = self.value.checked_rem(divisor.value).ok_or(BY_ZERO)?;
        Ok(Self {
            value,
            divided: self.divided || divisor.divided,
        })
    }

    pub(super) fn negate(self) -> Self {
        // A negative zero would be written as `-0`.
        let value = if self.value.is_zero() {
            self.value
        } else {
            -self.value
        };
        Self { value, ..self }
    }

    /// The number as a position in a list or a string.
    pub(super) fn to_index(self) -> Option<usize> {
        self.value
            .is_integer()
            .then(|| usize::try_from(self.value.normalize().mantissa()).ok())?
    }
}

impl<T: Into<Decimal>> From<T> for Number {
    fn from(value: T) -> Self {
        Self {
            value: value.into(),
            divided: false,
        }
    }
}

/// Reads a number such as `-12`, `.5` or `1.5e3`, unless a decimal cannot hold it exactly.
pub(crate) fn parse_decimal(text: &str) -> Option<Decimal> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let is_digit = |c: char| c.is_ascii_digit();
    let is_plain = text.len() <= MAX_TEXT_BYTES
        && unsigned.trim_start_matches('.').starts_with(is_digit)
        && unsigned.ends_with(is_digit);
    if !is_plain {
        return None;
    }
    // JSON allows a leading zero only as the sole digit before the point.
    let digits = unsigned.trim_start_matches('0');
    let zero = if digits.starts_with(is_digit) {
        ""
    } else {
        "0"
    };
    let sign = if text.starts_with('-') { "-" } else { "" };
    format!("{sign}{zero}{digits}")
        .parse::<Value>()
        .ok()?
        .as_decimal()
}

fn exact_sum(left: Decimal, right: Decimal) -> Option<Decimal> {
    let (left, right) = (left.normalize(), right.normalize());
    let mut scale = left.scale().max(right.scale());
    let aligned = |term: Decimal| {
        term.mantissa()
            .checked_mul(10_i128.pow(scale - term.scale()))
    };
    let mut sum = aligned(left)?.checked_add(aligned(right)?)?;
    while scale > 0 && sum % 10 == 0 {
        (sum, scale) = (sum / 10, scale - 1);
    }
    Decimal::try_from_i128_with_scale(sum, scale).ok()
}

/// Whether every place that was dropped from `product` held a zero. Neither factor is zero.
fn is_exact_product(product: Decimal, left: Decimal, right: Decimal) -> bool {
    let dropped = (left.scale() + right.scale()).saturating_sub(product.scale());
    let times_in = |prime: i128, factor: Decimal| {
        let divides = |power: &u32| factor.mantissa() % prime.pow(*power) == 0;
        (1..=dropped).take_while(divides).last().unwrap_or(0)
    };
    let has_enough = |prime| times_in(prime, left) + times_in(prime, right) >= dropped;
    dropped == 0 || (has_enough(2) && has_enough(5))
}
