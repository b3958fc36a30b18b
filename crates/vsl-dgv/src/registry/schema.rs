//! The claims registry's format. Unknown keys are refused at every level.

use serde::{Deserialize, Serialize};

use crate::error::holds;
use crate::evidence::ExecutionMode;

const LAYERS: [&str; 9] = [
    "L1: Compute Substrate",
    "L2: Component & Provenance",
    "L3: Routing & Boundary",
    "L4: Evidence Transport",
    "L5: Session & State",
    "L6: Risk Interpretation",
    "L7: Application Enforcement",
    "L1: Authorization",
    "L2: Compute Verification",
];

/// Declares an object of the schema: its required keys and, after `;`, its optional ones.
macro_rules! object {
    ($name:ident { $($key:ident: $type:ty),*; $($optional:ident: $inner:ty),* }) => {
        #[derive(Serialize, Deserialize)]
        #[serde(deny_unknown_fields, expecting = "an object")]
        pub(crate) struct $name {
            $(pub(super) $key: $type,)*
            $(#[serde(skip_serializing_if = "Option::is_none")] pub(super) $optional: Option<$inner>,)*
        }
    };
}

object!(Registry {
    registry_version: String, generated_at: String, dgv_benchmark_version: String,
    systems: Vec<System>;
    registry_anchor: RegistryAnchor
});
object!(RegistryAnchor { method: RegistryMethod; value: String, verification_procedure: String });
object!(System {
    system_id: String, system_name: String, system_version: String, publisher: Party,
    certifications: Vec<Certification>;
    description: String, homepage: String, source_repository: String
});
object!(Party { name: String; url: String, contact: String });
object!(Certification {
    claim_id: String, claim_name: String, test_card_id: String, test_card_version: String,
    execution_mode: ExecutionMode, badge_status: Badge, certified_at: String, expires_at: String,
    evidence: Reference;
    svrnos_layer: String, ger_mapping: String, scope: String, excluded_scope: String,
    re_certification_policy: String, notes: String
});
object!(Reference { package_uri: String, receipt: AnchorReceipt; independent_audit: IndependentAudit });
object!(AnchorReceipt {
    anchor_method: AnchorMethod, transaction_id: String;
    signature: String, verification_procedure: String, timestamp: String
});
object!(IndependentAudit {
    auditor: String, report_uri: String, audit_date: String, audit_digest: String,
    audit_type: AuditType;
    review_path: ReviewPath, nda_reference: String, scope: String, findings: String
});

/// What a registry says of a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Badge {
    /// It asserts nothing.
    #[serde(rename = "unverified")]
    Unverified,
    /// The card passed on an engine that was altered or mocked.
    #[serde(rename = "verified:simulation")]
    Simulation,
    /// It passed on the real binary, in a controlled setting.
    #[serde(rename = "verified:native")]
    Native,
    /// It passed in production.
    #[serde(rename = "verified:live")]
    Live,
    /// It passed in production, and a third party reported on that.
    #[serde(rename = "gold:audited_live")]
    Gold,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum RegistryMethod {
    GitopsSha256,
    Scitt,
    Ed25519,
    None,
}

#[derive(PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum AnchorMethod {
    Sha256ContentHash,
    GitopsSha256,
    Ed25519Signed,
    Scitt,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum AuditType {
    SourceReview,
    SandboxReview,
    RuntimeObservation,
    ZkProof,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ReviewPath {
    Attestation,
    Sandbox,
    Runtime,
    Automated,
}

impl Registry {
    /// What the schema asks beyond keys and types.
    pub(super) fn check_patterns(&self) -> Result<(), String> {
        let version: Vec<_> = self.registry_version.split('.').collect();
        let is_version = version.len() == 3 && version.into_iter().all(is_number);
        holds(
            is_version,
            "`registry_version` must be three numbers, as in 1.0.0",
        )?;
        for system in &self.systems {
            holds(
                system.system_id.chars().count() >= 3,
                "a `system_id` needs three characters",
            )?;
            holds(
                !system.certifications.is_empty(),
                "a system needs a certification",
            )?;
            for entry in &system.certifications {
                let number = entry.claim_id.strip_prefix("DGV-CL-");
                let is_numbered = number.is_some_and(|it| it.len() == 3 && is_number(it));
                let layer = entry.svrnos_layer.as_deref();
                holds(is_numbered, "a `claim_id` must be DGV-CL- and three digits")?;
                holds(
                    layer.is_none_or(|it| LAYERS.contains(&it)),
                    "a `svrnos_layer` is unknown",
                )?;
            }
        }
        Ok(())
    }
}

/// A card's layer is free text, and a registry can give only one of the schema's.
pub(super) fn listed_layer(layer: &str) -> Option<String> {
    LAYERS.contains(&layer).then(|| layer.to_owned())
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
