//! One pass over a ledger that verifies its chain and builds its tree.

use std::cell::OnceCell;
use std::ops::ControlFlow;

use vsl_ledger::seal::Seal;
use vsl_ledger::store::{Source, Store, StoreError, Visit};
use vsl_ledger::{Digest, Entry, Verification};

use crate::Error;
use crate::merkle::{Hash, Tree};

pub(crate) struct Scan {
    /// `None` if no entry verified.
    pub(crate) origin: Option<String>,
    pub(crate) tree: Tree,
    pub(crate) chain: Verification,
}

impl Scan {
    /// Verifies the whole chain, and puts its first `size` entries in the tree. `visit` sees every
    /// entry, and says whether the tree is to watch it. The tree has all that a seal stands for,
    /// and watches its head there if `watches_seal`.
    pub(crate) fn of(
        store: &(impl Source + ?Sized),
        size: u64,
        watches_seal: bool,
        mut visit: impl FnMut(&Entry) -> bool,
    ) -> Result<Self, StoreError> {
        let (mut origin, mut tree) = (None, Tree::new());
        let chain = vsl_ledger::read(store, |entry| {
            if entry.is_first() {
                (origin, tree) = (Some(origin_from(entry)), tree_before(entry));
                if watches_seal {
                    tree.watch_head();
                }
            }
            match (entry.sequence() < size, visit(entry)) {
                (true, true) => tree.push_watched(leaf(entry)),
                (true, false) => tree.push(leaf(entry)),
                (false, _) => {}
            }
        })?;
        Ok(Self {
            origin,
            tree,
            chain,
        })
    }
}

/// A tree of entries that are verified and flushed. Nothing else is ever signed.
pub(crate) struct DurableTree {
    origin: String,
    tree: Tree,
}

impl DurableTree {
    /// As [`Scan::of`]. An interrupted last write is no entry, and is left out.
    pub(crate) fn of(
        store: &(impl Store + ?Sized),
        size: u64,
        visit: impl FnMut(&Entry) -> bool,
    ) -> Result<Self, Error> {
        let scan = Scan::of(store, size, false, visit)?;
        require_intact(&scan.chain)?;
        require_unarchived(&scan.chain, size)?;
        Self::flushed(store, scan.origin, scan.tree)
    }

    /// From the tree of entries that have been verified.
    pub(crate) fn flushed(
        store: &(impl Store + ?Sized),
        origin: Option<String>,
        tree: Tree,
    ) -> Result<Self, Error> {
        let origin = origin.ok_or(Error::Empty)?;
        // Flush after reading, because an earlier flush would miss lines appended meanwhile.
        store.flush()?;
        Ok(Self { origin, tree })
    }

    pub(crate) fn origin(&self) -> &str {
        &self.origin
    }

    pub(crate) fn tree(&self) -> &Tree {
        &self.tree
    }
}

pub(crate) fn leaf(entry: &Entry) -> Hash {
    Hash::leaf(entry.entry_hash().as_bytes())
}

pub(crate) fn require_intact(chain: &Verification) -> Result<(), Error> {
    chain
        .broken()
        .map_or(Ok(()), |at| Err(Error::Broken(at.clone())))
}

/// A seal gives the tree of all its entries, and of no fewer.
pub(crate) fn require_unarchived(chain: &Verification, covered: u64) -> Result<(), Error> {
    let archived = chain.archived();
    (covered >= archived)
        .then_some(())
        .ok_or(Error::Archived { archived })
}

/// A ledger's origin, for which only its first entry is read.
pub(crate) fn origin(store: &(impl Source + ?Sized)) -> Result<String, Error> {
    struct Until<'a, S: ?Sized>(&'a S, &'a OnceCell<String>);
    impl<S: Source + ?Sized> Source for Until<'_, S> {
        fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
            self.0.read(from, &mut |line| match self.1.get() {
                Some(_) => ControlFlow::Break(()),
                None => visit(line),
            })
        }
    }
    let origin = OnceCell::new();
    let chain = vsl_ledger::read(&Until(store, &origin), |entry| {
        origin.get_or_init(|| origin_from(entry));
    })?;
    // A seal looks unnamed here, since the record that names it is not reached.
    origin
        .into_inner()
        .ok_or_else(|| require_intact(&chain).err().unwrap_or(Error::Empty))
}

pub(crate) fn origin_from(first: &Entry) -> String {
    origin_of(first.seal().map_or(first.entry_hash(), Seal::origin))
}

/// That of the ledger whose entry 0 has this hash.
pub(crate) fn origin_of(hash: Digest) -> String {
    format!("vsl/{hash}")
}

pub(crate) fn tree_before(first: &Entry) -> Tree {
    first.seal().map_or_else(Tree::new, Tree::sealed)
}
