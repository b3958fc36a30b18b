//! The badge rules, for one entry of a registry.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use vsl_governor::Timestamp;
use vsl_ledger::Digest;

use super::schema::{AnchorMethod, System, listed_layer};
use super::{Badge, Certification, Checker, Claim, Registry};
use crate::error::holds;
use crate::evidence::Package;
use crate::{Card, Error, json, moment};

pub(super) struct Listing<'a> {
    pub(super) registry: &'a Registry,
    pub(super) system: &'a System,
    pub(super) certification: &'a Certification,
    pub(super) folder: &'a Path,
}

impl Listing<'_> {
    /// No two entries may share a package, so `opened` holds those of the earlier ones.
    pub(super) fn check(&self, checker: &Checker<'_>, opened: &mut BTreeSet<PathBuf>) -> Claim {
        let entry = self.certification;
        let (badge, receipt) = (entry.badge_status, &entry.evidence.receipt);
        let mut claim = Claim::new(&entry.test_card_id, badge);
        claim.require(holds(
            badge.fits(entry.execution_mode),
            "the badge is not that of the `execution_mode`",
        ));
        claim.require(holds(
            entry.test_card_version == self.registry.dgv_benchmark_version,
            "`test_card_version` is not the registry's benchmark version",
        ));
        claim.require(holds(
            receipt.anchor_method != AnchorMethod::Ed25519Signed || receipt.signature.is_some(),
            "an ed25519-signed receipt needs a `signature`",
        ));
        claim.require_for_badge(self.check_period(checker.now));
        if let Some(card) = checker.deck.get(&entry.test_card_id) {
            self.compare_with_card(card, &mut claim);
        }
        let package = self.file(&entry.evidence.package_uri).and_then(|file| {
            if !opened.insert(file.clone()) {
                return Err(Error::in_file(&file, "an earlier entry names it too"));
            }
            json::read_json(&file)
        });
        match package.and_then(|package| Package::open(&package)) {
            Ok((evidence, hash)) => {
                self.compare_with_evidence(&evidence, hash, &mut claim);
                checker.check_evidence(&evidence, hash, &mut claim);
                if badge == Badge::Gold {
                    claim.require(self.check_audit());
                }
            }
            Err(error) => claim.require(Err(error.to_string())),
        }
        claim
    }

    fn check_period(&self, now: Timestamp) -> Result<(), String> {
        let entry = self.certification;
        let is_current = now < moment::parse("expires_at", &entry.expires_at)?;
        holds(is_current, "the certification has expired")
    }

    /// An entry may expire before its evidence does, but not after.
    fn check_dates(&self, evidence: &Package) -> Result<(), String> {
        let (entry, made) = (self.certification, evidence.made_at()?);
        holds(
            moment::parse("certified_at", &entry.certified_at)? == made,
            "`certified_at` is not the evidence's signed time",
        )?;
        holds(
            moment::parse("expires_at", &entry.expires_at)?
                <= made.saturating_add(moment::VALIDITY),
            "`expires_at` is later than the evidence expires",
        )
    }

    fn check_audit(&self) -> Result<(), String> {
        let audit = self.certification.evidence.independent_audit.as_ref();
        let audit = audit.ok_or("a gold badge needs an `independent_audit`")?;
        let report = self.file(&audit.report_uri);
        let report = report.and_then(|file| json::read_bytes(&file, json::MAX_FILE_MIB));
        let hash = Digest::of(report.map_err(|error| error.to_string())?);
        holds(
            names(&audit.audit_digest, hash),
            "the auditor's report does not match `audit_digest`",
        )
    }

    /// A registry is not signed, so its entry must agree with the card.
    fn compare_with_card(&self, card: &Card, claim: &mut Claim) {
        let (entry, card) = (self.certification, &card.form);
        claim.require(holds(
            entry.test_card_version == card.version,
            "`test_card_version` is not the card's",
        ));
        for (key, is_same) in [
            ("claim_name", entry.claim_name == card.claim_name),
            ("scope", entry.scope.as_ref() == Some(&card.scope)),
            (
                "excluded_scope",
                entry.excluded_scope == card.excluded_scope,
            ),
            (
                "svrnos_layer",
                entry.svrnos_layer == listed_layer(&card.svrnos_layer),
            ),
            (
                "ger_mapping",
                entry.ger_mapping.as_ref() == Some(&card.ger_mapping),
            ),
        ] {
            let why = format!("`{key}` is missing or is not the card's");
            claim.require_for_badge(holds(is_same, &why));
        }
    }

    fn compare_with_evidence(&self, evidence: &Package, hash: Digest, claim: &mut Claim) {
        let (entry, system) = (self.certification, self.system);
        let subject = evidence.system.as_ref().map(|it| (&it.id, &it.version));
        claim.require(holds(
            names(&entry.evidence.receipt.transaction_id, hash),
            "the evidence is not the one that `transaction_id` names",
        ));
        claim.require(holds(
            evidence.test_card_id == entry.test_card_id,
            "the evidence is of another card",
        ));
        claim.require(holds(
            evidence.execution_mode == entry.execution_mode,
            "the evidence is from another `execution_mode`",
        ));
        claim.require_for_badge(holds(
            subject == Some((&system.system_id, &system.system_version)),
            "the evidence is not of this system and version",
        ));
        claim.require_for_badge(holds(
            evidence.benchmark_version == self.registry.dgv_benchmark_version,
            "the evidence is of another benchmark version",
        ));
        claim.require_for_badge(self.check_dates(evidence));
    }

    /// The regular file in the evidence folder that has the name of `uri`'s last segment.
    fn file(&self, uri: &str) -> Result<PathBuf, Error> {
        let name = uri
            .split(['?', '#'])
            .next()
            .and_then(|path| path.rsplit('/').next());
        let parts: Vec<_> = Path::new(name.unwrap_or_default()).components().collect();
        let [Component::Normal(name)] = parts.as_slice() else {
            return Err(Error::invalid(format_args!(
                "{uri:?} does not end in a file's name"
            )));
        };
        let path = self.folder.join(name);
        match path.symlink_metadata() {
            Ok(found) if found.is_file() => Ok(path),
            Ok(_) => Err(Error::in_file(
                &path,
                "it is not a regular file, and links are not followed",
            )),
            Err(error) => Err(Error::Unreadable(path, error)),
        }
    }
}

/// Whether `id` ends in `hash`, after any prefix such as `dgv-sha256:`.
fn names(id: &str, hash: Digest) -> bool {
    id.rsplit(':')
        .next()
        .is_some_and(|hex| hex.parse() == Ok(hash))
}
