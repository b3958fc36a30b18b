//! Signs one ledger again and again, as it grows.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};

use vsl_ledger::seal::Excerpt;
use vsl_ledger::store::Store;
use vsl_ledger::{Checkpoint, Ledger};

use crate::merkle::Tree;
use crate::scan::{DurableTree, leaf, origin_from, tree_before};
use crate::{Error, PrivateKey, Receipt, SignedCheckpoint};

/// Signs one ledger as it grows, and only while it still holds the last entry that was seen.
///
/// So each checkpoint extends all that this value signed before, in a receipt or alone. Its calls block.
///
/// Each call takes `known`, an entry that the caller has seen on the ledger, such as a governor's
/// tip. What is signed holds that entry too.
#[derive(Debug)]
pub struct Notary {
    store: Arc<dyn Store>,
    key: PrivateKey,
    progress: Mutex<Progress>,
}

#[derive(Debug)]
struct Progress {
    ledger: Ledger,
    origin: Option<String>,
    tree: Tree,
}

impl Notary {
    /// A notary that has read nothing yet.
    pub fn new(store: Arc<dyn Store>, key: PrivateKey) -> Self {
        let progress = Mutex::new(Progress {
            ledger: Ledger::new(Arc::clone(&store)),
            origin: None,
            tree: Tree::new(),
        });
        Self {
            store,
            key,
            progress,
        }
    }

    /// As [`SignedCheckpoint::issue`], but reads only what is new.
    ///
    /// An earlier line that was edited, with the later hashes left alone, goes unnoticed here. What
    /// is signed is then the ledger as it was, and the edited one fails against it.
    pub fn checkpoint(&self, known: Option<Checkpoint>) -> Result<SignedCheckpoint, Error> {
        Ok(SignedCheckpoint::sign(&self.catch_up(known)?, &self.key))
    }

    /// As [`Receipt::issue`]. It reads the whole ledger, since a decision's entries may lie anywhere.
    pub fn receipt(&self, decision_id: &str, known: Option<Checkpoint>) -> Result<Receipt, Error> {
        let head = self.catch_up(known)?.tree().head();
        Receipt::issue_at(Some(head), decision_id, &*self.store, &self.key, |_| {})
    }

    /// As [`Receipt::of_excerpt`]. The `excerpt` must hold `known`.
    pub fn receipt_of(
        &self,
        decision_id: &str,
        excerpt: &Excerpt,
        known: Option<Checkpoint>,
    ) -> Result<Receipt, Error> {
        let progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        let has_signed = progress.origin.is_some();
        drop(progress);
        if has_signed {
            self.catch_up(known)?;
        }
        Receipt::of_excerpt(decision_id, excerpt, &*self.store, &self.key)
    }

    fn catch_up(&self, known: Option<Checkpoint>) -> Result<DurableTree, Error> {
        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        let Progress {
            ledger,
            origin,
            tree,
        } = &mut *progress;
        let caught_up = ledger.catch_up(|entry| {
            if entry.is_first() {
                (*origin, *tree) = (Some(origin_from(entry)), tree_before(entry));
            }
            tree.push(leaf(entry));
        });
        let archived = ledger.cursor().archived();
        if caught_up.is_ok() && known.is_some_and(|it| it.sequence() < archived) {
            return Err(Error::Archived { archived });
        }
        let held = caught_up.and_then(|()| known.map_or(Ok(()), |known| require(ledger, known)));
        held.map_err(|error| match error {
            vsl_ledger::Error::Store(error) => Error::Store(error),
            vsl_ledger::Error::Broken(at) => Error::Broken(at),
            lost => Error::Forked(lost),
        })?;
        DurableTree::flushed(&*self.store, origin.clone(), tree.clone())
    }
}

/// Follows the links from `known` to the tip that was verified, since the store may have changed again.
fn require(ledger: &Ledger, known: Checkpoint) -> Result<(), vsl_ledger::Error> {
    let mut reached = None::<Checkpoint>;
    ledger.look_back(known.sequence(), |entry| {
        let is_linked = match reached {
            None => entry.checkpoint() == known,
            Some(last) => entry.follows(last.entry_hash()),
        };
        if !is_linked {
            return ControlFlow::Break(());
        }
        reached = Some(entry.checkpoint());
        ControlFlow::Continue(())
    })?;
    if reached.is_none() || reached != ledger.cursor().tip() {
        return Err(vsl_ledger::Error::Cut(known));
    }
    Ok(())
}
