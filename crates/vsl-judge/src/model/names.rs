//! The names of agents, runs, tools and people, and the texts that people give with an order.

use vsl_credentials::Found;

use super::error::Error;

/// Names that start with this belong to the governor.
pub const RESERVED: &str = "vsl:";

/// The longest agent, run, server or tool name, in bytes.
const MAX_NAME_BYTES: usize = 512;

/// The longest reason, root cause or proposal.
const MAX_TEXT_BYTES: usize = 64 << 10;

/// The identity on the denial of a line that names no agent.
pub(crate) const UNKNOWN_AGENT: &str = "vsl:unknown";

/// The run of an agent's actions that name none.
pub fn standing_run(agent: &str) -> String {
    format!("{RESERVED}standing:{agent}")
}

/// Refuses a blank, long or untidy name. Names are matched exactly, so one that only looks like
/// another would slip past its halt.
pub(crate) fn check_name(field: &str, name: &str) -> Result<(), String> {
    let fault = if name.trim().is_empty() {
        "is blank".to_owned()
    } else if name.len() > MAX_NAME_BYTES {
        format!("is longer than the limit of {MAX_NAME_BYTES} bytes")
    } else if name.trim() != name {
        "starts or ends with a space".to_owned()
    } else if name.chars().any(char::is_control) {
        "holds a control character".to_owned()
    } else {
        return Ok(());
    };
    Err(format!("`{field}` {fault}"))
}

/// Refuses a name that holds a credential. Names are matched exactly, so they cannot be masked.
pub(crate) fn check_no_credential(field: &str, name: &str) -> Result<(), String> {
    // An id such as `reset-password:8f3a` only looks like a name and its value.
    let is_no_id = name.contains([' ', '=', '"', '\''])
        || name.contains("://")
        || name.starts_with("password:");
    let is_meant = |found: &&Found| {
        let value = name.get(found.span.clone()).unwrap_or_default();
        let is_generated = [
            char::is_ascii_uppercase,
            char::is_ascii_lowercase,
            char::is_ascii_digit,
        ]
        .iter()
        .all(|is| value.chars().any(|c| is(&c)));
        found.is_certain() || is_no_id || is_generated
    };
    match vsl_credentials::find(name).iter().find(is_meant) {
        Some(found) => Err(format!(
            "`{field}` holds a credential ({}), and names go on record as they are",
            found.kind
        )),
        None => Ok(()),
    }
}

/// Checks a name that a user chose, which may not be one of the governor's.
pub(crate) fn check_own_name(field: &str, name: &str) -> Result<(), String> {
    if name.starts_with(RESERVED) {
        return Err(format!("`{field}` may not start with `{RESERVED}`"));
    }
    check_name(field, name)
}

/// Checks a name that a user chose and that goes on record as it is.
pub(crate) fn check_recorded_name(field: &str, name: &str) -> Result<(), Error> {
    check_own_name(field, name)
        .and_then(|()| check_no_credential(field, name))
        .map_err(Error::Refused)
}

pub(crate) fn check_text(field: &str, text: &str) -> Result<(), Error> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(Error::Refused(format!(
            "`{field}` is longer than the limit of {} KiB",
            MAX_TEXT_BYTES >> 10
        )));
    }
    Ok(())
}

/// `Dana`, `dana` and `d.a.n.a` are one person, so that respelling a name makes no quorum.
pub(crate) fn is_same_person(one: &str, other: &str) -> bool {
    let letters = |name: &str| {
        name.chars()
            .filter(|c| c.is_alphanumeric())
            .flat_map(char::to_lowercase)
            .collect::<String>()
    };
    letters(one) == letters(other)
}

/// The name of the extension that must judge `tool`.
pub(crate) fn owner_of(tool: &str) -> Option<&str> {
    Some(tool.strip_prefix(RESERVED)?.split_once('.')?.0)
}

/// The name under which the extension that owns `tool` objects.
pub(crate) fn rule_of(tool: &str) -> Option<String> {
    owner_of(tool).map(|name| format!("{RESERVED}{name}"))
}
