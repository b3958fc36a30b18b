//! Pairs each halt with the entry that lifted it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use vsl_governor::history::{Detail, Identified, Participant, Vote};
use vsl_governor::status;
use vsl_ledger::json::Raw;
use vsl_ledger::{Entry, EntryType, Scope};

use super::people::Person;
use super::{Names, fields};
use crate::list::List;
use crate::moment::{Moment, Stamp};
use crate::text::Text;

#[derive(Default)]
pub(crate) struct Halts {
    /// Halts not yet lifted, by the id of their TERMINAL entry. It is no larger than the governor's
    /// state.
    waiting: HashMap<String, Waiting>,
    lifted: List<Halt, 40>,
}

pub(crate) struct HaltLists {
    pub(crate) open: List<Halt, 40>,
    pub(crate) lifted: List<Halt, 40>,
}

struct Waiting {
    scope: Scope,
    /// Its timestamp, if another library wrote it.
    foreign: Option<f64>,
    halt: Halt,
}

pub(crate) struct Halt {
    pub(crate) scope: Text,
    /// `None` if it is archived, or a crash came between the decision and its TERMINAL entry.
    pub(crate) sequence: Option<u64>,
    pub(crate) time: Moment,
    pub(crate) rule: Option<Text>,
    pub(crate) by: Option<Person>,
    pub(crate) reason: Option<Text>,
    pub(crate) end: End,
}

pub(crate) enum End {
    /// With those who have voted to lift it.
    Open(Names),
    Lifted {
        place: Stamp,
        by: List<Lifter, 4>,
    },
    /// It is not in force, and no entry answers it: no governor wrote it.
    Unexplained,
}

pub(crate) struct Lifter {
    pub(crate) person: Person,
    pub(crate) root_cause: Option<Text>,
    pub(crate) proposal: Option<Text>,
}

#[derive(Deserialize)]
struct RecordedHalt {
    id: String,
}

#[derive(Deserialize)]
struct RecordedLift {
    terminals: Vec<String>,
}

impl Halts {
    /// Returns whether the entry is shown with a halt.
    pub(super) fn take(&mut self, entry: &Entry, detail: &Detail, people: &[Participant]) -> bool {
        if let Some(RecordedHalt { id }) = fields(entry, "halt")
            && let Detail::Halt {
                scope,
                rule,
                reason,
                ..
            } = detail
        {
            let halt = Halt {
                rule: rule.as_ref().map(Text::name),
                by: people.first().map(Person::of),
                reason: reason.as_ref().map(Text::prose),
                ..Halt::bare(scope, entry)
            };
            self.wait(id, scope.clone(), None, halt);
        } else if let Some(RecordedLift { terminals }) = fields(entry, "lift")
            && let Detail::ReEnablement { scope, by, .. } = detail
        {
            let before = self.lifted.total();
            for id in terminals {
                let lifts = |it: &Waiting| it.foreign.is_some() || it.scope == *scope;
                self.lift(
                    &id,
                    lifts,
                    entry,
                    List::first(by.iter().zip(people), Lifter::of),
                );
            }
            return self.lifted.total() > before;
        }
        true
    }

    /// Follows another library's halts by vsl-core's rules. Its transitions lift none of ours.
    pub(super) fn take_foreign(&mut self, entry: &Entry) {
        let scope = || Scope::Agent(entry.identity_key().into_owned());
        match entry.entry_type() {
            EntryType::Terminal => {
                let (id, halt) = (entry.entry_id().into_owned(), Halt::bare(&scope(), entry));
                self.wait(id, scope(), Some(entry.timestamp()), halt);
            }
            EntryType::HumanAuthorisedTransition => {
                let terminals = match entry.caused_by() {
                    Some(cause) => vec![cause.into_owned()],
                    None => self.foreign_until(&scope(), entry.timestamp()),
                };
                for id in terminals {
                    let name = entry.payload().get("authorised_by").and_then(Raw::as_str);
                    let by = List::first(name, |name| Lifter::named(&name));
                    self.lift(&id, |it| it.foreign.is_some(), entry, by);
                }
            }
            _ => {}
        }
    }

