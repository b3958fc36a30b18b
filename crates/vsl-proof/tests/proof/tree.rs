//! The tree, against another implementation.

use ct_merkle::mem_backed_tree::MemoryBackedTree;
use proptest::prelude::*;
use proptest::sample::Index;
use sha2::Sha256;
use vsl_proof::merkle::{Hash, Head, Tree};

use crate::support::seeded;

fn leaf(index: usize) -> Hash {
    Hash::leaf(&index.to_be_bytes())
}

fn tree(size: usize, watched: &[usize]) -> Tree {
    let mut tree = Tree::new();
    for index in 0..size {
        if watched.contains(&index) {
            tree.push_watched(leaf(index));
        } else {
            tree.push(leaf(index));
        }
    }
    tree
}

fn joined(hashes: &[Hash]) -> Vec<u8> {
    hashes.iter().flat_map(|hash| *hash.as_bytes()).collect()
}

/// `watched` is sorted, and has no index twice.
fn assert_agrees(size: usize, watched: &[usize]) {
    let mut oracle = MemoryBackedTree::<Sha256, _>::new();
    (0..size).for_each(|index| oracle.push(index.to_be_bytes()));
    let ours = tree(size, watched);
    let (head, proofs) = (ours.head(), ours.inclusion_proofs());
    assert_eq!(head.root.as_bytes()[..], oracle.root().as_bytes()[..]);
    assert_eq!(proofs.len(), watched.len());
    for (&index, proof) in watched.iter().zip(proofs) {
        let expected = oracle.prove_inclusion(index);
        assert_eq!(joined(&proof.hashes), expected.as_bytes());
        assert!(proof.verify(leaf(index), head));
        let old = tree(index + 1, &[]).head();
        let proof = ours.consistency_proof(old.size).unwrap();
        let expected = oracle.prove_consistency(size - index - 1);
        assert_eq!(joined(&proof.hashes), expected.as_bytes());
        assert!(proof.verify(old, head));
    }
}

/// Each list that has one hash changed, dropped or added.
fn damaged(hashes: &[Hash]) -> impl Iterator<Item = Vec<Hash>> {
    let stray = [Hash::leaf(b"stray")];
    let added = (0..=hashes.len()).map(move |at| [&hashes[..at], &stray, &hashes[at..]].concat());
    added.chain((0..hashes.len()).flat_map(move |at| {
        [&stray[..], &[]].map(|middle| [&hashes[..at], middle, &hashes[at + 1..]].concat())
    }))
}

#[test]
fn every_proof_of_every_small_tree_agrees() {
    for size in 1..=18 {
        assert_agrees(size, &(0..size).collect::<Vec<_>>());
    }
}

#[test]
fn there_is_no_proof_for_a_leaf_that_was_not_watched() {
    let tree = tree(5, &[2]);
    for old_size in [0, 2, 4, 6] {
        assert_eq!(tree.consistency_proof(old_size), None);
    }
}

#[test]
fn the_largest_sizes_do_not_overflow() {
    let tree = tree(5, &[2]);
    let huge = |size| Head {
        size,
        ..tree.head()
    };
    assert!(!tree.inclusion_proofs()[0].verify(leaf(2), huge(u64::MAX)));
    let proof = tree.consistency_proof(3).unwrap();
    for old in [1 << 63, u64::MAX - 1, u64::MAX] {
        assert!(!proof.verify(huge(old), huge(u64::MAX)));
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn roots_and_proofs_agree(size in 1..600_usize, picks: [Index; 3]) {
        let mut watched = picks.map(|pick| pick.index(size)).to_vec();
        watched.sort_unstable();
        watched.dedup();
        assert_agrees(size, &watched);
    }

    #[test]
    fn a_damaged_proof_is_refused(size in 1..100_usize, pick: Index) {
        let index = pick.index(size);
        let (old, new) = (tree(index + 1, &[]).head(), tree(size, &[index]));
        let mut inclusion = new.inclusion_proofs().remove(0);
        prop_assert!(!inclusion.verify(leaf(index + 1), new.head()));
        for hashes in damaged(&inclusion.hashes.clone()) {
            inclusion.hashes = hashes;
            prop_assert!(!inclusion.verify(leaf(index), new.head()));
        }
        let mut consistency = new.consistency_proof(old.size).unwrap();
        let forked = Head { root: leaf(size), ..old };
        prop_assert!(!consistency.verify(forked, new.head()));
        for hashes in damaged(&consistency.hashes.clone()) {
            consistency.hashes = hashes;
            prop_assert!(!consistency.verify(old, new.head()));
        }
    }
}
