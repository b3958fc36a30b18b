//! Makes the evidence package of one run.

use std::env::consts::{ARCH, OS};

use serde_json::json;
use vsl_ledger::Digest;
use vsl_ledger::json::{Map, Value};
use vsl_proof::PrivateKey;

use super::{BENCHMARK_VERSION, ExecutionMode, PackageReceipt, RECEIPT, Subject, evidence_hash};
use crate::{CardRun, Error, json};

const COPIED_FROM_CARD: [&str; 7] = [
    "claim_name",
    "svrnos_layer",
    "ger_mapping",
    "enforcement_layer",
    "required_preconditions",
    "compliance_refs",
    "threat_model_tie_in",
];

impl Subject {
    pub(crate) fn this_release() -> Self {
        Self {
            id: "vsl".to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
        }
    }
}

/// The signed package, and its hash.
pub(crate) fn package(
    run: &CardRun<'_>,
    binary: Digest,
    timestamp: &str,
    key: &PrivateKey,
) -> Result<(Value, Digest), Error> {
    let card = run.card();
    let mut package: Map = json::typed(&Value::from(json!({
        "test_card_id": card.id(),
        "card_sha256": card.hash(),
        "benchmark_version": BENCHMARK_VERSION,
        "system": Subject::this_release(),
        "execution_mode": ExecutionMode::Native,
        "named_gates": if run.has_processes { "processes" } else { "in_process" },
        "verified_timestamp": timestamp,
        "status": if run.failure().is_none() { "passed" } else { "failed" },
        // One binary is both the verifier and the gate.
        "binary_checksum": { "dgv_verifier_sha256": binary, "only_gate_sha256": binary },
        // The binary has no other record of how it was built.
        "build_provenance": {
            "build_doc": null,
            "checksums_file": null,
            "slsa_level": null,
            "toolchain": null,
            "target": format!("{ARCH}-{OS}"),
            "optimization": if cfg!(debug_assertions) { "debug" } else { "release" },
        },
    })))?;
    package.insert("results".into(), json::value_of(&run.cases())?);
    for name in COPIED_FROM_CARD {
        package.insert(
            name.into(),
            card.json.get(name).cloned().unwrap_or_default(),
        );
    }
    for name in ["executor", "negative_test"] {
        let relevant = card.json.get(name).filter(|it| **it != false.into());
        package.extend(relevant.map(|value| (name.into(), value.clone())));
    }
    let hash = evidence_hash(&Value::Object(package.clone()))?;
    package.insert(
        RECEIPT.into(),
        json::value_of(&PackageReceipt::sign(hash, timestamp, key)?)?,
    );
    Ok((Value::Object(package), hash))
}
