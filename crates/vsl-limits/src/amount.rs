//! Exact quantities of money, tokens or steps.

use std::fmt;
use std::str::FromStr;

use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// An exact, non-negative decimal with up to 12 places. Serialised as a string.
///
/// An amount above 10^15 is refused. Sums are exact up to 10^16 and stop there, so a sum that has
/// stopped is still above every maximum. Deserialising accepts such sums; parsing does not.
///
/// ```
/// use vsl_limits::Amount;
///
/// let sum = "0.1".parse::<Amount>()?.saturating_add("0.20".parse()?);
/// assert_eq!(sum.to_string(), "0.3");
/// # Ok::<(), vsl_limits::AmountError>(())
/// ```
// Fixed point, because `Decimal` rounds a sum silently when it runs out of digits.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "openapi", schema(value_type = String, pattern = r"^[0-9]+(\.[0-9]+)?$"))]
#[cfg_attr(feature = "openapi", schema(description = "An exact decimal."))]
pub struct Amount(u128);

impl Amount {
    /// Nothing.
    pub const ZERO: Self = Self(0);
    /// One: the cost of a call, when calls are counted.
    pub const ONE: Self = Self(10_u128.pow(PLACES));

    pub(crate) const SATURATED: Self = Self(10_u128.pow(16 + PLACES));
    /// The most that one charge or one maximum can be.
    pub const LARGEST: Self = Self(10_u128.pow(15 + PLACES));

    /// An amount to charge. Digits past the twelfth place round up, so nothing is free by being tiny.
    pub fn new(value: Decimal) -> Result<Self, AmountError> {
        Self::from_decimal(value, u128::div_ceil, Self::LARGEST)
    }

    /// An amount to use as a maximum. Digits past the twelfth place round down.
    pub fn new_rounding_down(value: Decimal) -> Result<Self, AmountError> {
        Self::from_decimal(value, u128::div_euclid, Self::LARGEST)
    }

    /// The exact value, without trailing zeros.
    pub fn get(self) -> Decimal {
        // The fallback is never taken: `SATURATED` fits in a decimal's 96 bits.
        Decimal::try_from_i128_with_scale(self.0.cast_signed(), PLACES)
            .unwrap_or(Decimal::MAX)
            .normalize()
    }

    /// The exact sum, or 10^16 if it is more.
    #[must_use]
    pub fn saturating_add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0)).min(Self::SATURATED)
    }

    /// The exact difference, or zero if `other` is larger.
    #[must_use]
    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    fn from_decimal(
        value: Decimal,
        divide: fn(u128, u128) -> u128,
        largest: Self,
    ) -> Result<Self, AmountError> {
        let digits = u128::try_from(value.mantissa()).map_err(|_| AmountError::Negative)?;
        let shift = 10_u128.pow(value.scale().abs_diff(PLACES));
        let amount = Self(if value.scale() > PLACES {
            divide(digits, shift)
        } else {
            digits.saturating_mul(shift)
        });
        if amount > largest {
            return Err(AmountError::TooLarge);
        }
        Ok(amount)
    }

    fn parse(text: &str, largest: Self) -> Result<Self, AmountError> {
        // The decimal parser recurses once a character, so a long run of zeros could overflow the stack.
        if text.len() > LONGEST_TEXT {
            return Err(AmountError::NotADecimal);
        }
        let value = Decimal::from_str_exact(text).map_err(|_| AmountError::NotADecimal)?;
        Self::from_decimal(value, u128::div_ceil, largest)
    }
}

impl From<u32> for Amount {
    fn from(count: u32) -> Self {
        Self(u128::from(count) * Self::ONE.0)
    }
}

impl FromStr for Amount {
    type Err = AmountError;

    /// Reads a plain decimal such as `0.25`, and rounds it as [`Amount::new`] does.
    fn from_str(text: &str) -> Result<Self, AmountError> {
        Self::parse(text, Self::LARGEST)
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Unlike `pad`, this never drops digits to meet a precision.
        f.pad_integral(true, "", &self.get().to_string())
    }
}

impl fmt::Debug for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Amount({self})")
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Self::parse(&text, Self::SATURATED).map_err(de::Error::custom)
    }
}

/// Why a value is not an [`Amount`]. It never quotes the value, which may be private.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AmountError {
    /// The value is below zero.
    #[error("the amount is negative")]
    Negative,
    /// The value is above 10^15.
    #[error("the amount is too large; the most is 10^15")]
    TooLarge,
    /// The text cannot be read exactly.
    #[error("the amount is not a plain decimal number of at most 28 digits")]
    NotADecimal,
}

const PLACES: u32 = 12;
const LONGEST_TEXT: usize = 64;
