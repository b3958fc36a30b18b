//! Builds the root and the proofs as leaves arrive.

use vsl_ledger::Digest;
use vsl_ledger::seal::Seal;

use super::{ConsistencyProof, Hash, Head, InclusionProof};

/// A growing tree that forgets its leaves. It keeps a logarithmic number of hashes for the root,
/// and as many for each watched leaf.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    size: u64,
    /// One perfect subtree for each set bit of the size, the largest first.
    peaks: Vec<Subtree>,
    watched: Vec<Watched>,
}

#[derive(Clone, Copy, Debug)]
struct Subtree {
    first_leaf: u64,
    root: Hash,
}

/// A leaf, and its proof as far as its peak.
#[derive(Clone, Debug)]
struct Watched {
    leaf: Hash,
    /// Above 0, `leaf` is the root of a subtree this high, which ends at the proof's index.
    height: u32,
    proof: InclusionProof,
}

impl Tree {
    /// A tree without leaves.
    pub fn new() -> Self {
        Self::default()
    }

    /// The tree of the entries that `seal` stands for.
    pub(crate) fn sealed(seal: &Seal) -> Self {
        let (mut tree, entries) = (Self::new(), seal.entries());
        let sizes = (0..u64::BITS).rev().map(|bit| 1 << bit);
        for (size, peak) in sizes.filter(|size| entries & size != 0).zip(seal.peaks()) {
            tree.peaks.push(Subtree {
                first_leaf: tree.size,
                root: Hash::of(*peak),
            });
            tree.size += size;
        }
        tree
    }

    /// Adds a leaf, given its [`Hash::leaf`].
    pub fn push(&mut self, leaf: Hash) {
        self.push_subtree(leaf, 0);
    }

    /// Adds two to the power of `height` leaves, given their root. The size must be a multiple of that.
    pub(crate) fn push_subtree(&mut self, root: Hash, height: u32) {
        let mut right = Subtree {
            first_leaf: self.size,
            root,
        };
        for _ in 0..self.size.unbounded_shr(height).trailing_ones() {
            if let Some(left) = self.peaks.pop() {
                right = join(left, right, &mut self.watched);
            }
        }
        self.peaks.push(right);
        self.size = self.size.saturating_add(1_u64.unbounded_shl(height));
    }

    pub(crate) fn has_peaks(&self, peaks: &[Digest]) -> bool {
        (self.peaks.iter().map(|it| it.root)).eq(peaks.iter().map(|it| Hash::of(*it)))
    }

    /// Adds a leaf, and keeps what its proofs will need.
    pub fn push_watched(&mut self, leaf: Hash) {
        let proof = InclusionProof {
            index: self.size,
            hashes: Vec::new(),
        };
        self.watched.push(Watched {
            leaf,
            height: 0,
            proof,
        });
        self.push(leaf);
    }

    /// Keeps what a [consistency proof](Self::consistency_proof) from the present size will need.
    pub(crate) fn watch_head(&mut self) {
        self.watched.extend(self.peaks.last().map(|peak| Watched {
            leaf: peak.root,
            height: self.size.trailing_zeros(),
            proof: InclusionProof {
                index: self.size - 1,
                hashes: Vec::new(),
            },
        }));
    }

    /// The size and the root so far.
    pub fn head(&self) -> Head {
        Head {
            size: self.size,
            root: self.join_peaks(&mut []),
        }
    }

    /// For each watched leaf, in order, the proof that it is under the present head.
    pub fn inclusion_proofs(&self) -> Vec<InclusionProof> {
        let mut watched = self.watched.clone();
        self.join_peaks(&mut watched);
        watched.into_iter().map(|each| each.proof).collect()
    }

    /// The proof that the present head extends the one that had `old_size` leaves. `None` unless
    /// the last of those was watched.
    pub fn consistency_proof(&self, old_size: u64) -> Option<ConsistencyProof> {
        let index = old_size.checked_sub(1)?;
        let last = self.watched.iter().find(|each| each.proof.index == index)?;
        if old_size == self.size {
            return Some(ConsistencyProof { hashes: Vec::new() });
        }
        let mut last = last.clone();
        self.join_peaks(std::slice::from_mut(&mut last));
        // It is that leaf's inclusion proof, with the part inside the old tree's last peak
        // replaced by the peak itself.
        let mut path = last.proof.hashes.into_iter();
        let peak = (last.height..old_size.trailing_zeros())
            .zip(&mut path)
            .fold(last.leaf, |right, (_, left)| Hash::node(left, right));
        let peak = (!old_size.is_power_of_two()).then_some(peak);
        Some(ConsistencyProof {
            hashes: peak.into_iter().chain(path).collect(),
        })
    }

    fn join_peaks(&self, watched: &mut [Watched]) -> Hash {
        let peaks = self.peaks.iter().rev().copied();
        peaks
            .reduce(|right, left| join(left, right, watched))
            .map_or_else(Hash::empty, |whole| whole.root)
    }
}

/// Joins the last two subtrees, and gives each watched leaf in them the other one's root.
fn join(left: Subtree, right: Subtree, watched: &mut [Watched]) -> Subtree {
    for Watched { proof, .. } in watched.iter_mut().rev() {
        if proof.index < left.first_leaf {
            break;
        }
        let is_left = proof.index < right.first_leaf;
        let sibling = if is_left { right } else { left };
        proof.hashes.push(sibling.root);
    }
    Subtree {
        first_leaf: left.first_leaf,
        root: Hash::node(left.root, right.root),
    }
}
