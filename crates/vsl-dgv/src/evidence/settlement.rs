//! An evidence package's hash, and the signature over it.

use serde::{Deserialize, Serialize};
use vsl_ledger::Digest;
use vsl_ledger::json::Value;
use vsl_proof::{PrivateKey, PublicKey};

use crate::{Error, json};

pub(crate) const RECEIPT: &str = "settlement_receipt";
const ANCHOR: &str = "sha256-content-hash";

/// DGV's hash of an evidence package: of its [`indented`](crate::indented) text, without the
/// `settlement_receipt`.
pub fn evidence_hash(package: &Value) -> Result<Digest, Error> {
    let mut body = package.clone();
    if let Value::Object(members) = &mut body {
        members.remove(RECEIPT);
    }
    json::indented(&body).map(Digest::of)
}

pub(crate) fn transaction_id(hash: Digest) -> String {
    format!("dgv-sha256:{hash}")
}

/// A `settlement_receipt`. The evidence's hash does not cover it, so it is checked, not trusted.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, expecting = "a settlement receipt")]
pub(super) struct PackageReceipt {
    layer: String,
    anchor_method: String,
    transaction_id: String,
    /// DGV repeats the id here.
    signature: String,
    timestamp: String,
    ssh_signature: Option<String>,
}

impl PackageReceipt {
    pub(super) fn sign(hash: Digest, timestamp: &str, key: &PrivateKey) -> Result<Self, Error> {
        let signature = key.sign_evidence(transaction_id(hash).as_bytes());
        Ok(Self {
            layer: "GitOps Cryptographic Registry".to_owned(),
            anchor_method: ANCHOR.to_owned(),
            transaction_id: transaction_id(hash),
            signature: transaction_id(hash),
            timestamp: timestamp.to_owned(),
            ssh_signature: Some(signature.map_err(Error::invalid)?),
        })
    }

    /// DGV's own check. It proves no authorship, since anyone can compute the hash again.
    pub(super) fn check_hash(&self, hash: Digest) -> Result<(), String> {
        if self.anchor_method != ANCHOR {
            return Err(format!("the evidence's `anchor_method` is not {ANCHOR}"));
        }
        if self.transaction_id != transaction_id(hash) {
            return Err("the evidence does not match its hash".to_owned());
        }
        Ok(())
    }

    pub(super) fn check_signature(&self, hash: Digest, key: &PublicKey) -> Result<(), String> {
        let signature = self
            .ssh_signature
            .as_ref()
            .ok_or("the evidence is not signed")?;
        key.verify_evidence(transaction_id(hash).as_bytes(), signature)
            .map_err(|_| format!("the evidence is not what {} signed", key.fingerprint()))
    }
}
