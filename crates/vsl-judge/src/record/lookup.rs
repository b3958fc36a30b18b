//! Finds a decision by its id, which says where its record is, so that the state need not.

use std::ops::ControlFlow;

use uuid::Uuid;
use vsl_ledger::{Digest, Entry};
use vsl_limits::Timestamp;

use super::Record;
use super::decision::DecisionRecord;
use crate::model::{Action, Error, Subject, from_seconds, version_of};

/// The last 48 bits of the id are the sequence of the decision's first entry; 74 are random.
const SEQUENCE_MASK: u128 = (1 << 48) - 1;

/// The entries that a ledger has so far.
pub trait LookBack {
    /// Visits them in order from the sequence `from`, until `visit` breaks.
    fn look_back(
        &self,
        from: u64,
        visit: &mut dyn FnMut(&Entry) -> ControlFlow<()>,
    ) -> Result<(), Error>;
}

/// A decision, read back from the ledger.
#[derive(Debug)]
pub(crate) struct StoredDecision {
    pub(crate) sequence: u64,
    pub(crate) version: u32,
    pub(crate) stated_time: Timestamp,
    pub(crate) entry_id: String,
    pub(crate) entry_hash: Digest,
    pub(crate) subject: Subject,
    pub(crate) record: Box<DecisionRecord>,
}

impl StoredDecision {
    pub(crate) fn find(ledger: &dyn LookBack, id: &str) -> Result<Option<Self>, Error> {
        let Some((id, start)) = locate_decision(id) else {
            return Ok(None);
        };
        let (mut found, mut is_first) = (None, true);
        // The verdict is the first entry, unless the steps of a Fallback came before it.
        ledger.look_back(start, &mut |entry| {
            let is_own = entry.decision_id().as_deref() == Some(&id);
            if is_own && let Ok(Some(Record::Decision(record))) = Record::of(entry) {
                found = Some(Self::new(entry, record));
            }
            if found.is_some() || (std::mem::take(&mut is_first) && !is_own) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        Ok(found)
    }

    pub(crate) fn id(&self) -> &str {
        self.subject.decision_id.as_deref().unwrap_or_default()
    }

    /// Its action, as far as that was stored.
    pub(crate) fn action(&self) -> Option<Action> {
        let stored = self.record.action.as_ref()?;
        Some(stored.restore(&self.subject.identity, &self.record.run))
    }

    pub(crate) fn new(entry: &Entry, record: Box<DecisionRecord>) -> Self {
        Self {
            sequence: entry.sequence(),
            version: version_of(entry),
            stated_time: from_seconds(entry.timestamp()),
            entry_id: entry.entry_id().into_owned(),
            entry_hash: entry.entry_hash(),
            subject: Subject::of(entry),
            record,
        }
    }
}

pub(crate) fn new_decision_id(random: Uuid, sequence: u64) -> String {
    let bits = random.as_u128() & !SEQUENCE_MASK | u128::from(sequence) & SEQUENCE_MASK;
    let id = uuid::Builder::from_custom_bytes(bits.to_be_bytes());
    id.into_uuid().to_string()
}

/// The id as it is written on record, and the sequence of its first entry.
pub(crate) fn locate_decision(id: &str) -> Option<(String, u64)> {
    let uuid = Uuid::try_parse(id.trim()).ok()?;
    Some((
        uuid.to_string(),
        u64::try_from(uuid.as_u128() & SEQUENCE_MASK).ok()?,
    ))
}
