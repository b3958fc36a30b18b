//! The state at a known entry, saved so that opening a long ledger need not fold all of it.

use vsl_judge::state::State;
use vsl_ledger::{Cursor, Digest};

/// Change the number whenever the state, or the fold that makes it, changes.
const HEADER: &str = "vsl-snapshot 2";

/// A header line with a checksum, then JSON.
pub(crate) fn encode(cursor: Cursor, state: &State) -> Option<Vec<u8>> {
    let body = serde_json::to_string(&(cursor, state)).ok()?;
    Some(format!("{HEADER} {}\n{body}", Digest::of(&body)).into_bytes())
}

/// `None` for a snapshot that is damaged or of another version. It is only a cache.
pub(crate) fn decode(snapshot: &[u8]) -> Option<(Cursor, State)> {
    let (header, body) = str::from_utf8(snapshot).ok()?.split_once('\n')?;
    if header != format!("{HEADER} {}", Digest::of(body)) {
        return None;
    }
    serde_json::from_str(body).ok()
}
