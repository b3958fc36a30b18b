//! What a writer must do about the ledger's values, unasked.

use std::ops::ControlFlow;
use std::time::Duration;

use vsl_ledger::values::{Doomed, Ranges};
use vsl_ledger::{Checkpoint, Digest};
use vsl_limits::Timestamp;

use crate::model::{Error, from_seconds};
use crate::process::Situation;
use crate::record::{Destroyed, Expiry, LookBack, NewEntry, Record};
use crate::state::{Job, LONGEST_GAP, LedgerTime, State, earlier_by};
use crate::table::Among;

/// The least and the most time between two rounds of upkeep.
const PERIODS: (Duration, Duration) = (Duration::from_secs(1), Duration::from_hours(1));

/// When a ledger next needs upkeep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wish {
    /// It does not.
    #[default]
    Never,
    /// Values may expire, or twins cease to be needed.
    Every(Duration),
    /// An order has not been carried out.
    Now,
}

/// What the store has to do, and the record that says so afterwards.
#[derive(Clone, Debug)]
pub struct Chores {
    /// The values to destroy, if any order or twin calls for that.
    pub doomed: Option<Doomed>,
    /// How many entries to drop, and the digest of the seal that must stand for them.
    pub archived: Option<(u64, Digest)>,
    record: Destroyed,
    /// The latest seal when they were found.
    seal: Option<Digest>,
}

impl State {
    /// When it next needs upkeep.
    pub fn wish(&self) -> Wish {
        match self.keep() {
            _ if self.retention.due().next().is_some() => Wish::Now,
            Some(keep) => Wish::Every((keep / 10).clamp(PERIODS.0, PERIODS.1)),
            None if self.retention.kept.is_empty() => Wish::Never,
            None => Wish::Every(PERIODS.1),
        }
    }

    /// Whether some entry lacked its values when it was folded, with no order on record.
    pub fn misses_values(&self) -> bool {
        !self.retention.lost.is_empty()
    }

    /// The sequence of the latest record that erased or archived anything.
    pub fn values_changed(&self) -> u64 {
        self.retention.changed
    }

    /// How many entries have expired.
    pub fn expired(&self) -> u64 {
        self.retention.expired
    }

    /// How many entries have been archived, and the digest of their seal.
    pub fn archived(&self) -> (u64, Option<Digest>) {
        (self.retention.archived, self.retention.seal)
    }

    /// Whether it began from a seal, and has not yet met the order that vouches for that.
    pub fn awaits_its_seals_order(&self) -> bool {
        self.unordered_seal.is_some()
    }

    /// Whether it should be folded again from the seal, which has twins that this one lacks.
    pub fn wants_seal(&self) -> bool {
        self.retention.lacks_seals_twins && self.retention.due().next().is_none()
    }

    /// All that no copy may hold any longer; `None` under a legal hold.
    pub fn destroyed(&self) -> Option<Doomed> {
        let said = self.retention.ordered();
        let mut keyed = self.retention.destroyed();
        keyed.remove(&self.retention.kept.among(&keyed));
        (self.retention.hold.is_none()).then_some(Doomed { said, keyed })
    }

    /// What of [that](Self::destroyed) the store may destroy again. Values that were on the chain
    /// are left out once a seal holds them, since no earlier order could give them up.
    pub fn destroyed_in_store(&self) -> Option<Doomed> {
        let sealed_whole = (0..self.retention.archived.min(self.retention.whole_until)).into();
        self.destroyed().map(|Doomed { said, keyed }| Doomed {
            said: said.without(&sealed_whole),
            keyed: keyed.without(&sealed_whole),
        })
    }
}

impl Chores {
    /// `None` if there are none. Of the twins that were kept earlier, it looks at one `part`, and
    /// says which is the next. The first is 0.
    pub fn of(situation: &Situation<'_>, part: u64) -> (Option<Self>, Option<u64>) {
        let (state, retention) = (situation.state, &situation.state.retention);
        let (mut said, mut archived, mut has_erasure) = (Ranges::default(), None, false);
        for (_, job) in retention.due() {
            match job {
                Job::Destroy(records) => {
                    said.add(records);
                    has_erasure = true;
                }
                Job::Move { entries, seal } => archived = Some((*entries, *seal)),
            }
        }
        let (mut keyed, next_part) = retention.kept.part(part);
        keyed.add(&said);
        let kept = retention.kept.among(&keyed);
        // A clock that has just jumped must not make a twin seem needless.
        let has_jumped = situation.now().saturating_since(state.now()) > LONGEST_GAP;
        let now = if has_jumped {
            state.now()
        } else {
            situation.now()
        };
        let (mut needed, mut lost) = (Ranges::default(), Ranges::default());
        if !keyed.is_empty() {
            state.needs(Among::Entries(&keyed), now, &mut |_, trace| {
                let from = trace.from.sequence;
                if trace.is_blind && keyed.contains(from) {
                    needed.insert(from);
                } else if trace.is_hole && said.contains(from) && !retention.lacks_seals_twins {
                    lost.insert(from);
                }
            });
        }
        // Twins that are missing cannot be kept, so an order that names them puts their loss on record.
        needed.add(&state.awaiting(&keyed, now).without(&lost));
        if retention.hold.is_some() || state.time.jump_by(situation.now()).is_some() {
            needed.add(&kept.clone().without(&lost));
        }
        keyed.remove(&needed);
        let record = Destroyed {
            entries: situation.next_sequence,
            released: kept.within(&keyed),
            kept: needed.without(&kept),
        };
        let doomed = (has_erasure || !keyed.is_empty()).then_some(Doomed { said, keyed });
        let chores = (doomed.is_some() || archived.is_some()).then_some(Self {
            doomed,
            archived,
            record,
            seal: retention.seal,
        });
        (chores, next_part)
    }

