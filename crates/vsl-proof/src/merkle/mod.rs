//! The Merkle tree of RFC 6962, built in one pass.
//!
//! A ledger's leaves are its entries' hashes, each as 32 raw bytes.
//!
//! ```
//! use vsl_proof::merkle::{Hash, Tree};
//!
//! let mut tree = Tree::new();
//! tree.push(Hash::leaf(b"one"));
//! tree.push_watched(Hash::leaf(b"two"));
//! tree.push(Hash::leaf(b"three"));
//! let proofs = tree.inclusion_proofs();
//! assert!(proofs[0].verify(Hash::leaf(b"two"), tree.head()));
//! ```

mod hash;
mod proof;
mod tree;

pub use hash::{Hash, ParseHashError};
pub use proof::{ConsistencyProof, Head, InclusionProof};
pub use tree::Tree;
