//! What an erasure leaves of an extension's rows.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::model::Key;
use crate::rules::{RowChange, RowChanges};
use crate::said::Blind as _;

/// The rows that one ruling sets, for its extension to take users' words out of.
#[derive(Debug)]
pub struct Erasing<'a> {
    rows: &'a mut [RowChange],
    key: &'a Key,
    is_keyed: Cell<bool>,
}

impl Erasing<'_> {
    /// The rows' keys and values, in the order in which they were set. A value that moves from a
    /// row which the ruling removes is not among them: it goes with the record that first set it.
    pub fn rows(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let set = self.rows.iter().filter(|it| it.sets());
        set.filter_map(|it| Some((it.key.as_deref()?, it.value.as_deref())))
    }

    /// A digest of `word` under the store's key, in 32 hex digits.
    pub fn twin(&self, word: &str) -> String {
        self.is_keyed.set(true);
        twin_of(word, self.key)
    }

    /// Gives the [`rows`](Self::rows) these keys and values, in order.
    pub fn replace(&mut self, rows: impl IntoIterator<Item = (String, Option<String>)>) {
        let set = (self.rows.iter_mut()).filter(|it| it.sets() && it.key.is_some());
        for (row, (key, value)) in set.zip(rows) {
            row.key = Some(key);
            row.value = row.value.as_ref().map(|_| value.unwrap_or_default());
        }
    }

    /// `None` if `erase` panics. To erase the rows then leaves a hole, and the table denies.
    pub(crate) fn twins(
        clear: &[RowChange],
        key: &Key,
        erase: &dyn Fn(&mut Erasing<'_>),
    ) -> Option<RowChanges> {
        let mut rows = clear.to_vec();
        let mut erasing = Erasing {
            rows: &mut rows,
            key,
            is_keyed: Cell::new(false),
        };
        catch_unwind(AssertUnwindSafe(|| erase(&mut erasing))).ok()?;
        let size = |it: &RowChange| it.key.iter().chain(&it.value).map(String::len).sum();
        Some(RowChanges {
            key: erasing.is_keyed.get().then(|| key.check_value()),
            rows,
            sizes: clear.iter().map(size).collect(),
        })
    }
}

pub(super) fn twin_of(word: &str, key: &Key) -> String {
    word.to_owned().blind(key).unwrap_or_default()
}
