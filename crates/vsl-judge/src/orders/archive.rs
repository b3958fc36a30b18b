//! Moving old entries out of the live ledger.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use vsl_ledger::{Digest, Entry};
use vsl_limits::Timestamp;

use super::common::{
    Act, Actor, Done, Note, OrderKind, Prepared, Signatory, Stated, by_whom, count_votes,
    unprompted,
};
use crate::model::{Error, MAX_CLOCK_LAG, as_text};
use crate::process::{Plugins, Situation};
use crate::record::{ArchiveRecord, Motion, OrderRecord};
use crate::state::{Job, State};
use crate::table::Among;

/// A vote to seal the entries from before a time, and move them to a folder. It is needless if there
/// are none. A server does not take it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct ArchiveOrder {
    #[serde(with = "as_text")]
    before: Timestamp,
    to: PathBuf,
    /// How many entries that is, once they have been counted.
    #[serde(skip)]
    entries: u64,
    #[serde(skip)]
    sealed: Option<Sealed>,
}

/// A seal that is ready to go on record.
#[derive(Clone, Copy, Debug)]
pub struct Sealed {
    /// That of its header.
    pub digest: Digest,
    /// The check value of the key of its twins.
    pub key: Digest,
    /// What [`State::values_changed`] was before the entries were read.
    pub values_changed: u64,
    /// The ledger's time at its last entry.
    pub until: Timestamp,
}

impl ArchiveOrder {
    /// For the entries from `before` a time, and the folder that they go `to`.
    pub fn new(before: Timestamp, to: impl Into<PathBuf>) -> Self {
        Self {
            before,
            to: to.into(),
            entries: 0,
            sealed: None,
        }
    }

    /// The time, and the folder.
    pub fn terms(&self) -> (Timestamp, &Path) {
        (self.before, &self.to)
    }

    /// For the first `entries`. Until it is `sealed`, the vote that would complete the quorum is not
    /// recorded, and is only told how many entries to seal.
    #[doc(hidden)]
    pub fn of_entries(self, entries: u64, sealed: Option<Sealed>) -> Self {
        Self {
            entries,
            sealed,
            ..self
        }
    }
}

impl OrderKind for ArchiveOrder {
    type Record = ArchiveRecord;

    const SIGNATORY: Signatory<ArchiveRecord> = Signatory::Quorum(
        |it| Act::transition(&it.by, it.signed.as_ref()),
        |it| Motion::Archive {
            entries: it.entries,
        },
    );

    fn check(self, _: &Plugins) -> Result<Self, Error> {
        Ok(self)
    }

    fn prepare(&self, situation: &Situation<'_>, actor: &mut Actor) -> Result<Prepared, Error> {
        let (state, now) = (situation.state, situation.now());
        let refuse = |why: &str| Err(Error::Refused(why.to_owned()));
        if now.saturating_since(situation.clock) > MAX_CLOCK_LAG {
            return refuse(
                "the ledger's time is ahead of this clock, and a seal would keep it so; run `vsl correct-clock` first",
            );
        }
        let is_unfinished = !state.retention.jobs.is_empty();
        if is_unfinished && state.retention.due().next().is_none() {
            return refuse(
                "an erasure waits for the legal hold to be lifted, and nothing is archived before it is done",
            );
        }
        if is_unfinished
            || self
                .sealed
                .is_some_and(|it| it.values_changed != state.retention.changed)
        {
            return refuse("values were erased or archived meanwhile; try again");
        }
        let until = self.sealed.map(|it| it.until).unwrap_or_default();
        if state.time.corrected(self.entries, until) < until {
            return refuse("the clock was corrected meanwhile; try again");
        }
        // Each voter finds more old entries than the one before. They agree on the first's.
        let archived = state.retention.archived;
        let open = state.ballots.open(now).filter(|_| self.sealed.is_none());
        let open = open.filter_map(|it| {
            if let Motion::Archive { entries } = it {
                Some(*entries)
            } else {
                None
            }
        });
        let entries = open
            .filter(|it| {
                (archived + 1..=self.entries).contains(it) && !state.retention.claimed.contains(*it)
            })
            .max()
            .unwrap_or(self.entries);
        if entries <= archived {
            return Ok(Prepared::needless());
        }
        if state.retention.claimed.contains(entries) {
            return refuse(
                "a record without authority already names a seal of just those entries; give another time",
            );
        }
        let mut counted = Done::alone();
        count_votes(
            &Motion::Archive { entries },
            &actor.voter,
            state,
            now,
            &mut counted,
        )?;
        let mut prepared = if counted.tally.is_done() && self.sealed.is_none() {
            Prepared::needless()
        } else {
            let seal = self.sealed.map_or(Digest::ZERO, |it| it.digest);
            let key = self
                .sealed
                .map(|it| it.key)
                .filter(|it| state.key != Some(*it));
            Prepared::write(unprompted((situation.fresh_id)()), move |by, signed| {
                OrderRecord::Archive(ArchiveRecord {
                    by,
                    entries,
                    key,
                    seal,
                    signed,
                    until,
                })
            })
        };
        prepared.done.archived = Some(entries);
        Ok(prepared)
    }

    fn is_stated(&self, _: &Stated<'_>) -> bool {
        false
    }

    fn verify(_: &ArchiveRecord, _: &State, _: &Entry) -> Result<(), String> {
        Ok(())
    }

    fn apply(
        &ArchiveRecord {
            entries,
            key,
            seal,
            until,
            ..
        }: &ArchiveRecord,
        state: &mut State,
        entry: &Entry,
        now: Timestamp,
    ) {
        state.change_key(key, entry, now);
        let mut had_any = false;
        state.cells(Among::OnChainBefore(entries), &mut |cell| {
            let from = cell.origin();
            had_any |= from.sequence < entries && std::mem::take(&mut from.is_on_chain);
        });
        let retention = &mut state.retention;
        retention.lacks_seals_twins |= had_any;
        retention.sealed_until = until;
        (retention.archived, retention.seal, retention.changed) =
            (entries, Some(seal), entry.sequence());
        (retention.jobs).insert(entry.sequence(), Job::Move { entries, seal });
    }

    fn note(record: &ArchiveRecord, _: &Entry) -> Note {
        format!(
            "the first {} entries sealed and archived{}",
            record.entries,
            by_whom(&record.by)
        )
        .into()
    }
}
