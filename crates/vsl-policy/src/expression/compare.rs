//! Strict comparison: values of different types are neither equal nor unequal.

use std::cmp::Ordering;

use vsl_ledger::json::Value;

use super::failure::Cause;
use super::kind::{Kinds, ValueKind};
use super::masked;
use super::meter::Meter;
use super::value::{Val, deeper};

type Compared = Result<bool, Cause<'static>>;

#[derive(Clone, Copy)]
pub(super) enum Relation {
    Equal,
    Unequal,
    Order(Inequality),
    In,
}

#[derive(Clone, Copy)]
pub(super) enum Inequality {
    Less,
    AtMost,
    AtLeast,
    Greater,
}

impl Inequality {
    pub(super) fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Less => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::AtLeast => ordering.is_ge(),
            Self::Greater => ordering.is_gt(),
        }
    }
}

impl Relation {
    pub(super) fn holds<'a>(self, left: Val<'a>, right: Val<'a>, meter: &Meter<'a>) -> Compared {
        match self {
            Self::Equal => equal(left, right, meter, Value::MAX_DEPTH),
            Self::Unequal => equal(left, right, meter, Value::MAX_DEPTH).map(|same| !same),
            Self::Order(wanted) => order(left, right, meter).map(|it| wanted.accepts(it)),
            Self::In => is_in(left, right, meter),
        }
    }
}

pub(super) fn order(
    left: Val<'_>,
    right: Val<'_>,
    meter: &Meter<'_>,
) -> Result<Ordering, Cause<'static>> {
    Ok(match (left, right) {
        (Val::Number(left), Val::Number(right)) => left.value.cmp(&right.value),
        (Val::String(left), Val::String(right)) => {
            meter.charge_bytes(left.len().min(right.len()))?;
            left.cmp(right)
        }
        (Val::Bool(left), Val::Bool(right)) => left.cmp(&right),
        (Val::Timestamp(left), Val::Timestamp(right)) => left.cmp(&right),
        (Val::Duration(left), Val::Duration(right)) => left.cmp(&right),
        (Val::Masked(_), _) | (_, Val::Masked(_)) => return Err(Cause::Masked),
        _ => return Err(Cause::Incomparable(left.kind(), right.kind())),
    })
}

// No loop here stops early, so that a clash of types fails wherever it is.

fn equal<'a>(left: Val<'a>, right: Val<'a>, meter: &Meter<'a>, levels: usize) -> Compared {
    match (left, right) {
        (Val::Null, other) | (other, Val::Null) => Ok(matches!(other, Val::Null)),
        (Val::Masked(masked), other) | (other, Val::Masked(masked)) => {
            masked::equal(masked, other, meter)
        }
        (Val::Type(left), Val::Type(right)) => Ok(left.is(right)),
        (Val::List(left), Val::List(right)) => {
            let mut same = left.len() == right.len();
            for (ours, theirs) in left.items(meter).zip(right.items(meter)) {
                same &= equal(ours?, theirs?, meter, deeper(levels)?)?;
            }
            Ok(same)
        }
        (Val::Object(left), Val::Object(right)) => {
            let mut same = left.len() == right.len();
            for key in left.keys() {
                meter.charge(4)?;
                if let Val::Masked(_) = left.key(key, meter)? {
                    return Err(Cause::Masked);
                }
                same &= right.has(key, meter)?
                    && equal(
                        left.get(key, meter)?,
                        right.get(key, meter)?,
                        meter,
                        deeper(levels)?,
                    )?;
            }
            Ok(same)
        }
        _ => order(left, right, meter).map(Ordering::is_eq),
    }
}

fn is_in<'a>(needle: Val<'a>, collection: Val<'a>, meter: &Meter<'a>) -> Compared {
    match (needle, collection) {
        (_, Val::List(list)) => list.items(meter).try_fold(false, |found, item| {
            Ok(equal(needle, item?, meter, Value::MAX_DEPTH)? || found)
        }),
        (Val::String(key), Val::Object(object)) => object.has(key, meter),
        (Val::Masked(_), Val::Object(_)) => Err(Cause::Masked),
        (Val::Null, Val::Object(_)) => Ok(false),
        (_, Val::Object(_)) => Err(Cause::Incomparable(needle.kind(), ValueKind::String)),
        _ => Err(collection.is_not(Kinds::COLLECTION)),
    }
}
