//! Entries that have left the live ledger, and the whole history that they make with it.
//!
//! An archive is a folder of pieces. Each is a stretch of the chain with its values beside it, and
//! is named `ORIGIN-FIRST-END-HASH.jsonl`: for the ledger, the sequences, and its last entry's hash.

mod folder;
mod history;
mod names;
mod pieces;

pub use self::folder::{Folder, Piece};
pub use self::history::Archived;
pub use self::pieces::Pieces;
