//! A view into JSON that is already on record.

use std::borrow::Cow;
use std::fmt;

use super::lexer::plain_prefix;
use super::spell::code_points;

/// One value inside an entry, read in place.
///
/// It is text in the ledger's hashed spelling, so equal values have equal text. It may hold
/// anything that Python's `json` writes, `NaN` and lone surrogates included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Raw<'a>(&'a str);

impl<'a> Raw<'a> {
    pub(crate) const NULL: Raw<'static> = Raw("null");

    /// `spelt` must be JSON with no spacing. Anything else reads wrongly.
    #[doc(hidden)]
    pub fn new(spelt: &'a str) -> Self {
        Self(spelt)
    }

    /// The value's JSON text: compact, ASCII, with sorted keys.
    pub fn json(self) -> &'a str {
        self.0
    }

    /// The member named `key`, if this is an object that has one.
    pub fn get(self, key: &str) -> Option<Self> {
        self.members()
            .find(|(name, _)| name == key)
            .map(|(_, value)| value)
    }

    /// An object's members in the order of their keys; nothing for any other value.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        self.raw_members()
            .map_while(|(key, value)| Some((Self(key).as_str()?, value)))
    }

    /// As [`members`](Self::members), with each key as it is spelt, less its quotes.
    pub(crate) fn spelt_members(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.raw_members()
            .filter_map(|(key, value)| Some((key.strip_prefix('"')?.strip_suffix('"')?, value)))
    }

    fn raw_members(self) -> impl Iterator<Item = (&'a str, Self)> {
        let mut rest = self.0.strip_prefix('{').unwrap_or_default();
        std::iter::from_fn(move || {
            let (key, after) = rest.split_at_checked(value_length(rest.as_bytes()))?;
            let after = after.strip_prefix(':')?;
            let (value, after) = after.split_at_checked(value_length(after.as_bytes()))?;
            rest = after.get(1..)?;
            Some((key, Self(value)))
        })
    }

    /// A list's items; nothing for any other value.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let mut rest = self.0.strip_prefix('[').unwrap_or_default();
        std::iter::from_fn(move || {
            let (item, after) = rest.split_at_checked(value_length(rest.as_bytes()))?;
            rest = after.get(1..)?;
            (!item.is_empty()).then_some(Self(item))
        })
    }

    pub(crate) fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    /// The text, if this is a string. A lone surrogate reads as U+FFFD.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        let inner = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if plain_prefix(inner.as_bytes()) == inner.len() {
            return Some(inner.into());
        }
        let lossy = |point| char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER);
        Some(code_points(self.0).map(lossy).collect())
    }

    /// The truth value, if this is a boolean.
    pub fn as_bool(self) -> Option<bool> {
        self.0.parse().ok()
    }

    /// The nearest float, if this is a number.
    pub(crate) fn as_f64(self) -> Option<f64> {
        self.0.parse().ok()
    }

    /// Whether this is an object.
    pub(crate) fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    /// A string's text, and any other value's JSON: vsl-core does not check the types of ids.
    pub(crate) fn text(self) -> Cow<'a, str> {
        self.as_str().unwrap_or(self.0.into())
    }

    pub(crate) fn non_null(self) -> Option<Self> {
        (self != Raw::NULL).then_some(self)
    }

    /// Python's truthiness, by which vsl-core reads the drift flag.
    pub(crate) fn is_truthy(self) -> bool {
        !matches!(
            self.0,
            "false" | "null" | "0" | "0.0" | "-0.0" | "\"\"" | "[]" | "{}"
        )
    }
}

impl fmt::Display for Raw<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// The length of the value or key that `spelt` starts with.
fn value_length(spelt: &[u8]) -> usize {
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(byte) = spelt.get(at) {
        match byte {
            b'"' => at = string_end(spelt, at),
            b'{' | b'[' => depth += 1,
            b'}' | b']' | b',' | b':' if depth == 0 => break,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    at
}

/// The index of the quote that closes the string which opens at `start`.
#[inline]
pub(super) fn string_end(spelt: &[u8], start: usize) -> usize {
    let each = |byte| u64::from_le_bytes([byte; 8]);
    let mut at = start + 1;
    loop {
        let rest = spelt.get(at..).unwrap_or_default();
        if let Some(word) = rest.first_chunk().copied().map(u64::from_le_bytes) {
            // Sets the top bit of each such byte. It may also set it in others, which are passed below.
            let is = |byte| (word ^ each(byte)).wrapping_sub(each(1));
            let marks = (is(b'"') | is(b'\\')) & each(0x80);
            at += marks.trailing_zeros() as usize / 8;
            if marks == 0 {
                continue;
            }
        }
        match spelt.get(at) {
            Some(b'"') | None => return at,
            Some(b'\\') => at += 2,
            Some(_) => at += 1,
        }
    }
}
