//! The keys under which agents and clusters are recorded.

use std::fmt;

use sha2::{Digest, Sha256};

use crate::InvalidConstruct;
use crate::error::not_blank;

/// Names one governed system, across restarts and re-enablements.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct IdentityKey(String);

impl IdentityKey {
    /// Refuses a blank key.
    pub fn new(value: impl Into<String>) -> Result<Self, InvalidConstruct> {
        not_blank("an identity key", value).map(Self)
    }

    /// The key as it is recorded.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for IdentityKey {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for IdentityKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Names a group of identities, as vsl-core does.
///
/// The text is a label for records, and no proof of membership: members are joined with `|`
/// unescaped, so `["a|b", "c"]` and `["a", "b|c"]` get the same one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClusterKey(String);

impl ClusterKey {
    /// `cluster-` and 16 hex digits of the SHA-256 of the sorted members. Repeats count.
    pub fn derive(members: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let members: Vec<_> = members.into_iter().collect();
        let mut sorted: Vec<&str> = members.iter().map(AsRef::as_ref).collect();
        sorted.sort_unstable();
        Self(format!("cluster-{:.16}", joined_digest(&sorted)))
    }

    /// The key as it is recorded.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ClusterKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// vsl-core's digest of a list of texts: lowercase hex SHA-256 of them joined with `|`.
pub(crate) fn joined_digest(parts: &[&str]) -> String {
    let digest = Sha256::digest(parts.join("|"));
    digest
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect::<Vec<_>>()
        .concat()
}
