//! Numbers that keep every digit, and Python's spelling of floats.

use std::fmt;

use rust_decimal::Decimal;
use serde::ser::Error as _;
use serde_json::ser::{CompactFormatter, Formatter};
use serde_json::value::RawValue;

/// Python refuses to read a longer integer, so a ledger that held one could not be verified there.
pub(super) const MAX_LITERAL_BYTES: usize = 4300;

/// A finite JSON number, exactly as it was written. Numbers are equal when their values are:
/// `5`, `5.0` and `0.5e1` are one number.
#[derive(Clone, Debug)]
pub struct Number(Repr);

#[derive(Clone, Debug)]
enum Repr {
    Small(i64),
    Literal(Box<str>),
}

impl Number {
    /// The shortest decimal that names `float`, unless it is NaN or infinite.
    pub fn from_f64(float: f64) -> Option<Self> {
        float
            .is_finite()
            .then(|| Self(Repr::Literal(shortest(float).into())))
    }

    /// The number as a decimal, or `None` if 28 digits cannot hold it exactly.
    pub fn to_decimal(&self) -> Option<Decimal> {
        let literal = match &self.0 {
            Repr::Small(integer) => return Some(Decimal::from(*integer)),
            Repr::Literal(literal) => literal,
        };
        let Digits {
            negative,
            digits,
            exponent,
        } = Digits::of(literal);
        if digits.is_empty() {
            return Some(Decimal::ZERO);
        }
        let zeros = 10_i128.checked_pow(u32::try_from(exponent.max(0)).ok()?)?;
        let magnitude = digits.parse::<i128>().ok()?.checked_mul(zeros)?;
        let scale = u32::try_from(exponent.min(0).unsigned_abs()).ok()?;
        Decimal::try_from_i128_with_scale(if negative { -magnitude } else { magnitude }, scale).ok()
    }

    /// Whether a ledger keeps this value. It stores a number with a fraction or an exponent as
    /// the nearest binary float, which tells apart about 16 digits.
    pub fn survives_recording(&self) -> bool {
        match &self.0 {
            Repr::Literal(literal) if !is_integer(literal) => literal
                .parse()
                .ok()
                .and_then(Self::from_f64)
                .is_some_and(|float| float == *self),
            _ => true,
        }
    }

    /// One spelling for each value, such as `5e2` for `500.0`: the form to digest.
    pub fn normal_form(&self) -> String {
        let Digits {
            negative,
            digits,
            exponent,
        } = Digits::of(&self.to_string());
        match (digits.is_empty(), negative) {
            (true, _) => "0".to_owned(),
            (_, true) => format!("-{digits}e{exponent}"),
            (_, false) => format!("{digits}e{exponent}"),
        }
    }

    /// `None` for a literal that readers in other languages would take for infinity or zero, or
    /// would refuse.
    pub(super) fn from_literal(literal: &str) -> Option<Self> {
        if let Ok(integer) = literal.parse() {
            return Some(Self(Repr::Small(integer)));
        }
        let in_range = |float: f64| {
            float.is_finite() && (float != 0.0 || Digits::of(literal).digits.is_empty())
        };
        let readable = literal.len() <= MAX_LITERAL_BYTES
            && (is_integer(literal) || literal.parse().is_ok_and(in_range));
        readable.then(|| Self(Repr::Literal(literal.into())))
    }
}

impl From<i64> for Number {
    fn from(integer: i64) -> Self {
        Self(Repr::Small(integer))
    }
}

impl From<Decimal> for Number {
    fn from(decimal: Decimal) -> Self {
        let literal = decimal.normalize().to_string();
        Self(
            literal
                .parse()
                .map_or_else(|_| Repr::Literal(literal.into()), Repr::Small),
        )
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::Small(left), Repr::Small(right)) => left == right,
            _ => self.normal_form() == other.normal_form(),
        }
    }
}

impl Eq for Number {}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Small(integer) => integer.fmt(f),
            Repr::Literal(literal) => literal.fmt(f),
        }
    }
}

impl serde::Serialize for Number {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Repr::Small(integer) => serializer.serialize_i64(*integer),
            Repr::Literal(literal) => serde_json::from_str::<&RawValue>(literal)
                .map_err(S::Error::custom)?
                .serialize(serializer),
        }
    }
}

pub(super) fn is_integer(literal: &str) -> bool {
    !literal
        .bytes()
        .any(|byte| matches!(byte, b'.' | b'e' | b'E'))
}

/// Writes `float` as Python's `json` does.
pub(crate) fn write_python_float(out: &mut Vec<u8>, float: f64) {
    if float.is_nan() {
        out.extend_from_slice(b"NaN");
    } else if float.is_infinite() {
        out.extend_from_slice(if float < 0.0 {
            b"-Infinity"
        } else {
            b"Infinity"
        });
    } else if float == 0.0 || (1e-4..1e16).contains(&float.abs()) {
        write_shortest(out, float);
    } else {
        let Digits {
            negative,
            digits,
            exponent,
        } = Digits::of(&shortest(float));
        let (first, rest) = digits.split_at_checked(1).unwrap_or_default();
        let sign = if negative { "-" } else { "" };
        let point = if rest.is_empty() { "" } else { "." };
        let exponent = exponent.saturating_add_unsigned(rest.len() as u64);
        out.extend_from_slice(format!("{sign}{first}{point}{rest}e{exponent:+03}").as_bytes());
    }
}

/// The digits come from `serde_json`, which breaks a tie in the last one as Python does. The
/// standard library does not.
fn write_shortest(out: &mut Vec<u8>, float: f64) {
    // Writing to a vector cannot fail.
    let _ = CompactFormatter.write_f64(out, float);
}

fn shortest(float: f64) -> String {
    let mut out = Vec::new();
    write_shortest(&mut out, float);
    String::from_utf8_lossy(&out).into_owned()
}

/// A number as `digits` times ten to the `exponent`, with no zero at either end of `digits`.
struct Digits {
    negative: bool,
    digits: String,
    exponent: i64,
}

impl Digits {
    fn of(literal: &str) -> Self {
        let unsigned = literal.trim_start_matches('-');
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let joined = [whole, fraction].concat();
        let trimmed = joined.trim_end_matches('0');
        Self {
            negative: unsigned.len() < literal.len(),
            digits: trimmed.trim_start_matches('0').to_owned(),
            exponent: exponent
                .parse()
                .unwrap_or(i64::MAX)
                .saturating_sub_unsigned(fraction.len() as u64)
                .saturating_add_unsigned((joined.len() - trimmed.len()) as u64),
        }
    }
}
