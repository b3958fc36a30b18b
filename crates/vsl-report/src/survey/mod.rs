//! The page's contents, gathered in one pass. No list here grows with the ledger.

mod answers;
mod decisions;
mod halts;
mod people;
mod policies;
mod retention;
mod sealed;
mod timeline;

use serde::de::DeserializeOwned;
use vsl_governor::history::{Detail, Event, Happening, Participant};
use vsl_ledger::seal::Seal;
use vsl_ledger::{Checkpoint, Digest, Entry, EntryType};

use self::answers::Answers;
use self::decisions::Decisions;
use self::halts::Halts;
pub(crate) use self::halts::{End, HaltLists};
use self::people::{People, Person};
use self::policies::Policies;
use self::retention::Retention;
use self::sealed::Sealed;
pub(crate) use self::timeline::{Step, Timeline, Verdicts};
use crate::list::List;
use crate::moment::{Moment, Stamp};
use crate::text::{Count, Text};

const OTHER_ACTS: [&str; 4] = ["forget", "clock", "grant", "revocation"];

pub(crate) type Names = List<Text, 5>;

#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) made: Moment,
    pub(crate) extent: Extent,
    pub(crate) timeline: Timeline,
    pub(crate) decisions: Decisions,
    pub(crate) halts: Halts,
    pub(crate) answers: Answers,
    pub(crate) policies: Policies,
    pub(crate) retention: Retention,
    /// Ended runs, cleared breakers and loops, corrections of the clock, grants and revocations.
    pub(crate) other_acts: List<(Stamp, Text, People), 25>,
    pub(crate) ignored: List<Ignored, 25>,
    /// Entries in which people loosened or refused something while no members were in force.
    pub(crate) unsigned_acts: Count,
}

#[derive(Default)]
pub(crate) struct Extent {
    pub(crate) entries: Count,
    pub(crate) origin: Option<Digest>,
    pub(crate) tip: Option<Checkpoint>,
    /// The earliest and the latest plausible time.
    pub(crate) period: Option<(Moment, Moment)>,
    /// Entries with no record of the governor's.
    pub(crate) foreign: Count,
    pub(crate) misdated: List<Stamp, 3>,
}

/// An entry that lacked authority, and so had no effect.
pub(crate) struct Ignored {
    pub(crate) place: Stamp,
    pub(crate) claim: Text,
    pub(crate) why: Text,
}

impl Survey {
    pub(crate) fn take(&mut self, entry: &Entry, event: Option<Event>) {
        let place = Stamp::of(entry);
        self.extent.take(entry, place, self.made);
        if let Some(sealed) = entry.seal().and_then(Sealed::of) {
            self.retention.is_held = sealed.is_held;
            self.policies.has_members_in_force = sealed.has_members;
            self.policies.sealed = Some(sealed);
        }
        let Some(event) = event else {
            return;
        };
        match &event.what {
            Happening::Decision(decided) => {
                let time = place.time.plausible(self.made);
                self.timeline.count(time, decided.verdict);
                let call = self.decisions.take(place, &event, decided);
                if decided.approval_id.is_some() && decided.approval_id == event.decision_id {
                    self.answers.ask(entry, call);
                }
            }
            Happening::Note {
                summary,
                detail,
                people,
                ..
            } => self.note(entry, summary, detail.as_deref(), people),
            Happening::Unauthorised { claim, why, .. } => self.ignored.push_latest(Ignored {
                place,
                claim: Text::prose(claim),
                why: Text::prose(why),
            }),
            _ => {}
        }
    }

    fn note(
        &mut self,
        entry: &Entry,
        summary: &str,
        detail: Option<&Detail>,
        people: &[Participant],
    ) {
        // Signatures are checked only while there are members, so one on the entry proves nothing
        // by itself.
        let is_signed = self.policies.has_members_in_force;
        let is_act = entry.entry_type() == EntryType::HumanAuthorisedTransition
            || matches!(detail, Some(Detail::Activation { by, .. }) if !by.is_empty());
        if is_act && !is_signed {
            self.unsigned_acts.add_one();
        }
        let Some(record) = entry.record() else {
            return self.halts.take_foreign(entry);
        };
        let is_other = |kind: &&str| record.body_of(kind).is_some();
        let by = Person::all(people);
        match detail {
            Some(activation @ Detail::Activation { .. }) => {
                self.policies.take(entry, activation, by);
            }
            Some(Detail::Answer {
                reason, remembered, ..
            }) => {
                self.answers.take(entry, by, reason.as_deref(), *remembered);
            }
            Some(Detail::Vote {
                approval_id,
                by,
                comment,
                ..
            }) => {
                if let Some(text) = comment {
                    self.answers.comment(approval_id, by, text);
                }
            }
            Some(halt_or_lift) => {
                // The halt that it lifts may be archived, and so have no row to show it in.
                if !self.halts.take(entry, halt_or_lift, people) {
                    let act = (Stamp::of(entry), Text::prose(summary), by);
                    self.other_acts.push_latest(act);
                }
            }
            None if OTHER_ACTS.iter().any(is_other) => {
                let act = (Stamp::of(entry), Text::prose(summary), by);
                self.other_acts.push_latest(act);
            }
            None => self.retention.take(&record, Stamp::of(entry), summary, by),
        }
    }
}

impl Extent {
    fn take(&mut self, entry: &Entry, place: Stamp, now: Moment) {
        self.entries.add_one();
        self.origin
            .get_or_insert(entry.seal().map_or(entry.entry_hash(), Seal::origin));
        self.tip = Some(entry.checkpoint());
        if entry.record().is_none() {
            self.foreign.add_one();
        }
        if place.time.plausible(now).is_none() {
            return self.misdated.push_latest(place);
        }
        let (earliest, latest) = self.period.unwrap_or((place.time, place.time));
        self.period = Some((earliest.min(place.time), latest.max(place.time)));
    }
}

/// Reads the fields on the chain that a record's [`Event`] leaves out; `None` if it is of another kind.
/// Replay has already refused any record that is malformed.
fn fields<T: DeserializeOwned>(entry: &Entry, kind: &str) -> Option<T> {
    serde_json::from_str(entry.record()?.body_of(kind)?.json()).ok()
}
