//! Checks a registry, or one evidence package.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::SystemTime;

use vsl_governor::Timestamp;
use vsl_ledger::Digest;
use vsl_ledger::json::Value;
use vsl_proof::PublicKey;

use super::claim::Listing;
use super::{Badge, BadgeReport, Claim, Registry};
use crate::error::holds;
use crate::evidence::{Package, RECEIPT};
use crate::{Deck, Error, json};

/// Says which badges stand. It reads one folder, and fetches nothing.
#[derive(Debug)]
#[must_use]
pub struct Checker<'a> {
    pub(super) deck: &'a Deck,
    key: &'a PublicKey,
    binaries: &'a [Digest],
    pub(super) now: Timestamp,
}

impl<'a> Checker<'a> {
    /// Believes only evidence that `key` signed, of the very cards in `deck`.
    pub fn new(deck: &'a Deck, key: &'a PublicKey) -> Self {
        Self {
            deck,
            key,
            binaries: &[],
            now: SystemTime::now().into(),
        }
    }

    /// Believes only evidence from a binary with one of these checksums, if there are any.
    pub fn binaries(self, binaries: &'a [Digest]) -> Self {
        Self { binaries, ..self }
    }

    /// Judges expiry as of `now`.
    pub fn at(self, now: SystemTime) -> Self {
        Self {
            now: now.into(),
            ..self
        }
    }

    /// Checks the registry or the package in `file`. A registry's evidence is in `folder`, or else
    /// beside it.
    pub fn check(&self, file: &Path, folder: Option<&Path>) -> Result<BadgeReport, Error> {
        let document = json::read_json(file)?;
        let has = |key| document.get(key).is_some();
        if has("systems") || has("registry_version") {
            let folder = folder.or(file.parent()).unwrap_or(file);
            Ok(BadgeReport::of(self.registry(&document, folder)))
        } else if has(RECEIPT) || has("test_card_id") {
            Ok(BadgeReport::of(self.package(&document)))
        } else {
            Err(Error::in_file(
                file,
                "it is neither a claims registry nor an evidence package",
            ))
        }
    }

    fn package(&self, package: &Value) -> Result<Vec<Claim>, String> {
        let (evidence, hash) = Package::open(package).map_err(|error| error.to_string())?;
        let mut claim = Claim::new(&evidence.test_card_id, Badge::of(evidence.execution_mode));
        self.check_evidence(&evidence, hash, &mut claim);
        Ok(vec![claim])
    }

    fn registry(&self, registry: &Value, folder: &Path) -> Result<Vec<Claim>, String> {
        let registry: Registry = json::exactly(registry).map_err(|error| error.to_string())?;
        registry.check_patterns()?;
        holds(!registry.systems.is_empty(), "the registry lists no system")?;
        let (mut claims, mut seen, mut opened) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for system in &registry.systems {
            for certification in &system.certifications {
                let entry = Listing {
                    registry: &registry,
                    system,
                    certification,
                    folder,
                };
                let mut claim = entry.check(self, &mut opened);
                let is_first = seen.insert((
                    &system.system_id,
                    &system.system_version,
                    &certification.test_card_id,
                ));
                claim.require(holds(is_first, "the system lists this card twice"));
                claims.push(claim);
            }
        }
        Ok(claims)
    }

    /// What must hold of evidence, whether or not a registry lists it.
    pub(super) fn check_evidence(&self, evidence: &Package, hash: Digest, claim: &mut Claim) {
        claim.require_for_badge(evidence.check_signature(hash, self.key));
        claim.require_for_badge(evidence.check_age(self.now));
        match evidence.binary().map(str::parse) {
            Some(Ok(binary)) => claim.require(holds(
                self.binaries.is_empty() || self.binaries.contains(&binary),
                "the evidence is from another binary than those given",
            )),
            _ => claim.require_for_badge(Err("the evidence has no binary checksum".to_owned())),
        }
        let Some(card) = self.deck.get(&claim.card) else {
            return claim
                .require_for_badge(Err("there is no such card to compare with".to_owned()));
        };
        claim.require(holds(
            evidence.makes_the_claim_of(card),
            "the evidence's `claim_name` or `negative_test` is not the card's",
        ));
        claim.require_for_badge(evidence.check_pass(card));
        claim.require_for_badge(card.check_expiry(self.now));
    }
}
