//! What was said, which lies beside the chain so that it can be erased.
//!
//! A record's values come in two parts. Each is the text `["SALT",VALUES]`, and the record holds
//! only its SHA-256. The salt goes with the text, so once that is destroyed nothing is left to
//! test a guess against.

mod removal;
mod split;

pub use self::removal::Removal;
pub use self::split::{Shape, Spelt, Split};
pub use crate::parts::{Commitments, Doomed, Opened, Parts, Ranges, Values, value_lines};
