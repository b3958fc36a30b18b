//! A ledger's tip, key, seals and bookmarks. They are rows of `vsl.snapshots`, which every writer may
//! already change, under names that no ledger can have.

use vsl_ledger::store::Sidecar;

use crate::fault::DbError;

/// `substr` fetches only the start of a long snapshot.
pub(crate) const LOAD: &str =
    "SELECT substr(snapshot, 1, 512) FROM vsl.snapshots WHERE ledger = $1";

pub(crate) fn row_of(ledger: &str, sidecar: Sidecar) -> String {
    match sidecar {
        Sidecar::Tip => format!("{ledger} tip"),
        Sidecar::Key => format!("{ledger} key"),
        Sidecar::Snapshot => ledger.to_owned(),
    }
}

pub(crate) fn bookmark_row(ledger: &str, name: &str) -> String {
    format!("{ledger} cursor-{name}")
}

/// A seal's row is this, and how many entries it stands for.
pub(crate) fn seals_of(ledger: &str) -> String {
    format!("{ledger} seal ")
}

pub(crate) fn seal_row(ledger: &str, entries: u64) -> String {
    format!("{}{entries}", seals_of(ledger))
}

/// Treats a forbidden row as absent, so that a role that may read only the entries can verify them.
pub(crate) fn if_permitted(
    loaded: Result<Option<Vec<u8>>, DbError>,
) -> Result<Option<Vec<u8>>, DbError> {
    match loaded {
        Err(error) if error.is_denied() => Ok(None),
        other => other,
    }
}
