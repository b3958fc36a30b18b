//! An extension's table, as the extension reads it.

use std::iter;

use vsl_limits::Timestamp;

use super::erasing::{Erasing, twin_of};
use crate::model::Key;
use crate::state::{ByTwin, RowTable, State};

/// The rows that an extension keeps. Those of an erased record stand as [`Erasing`] left them.
#[derive(Debug)]
pub struct Table<'a> {
    rows: Option<&'a RowTable>,
    now: Timestamp,
    /// The store's key, if every erased word stands under it, and the twins that the table lacks.
    keyed: Option<(&'a Key, ByTwin)>,
}

/// A row that was found by the key which it has, or would have, once erased.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Twinned<'a> {
    /// That key.
    pub twin: &'a str,
    /// The key that it has now.
    pub key: &'a str,
    /// The value that it has now.
    pub value: &'a str,
}

impl<'a> Table<'a> {
    /// That of the extension `name`, whose rows `erase` respells.
    #[doc(hidden)]
    pub fn of(
        (state, now): (&'a State, Timestamp),
        name: &str,
        key: Option<&'a Key>,
        erase: &dyn Fn(&mut Erasing<'_>),
    ) -> Self {
        let rows = state.table(name);
        let keyed = || {
            let (rows, key) = (rows.filter(|it| !it.erased_under().is_empty())?, key?);
            let check = Some(key.check_value()).filter(|it| rows.erased_under() == [*it])?;
            let lacking = rows.lacking_twins(check, |it| Erasing::twins(it, key, erase))?;
            Some((key, lacking))
        };
        let keyed = keyed();
        Self { rows, now, keyed }
    }

    /// The value of a row.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.rows?.get(key, self.now)
    }

    /// The bytes of a row's key and value when it was set. An erasure does not change them.
    pub fn size_of(&self, key: &str) -> Option<usize> {
        self.rows?.size_of(key, self.now)
    }

    /// The rows whose keys start with `prefix`, in order.
    pub fn with_prefix(&self, prefix: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let rows = self.rows.map(|rows| rows.with_prefix(prefix, self.now));
        rows.into_iter().flatten()
    }

    /// How many more rows it can take, and how many more bytes of keys and values.
    pub fn room(&self) -> (usize, usize) {
        self.rows.unwrap_or(&RowTable::default()).room()
    }

    /// Whether some words stand only as their twins, so that a search in clear may miss a row.
    pub fn has_erased_words(&self) -> bool {
        self.rows.is_some_and(|it| !it.erased_under().is_empty())
    }

    /// What [`Erasing::twin`] gives for `word`. It is `None` until the table
    /// [has erased words](Self::has_erased_words), and after that if the store's key is not here or
    /// has been replaced: any word may then be an erased one, so allow nothing that depends on it.
    pub fn twin(&self, word: &str) -> Option<String> {
        self.keyed.as_ref().map(|(key, _)| twin_of(word, key))
    }

    /// The rows, erased or not, whose keys start with `prefix` once erased, in that order. Use a
    /// prefix that no key in clear has, and only while [`twin`](Self::twin) answers.
    pub fn with_twin_prefix<'t>(
        &'t self,
        prefix: &str,
    ) -> impl Iterator<Item = Twinned<'t>> + use<'t> {
        let in_clear = |index: Option<&'t ByTwin>| {
            let (prefix, start) = (prefix.to_owned(), prefix.to_owned());
            (index.map(|it| it.range(start..)).into_iter().flatten())
                .take_while(move |(twin, _)| twin.starts_with(&prefix))
                .filter_map(move |(twin, id)| {
                    let (key, value) = self.rows?.by_id(*id, self.now)?;
                    Some(Twinned { twin, key, value })
                })
        };
        let erased = self.rows.map(|rows| rows.with_prefix(prefix, self.now));
        let erased = erased.into_iter().flatten().map(|(key, value)| Twinned {
            twin: key,
            key,
            value,
        });
        let recorded = in_clear(self.rows.map(RowTable::by_twin));
        let lacking = in_clear(self.keyed.as_ref().map(|(_, lacking)| lacking));
        merged(erased, merged(recorded, lacking))
    }
}

fn merged<'a>(
    one: impl Iterator<Item = Twinned<'a>>,
    other: impl Iterator<Item = Twinned<'a>>,
) -> impl Iterator<Item = Twinned<'a>> {
    let (mut one, mut other) = (one.peekable(), other.peekable());
    iter::from_fn(move || {
        let is_first = |it: &Twinned<'_>| other.peek().is_none_or(|next| it.twin <= next.twin);
        one.next_if(is_first).or_else(|| other.next())
    })
}
