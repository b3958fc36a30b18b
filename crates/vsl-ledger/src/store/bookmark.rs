//! Where a reader that outlives its process notes how far it has got.

use std::fmt;

use super::{Durability, StoreError};

/// A few bytes beside a ledger, which one holder at a time may change; see
/// [`Store::bookmark`](super::Store::bookmark).
///
/// A holder holds up no writer of the ledger, and lets go when it drops this or dies.
pub trait Bookmark: Send + fmt::Debug {
    /// Whether anything was ever saved. Anyone may ask.
    fn is_saved(&mut self) -> Result<bool, StoreError>;

    /// Becomes the holder, unless there is one in any thread or process. It never waits.
    fn try_hold(&mut self) -> Result<bool, StoreError>;

    /// For the holder: what was last saved, or nothing. A power cut may have damaged it.
    fn load(&mut self) -> Result<Vec<u8>, StoreError>;

    /// For the holder: replaces that with one line of at most 1,000 bytes.
    fn save(&mut self, line: &[u8], durability: Durability) -> Result<(), StoreError>;
}
