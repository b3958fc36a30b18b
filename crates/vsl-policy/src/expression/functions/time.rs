//! Timestamps and durations.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{TimeZone, TimeZoneDatabase};

use crate::expression::failure::{Cause, ILL_FORMED};
use crate::expression::meter::Meter;
use crate::expression::value::{Computed, Val};
use crate::suggest::unknown;

const MAX_TEXT_BYTES: usize = 64;
const STEPS_PER_PARSE: usize = 16;

/// The bundled time zones. The host's could differ from those of a host that replays the decision.
static ZONES: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);

pub(super) fn timestamp<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    meter.charge(STEPS_PER_PARSE)?;
    let time = match arguments {
        [Val::Timestamp(time)] => Some(*time),
        [Val::String(text)] => short(text).and_then(|text| text.parse().ok()),
        [Val::Number(seconds)] => Some(seconds.value)
            .filter(rust_decimal::Decimal::is_integer)
            .and_then(|seconds| Timestamp::from_second(seconds.try_into().ok()?).ok()),
        _ => return Err(ILL_FORMED),
    };
    let invalid = Cause::Invalid(
        "a timestamp is written as 2026-05-31T12:00:00Z, or as whole seconds since 1970",
    );
    time.map(Val::Timestamp).ok_or(invalid)
}

pub(super) fn duration<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    meter.charge(STEPS_PER_PARSE)?;
    match arguments {
        [duration @ Val::Duration(_)] => Ok(*duration),
        [Val::String(text)] => crate::duration::parse(text)
            .map(Val::Duration)
            .map_err(Cause::Invalid),
        _ => Err(ILL_FORMED),
    }
}

pub(super) fn day_of_week<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    date_part(arguments, meter, |at| {
        at.weekday().to_sunday_zero_offset().into()
    })
}

pub(super) fn hours<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    match arguments {
        [Val::Duration(duration)] => Ok(Val::number(duration.as_hours())),
        _ => date_part(arguments, meter, |at| at.hour().into()),
    }
}

pub(super) fn minutes<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    match arguments {
        [Val::Duration(duration)] => Ok(Val::number(duration.as_mins())),
        _ => date_part(arguments, meter, |at| at.minute().into()),
    }
}

pub(super) fn seconds<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    match arguments {
        [Val::Duration(duration)] => Ok(Val::number(duration.as_secs())),
        _ => date_part(arguments, meter, |at| at.second().into()),
    }
}

pub(super) fn milliseconds<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    match arguments {
        [Val::Duration(duration)] => Ok(Val::number(duration.subsec_millis())),
        _ => date_part(arguments, meter, DateTime::millisecond),
    }
}

pub(super) fn date_part<'a>(
    arguments: &[Val<'a>],
    meter: &Meter<'a>,
    part: fn(DateTime) -> i16,
) -> Computed<'a> {
    let (time, zone) = match arguments {
        [Val::Timestamp(time)] => (time, TimeZone::UTC),
        [Val::Timestamp(time), Val::String(name)] => {
            meter.charge(STEPS_PER_PARSE)?;
            (
                time,
                zone(name).ok_or(Cause::Invalid("the time zone is not known"))?,
            )
        }
        _ => return Err(Cause::Invalid("a duration has no time zone")),
    };
    Ok(Val::number(part(zone.to_datetime(*time))))
}

pub(super) fn check_zone(name: &str) -> Result<(), String> {
    zone(name).map(drop).ok_or_else(|| {
        let known: Vec<String> = ZONES
            .available()
            .map(|zone| zone.as_str().to_owned())
            .collect();
        unknown("time zone", name, known.iter().map(String::as_str))
    })
}

fn zone(name: &str) -> Option<TimeZone> {
    let zone = if short(name)?.starts_with(['+', '-']) {
        DateTimeParser::new().parse_time_zone_with(&ZONES, name)
    } else {
        ZONES.get(name)
    };
    zone.ok().filter(|zone| !zone.is_unknown())
}

fn short(text: &str) -> Option<&str> {
    (text.len() <= MAX_TEXT_BYTES).then_some(text)
}
