//! What can be computed from a string that was stored with masks in it. Each answer is the one that
//! the true value gives; where that cannot be told, the evaluation fails.

use vsl_governor::policy::Masked;

use super::failure::Cause;
use super::functions::Function;
use super::kind::ValueKind;
use super::meter::{BYTES_PER_STEP, Meter};
use super::value::{Computed, Type, Val};

/// Trying one text against a mask takes a few hashes.
const STEPS_PER_TRY: usize = 4;
/// Takes the place of each mask in a URL.
const STAND_IN: &str = "maskedspan";

type IfKnown = Result<Option<bool>, Cause<'static>>;

pub(super) fn equal(
    masked: Masked<'_>,
    other: Val<'_>,
    meter: &Meter<'_>,
) -> Result<bool, Cause<'static>> {
    meter.charge_bytes(masked.as_str().len())?;
    let answer = match (other, masked.is_number()) {
        (Val::Masked(other), is_number) => {
            (is_number == other.is_number()).then(|| masked.is_same(other))
        }
        (Val::String(text), false) => is_text(masked, text, meter)?,
        (Val::Number(number), true) => {
            meter.charge(STEPS_PER_TRY)?;
            masked.is_decimal(number.value)
        }
        _ => None,
    };
    answer.ok_or(Cause::Masked)
}

/// At least one of the `arguments` is masked.
pub(super) fn call<'a>(
    function: &Function,
    arguments: &[Val<'a>],
    meter: &Meter<'a>,
) -> Computed<'a> {
    for argument in arguments {
        match argument {
            Val::Masked(masked) if masked.is_number() => return Err(Cause::Masked),
            Val::Masked(masked) => meter.charge_bytes(masked.as_str().len())?,
            _ => {}
        }
    }
    let answer = match (function.name, arguments) {
        ("string", [masked]) => return Ok(*masked),
        ("type", _) => return Ok(Val::Type(Type::Of(ValueKind::String))),
        ("host", [Val::Masked(url)]) => return host(function, *url, meter),
        ("contains" | "startsWith" | "endsWith", [Val::Masked(text), Val::Masked(part)]) => {
            text.is_same(*part).then_some(true)
        }
        ("contains", [Val::Masked(text), Val::String(part)]) => {
            meter.charge_bytes(part.len())?;
            text.visible()
                .any(|shown| shown.contains(part))
                .then_some(true)
        }
        ("startsWith", [Val::Masked(text), Val::String(part)]) => text
            .visible()
            .next()
            .and_then(|start| meets(start, part, |one, other| one.starts_with(other))),
        ("endsWith", [Val::Masked(text), Val::String(part)]) => text
            .visible()
            .last()
            .and_then(|end| meets(end, part, |one, other| one.ends_with(other))),
        ("contains", [Val::String(text), Val::Masked(part)]) => {
            find(*part, text, 0..=text.len(), meter)?
        }
        ("startsWith", [Val::String(text), Val::Masked(part)]) => find(*part, text, 0..1, meter)?,
        ("endsWith", [Val::String(text), Val::Masked(part)]) => {
            let start = part
                .length()
                .and_then(|length| text.len().checked_sub(length));
            find(*part, text, start, meter)?
        }
        _ => None,
    };
    answer.map(Val::Bool).ok_or(Cause::Masked)
}

fn is_text(masked: Masked<'_>, text: &str, meter: &Meter<'_>) -> IfKnown {
    meter.charge(STEPS_PER_TRY + text.len() / BYTES_PER_STEP)?;
    Ok(masked.is_text(text))
}

/// Whether a text that is known to have `shown` at one end has `part` there.
fn meets(shown: &str, part: &str, has: fn(&str, &str) -> bool) -> Option<bool> {
    if has(shown, part) {
        Some(true)
    } else {
        (!has(part, shown)).then_some(false)
    }
}

/// Whether the true value of `part` stands in `text` at one of `starts`.
fn find(
    part: Masked<'_>,
    text: &str,
    starts: impl IntoIterator<Item = usize>,
    meter: &Meter<'_>,
) -> IfKnown {
    meter.charge_bytes(text.len())?;
    let first = part.visible().next().unwrap_or_default();
    if !text.contains(first) {
        return Ok(Some(false));
    }
    let Some(length) = part.length() else {
        return Ok(None);
    };
    for candidate in starts
        .into_iter()
        .filter_map(|start| text.get(start..start + length))
    {
        meter.charge_bytes(first.len())?;
        if candidate.starts_with(first) && is_text(part, candidate, meter)? == Some(true) {
            return Ok(Some(true));
        }
    }
    Ok(Some(false))
}

fn host<'a>(function: &Function, url: Masked<'a>, meter: &Meter<'a>) -> Computed<'a> {
    let shown: Vec<_> = url.visible().collect();
    match (function.run)(
        &[Val::String(meter.keep_text(&shown.join(STAND_IN))?)],
        meter,
    ) {
        Ok(Val::String(host)) if !host.contains(STAND_IN) => Ok(Val::String(host)),
        _ => Err(Cause::Masked),
    }
}
