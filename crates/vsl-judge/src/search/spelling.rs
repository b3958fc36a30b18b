//! Undoes what makes one text look like another: JSON's escapes, and the case of letters.

use std::iter;
use std::ops::Range;

/// A character, and the bytes that it was made from.
pub(super) type Sourced = (char, Range<usize>);

const DOT_ABOVE: char = '\u{307}';

/// `text` with one layer of JSON's escapes undone. A backslash that starts no escape stays.
///
/// One at the very end is dropped. Inside a record it would escape the string's closing quote, and
/// a string must not read differently there than alone.
pub(super) fn unescaped(text: &str) -> impl Iterator<Item = Sourced> {
    let mut at = 0;
    iter::from_fn(move || {
        let rest = text.get(at..)?;
        let (character, length) = match rest.chars().next()? {
            '\\' if rest.len() == 1 => return None,
            '\\' => escape(rest).unwrap_or(('\\', 1)),
            plain => (plain, plain.len_utf8()),
        };
        at += length;
        Some((character, at - length..at))
    })
}

/// Visits `text` in one letter case.
///
/// The way through upper case joins `ß` with `ss`, `ς` with `σ` and `ı` with `i`. `İ` is `i` too.
pub(super) fn fold(text: &str, mut visit: impl FnMut(Sourced)) {
    let mut last = '\0';
    for (at, character) in text.char_indices() {
        let source = at..at + character.len_utf8();
        if character.is_ascii() {
            last = character.to_ascii_lowercase();
            visit((last, source));
            continue;
        }
        let upper = character.to_lowercase().flat_map(char::to_uppercase);
        for lower in upper.flat_map(char::to_lowercase) {
            if (last, lower) != ('i', DOT_ABOVE) {
                visit((lower, source.clone()));
            }
            last = lower;
        }
    }
}

pub(super) fn folded(text: &str) -> String {
    let mut lower = String::with_capacity(text.len());
    fold(text, |(character, _)| lower.push(character));
    lower
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &str) -> Option<(char, usize)> {
    let character = match text.as_bytes().get(1)? {
        same @ (b'"' | b'\\' | b'/') => char::from(*same),
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => {
            let units = iter::once(code_unit(text)?).chain(text.get(6..).and_then(code_unit));
            let character = char::decode_utf16(units).next()?;
            let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some((character, 6 * character.len_utf16()));
        }
    };
    Some((character, 2))
}

/// Reads the `\uXXXX` at the start of `text`.
fn code_unit(text: &str) -> Option<u16> {
    let digits = text.strip_prefix("\\u")?.get(..4)?;
    // The parser would take a sign.
    let is_hex = digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    u16::from_str_radix(digits, 16).ok().filter(|_| is_hex)
}
