//! From one type to another.

use super::text::scanned;
use crate::expression::failure::{Cause, ILL_FORMED};
use crate::expression::meter::Meter;
use crate::expression::number::parse_decimal;
use crate::expression::value::{Computed, Type, Val, in_seconds};

const STEPS_PER_CONVERSION: usize = 8;
/// What parsing builds grows with the number of values, not with the length of the text.
const STEPS_PER_JSON_MARK: usize = 4;

pub(super) fn int<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    meter.charge(STEPS_PER_CONVERSION)?;
    match arguments {
        [Val::Number(number)] => Ok(Val::number(number.value.trunc().normalize())),
        [Val::Timestamp(time)] => Ok(Val::number(time.as_second())),
        [Val::String(text)] => parse_decimal(text)
            .filter(|_| !text.contains(['.', 'e', 'E']))
            .map(Val::number)
            .ok_or(Cause::Invalid(
                "the string is not a whole number of at most 28 digits",
            )),
        _ => Err(ILL_FORMED),
    }
}

pub(super) fn double<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    meter.charge(STEPS_PER_CONVERSION)?;
    match arguments {
        [number @ Val::Number(_)] => Ok(*number),
        [Val::String(text)] => parse_decimal(text).map(Val::number).ok_or(Cause::Invalid(
            "the string is not a number of at most 28 digits",
        )),
        _ => Err(ILL_FORMED),
    }
}

pub(super) fn string<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    meter.charge(STEPS_PER_CONVERSION)?;
    let text = match arguments {
        [text @ Val::String(_)] => return Ok(*text),
        [Val::Bool(truth)] => truth.to_string(),
        [Val::Number(number)] => number.value.normalize().to_string(),
        [Val::Timestamp(time)] => time.to_string(),
        [Val::Duration(duration)] => in_seconds(*duration),
        _ => return Err(ILL_FORMED),
    };
    Ok(Val::String(meter.keep_text(&text)?))
}

pub(super) fn bool<'a>(arguments: &[Val<'a>], _: &Meter<'a>) -> Computed<'a> {
    match arguments {
        [Val::Bool(true) | Val::String("true" | "True" | "TRUE" | "t" | "1")] => {
            Ok(Val::Bool(true))
        }
        [Val::Bool(false) | Val::String("false" | "False" | "FALSE" | "f" | "0")] => {
            Ok(Val::Bool(false))
        }
        _ => Err(Cause::Invalid("the string is neither true nor false")),
    }
}

pub(super) fn type_of<'a>(arguments: &[Val<'a>], _: &Meter<'a>) -> Computed<'a> {
    match arguments {
        [Val::Number(number)] if !number.value.is_integer() => Ok(Val::Type(Type::Fraction)),
        [value] => Ok(Val::Type(Type::Of(value.kind()))),
        _ => Err(ILL_FORMED),
    }
}

pub(super) fn json<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    let [Val::String(text)] = arguments else {
        return Err(ILL_FORMED);
    };
    let marks = scanned(text, meter)?
        .bytes()
        .filter(|byte| b"[{,:".contains(byte))
        .count();
    meter.charge(STEPS_PER_CONVERSION + marks.saturating_mul(STEPS_PER_JSON_MARK))?;
    let invalid =
        Cause::Invalid("the string is not JSON, or doubles a key, or is nested too deeply");
    Val::read(
        meter.keep_parsed(scanned(text, meter)?.parse().or(Err(invalid))?),
        meter,
    )
}
