//! The standard library's locks, without poisoning.
//!
//! They keep no table for the whole process, as `parking_lot` does, so a governor that is built
//! after a `fork` inherits nothing from its parent's threads. Panics are caught before they can
//! leave what a lock guards half changed.

use std::sync::{LockResult, PoisonError};

pub(crate) trait Unpoisoned<T> {
    fn unpoisoned(self) -> T;
}

impl<T> Unpoisoned<T> for LockResult<T> {
    fn unpoisoned(self) -> T {
        self.unwrap_or_else(PoisonError::into_inner)
    }
}
