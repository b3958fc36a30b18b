//! The formats in which entries have been hashed.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The text over which an entry's hash was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Spelling {
    /// Twelve keys, as Python's `json` writes them. The only one that is written.
    #[default]
    Python,
    /// vsl-core's first format, without `caused_by`, `decision_id` and `schema_version`.
    NineKey,
    /// Twelve keys, as vsl-core's TypeScript port writes them.
    #[serde(rename = "typescript")]
    TypeScript,
}

impl fmt::Display for Spelling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Python => "the current format",
            Self::NineKey => "vsl-core's first, nine-key format",
            Self::TypeScript => "the TypeScript port's spelling",
        })
    }
}
