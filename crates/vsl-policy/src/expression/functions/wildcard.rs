//! Lists of patterns with `*`, and `path_matches`. Unlike regular expressions, they need no
//! compiling.

use crate::expression::failure::{Cause, ILL_FORMED};
use crate::expression::meter::{BYTES_PER_STEP, Meter};
use crate::expression::value::{Computed, List, Val};

/// A list of patterns, in which one that starts with `!` is an exception to the others.
pub(super) struct Patterns<'a> {
    pub(super) included: Vec<&'a str>,
    pub(super) excepted: Vec<&'a str>,
}

impl<'a> Patterns<'a> {
    /// Charges the budget for trying each pattern on a text of `bytes`.
    pub(super) fn read(
        list: List<'a>,
        bytes: usize,
        meter: &Meter<'a>,
    ) -> Result<Self, Cause<'static>> {
        let (mut included, mut excepted) = (Vec::new(), Vec::new());
        for pattern in list.texts(meter)? {
            meter.charge(
                (1 + pattern.len() / BYTES_PER_STEP).saturating_mul(1 + bytes / BYTES_PER_STEP),
            )?;
            match pattern.strip_prefix('!') {
                Some(exception) => excepted.push(exception),
                None => included.push(pattern),
            }
        }
        Ok(Self { included, excepted })
    }
}

/// Whether `text` is `pattern`, with anything in place of each `*`.
pub(super) fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, end) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let between = text
        .strip_prefix(start)
        .and_then(|text| text.strip_suffix(end));
    between.is_some_and(|text| {
        middle
            .split('*')
            .try_fold(text, |text, part| Some(text.split_once(part)?.1))
            .is_some()
    })
}

pub(super) fn path_matches<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    let [Val::String(path), Val::List(patterns)] = arguments else {
        return Err(ILL_FORMED);
    };
    let patterns = Patterns::read(*patterns, path.len(), meter)?;
    let path = meter.keep_text(path)?;
    path.make_ascii_lowercase();
    let has_wildcard = path.contains(WILDCARDS);
    // The empty name at the end lets `folder/*` cover the folder itself.
    let names: Vec<&str> = path
        .split(['/', '\\'])
        .filter(|name| !["", "."].contains(name))
        .chain([""])
        .collect();

    // For each name in the path, whether a match of some pattern ends there.
    let ends = |patterns: &[&str], may_expand: bool| {
        let mut ends = vec![false; names.len()];
        for pattern in patterns {
            let pattern = pattern.to_ascii_lowercase();
            if !may_expand
                && !path.contains(
                    pattern
                        .split(['/', '*'])
                        .find(|part| !part.is_empty())
                        .unwrap_or_default(),
                )
            {
                continue;
            }
            let parts: Vec<&str> = pattern.split('/').filter(|part| !part.is_empty()).collect();
            meter.charge(names.len().saturating_mul(parts.len()))?;
            let runs = names.windows(parts.len().max(1));
            for (run, end) in runs.zip(ends.iter_mut().skip(parts.len().saturating_sub(1))) {
                *end |= !parts.is_empty()
                    && run
                        .iter()
                        .zip(&parts)
                        .enumerate()
                        .all(|(at, (name, part))| {
                            fits(part, name)
                                || (may_expand
                                    && (at > 0 || name.starts_with('.'))
                                    && could_become(name, part))
                        });
            }
        }
        Ok(ends)
    };
    let (included, excepted) = (
        ends(&patterns.included, has_wildcard)?,
        ends(&patterns.excepted, false)?,
    );
    Ok(Val::Bool(
        included
            .into_iter()
            .zip(excepted)
            .any(|(included, excepted)| included && !excepted),
    ))
}

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// Whether a shell could expand `name`, such as `.en?`, to `part`.
fn could_become(name: &str, part: &str) -> bool {
    match name.split_once(['?', '[', '{']) {
        Some((start, _)) => fits(&format!("{start}*"), part),
        None => fits(name, part),
    }
}
