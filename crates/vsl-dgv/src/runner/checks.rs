//! What an auditor does: check the ledger, hold a proof of it, and read its records.

use std::fmt::Display;
use std::path::Path;

use vsl_governor::Reader;
use vsl_ledger::json::Value;
use vsl_proof::{Receipt, SignedCheckpoint};

use super::faults::FaultyStore;
use super::policy::key_of;
use super::scenario::Check;
use super::tamper;
use crate::Error;

/// Whose key signs receipts and checkpoints.
const SIGNER: &str = "signer";

/// A step's item in the trace, and the grounds if something was stopped.
pub(super) struct StepResult {
    pub(super) summary: String,
    pub(super) grounds: Option<String>,
}

impl StepResult {
    pub(super) fn good(summary: impl Into<String>) -> Self {
        Self {
            summary: summary.into(),
            grounds: None,
        }
    }

    pub(super) fn bad(summary: impl Into<String>, grounds: impl Display) -> Self {
        Self {
            summary: summary.into(),
            grounds: Some(grounds.to_string()),
        }
    }
}

impl Check {
    pub(super) fn run(self, store: &FaultyStore, reader: &Reader) -> Result<StepResult, Error> {
        let chain = vsl_ledger::verify(store).map_err(Error::invalid)?;
        if let Some(broken) = chain.broken() {
            return Ok(StepResult::bad("broken", broken));
        }
        Ok(match self {
            Self::Verify => StepResult::good("intact"),
            Self::Audit => {
                let audit = reader.audit(None).map_err(Error::invalid)?;
                let failed = audit.checks().iter().filter(|check| check.failed());
                let names: Vec<_> = failed.map(|check| check.name().as_str()).collect();
                if audit.passed() {
                    StepResult::good("passed")
                } else {
                    StepResult::good(format!("failed {}", names.join(" ")))
                }
            }
            Self::Replay => {
                let replay = reader.replay().map_err(Error::invalid)?;
                match replay.findings.first() {
                    None => StepResult::good(format!("confirmed {}", replay.confirmed)),
                    Some(first) if replay.agrees() => StepResult::bad("unverifiable", &first.why),
                    Some(first) => StepResult::bad("changed", &first.why),
                }
            }
        })
    }
}

/// A signed document, as the text that an auditor would keep.
pub(super) enum Proof {
    Receipt(String),
    Checkpoint(String),
}

impl Proof {
    pub(super) fn issue(store: &FaultyStore, decision: Option<&str>) -> Result<Self, Error> {
        let key = key_of(SIGNER);
        let issued = match decision {
            Some(id) => {
                Receipt::issue(id, store, &key, |_| {}).map(|it| Self::Receipt(it.to_string()))
            }
            None => SignedCheckpoint::issue(store, &key, |_| {})
                .map(|it| Self::Checkpoint(it.to_string())),
        };
        issued.map_err(Error::invalid)
    }

    /// Checks a copy of it, edited if `replace` says so, with the public key of `signer`.
    pub(super) fn examine(
        &self,
        store: &FaultyStore,
        signer: Option<&str>,
        replace: Option<&[String; 2]>,
    ) -> Result<StepResult, Error> {
        let (Self::Receipt(text) | Self::Checkpoint(text)) = self;
        let text = replace.map_or_else(|| Ok(text.clone()), |edit| tamper::replaced(text, edit))?;
        let key = key_of(signer.unwrap_or(SIGNER));
        let examined = match self {
            Self::Receipt(_) => Receipt::read(text.as_bytes())
                .and_then(|receipt| receipt.verify(key.public()))
                .map(drop),
            Self::Checkpoint(_) => SignedCheckpoint::read(text.as_bytes())
                .and_then(|checkpoint| checkpoint.verify(key.public()))
                .and_then(|checkpoint| checkpoint.check(store, |_| {}))
                .map(drop),
        };
        Ok(examined.map_or_else(
            |why| StepResult::bad("invalid", why),
            |()| StepResult::good("valid"),
        ))
    }
}

/// The value at `path` in an entry, or null. A path that starts with `vsl` is in the payload.
pub(super) fn read(ledger: &Path, entry: isize, path: &str) -> Result<Value, Error> {
    let entry = tamper::entry(ledger, entry)?;
    let payload = (path.split('.').next() == Some("vsl")).then_some("payload");
    let mut keys = payload.into_iter().chain(path.split('.'));
    let found = keys.try_fold(&entry, |value, key| match value {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        _ => value.get(key),
    });
    Ok(found.cloned().unwrap_or_default())
}
