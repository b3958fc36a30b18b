//! What is kept of a request that is no action.

use serde::{Deserialize, Serialize};

use crate::mask::in_message;
use crate::model::{Action, check_name, check_no_credential, check_own_name};

/// How much of an unreadable line goes on record.
const EXCERPT_BYTES: usize = 512;
const MAX_REASON_CHARS: usize = 2000;
/// So many hexadecimal digits in a row may be the start of a one-use token.
const TOKEN_LIKE_DIGITS: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Malformed {
    pub(crate) why: String,
    pub(crate) agent: Option<String>,
    pub(crate) run: Option<String>,
    pub(crate) tool: Option<String>,
    pub(crate) bytes: u32,
    pub(crate) start: Option<String>,
    /// It tried to redeem a token.
    pub(crate) redeems: bool,
}

impl Malformed {
    pub(crate) fn of(action: &Action, why: String) -> Self {
        let unchecked = Self {
            why,
            agent: Some(action.agent.clone()),
            run: action.run.clone(),
            tool: Some(action.tool.clone()),
            bytes: 0,
            start: None,
            redeems: action.redeems.is_some(),
        };
        unchecked.checked()
    }

    pub(crate) fn quoting(self, line: &[u8]) -> Self {
        Self {
            bytes: u32::try_from(line.len()).unwrap_or(u32::MAX),
            start: Some(excerpt(line)),
            ..self
        }
    }

    /// Drops what may not go on record.
    pub(crate) fn checked(self) -> Self {
        let is_public = |name: &str| check_no_credential("", name).is_ok();
        let own = |name: Option<String>| {
            name.filter(|name| check_own_name("", name).is_ok() && is_public(name))
        };
        Self {
            why: in_message(&self.why)
                .chars()
                .take(MAX_REASON_CHARS)
                .collect(),
            agent: own(self.agent),
            run: own(self.run),
            tool: self
                .tool
                .filter(|tool| check_name("", tool).is_ok() && is_public(tool)),
            start: self.start.map(|start| excerpt(start.as_bytes())),
            ..self
        }
    }
}

/// The start of `line`, up to anything that may be a tool's arguments or result, a token or a
/// credential. Where a line cannot be read, nothing says which of its values are secret.
fn excerpt(line: &[u8]) -> String {
    // A credential that is cut short may no longer look like one.
    let text = String::from_utf8_lossy(line.get(..2 * EXCERPT_BYTES).unwrap_or(line));
    let token = (text.as_bytes().windows(TOKEN_LIKE_DIGITS))
        .position(|run| run.iter().all(u8::is_ascii_hexdigit));
    let nested = text.match_indices(['{', '[']).nth(1).map(|(at, _)| at);
    let credential = vsl_credentials::find(&text)
        .first()
        .map(|found| found.span.start);
    let is_gap = |c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c);
    let mut at = 0;
    let announced = text.split_inclusive(is_gap).find_map(|piece| {
        at += piece.len();
        let word = piece.trim_end_matches(is_gap);
        (["args", "context", "result"].contains(&word)
            || vsl_credentials::secret_name(word).is_some())
        .then_some(at)
    });
    let ends = [
        token,
        nested,
        credential,
        announced,
        text.find(['\\', '\0']),
    ];
    let end = ends.into_iter().flatten().fold(EXCERPT_BYTES, usize::min);
    text.split_at(text.floor_char_boundary(end)).0.to_owned()
}
