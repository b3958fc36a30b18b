//! Some entries of a ledger, within its Merkle tree.

use crate::{Digest, Entry};

/// All of a ledger's entries in order, most of them only under the root of a subtree.
#[derive(Debug)]
pub struct Excerpt {
    /// The hash of entry 0.
    pub origin: Digest,
    /// They start at sequence 0.
    pub parts: Vec<Part>,
    /// The peaks that the parts must add up to, as they were when the entries were verified.
    pub peaks: Vec<Digest>,
}

/// One entry, or many.
#[derive(Debug)]
pub enum Part {
    /// One, without any values that an order has erased.
    Entry(Box<Entry>),
    /// Two to the power of `height`.
    Subtree {
        /// It is 0 for one entry.
        height: u32,
        /// Their root.
        root: Digest,
    },
}
