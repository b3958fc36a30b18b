//! What JSON will take in memory as a tree, which can be a hundred times its length.

use axum::http::StatusCode;
use vsl_governor::Value;

use crate::http_error::HttpError;

/// The most that one body may weigh.
pub(crate) const MAX_WEIGHT: u64 = 64 << 20;

const VALUE: u64 = 128;
/// A body that is no request is read into maps whose first node has room for eleven members.
const OBJECT: u64 = 700;

pub(crate) fn of(text: &[u8]) -> u64 {
    let (values, objects) = count(text);
    values * VALUE + objects * OBJECT
}

/// Nothing stays of a line that has too many values: it is denied, or is an outcome without its result.
pub(crate) fn of_request(line: &[u8]) -> u64 {
    match count(line) {
        (values, _) if values > Value::MAX_VALUES as u64 => 0,
        (values, _) => values * VALUE,
    }
}

/// The values in `text`, and the objects among them. It counts punctuation, and does not parse: a
/// parser would stop counting at depths and numbers that the governor's goes on past.
fn count(text: &[u8]) -> (u64, u64) {
    let (mut values, mut objects, mut is_quoted, mut last) = (0, 0, false, b',');
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' if is_quoted => _ = bytes.next(),
            _ if is_quoted => is_quoted = byte != b'"',
            _ if byte.is_ascii_whitespace() => {}
            _ => {
                let begins = matches!(last, b'[' | b'{' | b',') && !matches!(byte, b']' | b'}');
                values += u64::from(begins);
                objects += u64::from(byte == b'{');
                (is_quoted, last) = (byte == b'"', byte);
            }
        }
    }
    (values, objects)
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
