//! Which values are erased, expired and archived. Only requests ever ask.

use std::collections::BTreeMap;

use super::{Event, Model, Tried, What};
use crate::verdicts::command::{Answer, HOUR, IN_REASONS, Id, Minute, Selection, Upkeep};

/// A longer gap between two entries may be a clock that ran ahead.
const LONGEST_GAP: Minute = 48 * HOUR;

/// What has become of a decision's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fate {
    Kept,
    /// An erasure may have matched its reason, or was not given the archive that it is in.
    Unknown,
    Gone,
}

impl Model {
    pub(super) fn upkeep(&mut self, upkeep: Upkeep) -> Answer {
        let (clock, keep) = (self.clock, self.terms().keep);
        match upkeep {
            Upkeep::Erase { .. } if self.is_held() => Answer::Refused,
            Upkeep::Erase { what, in_archives } => {
                let mut erased = self.matching(in_archives, |at, tried| match what {
                    Selection::Containing(name) => tried.customer == Some(name),
                    Selection::Tool(tool) => tried.tool == tool,
                    Selection::Run(run) => tried.run == run,
                    Selection::Older(age) => at < clock - age,
                });
                if let Selection::Containing(IN_REASONS) = what {
                    for id in self.quoting_people() {
                        erased.entry(id).or_insert(Fate::Unknown);
                    }
                }
                self.record(What::Erased(erased))
            }
            Upkeep::Expire { in_archives } => match keep {
                None => Answer::NothingToDo,
                Some(_) if self.is_held() || self.has_jumped() => Answer::Refused,
                Some(keep) => {
                    let erased = self.matching(in_archives, |at, _| at < clock - keep);
                    // Whether it writes an entry is for `note_entry` to say.
                    let (id, at) = (self.id, self.history.last().unwrap().at);
                    let what = What::Erased(erased);
                    self.history.push(Event { id, at, what });
                    Answer::Done
                }
            },
            Upkeep::Archive(_) | Upkeep::ConfirmTime if self.clock_is_far_behind() => {
                Answer::Refused
            }
            Upkeep::Archive(age) => {
                let before = self.recent_jump().unwrap_or(Minute::MAX).min(clock - age);
                let old = self.history.partition_point(|it| it.at < before);
                let (id, at) = (self.id, self.history.last().unwrap().at);
                let what = What::Sealed(old.max(self.sealed()));
                self.history.push(Event { id, at, what });
                Answer::Done
            }
            Upkeep::Hold if !self.is_held() => self.record(What::Held(true)),
            Upkeep::LiftHold if self.is_held() => self.record(What::Held(false)),
            Upkeep::ConfirmTime if self.has_jumped() => self.record(What::TimeConfirmed),
            Upkeep::Hold | Upkeep::LiftHold | Upkeep::ConfirmTime => Answer::NothingToDo,
        }
    }

    /// The governor has written an entry of upkeep.
    pub(crate) fn note_entry(&mut self) {
        self.record(What::Noted);
    }

    /// The governor cannot find `decision`, so it is no parent and takes no outcome.
    /// Returns whether that may be.
    pub(crate) fn lose_sight_of(&mut self, decision: Id) -> bool {
        self.out_of_reach.insert(decision);
        self.fates()[&decision].1 && (!self.may_report(decision) || self.may_have_revived)
    }

    /// Each decision's fate, and whether it is archived.
    pub(crate) fn fates(&self) -> BTreeMap<Id, (Fate, bool)> {
        let (mut fates, sealed) = (BTreeMap::new(), self.sealed());
        for (index, event) in self.history.iter().enumerate() {
            match &event.what {
                What::Tried(..) => fates.extend([(event.id, (Fate::Kept, index < sealed))]),
                What::Erased(erased) => {
                    for (id, new) in erased {
                        let (fate, _) = fates.get_mut(id).unwrap();
                        *fate = (*fate).max(*new);
                    }
                }
                _ => {}
            }
        }
        fates
    }

    pub(super) fn was_erased(&self, decision: Id) -> bool {
        self.fates()[&decision].0 != Fate::Kept
    }

    pub(super) fn is_held(&self) -> bool {
        let mut latest = self.history.iter().rev();
        let hold = latest.find(|it| matches!(it.what, What::Held(_)));
        hold.is_some_and(|it| matches!(it.what, What::Held(true)))
    }

    pub(super) fn has_jumped(&self) -> bool {
        let times = [self.unconfirmed_times(), vec![self.now()]].concat();
        times.windows(2).any(|it| it[1] - it[0] > LONGEST_GAP)
    }

    fn recent_jump(&self) -> Option<Minute> {
        let times = self.unconfirmed_times();
        let last = times.windows(2).rfind(|it| it[1] - it[0] > LONGEST_GAP)?;
        (self.now() - last[1] < LONGEST_GAP).then_some(last[1])
    }

    fn unconfirmed_times(&self) -> Vec<Minute> {
        let is_confirmation = |it: &Event| matches!(it.what, What::TimeConfirmed);
        let start = self.history.iter().rposition(is_confirmation).unwrap_or(0);
        self.history[start..].iter().map(|it| it.at).collect()
    }

    /// For a correction that is about to date entries back.
    pub(super) fn note_what_cannot_come_back(&mut self) {
        let is_ahead = |it: &Event| it.at > self.clock;
        let mut notes = (self.history.iter()).filter(|it| matches!(it.what, What::Noted));
        self.may_have_revived |= notes.any(is_ahead);
    }

    pub(super) fn is_clock_before_seal(&self) -> bool {
        let sealed = &self.history[..self.sealed()];
        sealed.iter().any(|it| it.at > self.clock)
    }

    /// The denials whose reason may quote a person's.
    fn quoting_people(&self) -> impl Iterator<Item = Id> {
        self.history.iter().filter_map(|event| match event.what {
            What::Stopped {
                rule: "vsl:halted" | "vsl:rejected",
                ..
            } => Some(event.id),
            _ => None,
        })
    }

    /// How many events are archived.
    fn sealed(&self) -> usize {
        let sealed = self.history.iter().rev().find_map(|it| match it.what {
            What::Sealed(events) => Some(events),
            _ => None,
        });
        sealed.unwrap_or(0)
    }

    fn matching(
        &self,
        in_archives: bool,
        matches: impl Fn(Minute, &Tried) -> bool,
    ) -> BTreeMap<Id, Fate> {
        let unreached = if in_archives { 0 } else { self.sealed() };
        let fate = |(index, event): (usize, &Event)| match &event.what {
            What::Tried(tried) if !matches(event.at, tried) => None,
            What::Tried(..) if index < unreached => Some((event.id, Fate::Unknown)),
            What::Tried(..) => Some((event.id, Fate::Gone)),
            _ => None,
        };
        self.history.iter().enumerate().filter_map(fate).collect()
    }
}
