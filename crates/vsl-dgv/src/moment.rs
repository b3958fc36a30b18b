//! Times, as evidence and registries give them.

use std::time::Duration;

use vsl_governor::Timestamp;

/// How long evidence backs a badge.
pub(crate) const VALIDITY: Duration = Duration::from_hours(365 * 24);

/// Reads the value of the key `name`. A date alone stands for its first moment in UTC.
pub(crate) fn parse(name: &str, text: &str) -> Result<Timestamp, String> {
    let time = text
        .parse()
        .or_else(|_| format!("{text}T00:00:00Z").parse());
    // A timestamp also parses from a count of seconds, which DGV does not allow.
    time.ok()
        .filter(|_| !text.ends_with("epoch"))
        .ok_or_else(|| format!("`{name}` is {text:?}, not a time such as 2027-01-31T12:00:00Z"))
}
