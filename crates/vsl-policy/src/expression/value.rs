//! Values during an evaluation. They borrow from the action, the expression or the arena.

use std::fmt::{self, Write as _};

use jiff::{SignedDuration, Timestamp};
use rust_decimal::Decimal;
use vsl_governor::policy::{Masked, Masks};
use vsl_ledger::json::{Map, Value};

use super::failure::Cause;
use super::kind::{Kinds, ValueKind};
use super::masked;
use super::meter::Meter;
use super::number::Number;

const DIGITS_PER_STEP: usize = 4;
/// Copying even a small object allocates a whole B-tree node.
const STEPS_PER_COPIED_OBJECT: usize = 10;

pub(super) type Computed<'a> = Result<Val<'a>, Cause<'static>>;

#[derive(Clone, Copy, Debug)]
pub(super) enum Val<'a> {
    Null,
    Bool(bool),
    Number(Number),
    String(&'a str),
    /// A string or a number that was stored with masks in it.
    Masked(Masked<'a>),
    List(List<'a>),
    Object(Object<'a>),
    Timestamp(Timestamp),
    Duration(SignedDuration),
    Type(Type),
}

impl<'a> Val<'a> {
    pub(super) fn read(json: &'a Value, meter: &Meter<'a>) -> Computed<'a> {
        Ok(match json {
            Value::Null => Self::Null,
            Value::Bool(truth) => Self::Bool(*truth),
            Value::Number(number) => {
                // Charge by length, since a number may be written with thousands of zeros.
                let mut length = Length(0);
                let _ = write!(length, "{number}");
                meter.charge(length.0 / DIGITS_PER_STEP)?;
                let too_long = Cause::Invalid("28 digits cannot hold the number exactly");
                Self::number(number.to_decimal().ok_or(too_long)?)
            }
            Value::String(text) => Self::String(text),
            Value::Array(items) => Self::List(List::Json(items)),
            Value::Object(members) => Self::Object(Object::Json(members)),
        })
    }

    /// [`read`](Self::read), for a value that may be as it was stored.
    pub(super) fn read_with(
        json: &'a Value,
        masks: Option<Masks<'a>>,
        meter: &Meter<'a>,
    ) -> Computed<'a> {
        match (json, masks) {
            (Value::String(text), Some(masks)) => Self::stored_text(text, masks, meter),
            (Value::Array(items), Some(masks)) => Ok(Self::List(List::Stored(items, masks))),
            (Value::Object(members), Some(masks)) => {
                Ok(Self::Object(Object::Stored(members, masks)))
            }
            _ => Self::read(json, meter),
        }
    }

    fn stored_text(text: &'a str, masks: Masks<'a>, meter: &Meter<'a>) -> Computed<'a> {
        meter.charge_bytes(text.len())?;
        Ok(masks.read(text).map_or(Self::String(text), Self::Masked))
    }

    pub(super) fn number(value: impl Into<Decimal>) -> Self {
        Self::Number(Number::from(value))
    }

    /// Collects a list, at a step for each item.
    pub(super) fn list(
        items: impl Iterator<Item = Computed<'a>>,
        meter: &Meter<'a>,
    ) -> Computed<'a> {
        let items: Vec<_> = items
            .map(|item| meter.charge(1).and(item))
            .collect::<Result<_, _>>()?;
        Ok(Self::List(List::Built(meter.keep_items(&items))))
    }

    pub(super) fn kind(&self) -> ValueKind {
        match self {
            Self::Null => ValueKind::Null,
            Self::Bool(_) => ValueKind::Bool,
            Self::Number(_) => ValueKind::Number,
            Self::String(_) | Self::Masked(_) => ValueKind::String,
            Self::List(_) => ValueKind::List,
            Self::Object(_) => ValueKind::Object,
            Self::Timestamp(_) => ValueKind::Timestamp,
            Self::Duration(_) => ValueKind::Duration,
            Self::Type(_) => ValueKind::Type,
        }
    }

    /// The failure of finding this value where one of `wanted` is needed.
    pub(super) fn is_not(&self, wanted: Kinds) -> Cause<'static> {
        match self {
            Self::Masked(_) => Cause::Masked,
            _ => Cause::WrongKind {
                found: self.kind(),
                wanted,
            },
        }
    }

    /// A copy that outlives the evaluation. Times become strings.
    pub(super) fn to_json(self, meter: &Meter<'a>) -> Result<Value, Cause<'static>> {
        self.copy(meter, Value::MAX_DEPTH)
    }

    fn copy(self, meter: &Meter<'a>, levels: usize) -> Result<Value, Cause<'static>> {
        meter.charge(1)?;
        let inner = |item: Computed<'a>| item?.copy(meter, deeper(levels)?);
        let text = |text: &str| meter.charge_bytes(text.len()).map(|()| text.to_owned());
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(truth) => truth.into(),
            Self::Number(number) => number.value.into(),
            Self::String(string) => text(string)?.into(),
            Self::Masked(masked) => text(masked.as_str())?.into(),
            Self::List(list) => {
                Value::Array(list.items(meter).map(inner).collect::<Result<_, _>>()?)
            }
            Self::Object(object) => {
                meter.charge(STEPS_PER_COPIED_OBJECT)?;
                let member = |key| Ok((text(key)?, inner(object.get(key, meter))?));
                Value::Object(object.keys().map(member).collect::<Result<_, _>>()?)
            }
            Self::Timestamp(time) => time.to_string().into(),
            Self::Duration(duration) => in_seconds(duration).into(),
            Self::Type(_) => return Err(self.is_not(Kinds::DATA)),
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum List<'a> {
    Json(&'a [Value]),
    Stored(&'a [Value], Masks<'a>),
    Built(&'a [Val<'a>]),
}

impl<'a> List<'a> {
    pub(super) fn len(self) -> usize {
        match self {
            Self::Json(items) | Self::Stored(items, _) => items.len(),
            Self::Built(items) => items.len(),
        }
    }

    pub(super) fn get(self, index: usize, meter: &Meter<'a>) -> Computed<'a> {
        match self {
            Self::Json(items) => Val::read(items.get(index).ok_or(Cause::Absent)?, meter),
            Self::Stored(items, masks) => {
                Val::read_with(items.get(index).ok_or(Cause::Absent)?, Some(masks), meter)
            }
            Self::Built(items) => items.get(index).copied().ok_or(Cause::Absent),
        }
    }

    /// The items of a list of strings.
    pub(super) fn texts(self, meter: &Meter<'a>) -> Result<Vec<&'a str>, Cause<'static>> {
        let text = |item: Computed<'a>| match item? {
            Val::String(text) => Ok(text),
            other => Err(other.is_not(Kinds::STRING)),
        };
        self.items(meter).map(text).collect()
    }

    /// Each item, at a step apiece.
    pub(super) fn items(self, meter: &Meter<'a>) -> impl Iterator<Item = Computed<'a>> {
        (0..self.len()).map(move |index| meter.charge(1).and_then(|()| self.get(index, meter)))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Object<'a> {
    Json(&'a Map),
    Stored(&'a Map, Masks<'a>),
    /// In the order of the keys.
    Built(&'a [(&'a str, Val<'a>)]),
}

impl<'a> Object<'a> {
    pub(super) fn len(self) -> usize {
        match self {
            Self::Json(members) | Self::Stored(members, _) => members.len(),
            Self::Built(members) => members.len(),
        }
    }

    pub(super) fn get(self, key: &str, meter: &Meter<'a>) -> Computed<'a> {
        meter.charge_bytes(key.len())?;
        match self {
            Self::Json(members) => Val::read(members.get(key).ok_or(Cause::Absent)?, meter),
            Self::Stored(members, masks) => match members.get(key) {
                Some(member) => Val::read_with(member, Some(masks), meter),
                None => check_absent(key, members, masks, meter).and(Err(Cause::Absent)),
            },
            Self::Built(members) => {
                let found = members.binary_search_by_key(&key, |(key, _)| key).ok();
                found
                    .and_then(|at| members.get(at))
                    .map(|(_, value)| *value)
                    .ok_or(Cause::Absent)
            }
        }
    }

    pub(super) fn has(self, key: &str, meter: &Meter<'a>) -> Result<bool, Cause<'static>> {
        meter.charge_bytes(key.len())?;
        Ok(match self {
            Self::Stored(members, masks) if !members.contains_key(key) => {
                check_absent(key, members, masks, meter).map(|()| false)?
            }
            Self::Json(members) | Self::Stored(members, _) => members.contains_key(key),
            Self::Built(members) => members.binary_search_by_key(&key, |(key, _)| key).is_ok(),
        })
    }

    /// One of its keys, as a value.
    pub(super) fn key(self, key: &'a str, meter: &Meter<'a>) -> Computed<'a> {
        match self {
            Self::Stored(_, masks) => Val::stored_text(key, masks, meter),
            Self::Json(_) | Self::Built(_) => Ok(Val::String(key)),
        }
    }

    pub(super) fn keys(self) -> impl Iterator<Item = &'a str> {
        let (json, built) = match self {
            Self::Json(members) | Self::Stored(members, _) => (Some(members), [].as_slice()),
            Self::Built(members) => (None, members),
        };
        let json = json.into_iter().flat_map(Map::keys).map(String::as_str);
        json.chain(built.iter().map(|(key, _)| *key))
    }
}

/// Fails if `key` equals a masked key among the `members`, or may do so.
fn check_absent<'a>(
    key: &str,
    members: &'a Map,
    masks: Masks<'a>,
    meter: &Meter<'a>,
) -> Result<(), Cause<'static>> {
    for held in members.keys() {
        meter.charge(1)?;
        if let Val::Masked(held) = Val::stored_text(held, masks, meter)?
            && masked::equal(held, Val::String(key), meter)?
        {
            return Err(Cause::Masked);
        }
    }
    Ok(())
}

/// What `type(x)` gives, or a type's name.
#[derive(Clone, Copy, Debug)]
pub(super) enum Type {
    Of(ValueKind),
    /// The type of a number that is not whole.
    Fraction,
    /// The name `int`, which every number but a fraction has.
    Int,
}

impl Type {
    pub(super) fn is(self, other: Self) -> bool {
        let kind = |of| {
            if let Self::Of(kind) = of {
                kind
            } else {
                ValueKind::Number
            }
        };
        let clash = matches!(
            (self, other),
            (Self::Int, Self::Fraction) | (Self::Fraction, Self::Int)
        );
        kind(self) == kind(other) && !clash
    }
}

/// Counts one level of nesting, and fails when none is left.
pub(super) fn deeper(levels: usize) -> Result<usize, Cause<'static>> {
    levels
        .checked_sub(1)
        .ok_or(Cause::Invalid("the value is nested too deeply"))
}

/// A duration as CEL writes it, such as `90.5s`.
pub(super) fn in_seconds(duration: SignedDuration) -> String {
    let fraction = Decimal::new(duration.subsec_nanos().into(), 9);
    format!(
        "{}s",
        Decimal::from(duration.as_secs())
            .saturating_add(fraction)
            .normalize()
    )
}

struct Length(usize);

impl fmt::Write for Length {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 += text.len();
        Ok(())
    }
}
