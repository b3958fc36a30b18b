//! Gives messages out.

use serde::Serialize;
use vsl_governor::history::Happening;
use vsl_governor::{RESERVED, Value};

use super::Desk;
use crate::table::{key, padded};
use crate::{Agent, Conflicts, Error};

/// A message that was released to its receiver, and how that came about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Delivery {
    /// Its place among all deliveries on the ledger, from 0.
    pub seq: u64,
    /// Its canonical hash.
    pub hash: String,
    /// The digest of its whole text.
    pub digest: String,
    /// Who signed it.
    pub sender: String,
    /// The run that it names.
    pub run: Option<String>,
    /// Whether the signature covers more than the canonical form.
    pub sealed: bool,
    /// The decision that delivered it.
    pub decision_id: String,
    /// What it conflicted with then.
    pub conflicts: Conflicts,
    /// The request under which people released it.
    pub approval_id: Option<String>,
    /// Who did.
    pub voters: Vec<String>,
    /// The message, as it was handed in.
    pub text: String,
}

impl Desk {
    /// What has been released to `receiver`, from the delivery numbered `from` on. Each is read
    /// from the ledger when the iterator comes to it. Fetching removes nothing, and skips what
    /// has been erased.
    pub fn fetch(
        &self,
        receiver: &str,
        from: u64,
    ) -> Result<impl Iterator<Item = Result<Delivery, Error>> + use<'_>, Error> {
        self.release_except(None)?;
        let mut inbox = self.recall(&key("inbox", &[receiver]))?;
        let hashes = inbox.split_off(&key("inbox", &[receiver, &padded(from)]));
        let deliveries = hashes.into_values().map(|hash| self.delivery(&hash));
        // One is unknown if it was revoked while the iterator ran.
        Ok(deliveries.filter(|it| !matches!(it, Err(Error::Unknown(_) | Error::Erased(_)))))
    }

    /// The registered agents, by name.
    pub fn agents(&self) -> Result<Vec<Agent>, Error> {
        let read =
            |(key, row): (_, String)| serde_json::from_str(&row).or(Err(Error::Unreadable(key)));
        self.recall("agent[")?.into_iter().map(read).collect()
    }

    /// Each sender's accuracy in each domain where the council has given a verdict.
    pub fn accuracy(&self) -> Result<Vec<super::Accuracy>, Error> {
        self.council.lock().accuracy()
    }

    pub(super) fn delivery(&self, hash: &str) -> Result<Delivery, Error> {
        let anchor = self.anchor(hash)?;
        let unreadable = || Error::Unreadable(hash.to_owned());
        let erased = || Error::Erased(hash.to_owned());
        if anchor.is_erased {
            return Err(erased());
        }
        let Some(event) = self.governor.decision(&anchor.decision)? else {
            // A seal drops an entry of format 1 with its values, which may just have happened.
            let is_erased = self.anchor(hash)?.is_erased;
            return Err(if is_erased { erased() } else { unreadable() });
        };
        let Happening::Decision(decided) = event.what else {
            return Err(unreadable());
        };
        if decided.erased {
            return Err(erased());
        }
        let arg = |name| decided.args.get(name);
        let text = arg("text").and_then(Value::as_str).unwrap_or_default();
        let digest = vsl_cstl::digest(text);
        if arg("digest").and_then(Value::as_str) != Some(&digest) {
            return Err(unreadable());
        }
        let voters = match &decided.approval_id {
            Some(approval) => self.council.lock().voters(approval)?,
            None => Vec::new(),
        };
        Ok(Delivery {
            seq: anchor.seq,
            hash: hash.to_owned(),
            digest,
            sender: event.agent,
            run: event.run.filter(|run| !run.starts_with(RESERVED)),
            sealed: arg("sealed").and_then(Value::as_bool) == Some(true),
            decision_id: anchor.decision,
            conflicts: anchor.conflicts,
            approval_id: decided.approval_id.clone(),
            voters,
            text: text.to_owned(),
        })
    }
}
