//! One decision, provable without the ledger.

use std::fmt;
use std::io::Read;

use serde::{Deserialize, Serialize};
use vsl_ledger::seal::{Excerpt, Part};
use vsl_ledger::store::Store;
use vsl_ledger::values::{Removal, Values};
use vsl_ledger::{Digest, Entry};

use crate::attestation::Attestation;
use crate::error::excerpt;
use crate::merkle::{Hash, Head, InclusionProof, Tree};
use crate::scan::{DurableTree, leaf, origin_of};
use crate::sshsig::Purpose;
use crate::text;
use crate::{Document, Error, PrivateKey, PublicKey, VerifiedCheckpoint};

const DOCUMENT: Document = Document::Receipt;
const FORMAT: &str = "vsl-receipt/1";
const MAX_ENTRIES: usize = 10_000;

/// A receipt that has not been checked. It displays as its file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt(File);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: String,
    decision_id: String,
    entries: Vec<Included>,
    checkpoint: String,
    signature: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Included {
    /// A string, since an entry may hold what JSON tools refuse or respell, such as `NaN` or `1.0`.
    line: String,
    proof: Vec<Hash>,
    /// Its values in clear, with their salt. The keyed digests never leave the ledger.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    said: Option<String>,
}

impl Receipt {
    /// Verifies the ledger, makes it durable, and proves every entry that has `decision_id`.
    pub fn issue(
        decision_id: &str,
        store: &(impl Store + ?Sized),
        key: &PrivateKey,
        visit: impl FnMut(&Entry),
    ) -> Result<Self, Error> {
        Self::issue_at(None, decision_id, store, key, visit)
    }

    /// Given a head, it covers just those entries, and the ledger must start with them.
    pub(crate) fn issue_at(
        head: Option<Head>,
        decision_id: &str,
        store: &(impl Store + ?Sized),
        key: &PrivateKey,
        mut visit: impl FnMut(&Entry),
    ) -> Result<Self, Error> {
        let (mut found, covered) = (Found::default(), head.map_or(u64::MAX, |head| head.size));
        let durable = DurableTree::of(store, covered, |entry| {
            visit(entry);
            found.observe(decision_id, entry);
            entry.sequence() < covered && is_part_of(decision_id, entry) && found.keep(entry)
        })?;
        if head.is_some_and(|head| head != durable.tree().head()) {
            return Err(Error::Rewritten { covered });
        }
        Self::sign(found, decision_id, &durable, key)
    }

    /// As [`issue`](Self::issue), from the `excerpt` that the ledger's index gives for the decision.
    /// It reads nothing, and so believes the index for the rest of the chain.
    pub fn of_excerpt(
        decision_id: &str,
        excerpt: &Excerpt,
        store: &(impl Store + ?Sized),
        key: &PrivateKey,
    ) -> Result<Self, Error> {
        let (mut found, mut tree) = (Found::default(), Tree::new());
        for part in &excerpt.parts {
            match part {
                Part::Subtree { height, root } => tree.push_subtree(Hash::of(*root), *height),
                Part::Entry(it) if is_part_of(decision_id, it) && found.keep(it) => {
                    tree.push_watched(leaf(it));
                }
                Part::Entry(it) => tree.push(leaf(it)),
            }
        }
        if !tree.has_peaks(&excerpt.peaks) {
            let covered = tree.head().size;
            return Err(Error::Rewritten { covered });
        }
        let durable = DurableTree::flushed(store, Some(origin_of(excerpt.origin)), tree)?;
        Self::sign(found, decision_id, &durable, key)
    }

    fn sign(
        found: Found,
        decision_id: &str,
        durable: &DurableTree,
        key: &PrivateKey,
    ) -> Result<Self, Error> {
        require_within_limits(found.count, found.bytes)?;
        found.require_whole(decision_id)?;
        // A proof cannot show that the decision has no other entries, so the list is signed too.
        let attestation = Attestation::sign(Purpose::RECEIPT, &found.hashes, durable, key)?;
        let proofs = durable.tree().inclusion_proofs().into_iter();
        let entries = proofs.map(|proof| proof.hashes).zip(found.entries);
        let receipt = Self(File {
            format: FORMAT.to_owned(),
            decision_id: decision_id.to_owned(),
            entries: entries
                .map(|(proof, (_, it))| Included { proof, ..it })
                .collect(),
            checkpoint: attestation.checkpoint.to_string(),
            signature: attestation.signature,
        });
        require_within_limits(found.count, receipt.to_string().len())?;
        Ok(receipt)
    }

    /// Reads a receipt's file.
    pub fn read(from: impl Read) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Header {
            format: String,
        }
        let json = text::read(DOCUMENT, from)?;
        // Check the format first. Serde's errors about data quote the file, and a wrong file may be
        // secret.
        match serde_json::from_str::<Header>(&json) {
            Ok(header) if header.format == FORMAT => {}
            Err(error) if error.is_eof() => return Err(DOCUMENT.invalid("it is cut short")),
            Err(error) if error.is_syntax() => {
                return Err(DOCUMENT.invalid(format_args!("it is not JSON: {error}")));
            }
            _ => return Err(DOCUMENT.invalid(format_args!("its `format` is not {FORMAT}"))),
        }
        let file = serde_json::from_str(&json).map_err(|error| {
            let (line, cause) = (error.line(), excerpt(&error.to_string()));
            DOCUMENT.invalid(format_args!("a field on line {line} is wrong: {cause}"))
        });
        file.map(Self)
    }

    /// Recomputes each entry's hash, and checks its values, its proof and the signatures.
    pub fn verify(self, key: &PublicKey) -> Result<VerifiedReceipt, Error> {
        let Self(file) = self;
        let entries = file.entries()?;
        let hashes: Vec<Digest> = entries.iter().map(Entry::entry_hash).collect();
        let attestation = Attestation::parse(&file.checkpoint, file.signature)?;
        let checkpoint = attestation.verify(Purpose::RECEIPT, &hashes, key)?;
        for ((number, entry), included) in (1..).zip(&entries).zip(file.entries) {
            let proof = InclusionProof {
                index: entry.sequence(),
                hashes: included.proof,
            };
            if !proof.verify(leaf(entry), checkpoint.head()) {
                return Err(at(number, "its proof does not lead to the checkpoint"));
            }
        }
        Ok(VerifiedReceipt {
            decision_id: file.decision_id,
            entries,
            checkpoint,
        })
    }
}

impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let json = serde_json::to_string_pretty(&self.0).map_err(|_| fmt::Error)?;
        writeln!(f, "{json}")
    }
}

/// A decision's entries, as the ledger held them at one checkpoint.
///
/// That each is in the ledger is proved. That the decision had no others by then is the signer's
/// word. Nothing is said of what came later, such as an outcome.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifiedReceipt {
    decision_id: String,
    entries: Vec<Entry>,
    checkpoint: VerifiedCheckpoint,
}

impl VerifiedReceipt {
    /// The id that the entries share.
    pub fn decision_id(&self) -> &str {
        &self.decision_id
    }

    /// At least one entry, in the ledger's order, each with the values that came with it.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Which ledger they are in, and how long it was.
    pub fn checkpoint(&self) -> &VerifiedCheckpoint {
        &self.checkpoint
    }
}

impl File {
    fn entries(&self) -> Result<Vec<Entry>, Error> {
        if !(1..=MAX_ENTRIES).contains(&self.entries.len()) {
            let count = self.entries.len();
            return Err(DOCUMENT.invalid(format_args!(
                "it has {count} entries, and a receipt has 1 to {MAX_ENTRIES}"
            )));
        }
        let mut entries: Vec<Entry> = Vec::new();
        for (number, included) in (1..).zip(&self.entries) {
            let entry: Entry = included.line.parse().map_err(|error| at(number, error))?;
            if !is_part_of(&self.decision_id, &entry) {
                return Err(at(
                    number,
                    "it is not of the decision that the receipt names",
                ));
            }
            if entries.last().map(Entry::sequence) >= Some(entry.sequence()) {
                return Err(at(number, "it is repeated or out of order"));
            }
            let values = Values {
                said: included.said.clone(),
                keyed: None,
            };
            if values.matching(entry.commitments()) != values {
                return Err(at(number, "its values lack the hash that it commits to"));
            }
            entries.push(entry.with_values(values));
        }
        Ok(entries)
    }
}

/// A decision's entries, kept only while they could still fit in a receipt.
#[derive(Default)]
struct Found {
    /// By sequence, and without their proofs.
    entries: Vec<(u64, Included)>,
    hashes: Vec<Digest>,
    count: usize,
    bytes: usize,
    /// How many entries are archived, and whether some of this decision's are known to be.
    archived: u64,
    is_split: bool,
}

impl Found {
    fn observe(&mut self, decision_id: &str, entry: &Entry) {
        if let Some(seal) = entry.seal() {
            (self.archived, self.is_split) = (seal.entries(), seal.knows_decision(decision_id));
        }
        // The store may not have destroyed them yet.
        if !self.entries.is_empty()
            && let Some(Removal::Erased(erased)) = Removal::of(entry)
        {
            for (sequence, included) in &mut self.entries {
                included.said.take_if(|_| erased.contains(*sequence));
            }
        }
    }

    fn keep(&mut self, entry: &Entry) -> bool {
        let said = entry.values().matching(entry.commitments()).said;
        let said = said.filter(|_| !entry.has_values_on_chain());
        self.count = self.count.saturating_add(1);
        self.bytes = self
            .bytes
            .saturating_add(entry.line().len() + said.as_ref().map_or(0, String::len));
        let fits = require_within_limits(self.count, self.bytes).is_ok();
        if fits {
            let (line, proof) = (entry.line().to_owned(), Vec::new());
            self.entries
                .push((entry.sequence(), Included { line, proof, said }));
            self.hashes.push(entry.entry_hash());
        }
        fits
    }

    /// The signer's word is that the decision has no other entries.
    fn require_whole(&self, decision_id: &str) -> Result<(), Error> {
        match (self.archived, self.entries.is_empty()) {
            (archived, _) if self.is_split => Err(Error::Archived { archived }),
            (0, true) => Err(Error::NoSuchDecision(decision_id.to_owned())),
            (_, true) => Err(Error::NoLiveDecision(decision_id.to_owned())),
            (_, false) => Ok(()),
        }
    }
}

fn require_within_limits(entries: usize, bytes: usize) -> Result<(), Error> {
    if entries > MAX_ENTRIES || bytes > DOCUMENT.max_bytes() {
        let mebibytes = DOCUMENT.max_bytes() >> 20;
        let cause = format!("it would pass the limit of {MAX_ENTRIES} entries or {mebibytes} MiB");
        return Err(Error::CannotSign(DOCUMENT, cause));
    }
    Ok(())
}

fn is_part_of(decision_id: &str, entry: &Entry) -> bool {
    entry.decision_id().is_some_and(|id| id == decision_id)
}

fn at(number: u32, cause: impl fmt::Display) -> Error {
    DOCUMENT.invalid(format_args!("item {number} of `entries`: {cause}"))
}
