//! `shell(text)`, and `runs`, which tests one of its commands.

use std::sync::{Arc, Mutex};

use super::text::scanned;
use super::wildcard::{self, Patterns};
use crate::expression::failure::{Cause, ILL_FORMED};
use crate::expression::meter::Meter;
use crate::expression::value::{Computed, Object, Val};
use crate::shell::{self, Reading};

/// The last command parsed. Several rules read the same one, before and after the ledger is locked.
/// The cache changes neither answer nor charge. Its lock is never waited for, because in a forked
/// child the thread that holds it may be gone.
static LATEST: Mutex<Option<(String, Arc<Reading>)>> = Mutex::new(None);

pub(super) fn shell<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    let [Val::String(text)] = arguments else {
        return Err(ILL_FORMED);
    };
    let reading = meter.keep_reading(scanned(text, meter)?, || {
        if let Ok(latest) = LATEST.try_lock()
            && let Some((_, reading)) = latest.as_ref().filter(|(latest, _)| latest == text)
        {
            return Ok(Arc::clone(reading));
        }
        let reading = shell::read(text).or(Err(Cause::Invalid(
            "no thread could be started to parse the command",
        )))?;
        let reading = Arc::new(reading);
        if let Ok(mut latest) = LATEST.try_lock() {
            *latest = Some(((*text).to_owned(), Arc::clone(&reading)));
        }
        Ok(reading)
    })?;
    Val::read(reading, meter)
}

pub(super) fn runs<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    let [Val::Object(command), Val::List(patterns)] = arguments else {
        return Err(ILL_FORMED);
    };
    let Val::String(program) = command.get("program", meter)? else {
        return Err(NO_COMMAND);
    };
    let (operands, args) = (
        words(*command, "operands", meter)?,
        words(*command, "args", meter)?,
    );
    let size = args
        .iter()
        .chain(&operands)
        .map(|word| 1 + word.len() / 16)
        .sum::<usize>();
    let fits = |pattern: &str| {
        let mut terms = pattern.split_ascii_whitespace();
        if !terms
            .next()
            .is_some_and(|names| names.split('|').any(|name| wildcard::fits(name, program)))
        {
            return Ok(false);
        }
        meter.charge(size.saturating_mul(pattern.split([' ', '|']).count()))?;
        let mut operands = operands.iter();
        Ok(terms.all(|term| {
            if term.starts_with('-') {
                args.iter()
                    .any(|arg| term.split('|').any(|option| is_option(arg, option)))
            } else {
                operands.next().is_some_and(|operand| {
                    term.split('|').any(|name| wildcard::fits(name, operand))
                })
            }
        }))
    };
    let patterns = Patterns::read(*patterns, program.len(), meter)?;
    let any = |list: &[&str]| {
        list.iter()
            .try_fold(false, |found, pattern| Ok(found || fits(pattern)?))
    };
    Ok(Val::Bool(
        any(&patterns.included)? && !any(&patterns.excepted)?,
    ))
}

const NO_COMMAND: Cause<'_> = Cause::Invalid("`runs` takes one of the `commands` of `shell`");

fn words<'a>(
    command: Object<'a>,
    key: &str,
    meter: &Meter<'a>,
) -> Result<Vec<&'a str>, Cause<'static>> {
    let Val::List(list) = command.get(key, meter)? else {
        return Err(NO_COMMAND);
    };
    list.texts(meter)
}

/// `-d` is also in `-sd`, and `--data` is also `--data=x`.
fn is_option(arg: &str, option: &str) -> bool {
    let name = arg.split('=').next().unwrap_or_default();
    match (option.strip_prefix('-'), name.strip_prefix('-')) {
        (Some(letter), Some(letters)) if letter.len() == 1 && letter != "*" => letters
            .split(|c: char| !c.is_ascii_alphanumeric())
            .next()
            .is_some_and(|letters| letters.contains(letter)),
        _ => wildcard::fits(option, name),
    }
}
