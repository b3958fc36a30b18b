//! What a check found.

use serde::Serialize;

use super::Badge;

/// What a check of a registry, or of one evidence package, found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BadgeReport {
    /// Whether there is no error, here or in any claim. There may be warnings.
    pub ok: bool,
    /// What is wrong with the file as a whole.
    pub errors: Vec<String>,
    /// Each claim, in the file's order.
    pub claims: Vec<Claim>,
}

impl BadgeReport {
    pub(super) fn of(claims: Result<Vec<Claim>, String>) -> Self {
        let errors: Vec<_> = claims.as_ref().err().cloned().into_iter().collect();
        let claims = claims.unwrap_or_default();
        Self {
            ok: errors.is_empty() && claims.iter().all(|claim| claim.errors.is_empty()),
            errors,
            claims,
        }
    }
}

/// One card's standing.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Claim {
    /// The card's id.
    pub card: String,
    /// The badge that stands: the one claimed or, after any error, none.
    pub badge: Badge,
    /// What makes the claim false or unproven.
    pub errors: Vec<String>,
    /// What would be an error, if a badge were claimed.
    pub warnings: Vec<String>,
    #[serde(skip)]
    claimed: Badge,
}

impl Claim {
    pub(super) fn new(card: &str, badge: Badge) -> Self {
        Self {
            card: card.to_owned(),
            badge,
            errors: Vec::new(),
            warnings: Vec::new(),
            claimed: badge,
        }
    }

    /// Notes something that must hold of every entry.
    pub(super) fn require(&mut self, check: Result<(), String>) {
        if let Err(error) = check {
            self.errors.push(error);
            self.badge = Badge::Unverified;
        }
    }

    /// Notes something that must hold of an entry with a badge.
    pub(super) fn require_for_badge(&mut self, check: Result<(), String>) {
        match self.claimed {
            Badge::Unverified => self.warnings.extend(check.err()),
            _ => self.require(check),
        }
    }
}
