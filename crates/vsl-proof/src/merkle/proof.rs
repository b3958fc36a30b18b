//! Inclusion and consistency proofs, verified as in RFC 9162, sections 2.1.3 and 2.1.4.

use serde::Serialize;

use super::Hash;

/// A tree's size and root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Head {
    /// How many leaves it has.
    pub size: u64,
    /// The hash of the whole tree.
    pub root: Hash,
}

/// Shows that a tree has a certain leaf in a certain place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InclusionProof {
    /// The leaf's place, from 0.
    pub index: u64,
    /// The siblings, from the leaf upward.
    pub hashes: Vec<Hash>,
}

impl InclusionProof {
    /// Whether the tree with `head` has `leaf` at this proof's index.
    #[must_use]
    pub fn verify(&self, leaf: Hash, head: Head) -> bool {
        self.index < head.size
            && climb(leaf, self.index, head.size - 1, &self.hashes)
                .is_some_and(|roots| roots.whole == head.root)
    }
}

/// Shows that one tree's leaves are the first leaves of another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConsistencyProof {
    /// The hashes, in the order of RFC 6962.
    pub hashes: Vec<Hash>,
}

impl ConsistencyProof {
    /// Whether `new` extends or equals `old`. An empty `old` proves nothing, and is refused.
    #[must_use]
    pub fn verify(&self, old: Head, new: Head) -> bool {
        if old.size == 0 || old.size > new.size {
            return false;
        }
        if old.size == new.size {
            return self.hashes.is_empty() && old.root == new.root;
        }
        // The climb starts at the last perfect subtree of `old`. If that is all of it, the proof
        // leaves it out.
        let (start, siblings) = match self.hashes.as_slice() {
            siblings if old.size.is_power_of_two() => (old.root, siblings),
            [start, siblings @ ..] => (*start, siblings),
            [] => return false,
        };
        let level = old.size.trailing_zeros();
        let (index, last) = ((old.size - 1) >> level, (new.size - 1) >> level);
        climb(start, index, last, siblings)
            .is_some_and(|roots| roots.prefix == old.root && roots.whole == new.root)
    }
}

struct Roots {
    /// Of the leaves up to the end of the node at which the climb started.
    prefix: Hash,
    whole: Hash,
}

/// Climbs from the node at `index` of a level that ends at `last`. `None` unless the siblings
/// reach the root exactly.
fn climb(start: Hash, mut index: u64, mut last: u64, siblings: &[Hash]) -> Option<Roots> {
    let (mut prefix, mut whole) = (start, start);
    let mut siblings = siblings.iter().copied();
    while last > 0 {
        if index % 2 == 1 {
            let left = siblings.next()?;
            (prefix, whole) = (Hash::node(left, prefix), Hash::node(left, whole));
        } else if index < last {
            whole = Hash::node(whole, siblings.next()?);
        }
        (index, last) = (index / 2, last / 2);
    }
    siblings.next().is_none().then_some(Roots { prefix, whole })
}
