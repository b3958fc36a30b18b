//! What the governor must know in order to erase, expire and archive, and to audit those.

mod carry;
mod check;
mod chores;
mod rows;
mod select;

pub use self::carry::Carried;
pub use self::check::ValuesCheck;
pub use self::chores::{Chores, OldEntries, Wish, expire, repair_values};
pub use self::select::{Known, Selector};
