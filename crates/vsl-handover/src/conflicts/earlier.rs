//! The claims of delivered messages, whether or not those have been erased.
//!
//! Once any has been, all are searched by their twins, so that a cycle can run through both kinds.

use std::borrow::Cow;

use vsl_governor::extension::Table;

use super::{CLAIM, SINGLE_VALUED};
use crate::table::{key, padded, parts};

/// Starts the key of an erased claim.
const BLIND: &str = "blind";

#[derive(Clone, Copy)]
pub(super) struct Earlier<'a> {
    table: &'a Table<'a>,
    is_by_twins: bool,
}

/// A row.
pub(super) struct Claim<'a> {
    /// Its key, with its words as [`Earlier::spell`] gives them.
    pub(super) spelt: &'a str,
    /// Its key in clear, unless it is erased.
    pub(super) clear: Option<&'a str>,
    pub(super) hash: &'a str,
}

impl<'a> Earlier<'a> {
    pub(super) fn of(table: &'a Table<'a>) -> Self {
        let is_by_twins = table.twin("").is_some();
        Self { table, is_by_twins }
    }

    /// Whether the search can find every claim.
    pub(super) fn is_whole(self) -> bool {
        self.is_by_twins || !self.table.has_erased_words()
    }

    pub(super) fn spell(self, word: &str) -> Cow<'_, str> {
        self.table.twin(word).map_or(word.into(), Cow::Owned)
    }

    /// The start of a key that has these `parts`, which have been spelt.
    pub(super) fn prefix(self, parts: &[&str]) -> String {
        key(if self.is_by_twins { BLIND } else { CLAIM }, parts)
    }

    /// The claims under a [`prefix`](Self::prefix), in the order of their keys in clear as far as
    /// their words agree.
    pub(super) fn under(self, prefix: &str) -> Box<dyn Iterator<Item = Claim<'a>> + 'a> {
        let claim = |spelt, key: &'a str, hash| Claim {
            spelt,
            clear: key.starts_with(CLAIM).then_some(key),
            hash,
        };
        if self.is_by_twins {
            let rows = self.table.with_twin_prefix(prefix);
            Box::new(rows.map(move |it| claim(it.twin, it.key, it.value)))
        } else {
            let rows = self.table.with_prefix(prefix);
            Box::new(rows.map(move |(key, hash)| claim(key, key, hash)))
        }
    }
}

/// What the key of a claim becomes once erased; `None` for any other row. A fact's gains the `place`
/// of its row, since the first of a message's objects is the one that stands.
pub(crate) fn blind_key(row: &str, place: usize, twin: impl Fn(&str) -> String) -> Option<String> {
    let parts: Vec<_> = parts(row.strip_prefix(CLAIM)?).collect();
    Some(match *parts.as_slice() {
        [predicate, subject, number, object] if SINGLE_VALUED.contains(&predicate) => {
            let place = padded(place as u64);
            key(
                BLIND,
                &[predicate, &twin(subject), number, &place, &twin(object)],
            )
        }
        [kind, subject, object, ref rest @ ..] => {
            key(&key(BLIND, &[kind, &twin(subject), &twin(object)]), rest)
        }
        _ => return None,
    })
}
