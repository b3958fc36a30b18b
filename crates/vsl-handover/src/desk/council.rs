//! What the council has said about messages, as the ledger tells it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Serialize;
use vsl_governor::history::{Decided, Detail, Event, Happening, History};
use vsl_governor::{Reader, Value, Verdict};
use vsl_ledger::Ledger;
use vsl_ledger::store::Store;
use vsl_ledger::values::Removal;

use crate::{Error, HANDOVER, REVOKE};

/// Follows the votes on a ledger. It reads nothing until it is asked, and then only what is new.
///
/// A message that is erased, or archived and settled, no longer counts.
#[derive(Debug)]
pub struct Council {
    store: Arc<dyn Store>,
    ledger: Ledger,
    history: History,
    votes: Votes,
}

/// How the council has judged one sender's messages in one domain.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Accuracy {
    /// The sender.
    pub sender: String,
    /// The messages' `DOMAIN`, or `general`.
    pub domain: String,
    /// How many were released and not revoked.
    pub right: u32,
    /// How many were released, rejected or revoked. A message counts once, by its last verdict.
    pub total: u32,
    /// (right + 1) / (total + 2).
    pub accuracy: f64,
}

#[derive(Debug, Default)]
struct Votes {
    /// The message that each request is about, by its hash.
    requests: HashMap<String, String>,
    messages: HashMap<String, Reviewed>,
    voters: HashMap<String, Vec<String>>,
}

#[derive(Debug)]
struct Reviewed {
    sender: String,
    domain: String,
    is_right: Option<bool>,
}

impl Council {
    /// `reader` checks the members' signatures, and must read `store`.
    pub fn new(reader: &Reader, store: impl Store + 'static) -> Self {
        let store: Arc<dyn Store> = Arc::new(store);
        Self {
            ledger: Ledger::new(Arc::clone(&store)),
            store,
            history: reader.history(),
            votes: Votes::default(),
        }
    }

    pub(super) fn voters(&mut self, approval: &str) -> Result<Vec<String>, Error> {
        self.catch_up()?;
        Ok(self.votes.voters.get(approval).cloned().unwrap_or_default())
    }

    pub(super) fn accuracy(&mut self) -> Result<Vec<Accuracy>, Error> {
        self.catch_up()?;
        let mut counts = BTreeMap::<_, (u32, u32)>::new();
        for case in self.votes.messages.values() {
            if let Some(is_right) = case.is_right {
                let (right, total) = counts.entry((&case.sender, &case.domain)).or_default();
                (*right, *total) = (*right + u32::from(is_right), *total + 1);
            }
        }
        let scores = counts
            .into_iter()
            .map(|((sender, domain), (right, total))| Accuracy {
                sender: sender.clone(),
                domain: domain.clone(),
                right,
                total,
                accuracy: (f64::from(right) + 1.0) / (f64::from(total) + 2.0),
            });
        Ok(scores.collect())
    }

    fn catch_up(&mut self) -> Result<(), Error> {
        let mut followed = self.follow();
        if !matches!(followed, Ok(false)) {
            (self.ledger, self.votes) = (Ledger::new(Arc::clone(&self.store)), Votes::default());
            followed = followed.and_then(|_| self.follow());
        }
        followed.map(drop)
    }

    /// Reads on, and says whether a record has taken away values that were read on an earlier call.
    fn follow(&mut self) -> Result<bool, Error> {
        let (has_read, mut is_stale, mut told) =
            (self.ledger.cursor().tip().is_some(), false, Ok(()));
        self.ledger.catch_up(|entry| {
            if entry.is_first() {
                self.votes = Votes::default();
                // A request that still waits may be answered after the seal.
                let carried = entry.seal().into_iter().flat_map(|it| it.entries_from(0));
                for event in carried.filter_map(|it| Event::of(&it)) {
                    self.votes.take(event.what);
                }
            }
            is_stale |= has_read && Removal::of(entry).is_some();
            match self.history.event(entry) {
                Ok(Some(event)) => self.votes.take(event.what),
                Ok(None) => {}
                Err(error) => told = Err(error),
            }
        })?;
        Ok(told.map(|()| is_stale)?)
    }
}

impl Votes {
    fn take(&mut self, happening: Happening) {
        match happening {
            Happening::Decision(decided) => self.take_decision(&decided),
            Happening::Note {
                detail: Some(detail),
                ..
            } => {
                if let Detail::Answer {
                    approval_id,
                    approved,
                    by,
                    ..
                } = *detail
                    && let Some(hash) = self.requests.get(&approval_id).cloned()
                {
                    self.judge(&hash, approved);
                    self.voters
                        .insert(approval_id, by.into_iter().map(|vote| vote.name).collect());
                }
            }
            _ => {}
        }
    }

    /// The arguments can be trusted: the extension denies any that differ from the signed message.
    fn take_decision(&mut self, decided: &Decided) {
        let arg = |name| {
            decided
                .args
                .get(name)
                .and_then(Value::as_str)
                .unwrap_or_default()
        };
        match (decided.tool.as_str(), decided.verdict) {
            (HANDOVER, Verdict::Allow | Verdict::Escalate) => {
                let hash = arg("hash").to_owned();
                if let Some(approval) = &decided.approval_id {
                    self.requests.insert(approval.clone(), hash.clone());
                }
                // Its arguments were erased.
                if hash.is_empty() {
                    return;
                }
                self.messages.entry(hash).or_insert_with(|| Reviewed {
                    sender: arg("sender").to_owned(),
                    domain: arg("domain").to_owned(),
                    is_right: None,
                });
            }
            (REVOKE, Verdict::Allow) => self.judge(arg("target"), false),
            _ => {}
        }
    }

    fn judge(&mut self, hash: &str, is_right: bool) {
        if let Some(case) = self.messages.get_mut(hash) {
            case.is_right = Some(is_right);
        }
    }
}
