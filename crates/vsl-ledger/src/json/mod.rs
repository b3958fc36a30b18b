//! JSON as a ledger needs it.
//!
//! A general JSON library loses what a ledger must keep: it rounds long numbers, takes the last
//! of two equal keys, and refuses the `NaN` and lone surrogates that Python writes. [`Value`]
//! holds input exactly and refuses what is ambiguous. [`Raw`] reads what is already on record.

mod lexer;
mod number;
pub mod pairs;
mod parse;
mod raw;
pub(crate) mod spell;
mod value;

pub use number::Number;
pub use raw::Raw;
pub use value::{Map, Value};

use crate::Error;
pub use crate::error::JsonError;

/// Most records fit, and the allocator is still quick at this size.
pub(crate) const USUAL_BYTES: usize = 1000;

/// `value` as it reads back from an entry: compact and ASCII, with sorted keys.
pub fn spelling(value: &impl serde::Serialize) -> Result<String, Error> {
    spelling_at(0, value, None)
}

/// [`spelling`], for a value that will lie `depth` levels inside a payload. It fails early if escapes
/// make it longer than `max_bytes`.
pub(crate) fn spelling_at(
    depth: usize,
    value: &impl serde::Serialize,
    max_bytes: Option<usize>,
) -> Result<String, Error> {
    let invalid = |error: &dyn std::error::Error| Error::InvalidEntry(error.to_string());
    let mut json = Vec::with_capacity(USUAL_BYTES);
    serde_json::to_writer(&mut json, value).map_err(|it| invalid(&it))?;
    let json = str::from_utf8(&json).map_err(|it| invalid(&it))?;
    let mut speller = spell::Speller::with_room(json.len(), max_bytes);
    let spelt = speller.spell_new(json, depth);
    spelt.map_err(|it| {
        if it.is_too_long() {
            Error::TooLong
        } else {
            invalid(&it)
        }
    })?;
    String::from_utf8(speller.into_bytes()).map_err(|it| invalid(&it))
}
