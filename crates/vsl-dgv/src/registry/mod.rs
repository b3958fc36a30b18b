//! The claims registry: which badge each card's evidence earns.

mod checker;
mod claim;
mod report;
mod schema;

use std::fmt;

use vsl_governor::Timestamp;
use vsl_ledger::Digest;
use vsl_proof::PublicKey;

pub use self::checker::Checker;
pub use self::report::{BadgeReport, Claim};
pub use self::schema::Badge;
use self::schema::{AnchorMethod, AnchorReceipt, Party, Reference, System, listed_layer};
pub(crate) use self::schema::{Certification, Registry};
use crate::evidence::{BENCHMARK_VERSION, ExecutionMode, Subject, transaction_id};
use crate::{CardRun, Error, moment};

impl Badge {
    /// The most that a pass in this mode earns without an auditor's report.
    fn of(mode: ExecutionMode) -> Self {
        match mode {
            ExecutionMode::Simulation => Self::Simulation,
            ExecutionMode::Native => Self::Native,
            ExecutionMode::Live | ExecutionMode::AuditedLive => Self::Live,
        }
    }

    fn fits(self, mode: ExecutionMode) -> bool {
        matches!(
            (self, mode),
            (Self::Unverified, _)
                | (Self::Simulation, ExecutionMode::Simulation)
                | (Self::Native, ExecutionMode::Native)
                | (Self::Live | Self::Gold, ExecutionMode::Live)
                | (Self::Gold, ExecutionMode::AuditedLive)
        )
    }
}

impl fmt::Display for Badge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}

impl Registry {
    pub(crate) fn new(
        certifications: Vec<Certification>,
        signer: &PublicKey,
        generated_at: String,
    ) -> Result<Self, Error> {
        let Subject { id, version } = Subject::this_release();
        let system = System {
            system_id: id,
            system_name: "VSL".to_owned(),
            system_version: version,
            publisher: Party {
                name: signer.fingerprint(),
                url: None,
                contact: None,
            },
            certifications,
            description: Some("The publisher's own runs. This is no DGV certification.".to_owned()),
            homepage: None,
            source_repository: None,
        };
        let registry = Self {
            registry_version: "1.0.0".to_owned(),
            generated_at,
            dgv_benchmark_version: BENCHMARK_VERSION.to_owned(),
            systems: vec![system],
            registry_anchor: None,
        };
        registry.check_patterns().map_err(Error::Invalid)?;
        Ok(registry)
    }
}

impl Certification {
    /// The entry for `run`, whose evidence is in `file` and has this `hash`.
    pub(crate) fn of(
        run: &CardRun<'_>,
        number: &str,
        file: String,
        hash: Digest,
        now: Timestamp,
    ) -> Self {
        let card = &run.card().form;
        let earns = run.failure().is_none() && run.card().check_expiry(now).is_ok();
        Self {
            claim_id: format!("DGV-CL-{number}"),
            claim_name: card.claim_name.clone(),
            test_card_id: card.id.clone(),
            test_card_version: card.version.clone(),
            execution_mode: ExecutionMode::Native,
            badge_status: if earns {
                Badge::Native
            } else {
                Badge::Unverified
            },
            certified_at: now.to_string(),
            expires_at: now.saturating_add(moment::VALIDITY).to_string(),
            evidence: Reference {
                package_uri: file,
                receipt: AnchorReceipt {
                    anchor_method: AnchorMethod::Sha256ContentHash,
                    transaction_id: transaction_id(hash),
                    signature: None,
                    verification_procedure: None,
                    timestamp: None,
                },
                independent_audit: None,
            },
            svrnos_layer: listed_layer(&card.svrnos_layer),
            ger_mapping: Some(card.ger_mapping.clone()),
            scope: Some(card.scope.clone()),
            excluded_scope: card.excluded_scope.clone(),
            re_certification_policy: None,
            notes: None,
        }
    }
}
