//! A certificate, bound to a checkpoint and signed.

use std::fmt;
use std::io::Read;

use serde::Serialize;
use vsl_ledger::json::{Map, Value};
use vsl_ledger::seal::Seal;
use vsl_ledger::store::{Source, Store};
use vsl_ledger::{Certificate, Checkpoint, Digest, Entry};

use crate::attestation::Attestation;
use crate::scan::DurableTree;
use crate::sshsig::Purpose;
use crate::{Coverage, Document, Error, PrivateKey, PublicKey, text};

/// A certificate whose signature has not been checked. It displays as its file: the unsigned
/// certificate's JSON, with `checkpoint` and `signature` added.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignedCertificate {
    json: String,
    claims: Map,
    hash: Digest,
    attestation: Attestation,
}

impl SignedCertificate {
    /// Signs `certificate`, with a checkpoint of exactly the entries that it covers. The ledger
    /// may have grown since the audit.
    pub fn issue(
        certificate: &Certificate,
        store: &(impl Store + ?Sized),
        key: &PrivateKey,
        mut visit: impl FnMut(&Entry),
    ) -> Result<Self, Error> {
        #[derive(Serialize)]
        struct File<'a> {
            #[serde(flatten)]
            certificate: &'a Certificate,
            checkpoint: String,
            signature: String,
        }
        let (tip, mut holds_tip) = (certificate.tip(), false);
        let durable = DurableTree::of(store, tip.sequence().saturating_add(1), |entry| {
            visit(entry);
            holds_tip |=
                entry.checkpoint() == tip || entry.seal().is_some_and(|it| it.last() == tip);
            false
        })?;
        if !holds_tip {
            return Err(Error::NotAudited);
        }
        let attestation =
            Attestation::sign(Purpose::CERTIFICATE, &[certificate.hash()], &durable, key)?;
        let json = serde_json::to_string_pretty(&File {
            certificate,
            checkpoint: attestation.checkpoint.to_string(),
            signature: attestation.signature,
        });
        let json = json.map_err(|error| Error::CannotSign(DOCUMENT, error.to_string()))?;
        Self::read(json.as_bytes())
    }

    /// Reads a signed certificate's file.
    pub fn read(from: impl Read) -> Result<Self, Error> {
        let json = text::read(DOCUMENT, from)?;
        let Value::Object(mut claims) = json.parse().map_err(|error| DOCUMENT.invalid(error))?
        else {
            return Err(DOCUMENT.invalid("it is not a JSON object"));
        };
        let mut take = |name: &str, otherwise: &str| match claims.remove(name) {
            Some(Value::String(text)) => Ok(text),
            _ => Err(DOCUMENT.invalid(format_args!("it has no `{name}`, so {otherwise}"))),
        };
        let hash = take("certificate_hash", "it is some other document")?;
        let signature = take("signature", "nobody vouches for it")?;
        let checkpoint = take("checkpoint", "it names no ledger")?;
        Ok(Self {
            hash: hash.parse().map_err(|_| DOCUMENT.invalid(CHANGED))?,
            attestation: Attestation::parse(&checkpoint, signature)?,
            json,
            claims,
        })
    }

    /// Checks that `key` signed these very fields, and that the ledger still holds the entries
    /// that they speak of. The audit is not run again.
    pub fn verify(
        self,
        key: &PublicKey,
        store: &(impl Source + ?Sized),
        mut visit: impl FnMut(&Entry),
    ) -> Result<VerifiedCertificate, Error> {
        let claims = Value::Object(self.claims);
        if Certificate::hash_of(&claims.to_string()) != Ok(self.hash) {
            return Err(DOCUMENT.invalid(CHANGED));
        }
        let checkpoint = self
            .attestation
            .verify(Purpose::CERTIFICATE, &[self.hash], key)?;
        let mut last_covered = None;
        let coverage = checkpoint.check(store, |entry| {
            visit(entry);
            last_covered = entry.seal().map(Seal::last).or(last_covered);
            if entry.sequence() < checkpoint.head().size {
                last_covered = Some(entry.checkpoint());
            }
        })?;
        let tip = claims.get("tip").map(Value::to_string);
        let tip = tip.and_then(|tip| serde_json::from_str::<Checkpoint>(&tip).ok());
        if tip.is_none() || tip != last_covered {
            return Err(DOCUMENT.invalid("its `tip` is not the last entry of its checkpoint"));
        }
        Ok(VerifiedCertificate {
            coverage,
            certificate_hash: self.hash,
            claims,
        })
    }
}

impl fmt::Display for SignedCertificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.json)
    }
}

/// A certificate that is as its signer issued it, of a ledger that still holds what it covers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct VerifiedCertificate {
    #[serde(flatten)]
    coverage: Coverage,
    certificate_hash: Digest,
    claims: Value,
}

impl VerifiedCertificate {
    /// The unsigned certificate's fields, but for its hash, as a JSON object.
    pub fn claims(&self) -> &Value {
        &self.claims
    }

    /// The unsigned certificate's [`hash`](Certificate::hash).
    pub fn hash(&self) -> Digest {
        self.certificate_hash
    }

    /// How much of the ledger it covers.
    pub fn coverage(&self) -> &Coverage {
        &self.coverage
    }
}

const DOCUMENT: Document = Document::Certificate;
const CHANGED: &str = "a field was changed, added or removed: `certificate_hash` does not match";
