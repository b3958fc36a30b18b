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

/// `value` as it reads back from an entry: compact and ASCII, with sorted keys.
pub fn spelling(value: &impl serde::Serialize) -> Result<String, Error> {
    spelling_within(value, None)
}

/// [`spelling`], which fails early if escapes make it longer than `max_bytes`.
pub(crate) fn spelling_within(
    value: &impl serde::Serialize,
    max_bytes: Option<usize>,
) -> Result<String, Error> {
    let json =
        serde_json::to_string(value).map_err(|error| Error::InvalidEntry(error.to_string()))?;
    match spell::Speller::with_max_bytes(max_bytes).spell_new(&json) {
        Ok(spelt) => Ok(spelt.to_owned()),
        Err(error) if error.is_too_long() => Err(Error::TooLong),
        Err(error) => Err(Error::InvalidEntry(error.to_string())),
    }
}
