//! Writes a map as a list of pairs, since a JSON key can only be a string. For `#[serde(with)]`.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Writes the pairs.
pub fn serialize<S: Serializer>(
    map: impl IntoIterator<Item: Serialize>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(map)
}

/// Reads them.
pub fn deserialize<'de, M, D: Deserializer<'de>>(deserializer: D) -> Result<M, D::Error>
where
    M: IntoIterator<Item: Deserialize<'de>> + FromIterator<M::Item>,
{
    Vec::deserialize(deserializer).map(M::from_iter)
}
