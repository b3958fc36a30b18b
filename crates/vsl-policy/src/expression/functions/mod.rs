//! The table of functions. A function is given only arguments of the types that it lists.

mod convert;
mod host;
mod numbers;
mod shell;
mod text;
mod time;
mod wildcard;

use jiff::civil::DateTime;

use super::failure::ILL_FORMED;
use super::kind::Kinds;
use super::meter::Meter;
use super::tree::Node;
use super::value::{Computed, Val};

pub(super) const MAX_ARGUMENTS: usize = 3;

type Run = for<'a> fn(&[Val<'a>], &Meter<'a>) -> Computed<'a>;

#[derive(Clone, Copy)]
pub(super) struct Function {
    pub(super) name: &'static str,
    pub(super) parameters: &'static [Kinds],
    pub(super) yields: Kinds,
    pub(super) run: Run,
    last: Last,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Last {
    Required,
    Optional,
    OptionalZone,
}

pub(super) static NOT: Function = function("!", &[BOOL], BOOL, |arguments, _| match arguments {
    [Val::Bool(truth)] => Ok(Val::Bool(!truth)),
    _ => Err(ILL_FORMED),
});

pub(super) static NEGATE: Function = function("-", &[SIGNED], SIGNED, numbers::negate);

pub(super) static FUNCTIONS: &[Function] = &[
    function("size", &[STRING.or(Kinds::COLLECTION)], NUMBER, text::size),
    function("contains", &[STRING, STRING], BOOL, text::contains),
    function("startsWith", &[STRING, STRING], BOOL, text::starts_with),
    function("endsWith", &[STRING, STRING], BOOL, text::ends_with),
    function("lowerAscii", &[STRING], STRING, text::lower_ascii),
    function("upperAscii", &[STRING], STRING, text::upper_ascii),
    function("trim", &[STRING], STRING, text::trim),
    function("split", &[STRING, STRING], LIST, text::split),
    function("replace", &[STRING, STRING, STRING], STRING, text::replace),
    optional(function(
        "substring",
        &[STRING, NUMBER, NUMBER],
        STRING,
        text::substring,
    )),
    optional(function(
        "indexOf",
        &[STRING, STRING, NUMBER],
        NUMBER,
        text::index_of,
    )),
    optional(function("join", &[LIST, STRING], STRING, text::join)),
    function("flatten", &[LIST], LIST, numbers::flatten),
    function("sum", &[LIST], NUMBER, numbers::sum),
    function("min", &[LIST], Kinds::ORDERED, numbers::min),
    function("max", &[LIST], Kinds::ORDERED, numbers::max),
    function("abs", &[NUMBER], NUMBER, numbers::abs),
    function(
        "int",
        &[NUMBER.or(STRING).or(TIMESTAMP)],
        NUMBER,
        convert::int,
    ),
    function("double", &[NUMBER.or(STRING)], NUMBER, convert::double),
    function("string", &[Kinds::ORDERED], STRING, convert::string),
    function("bool", &[BOOL.or(STRING)], BOOL, convert::bool),
    function("type", &[Kinds::ANY], Kinds::TYPE, convert::type_of),
    function("json", &[STRING], Kinds::ANY, convert::json),
    function("host", &[STRING], STRING, host::host),
    function("shell", &[STRING], Kinds::OBJECT, shell::shell),
    function("runs", &[Kinds::OBJECT, LIST], BOOL, shell::runs),
    function(
        "path_matches",
        &[STRING, LIST],
        BOOL,
        wildcard::path_matches,
    ),
    function(
        "timestamp",
        &[NUMBER.or(STRING).or(TIMESTAMP)],
        TIMESTAMP,
        time::timestamp,
    ),
    function(
        "duration",
        &[STRING.or(Kinds::DURATION)],
        Kinds::DURATION,
        time::duration,
    ),
    part("getFullYear", DATE, |of, meter| {
        time::date_part(of, meter, DateTime::year)
    }),
    part("getMonth", DATE, |of, meter| {
        time::date_part(of, meter, |at| (at.month() - 1).into())
    }),
    part("getDate", DATE, |of, meter| {
        time::date_part(of, meter, |at| at.day().into())
    }),
    part("getDayOfMonth", DATE, |of, meter| {
        time::date_part(of, meter, |at| (at.day() - 1).into())
    }),
    part("getDayOfYear", DATE, |of, meter| {
        time::date_part(of, meter, |at| at.day_of_year() - 1)
    }),
    part("getDayOfWeek", DATE, time::day_of_week),
    part("getHours", CLOCK, time::hours),
    part("getMinutes", CLOCK, time::minutes),
    part("getSeconds", CLOCK, time::seconds),
    part("getMilliseconds", CLOCK, time::milliseconds),
];

/// Refuses a wrong number of arguments, and a literal time zone that does not exist.
pub(super) fn check_call(function: &Function, arguments: &[Node]) -> Result<(), String> {
    let most = function.parameters.len();
    let least = most - usize::from(function.last != Last::Required);
    if !(least..=most).contains(&arguments.len()) {
        let wanted = match (least, most) {
            (1, 1) => "1 argument".to_owned(),
            _ if least == most => format!("{most} arguments"),
            _ => format!("{least} or {most} arguments"),
        };
        let (name, given) = (function.name, arguments.len());
        return Err(format!(
            "`{name}` takes {wanted}, counting the value before a dot, and has {given}"
        ));
    }
    match arguments {
        [_, zone] if function.last == Last::OptionalZone => {
            zone.constant_text().map_or(Ok(()), time::check_zone)
        }
        _ => Ok(()),
    }
}

const fn function(
    name: &'static str,
    parameters: &'static [Kinds],
    yields: Kinds,
    run: Run,
) -> Function {
    Function {
        name,
        parameters,
        yields,
        run,
        last: Last::Required,
    }
}

const fn optional(function: Function) -> Function {
    Function {
        last: Last::Optional,
        ..function
    }
}

const fn part(name: &'static str, parameters: &'static [Kinds], run: Run) -> Function {
    Function {
        name,
        parameters,
        yields: NUMBER,
        run,
        last: Last::OptionalZone,
    }
}

const BOOL: Kinds = Kinds::BOOL;
const LIST: Kinds = Kinds::LIST;
const NUMBER: Kinds = Kinds::NUMBER;
const STRING: Kinds = Kinds::STRING;
const TIMESTAMP: Kinds = Kinds::TIMESTAMP;
const SIGNED: Kinds = NUMBER.or(Kinds::DURATION);
const DATE: &[Kinds] = &[TIMESTAMP, STRING];
const CLOCK: &[Kinds] = &[Kinds::TIME, STRING];
