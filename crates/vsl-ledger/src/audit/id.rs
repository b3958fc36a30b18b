//! Ids as map keys.

use std::fmt;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::json::Raw;

/// An entry or decision id. An audit holds millions, and nearly all are UUIDs, which need no
/// allocation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(super) enum Id {
    Uuid(Uuid),
    /// The id's JSON.
    Other(Box<str>),
}

impl Id {
    pub(super) fn of_text(text: &str) -> Self {
        let mut json = Vec::new();
        crate::json::spell::write_string(&mut json, text);
        Self::of(Raw::new(&String::from_utf8_lossy(&json)))
    }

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

/// In a seal, a UUID is itself and any other id is its JSON.
impl From<String> for Id {
    fn from(text: String) -> Self {
        let is_uuid = text.len() == uuid::fmt::Hyphenated::LENGTH;
        (text.parse().ok().filter(|_| is_uuid)).map_or_else(|| Self::Other(text.into()), Self::Uuid)
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        match id {
            Id::Uuid(uuid) => uuid.to_string(),
            Id::Other(json) => json.into(),
        }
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
