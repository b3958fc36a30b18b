//! `+`, `-`, `*`, `/` and `%`.

use super::failure::Cause;
use super::kind::{Kinds, ValueKind};
use super::meter::Meter;
use super::value::{Computed, Val};

const OUT_OF_RANGE: Cause<'_> = Cause::Invalid("the time is out of range");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operator {
    pub(super) fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        }
    }

    /// The types that [`apply`](Self::apply) may give for operands of these types.
    pub(super) fn yields(self, left: Kinds, right: Kinds) -> Kinds {
        use ValueKind::{Duration, List, Number, String, Timestamp};
        let signatures: &[[ValueKind; 3]] = match self {
            Self::Add => &[
                [Number; 3],
                [String; 3],
                [List; 3],
                [Duration; 3],
                [Timestamp, Duration, Timestamp],
                [Duration, Timestamp, Timestamp],
            ],
            Self::Subtract => &[
                [Number; 3],
                [Duration; 3],
                [Timestamp, Duration, Timestamp],
                [Timestamp, Timestamp, Duration],
            ],
            Self::Multiply | Self::Divide | Self::Remainder => &[[Number; 3]],
        };
        signatures
            .iter()
            .filter(|[first, second, _]| left.meets(first.only()) && right.meets(second.only()))
            .fold(Kinds::NONE, |kinds, [.., result]| kinds.or(result.only()))
    }

    pub(super) fn apply<'a>(
        self,
        left: Val<'a>,
        right: Val<'a>,
        meter: &Meter<'a>,
    ) -> Computed<'a> {
        match (self, left, right) {
            (_, Val::Number(left), Val::Number(right)) => match self {
                Self::Add => left.add(right),
                Self::Subtract => left.add(right.negate()),
                Self::Multiply => left.multiply(right),
                Self::Divide => left.divide(right),
                Self::Remainder => left.remainder(right),
            }
            .map(Val::Number),
            (Self::Add, Val::String(left), Val::String(right)) => meter
                .keep_joined([left, right].into_iter())
                .map(Val::String),
            (Self::Add, Val::List(left), Val::List(right)) => {
                Val::list(left.items(meter).chain(right.items(meter)), meter)
            }
            (Self::Add, Val::Duration(left), Val::Duration(right)) => left
                .checked_add(right)
                .map(Val::Duration)
                .ok_or(OUT_OF_RANGE),
            (Self::Add, Val::Timestamp(time), Val::Duration(duration))
            | (Self::Add, Val::Duration(duration), Val::Timestamp(time)) => time
                .checked_add(duration)
                .map(Val::Timestamp)
                .or(Err(OUT_OF_RANGE)),
            (Self::Subtract, Val::Duration(left), Val::Duration(right)) => left
                .checked_sub(right)
                .map(Val::Duration)
                .ok_or(OUT_OF_RANGE),
            (Self::Subtract, Val::Timestamp(time), Val::Duration(duration)) => time
                .checked_sub(duration)
                .map(Val::Timestamp)
                .or(Err(OUT_OF_RANGE)),
            (Self::Subtract, Val::Timestamp(later), Val::Timestamp(earlier)) => {
                Ok(Val::Duration(later.duration_since(earlier)))
            }
            (_, Val::Masked(_), _) | (_, _, Val::Masked(_)) => Err(Cause::Masked),
            _ => Err(Cause::NoOperator(self.symbol(), left.kind(), right.kind())),
        }
    }
}
