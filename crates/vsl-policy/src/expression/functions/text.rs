//! Functions on strings. Positions count code points.

use std::iter::once;

use crate::expression::failure::{Cause, ILL_FORMED};
use crate::expression::meter::Meter;
use crate::expression::value::{Computed, Val};

pub(super) fn size<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    Ok(Val::number(match arguments {
        [Val::String(text)] => scanned(text, meter)?.chars().count(),
        [Val::List(list)] => list.len(),
        [Val::Object(object)] => object.len(),
        _ => return Err(ILL_FORMED),
    }))
}

pub(super) fn contains<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    let [Val::String(text), Val::String(part)] = arguments else {
        return Err(ILL_FORMED);
    };
    Ok(Val::Bool(
        scanned(text, meter)?.contains(scanned(part, meter)?),
    ))
}

pub(super) fn starts_with<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    let [Val::String(text), Val::String(part)] = arguments else {
        return Err(ILL_FORMED);
    };
    Ok(Val::Bool(text.starts_with(scanned(part, meter)?)))
}

pub(super) fn ends_with<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    let [Val::String(text), Val::String(part)] = arguments else {
        return Err(ILL_FORMED);
    };
    Ok(Val::Bool(text.ends_with(scanned(part, meter)?)))
}

pub(super) fn lower_ascii<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    recase(arguments, meter, str::make_ascii_lowercase)
}

pub(super) fn upper_ascii<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    recase(arguments, meter, str::make_ascii_uppercase)
}

pub(super) fn trim<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    let [Val::String(text)] = arguments else {
        return Err(ILL_FORMED);
    };
    Ok(Val::String(scanned(text, meter)?.trim()))
}

pub(super) fn split<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    let [Val::String(text), Val::String(separator)] = arguments else {
        return Err(ILL_FORMED);
    };
    let parts = scanned(text, meter)?.split(scanned(separator, meter)?);
    // An empty separator gives the characters, with no empty part at either end.
    let parts = parts.filter(|part| !(separator.is_empty() && part.is_empty()));
    Val::list(parts.map(|part| Ok(Val::String(part))), meter)
}

pub(super) fn replace<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    let [Val::String(text), Val::String(old), Val::String(new)] = arguments else {
        return Err(ILL_FORMED);
    };
    joined(
        scanned(text, meter)?.split(scanned(old, meter)?),
        new,
        meter,
    )
}

pub(super) fn substring<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    let [Val::String(text), start, end @ ..] = arguments else {
        return Err(ILL_FORMED);
    };
    let start = offset(text, start, meter)?;
    let end = end
        .first()
        .map_or(Ok(text.len()), |end| offset(text, end, meter))?;
    text.get(start..end)
        .map(Val::String)
        .ok_or(Cause::Invalid("the substring ends before it starts"))
}

pub(super) fn index_of<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    let [Val::String(text), Val::String(part), from @ ..] = arguments else {
        return Err(ILL_FORMED);
    };
    let from = from
        .first()
        .map_or(Ok(0), |from| offset(text, from, meter))?;
    let part = scanned(part, meter)?;
    let found = scanned(text, meter)?
        .get(from..)
        .and_then(|rest| text.get(..from + rest.find(part)?));
    Ok(found.map_or(Val::number(-1), |before| {
        Val::number(before.chars().count())
    }))
}

pub(super) fn join<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    let (list, separator) = match arguments {
        [Val::List(list)] => (list, ""),
        [Val::List(list), Val::String(separator)] => (list, *separator),
        _ => return Err(ILL_FORMED),
    };
    joined(list.texts(meter)?.iter().copied(), separator, meter)
}

/// Charges the budget for one pass over `text`.
pub(super) fn scanned<'t>(text: &'t str, meter: &Meter<'_>) -> Result<&'t str, Cause<'static>> {
    meter.charge_bytes(text.len()).map(|()| text)
}

fn recase<'a>(arguments: &[Val<'a>], meter: &Meter<'a>, change: fn(&mut str)) -> Computed<'a> {
    let [Val::String(text)] = arguments else {
        return Err(ILL_FORMED);
    };
    let copy = meter.keep_text(text)?;
    change(copy);
    Ok(Val::String(copy))
}

fn joined<'a>(
    parts: impl Iterator<Item = &'a str> + Clone,
    separator: &'a str,
    meter: &Meter<'a>,
) -> Computed<'a> {
    meter
        .keep_joined(parts.flat_map(move |part| [separator, part]).skip(1))
        .map(Val::String)
}

/// The byte at which a position lies.
fn offset(text: &str, position: &Val<'_>, meter: &Meter<'_>) -> Result<usize, Cause<'static>> {
    const OUTSIDE: Cause<'_> = Cause::Invalid("a position lies outside the string");
    let Val::Number(position) = position else {
        return Err(ILL_FORMED);
    };
    let position = position.to_index().ok_or(OUTSIDE)?;
    meter.charge_bytes(position.min(text.len()))?;
    text.char_indices()
        .map(|(at, _)| at)
        .chain(once(text.len()))
        .nth(position)
        .ok_or(OUTSIDE)
}
