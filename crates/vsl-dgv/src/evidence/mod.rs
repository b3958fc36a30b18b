//! Evidence packages: what a run of one card showed, hashed and signed.

mod package;
mod settlement;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use vsl_governor::Timestamp;
use vsl_ledger::Digest;
use vsl_ledger::json::Value;
use vsl_proof::PublicKey;

pub(crate) use self::package::package;
use self::settlement::PackageReceipt;
pub use self::settlement::evidence_hash;
pub(crate) use self::settlement::{RECEIPT, transaction_id};
use crate::card::Case;
use crate::{Card, Error, json, moment};

/// The version of DGV that these formats are from.
pub(crate) const BENCHMARK_VERSION: &str = "1.0.0";
/// How far the clock of whoever ran the cards may be ahead of the checker's.
const CLOCK_SKEW: Duration = Duration::from_mins(5);

/// The system that evidence is about.
#[derive(Serialize, Deserialize)]
pub(crate) struct Subject {
    pub(crate) id: String,
    pub(crate) version: String,
}

/// How evidence was got. Ours is always `Native`; others' may be any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ExecutionMode {
    Simulation,
    Native,
    Live,
    AuditedLive,
}

/// What a checker reads of a package. DGV's own packages lack the optional parts.
#[derive(Deserialize)]
#[serde(expecting = "an evidence package")]
pub(crate) struct Package {
    pub(crate) test_card_id: String,
    pub(crate) execution_mode: ExecutionMode,
    pub(crate) benchmark_version: String,
    pub(crate) system: Option<Subject>,
    claim_name: Option<String>,
    negative_test: Option<bool>,
    verified_timestamp: String,
    status: String,
    results: Vec<CaseResult>,
    card_sha256: Option<Digest>,
    binary_checksum: Option<Checksums>,
    settlement_receipt: PackageReceipt,
}

#[derive(Deserialize)]
struct CaseResult {
    case_id: String,
    passed: bool,
    #[serde(default)]
    output_sample: Value,
}

#[derive(Deserialize)]
struct Checksums {
    dgv_verifier_sha256: Option<String>,
}

impl Package {
    /// Reads a package that matches its own hash, and gives that too.
    pub(crate) fn open(package: &Value) -> Result<(Self, Digest), Error> {
        let evidence: Self = json::typed(package)
            .map_err(|error| Error::invalid(format_args!("the evidence is malformed: {error}")))?;
        let hash = evidence_hash(package)?;
        evidence
            .settlement_receipt
            .check_hash(hash)
            .map_err(Error::Invalid)?;
        Ok((evidence, hash))
    }

    pub(crate) fn check_signature(&self, hash: Digest, key: &PublicKey) -> Result<(), String> {
        self.settlement_receipt.check_signature(hash, key)
    }

    pub(crate) fn made_at(&self) -> Result<Timestamp, String> {
        moment::parse("verified_timestamp", &self.verified_timestamp)
    }

    /// Goes by the signed time, so that editing a registry cannot prolong a badge.
    pub(crate) fn check_age(&self, now: Timestamp) -> Result<(), String> {
        let made = &self.verified_timestamp;
        match self.made_at()? {
            at if at.saturating_since(now) > CLOCK_SKEW => {
                Err(format!("the evidence is from the future: {made}"))
            }
            at if now.saturating_since(at) >= moment::VALIDITY => {
                Err(format!("the evidence of {made} has expired"))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn binary(&self) -> Option<&str> {
        self.binary_checksum
            .as_ref()?
            .dgv_verifier_sha256
            .as_deref()
    }

    pub(crate) fn makes_the_claim_of(&self, card: &Card) -> bool {
        let is_negative = card.json.get("negative_test") == Some(&true.into());
        self.claim_name.as_deref() == Some(card.claim())
            && self.negative_test.unwrap_or_default() == is_negative
    }

    /// Scores the recorded outputs again, and does not rely on `status` alone.
    pub(crate) fn check_pass(&self, card: &Card) -> Result<(), String> {
        if self.card_sha256 != Some(card.hash()) {
            return Err("the evidence is not of this card: `card_sha256` differs".to_owned());
        }
        if self.status != "passed" {
            return Err(format!("the evidence's status is {:?}", self.status));
        }
        let cases = &card.form.test_cases;
        if !cases.iter().any(|case| case.mandatory) {
            return Err("the card has no mandatory case".to_owned());
        }
        let mut passed = 0;
        for case in cases {
            match self.failure_of(case) {
                None => passed += 1,
                Some(why) if case.mandatory => {
                    let id = &case.id;
                    return Err(format!(
                        "the evidence shows no pass of the case {id:?}: {why}"
                    ));
                }
                Some(_) => {}
            }
        }
        card.shortfall(passed).map_or(Ok(()), Err)
    }

    fn failure_of(&self, case: &Case) -> Option<String> {
        let result = self.results.iter().find(|result| result.case_id == case.id);
        match result.filter(|it| it.passed).map(|it| &it.output_sample) {
            Some(Value::Object(output)) => case.mismatch(output),
            _ => Some("it is missing, or marked as failed".to_owned()),
        }
    }
}
