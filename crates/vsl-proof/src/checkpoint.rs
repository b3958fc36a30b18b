//! Checkpoints, as <https://c2sp.org/tlog-checkpoint> defines them.

use std::fmt;
use std::io::Read;

use serde::Serialize;
use vsl_ledger::store::{Source, Store};
use vsl_ledger::{Entry, Verification};

use crate::merkle::{ConsistencyProof, Head};
use crate::note::Note;
use crate::scan::{DurableTree, Scan, require_intact, require_unarchived};
use crate::{Document, Error, PrivateKey, PublicKey, text};

/// A checkpoint whose signature has not been checked. It displays as its file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignedCheckpoint {
    note: Note,
    origin: String,
    head: Head,
}

impl SignedCheckpoint {
    /// Verifies the ledger, makes it durable, and signs all its entries.
    pub fn issue(
        store: &(impl Store + ?Sized),
        key: &PrivateKey,
        mut visit: impl FnMut(&Entry),
    ) -> Result<Self, Error> {
        let durable = DurableTree::of(store, u64::MAX, |entry| {
            visit(entry);
            false
        })?;
        Ok(Self::sign(&durable, key))
    }

    /// Reads a checkpoint's file.
    pub fn read(from: impl Read) -> Result<Self, Error> {
        let text = text::read(Document::Checkpoint, from)?;
        Self::parse(&text).map_err(|cause| Document::Checkpoint.invalid(cause))
    }

    /// Checks that `key` signed it. Other signatures, such as a witness's, are ignored.
    pub fn verify(self, key: &PublicKey) -> Result<VerifiedCheckpoint, Error> {
        match (self.note.verify(key), key.name()) {
            (Err(Error::WrongKey(..)), Some(name)) if name != self.origin => {
                Err(Error::KeyOfOtherLedger {
                    key: name.to_owned(),
                    checkpoint: self.origin,
                })
            }
            (verified, _) => verified.map(|()| VerifiedCheckpoint {
                origin: self.origin,
                head: self.head,
            }),
        }
    }

    pub(crate) fn sign(durable: &DurableTree, key: &PrivateKey) -> Self {
        let (origin, head) = (durable.origin(), durable.tree().head());
        let text = format!("{origin}\n{}\n{}\n", head.size, head.root);
        Self {
            note: Note::sign(text, origin, key),
            origin: origin.to_owned(),
            head,
        }
    }

    /// The lines above the signatures.
    pub(crate) fn text(&self) -> &str {
        self.note.text()
    }

    fn parse(text: &str) -> Result<Self, &'static str> {
        let note = Note::parse(text)?;
        let mut lines = note.text().lines();
        if lines.clone().any(str::is_empty) {
            return Err("it has a blank line too many");
        }
        let (Some(origin), Some(size), Some(root)) = (lines.next(), lines.next(), lines.next())
        else {
            return Err("it lacks one of its three lines: origin, size and root");
        };
        let number = size.parse().ok().filter(|n: &u64| n.to_string() == size);
        let head = Head {
            size: number.ok_or("its second line is not a number of entries")?,
            root: root.parse().or(Err("its third line is not a hash"))?,
        };
        let origin = origin.to_owned();
        Ok(Self { note, origin, head })
    }
}

impl fmt::Display for SignedCheckpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.note.fmt(f)
    }
}

/// What a key vouched for. That a ledger agrees with it is shown only by [`check`](Self::check).
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[must_use]
pub struct VerifiedCheckpoint {
    origin: String,
    #[serde(flatten)]
    head: Head,
}

impl VerifiedCheckpoint {
    /// The ledger's name: `vsl/` and the hash of its first entry.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// How many entries it covers, and their root.
    pub fn head(&self) -> Head {
        self.head
    }

    /// Checks that the ledger is intact and starts with the entries covered. It may have grown.
    pub fn check(
        &self,
        store: &(impl Source + ?Sized),
        mut visit: impl FnMut(&Entry),
    ) -> Result<Coverage, Error> {
        let scan = self.scan(store, false, |entry| {
            visit(entry);
            false
        })?;
        Ok(Coverage {
            chain: scan.chain,
            checkpoint: self.clone(),
        })
    }

    /// Checks the ledger, and proves to somebody without it that this checkpoint extends `earlier`.
    pub fn prove_extends(
        &self,
        earlier: &Self,
        store: &(impl Source + ?Sized),
        mut visit: impl FnMut(&Entry),
    ) -> Result<ConsistencyProof, Error> {
        let scan = self.scan(store, true, |entry| {
            visit(entry);
            entry.sequence().checked_add(1) == Some(earlier.head.size)
        })?;
        require_unarchived(&scan.chain, earlier.head.size)?;
        let proof = scan.tree.consistency_proof(earlier.head.size);
        let proof = proof.ok_or_else(|| self.inconsistent_with(earlier))?;
        self.verify_extends(earlier, &proof).map(|()| proof)
    }

    /// Checks, without the ledger, that this checkpoint covers all that `earlier` does.
    pub fn verify_extends(&self, earlier: &Self, proof: &ConsistencyProof) -> Result<(), Error> {
        earlier.require_origin(&self.origin)?;
        if !proof.verify(earlier.head, self.head) {
            return Err(self.inconsistent_with(earlier));
        }
        Ok(())
    }

    fn scan(
        &self,
        store: &(impl Source + ?Sized),
        watches_seal: bool,
        visit: impl FnMut(&Entry) -> bool,
    ) -> Result<Scan, Error> {
        let covered = self.head.size;
        let scan = Scan::of(store, covered, watches_seal, visit)?;
        if let Some(origin) = &scan.origin {
            self.require_origin(origin)?;
        }
        require_intact(&scan.chain)?;
        let entries = scan.chain.entries();
        if entries < covered {
            return Err(Error::Cut { covered, entries });
        }
        require_unarchived(&scan.chain, covered)?;
        if scan.tree.head() != self.head {
            return Err(Error::Rewritten { covered });
        }
        Ok(scan)
    }

    fn require_origin(&self, ledger: &str) -> Result<(), Error> {
        if self.origin == ledger {
            return Ok(());
        }
        Err(Error::OtherLedger {
            checkpoint: self.origin.clone(),
            ledger: ledger.to_owned(),
        })
    }

    fn inconsistent_with(&self, earlier: &Self) -> Error {
        Error::Inconsistent {
            earlier: earlier.head.size,
            later: self.head.size,
        }
    }
}

/// An intact ledger holds all that a checkpoint covers. As JSON it is the chain's
/// [`Verification`] with one more member, `checkpoint`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Coverage {
    #[serde(flatten)]
    chain: Verification,
    checkpoint: VerifiedCheckpoint,
}

impl Coverage {
    /// The checkpoint.
    pub fn checkpoint(&self) -> &VerifiedCheckpoint {
        &self.checkpoint
    }

    /// What verifying the whole chain found.
    pub fn chain(&self) -> &Verification {
        &self.chain
    }

    /// How many entries follow those covered. Nothing shows that these are complete or unchanged.
    pub fn later_entries(&self) -> u64 {
        self.chain.entries() - self.checkpoint.head.size
    }
}