    /// The entry that says that they are done; `None` if another writer has said so.
    pub fn done(&self, situation: &Situation<'_>) -> Option<NewEntry> {
        let retention = &situation.state.retention;
        let mut record = self.record.clone();
        // A seal that was made meanwhile may have the twins, so they are left for another round.
        if retention.seal != self.seal {
            record.released = Ranges::default();
        }
        let is_news = retention.due().any(|(order, _)| *order < record.entries)
            || !retention.kept.among(&record.released).is_empty();
        is_news.then(|| NewEntry::unprompted(situation.now(), Record::Destroyed(record)))
    }
}

/// Counts the entries up to some time, which takes a look at the ledger.
#[derive(Clone, Debug)]
pub struct OldEntries {
    time: LedgerTime,
    until: Timestamp,
    /// So many are known to be old enough.
    known: u64,
}

impl OldEntries {
    /// Those from before `time`.
    pub fn before(time: Timestamp, situation: &Situation<'_>) -> Self {
        let until = earlier_by(time, Duration::from_micros(1)).min(situation.now());
        let time = situation.state.time.clone();
        let known = time
            .first_from_day_of(until, 0)
            .min(situation.next_sequence);
        Self { time, until, known }
    }

    /// Those of them that may be sealed, and why that is not all. No correction of the clock can go
    /// back into a seal.
    pub fn to_seal(time: Timestamp, situation: &Situation<'_>) -> (Self, Option<String>) {
        let jump = (situation.state.time.recent_jump(situation.now())).filter(|it| *it < time);
        let why = jump.map(|to| {
            format!("The time jumped to {to}, so the entries since then stay; if the clock is right, run `vsl confirm-time`.")
        });
        (Self::before(jump.unwrap_or(time), situation), why)
    }

    /// Those that `keep` no longer keeps; `None` if the policy has none. It fails if nothing may expire.
    pub fn expired(situation: &Situation<'_>) -> Result<Option<Self>, Error> {
        let state = situation.state;
        state.retention.check_not_held().map_err(Error::Refused)?;
        state
            .check_may_expire(situation.now())
            .map_err(Error::Refused)?;
        let Some(keep) = state.keep() else {
            return Ok(None);
        };
        let mut old = Self::before(earlier_by(situation.clock, keep), situation);
        old.known = old.known.max(state.retention.expired);
        Ok(Some(old))
    }

    /// How many there are. The ledger need not be locked.
    pub fn count(&self, ledger: &dyn LookBack) -> Result<u64, Error> {
        let mut count = self.known;
        ledger.look_back(count, &mut |entry| {
            // The time of another writer's entry, or of a repair, is not believed.
            if entry
                .record()
                .is_none_or(|it| it.body_of("repair").is_some())
            {
                return ControlFlow::Continue(());
            }
            if self
                .time
                .corrected(entry.sequence(), from_seconds(entry.timestamp()))
                > self.until
            {
                return ControlFlow::Break(());
            }
            count = entry.sequence() + 1;
            ControlFlow::Continue(())
        })?;
        Ok(count)
    }
}

/// The entry that expires the first `entries`, which `old` has counted; `None` if none is called for.
/// A ledger that has been idle gets one all the same, so that its next entry is no jump of the time.
pub fn expire(
    situation: &Situation<'_>,
    old: &OldEntries,
    entries: u64,
) -> Result<Option<NewEntry>, Error> {
    let (state, now) = (situation.state, situation.now());
    let expiry = Expiry {
        entries: entries.max(state.retention.expired),
        until: old.until,
    };
    state
        .check_expiry(&expiry, situation.next_sequence, (now, now))
        .map_err(Error::Refused)?;
    let has_any = state.retention.expired < entries.min(state.retention.said_until);
    let is_idle = now.saturating_since(state.now()) > LONGEST_GAP / 4;
    Ok((has_any || is_idle).then(|| NewEntry::unprompted(now, Record::Expiry(expiry))))
}

/// The entry that names those after the store's `tip` whose values are missing. They were never
/// acknowledged, so a power cut can have taken them.
pub fn repair_values(state: &State, tip: Option<Checkpoint>, now: Timestamp) -> Option<NewEntry> {
    let after = tip?.sequence().saturating_add(1);
    let lost = (state.retention.lost.end() > after).then(|| state.repairable())?;
    let lost = lost.without(&(0..after).into());
    (!lost.is_empty()).then(|| NewEntry::without_values(lost, now))
}