    /// Makes the page's lists. `open`, from the governor's state, decides which halts are in force.
    pub(crate) fn finish(mut self, open: &[status::Halt]) -> HaltLists {
        let in_force: HashMap<_, _> = open.iter().map(|halt| (&halt.scope, halt)).collect();
        let mut waiting: Vec<_> = self.waiting.into_values().collect();
        waiting.sort_by_key(|it| it.halt.sequence);
        let (mut halts, mut met) = (Vec::new(), HashSet::new());
        for Waiting { scope, halt, .. } in waiting {
            match in_force.get(&scope) {
                Some(open) => {
                    let end = End::Open(List::first(&open.votes, Text::name));
                    halts.push(Halt { end, ..halt });
                    met.insert(scope);
                }
                None => self.lifted.push_latest(halt),
            }
        }
        let unmet = open.iter().filter(|halt| !met.contains(&halt.scope));
        halts.extend(unmet.map(Halt::without_entry));
        halts.sort_by_key(|halt| Reverse(halt.sequence.unwrap_or(u64::MAX)));
        HaltLists {
            open: List::first(halts, |halt| halt),
            lifted: self.lifted,
        }
    }

    fn wait(&mut self, id: String, scope: Scope, foreign: Option<f64>, halt: Halt) {
        self.waiting.entry(id).or_insert(Waiting {
            scope,
            foreign,
            halt,
        });
    }

    fn foreign_until(&self, scope: &Scope, time: f64) -> Vec<String> {
        let is_earlier = |halted: f64| halted.is_finite() && halted <= time;
        let mut found: Vec<_> = (self.waiting.iter())
            .filter(|(_, it)| it.scope == *scope && it.foreign.is_some_and(is_earlier))
            .collect();
        found.sort_by_key(|(_, it)| it.halt.sequence);
        found.into_iter().map(|(id, _)| id.clone()).collect()
    }

    fn lift(
        &mut self,
        id: &str,
        lifts: impl FnOnce(&Waiting) -> bool,
        entry: &Entry,
        by: List<Lifter, 4>,
    ) {
        if self.waiting.get(id).is_some_and(lifts)
            && let Some(Waiting { halt, .. }) = self.waiting.remove(id)
        {
            let end = End::Lifted {
                place: Stamp::of(entry),
                by,
            };
            self.lifted.push_latest(Halt { end, ..halt });
        }
    }
}

impl Halt {
    fn bare(scope: &Scope, entry: &Entry) -> Self {
        let Stamp { sequence, time } = Stamp::of(entry);
        Self {
            scope: Text::name(scope.to_string()),
            sequence: Some(sequence),
            time,
            rule: None,
            by: None,
            reason: None,
            end: End::Unexplained,
        }
    }

    fn without_entry(halt: &status::Halt) -> Self {
        Self {
            scope: Text::name(halt.scope.to_string()),
            sequence: None,
            time: halt.since.into(),
            rule: halt.rule.as_ref().map(Text::name),
            by: (halt.by.as_ref().zip(halt.identified)).map(|(name, how)| Person::new(name, how)),
            reason: halt.reason.as_ref().map(Text::prose),
            end: End::Open(List::first(&halt.votes, Text::name)),
        }
    }
}

impl Lifter {
    fn named(name: &str) -> Self {
        Self {
            person: Person::new(name, Identified::TypedName),
            root_cause: None,
            proposal: None,
        }
    }

    fn of((vote, participant): (&Vote, &Participant)) -> Self {
        Self {
            root_cause: vote.root_cause.as_ref().map(Text::prose),
            proposal: vote.proposal.as_ref().map(Text::prose),
            person: Person::of(participant),
        }
    }
}
