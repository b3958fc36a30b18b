//! What JSON will take in memory as a tree, which can be a hundred times its length.

use axum::body::Bytes;
use axum::http::StatusCode;
use vsl_front::outcome;

use crate::http_error::HttpError;

/// The most that one body may weigh.
pub(crate) const MAX_WEIGHT: u64 = 64 << 20;

/// A map's first node has room for eleven members.
const OBJECT: u64 = 700;
const ITEM: u64 = 64;

/// Counts punctuation, and does not parse: a parser would stop counting at depths and numbers
/// that the governor's goes on past.
pub(crate) fn of(text: &[u8]) -> u64 {
    let (mut weight, mut is_quoted, mut bytes) = (0, false, text.iter());
    while let Some(byte) = bytes.next() {
        match (byte, is_quoted) {
            (b'"', _) => is_quoted = !is_quoted,
            (b'\\', true) => _ = bytes.next(),
            (b'{', false) => weight += OBJECT,
            (b'[' | b',' | b':', false) => weight += ITEM,
            _ => {}
        }
    }
    weight
}

/// The line and its weight. An outcome that is too heavy loses its result, so that it still counts.
pub(crate) fn within_limit(line: Bytes) -> (Bytes, u64) {
    let weight = of(&line);
    let lighter = (weight > MAX_WEIGHT).then(|| outcome::without_result(&line));
    match lighter.flatten().map(Bytes::from) {
        Some(line) => (line.clone(), of(&line)),
        None => (line, weight),
    }
}

pub(crate) fn require_within_limit(weight: u64) -> Result<(), HttpError> {
    if weight > MAX_WEIGHT {
        let why = format!(
            "the body holds so many values that they would pass the limit of {} MiB of memory",
            MAX_WEIGHT >> 20
        );
        return Err(HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, why));
    }
    Ok(())
}
