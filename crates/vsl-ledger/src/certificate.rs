//! The statement that a ledger passed its audit.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use jiff::SignedDuration;
use jiff::civil::datetime;
use serde::Serialize;

use crate::audit::{Identities, Observed};
use crate::json::JsonError;
use crate::json::spell::{Dialect, Speller};
use crate::{Audit, Break, Check, CheckName, Checkpoint, Digest, Torn};

const CAVEAT: &str = "This certificate covers the process, not the system: it says that the entries up to \
    this tip form one chain and pass the listed checks. It does not say that the system is safe, that \
    its rules are the right ones, or that everything it did was recorded.";

/// Why a ledger gets no certificate.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NotCertified {
    /// Its chain does not verify.
    #[error("the chain is broken at {0}")]
    Broken(Break),
    /// It has no entries.
    #[error("the ledger is empty, so there is nothing to certify")]
    Empty,
    /// These checks failed.
    #[error("the audit failed: {}", names(.0))]
    Failed(Vec<CheckName>),
}

/// Says that a sound, non-empty ledger passed its audit up to a named entry. It is not signed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Certificate {
    #[serde(flatten)]
    claims: Claims,
    certificate_hash: Digest,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct Claims {
    issued_at: f64,
    period_start: f64,
    period_end: f64,
    entries_covered: u64,
    tip: Checkpoint,
    checks_passed: Vec<CheckName>,
    checks_not_run: Vec<CheckName>,
    max_gap_seconds: Option<f64>,
    identities: Identities,
    #[serde(skip_serializing_if = "Option::is_none")]
    observe_mode: Option<Observed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    interrupted_write: Option<Torn>,
    caveat: &'static str,
}

impl Audit {
    /// Issues a certificate, dated now.
    pub fn certify(&self) -> Result<Certificate, NotCertified> {
        let named = |keep: fn(&Check) -> bool| {
            self.checks
                .iter()
                .filter(|check| keep(check))
                .map(Check::name)
                .collect()
        };
        if let Some(at) = self.chain.broken() {
            return Err(NotCertified::Broken(at.clone()));
        }
        if !self.passed() {
            return Err(NotCertified::Failed(named(Check::failed)));
        }
        let (tip, (period_start, period_end)) = self
            .chain
            .tip()
            .zip(self.period)
            .ok_or(NotCertified::Empty)?;
        let claims = Claims {
            issued_at: SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .unwrap_or_default()
                .as_secs_f64(),
            period_start,
            period_end,
            entries_covered: self.chain.entries(),
            tip,
            checks_passed: named(Check::was_run),
            checks_not_run: named(|check| !check.was_run()),
            max_gap_seconds: self.max_gap.map(|gap| gap.as_secs_f64()),
            identities: self.identities,
            observe_mode: Some(self.observed.clone())
                .filter(|observed| *observed != Observed::default()),
            interrupted_write: self.chain.torn().copied(),
            caveat: CAVEAT,
        };
        // Plain data with string keys always has a JSON form.
        let json = serde_json::to_string(&claims).unwrap_or_default();
        let certificate_hash = Certificate::hash_of(&json).unwrap_or(Digest::ZERO);
        Ok(Certificate {
            claims,
            certificate_hash,
        })
    }
}

impl Certificate {
    /// The last entry that it covers.
    pub fn tip(&self) -> Checkpoint {
        self.claims.tip
    }

    /// The SHA-256 of its other JSON fields, spelt as an entry is for hashing.
    pub fn hash(&self) -> Digest {
        self.certificate_hash
    }

    /// The [`hash`](Self::hash) of a certificate whose other fields are the JSON object `claims`.
    pub fn hash_of(claims: &str) -> Result<Digest, JsonError> {
        let mut speller = Speller::default();
        speller.spell(claims, Dialect::Python).map(Digest::of)
    }
}

impl fmt::Display for Certificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let claims = &self.claims;
        writeln!(f, "Certificate  {}", self.certificate_hash)?;
        writeln!(f, "Issued       {}", date(claims.issued_at))?;
        writeln!(
            f,
            "Period       {} to {}",
            date(claims.period_start),
            date(claims.period_end)
        )?;
        writeln!(f, "Entries      {}", claims.entries_covered)?;
        writeln!(
            f,
            "Tip          entry {}, {}",
            claims.tip.sequence(),
            claims.tip.entry_hash()
        )?;
        for name in &claims.checks_passed {
            writeln!(f, "Passed       {name}")?;
        }
        for name in &claims.checks_not_run {
            writeln!(f, "Not run      {name}")?;
        }
        writeln!(f, "Identities   {}", claims.identities)?;
        if let Some(seconds) = claims.max_gap_seconds {
            writeln!(f, "Maximum gap  {seconds}s")?;
        }
        if let Some(Observed {
            rules,
            decisions_not_enforced,
        }) = &claims.observe_mode
        {
            writeln!(f, "Observe mode {rules:?} were recorded but not enforced")?;
            writeln!(
                f,
                "             {decisions_not_enforced} decisions would have been stricter"
            )?;
        }
        if let Some(torn) = &claims.interrupted_write {
            writeln!(
                f,
                "Not covered  an interrupted write on line {}",
                torn.line()
            )?;
        }
        write!(f, "\n{}", claims.caveat)
    }
}

fn names(checks: &[CheckName]) -> String {
    checks
        .iter()
        .map(|name| name.as_str())
        .collect::<Vec<_>>()
        .join(", ")
}

#[expect(
    clippy::cast_possible_truncation,
    reason = "whole seconds are wanted, and the cast saturates"
)]
fn date(seconds: f64) -> String {
    let epoch = datetime(1970, 1, 1, 0, 0, 0, 0);
    match epoch.checked_add(SignedDuration::from_secs(seconds as i64)) {
        Ok(time) if time.year() >= 0 && seconds.is_finite() => format!("{time}Z"),
        _ => seconds.to_string(),
    }
}
