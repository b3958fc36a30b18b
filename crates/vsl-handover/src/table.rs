//! The rows that handovers keep on the ledger.
//!
//! | Key | Value |
//! |---|---|
//! | `agent[name]` | an [`Agent`](crate::Agent) |
//! | `seen[digest of the signing bytes]` | for ever, against replays: a [`Numbered`] if it was delivered |
//! | `head` | the last delivery's [`Numbered`] |
//! | `message[hash]` | an [`Anchor`](crate::anchor::Anchor) |
//! | `inbox[receiver][number]` | the hash |
//! | `claim[...]` | what delivered messages assert; see [`conflicts`](crate::conflicts) |
//! | `revocable[hash]` | the keys of the rows that go with the message, one to a line |
//! | `said[hash]`, `revoked[sender][hash]` | see [`revoked`](crate::revoked) |
//! | `share[sender]` | see [`share`](crate::share) |
//!
//! Strict mode lets no bracket or line break into a value, so no part of a key can pass for two.
//! [`erased`](crate::erased) says what an erasure leaves of each row.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use vsl_governor::extension::Hearing;

pub(crate) const HEAD: &str = "head";

/// The table, or the part of it that a desk has recalled.
pub(crate) trait Table {
    fn row(&self, key: &str) -> Option<&str>;

    fn read<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.row(key)?).ok()
    }
}

/// A delivery's number, and its message's hash.
pub(crate) type Numbered = (u64, String);

pub(crate) fn key(kind: &str, parts: &[&str]) -> String {
    let parts = parts.iter().flat_map(|part| ["[", part, "]"]);
    [kind].into_iter().chain(parts).collect()
}

/// The reverse of [`key`], without the kind.
pub(crate) fn parts(key: &str) -> impl Iterator<Item = &str> {
    let parts = key.split('[').skip(1);
    parts.map(|part| part.strip_suffix(']').unwrap_or(part))
}

/// A short digest of `parts`, for uses where a chance collision does no harm.
pub(crate) fn mark(parts: &[&str]) -> String {
    let digest = vsl_cstl::digest(key("", parts));
    digest.chars().rev().take(16).collect()
}

/// A number that sorts as text.
pub(crate) fn padded(number: u64) -> String {
    format!("{number:016x}")
}

impl Table for Hearing<'_> {
    fn row(&self, key: &str) -> Option<&str> {
        self.get(key)
    }
}

impl Table for BTreeMap<String, String> {
    fn row(&self, key: &str) -> Option<&str> {
        self.get(key).map(String::as_str)
    }
}
