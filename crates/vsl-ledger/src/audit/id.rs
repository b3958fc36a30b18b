//! Ids as map keys.

use std::fmt;

use uuid::Uuid;

use crate::json::Raw;

/// An entry or decision id. An audit holds millions, and nearly all are UUIDs, which need no
/// allocation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Id {
    Uuid(Uuid),
    /// The id's JSON.
    Other(Box<str>),
}

impl Id {
    pub(super) fn of(id: Raw<'_>) -> Self {
        // Only the lower-case form with hyphens counts as a UUID, so that distinct ids stay
        // distinct.
        if let [b'"', text @ .., b'"'] = id.json().as_bytes()
            && text.len() == uuid::fmt::Hyphenated::LENGTH
            && !text
                .iter()
                .fold(false, |upper, byte| upper | byte.is_ascii_uppercase())
            && let Ok(uuid) = Uuid::try_parse_ascii(text)
        {
            return Self::Uuid(uuid);
        }
        Self::Other(id.json().into())
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Uuid(uuid) => uuid.fmt(f),
            Self::Other(json) => Raw::new(json).text().fmt(f),
        }
    }
}
