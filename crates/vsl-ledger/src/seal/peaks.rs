//! The Merkle tree of a ledger's entries, as RFC 6962 hashes it.

use crate::Digest;

/// The hash of a leaf that holds `data`.
pub fn leaf_hash(data: &[u8]) -> Digest {
    Digest::of_parts([&[0], data])
}

/// The hash of two subtrees.
pub fn node_hash(left: &[u8; 32], right: &[u8; 32]) -> Digest {
    Digest::of_parts([[1].as_slice(), left, right])
}

/// Adds the entry with `sequence` and `hash` to the `peaks` of those before it: the roots of
/// their perfect subtrees, the largest first. `completed` is given the height and the root of each
/// subtree that ends with it.
pub fn push_leaf(
    peaks: &mut Vec<Digest>,
    sequence: u64,
    hash: Digest,
    mut completed: impl FnMut(u32, Digest),
) {
    let mut right = leaf_hash(hash.as_bytes());
    for height in 1..=sequence.trailing_ones() {
        if let Some(left) = peaks.pop() {
            right = node_hash(left.as_bytes(), right.as_bytes());
            completed(height, right);
        }
    }
    peaks.push(right);
}
