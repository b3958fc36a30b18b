//! What must be gone after an erasure, and what must not.

use std::collections::BTreeSet;

use vsl_governor::Verdict;
use vsl_ledger::Entry;

use super::Trial;
use crate::verdicts::command::{Answer, CUSTOMERS, Command, DAY, Selection, Upkeep};
use crate::verdicts::model::Fate;
use crate::verdicts::steps::Step;

impl Trial<'_> {
    /// The ledger had this many `entries` before.
    pub(super) fn after_upkeep(&mut self, upkeep: Upkeep, answer: &Answer, entries: u64) {
        if self.system.entries(self.which) > entries {
            self.model.note_entry();
        }
        let mut in_archives_too = None;
        if let (Upkeep::Erase { what, in_archives }, Answer::Done) = (upkeep, answer)
            && let Selection::Containing(name) = what
        {
            self.gone.insert(name);
            in_archives_too = in_archives.then_some(name);
        }
        if let Some(name) = in_archives_too {
            let text = self.system.archived_text();
            assert!(!text.contains(name), "{name} is archived{}", self.story());
        }
        self.check_folds();
        self.check_markers();
        self.check_fates();
    }

    /// The order goes on record, life goes on, and a later writer finishes the job unasked.
    pub(super) fn interrupt(&mut self, mut upkeep: Upkeep, meanwhile: Vec<Step>) {
        // A round that fails never gets to the archives, and no later writer knows of them.
        if let Upkeep::Expire { in_archives } = &mut upkeep {
            *in_archives = false;
        }
        self.system.store.jam(true);
        self.transcript.push("the store is jammed".into());
        self.both(&Command::Upkeep(upkeep));
        if self.system.status(self.which).values.unfinished == 0 {
            self.transcript.push("nothing was left to do".into());
            return self.system.store.jam(false);
        }
        for step in meanwhile {
            self.take(step);
        }
        self.check_record();
        self.system.status(0);
        self.system.store.jam(false);
        self.transcript.push("the store works again".into());
        for which in 0..2 {
            self.system.restart(which, self.model.terms(), || {});
        }
        self.model.note_entry();
        let unfinished = self.system.status(self.which).values.unfinished;
        assert_eq!(unfinished, 0, "{}", self.story());
        self.check_folds();
        self.check_markers();
        self.check_fates();
        self.reach(format!("finished a jammed {}", super::variant(&upkeep)));
    }

    /// A corrected clock can bring back a memory whose twin went when it seemed to lapse. Whatever
    /// needs that twin is then denied.
    pub(super) fn may_be_stricter(&self, answer: &Answer, expected: &Answer) -> bool {
        let verdict = |answer: &Answer| match answer {
            Answer::Decided { verdict, .. } => Some(*verdict),
            _ => None,
        };
        self.model.may_have_revived
            && verdict(answer) == Some(Verdict::Deny)
            && verdict(expected).is_some_and(|it| it <= Verdict::Deny)
    }

    /// An erased customer is in no status at once, and in no stored byte once the store has worked.
    pub(super) fn check_markers(&mut self) {
        if self.gone.is_empty() {
            return;
        }
        let mut text = format!("{:?}", self.system.status(self.which));
        if !self.system.store.is_jammed() {
            text += &self.system.store.contents(self.system.entries(self.which));
        }
        for name in &self.gone {
            let line = text.lines().find(|line| line.contains(name));
            assert_eq!(line, None, "{name} is still there{}", self.story());
        }
        self.reach("searched for an erased customer".into());
    }

    /// Exactly the decisions that the model says have lost their values, or gone to the archive.
    fn check_fates(&self) {
        if self.has_parted || self.system.store.is_jammed() {
            return;
        }
        let archived = self.system.status(self.which).values.archived;
        let fates = self.model.fates();
        for (id, entry) in self.system.decision_entries() {
            let fate = match (fates[&id].0, &entry.values().said) {
                (Fate::Unknown, _) => Fate::Unknown,
                (_, Some(_)) => Fate::Kept,
                (_, None) => Fate::Gone,
            };
            let found = (fate, entry.sequence() < archived);
            assert_eq!(found, fates[&id], "the values of {id}{}", self.story());
        }
    }

    /// Erases every customer and lets every memory lapse. Of an erased record, only a twin that a
    /// rejection needs may be left.
    pub(super) fn forget_all(&mut self) {
        let upkeep = |it| Command::Upkeep(it);
        self.both(&upkeep(Upkeep::LiftHold));
        for name in CUSTOMERS {
            let (what, in_archives) = (Selection::Containing(name), true);
            self.both(&upkeep(Upkeep::Erase { what, in_archives }));
        }
        let twins = twins_of(&self.system.history(), true);
        let (rule, only, by) = ("bounces", None, "dana");
        self.both(&Command::Clear { rule, only, by });
        let lag = self.model.standing().now - self.model.clock;
        self.take(Step::MoveClock(lag + 5 * DAY));
        self.both(&upkeep(Upkeep::ConfirmTime));
        self.both(&upkeep(Upkeep::Expire { in_archives: true }));
        if self.has_parted {
            return;
        }
        let history = self.system.history();
        let standing = self.model.standing().rejected;
        let decisions = self.system.decision_entries().into_iter();
        let rejected = decisions.filter_map(|(id, it)| standing.contains(&id).then_some(it));
        let needed = twins_of(&rejected.collect::<Vec<_>>(), true);
        assert_eq!(twins_of(&history, true), needed, "{}", self.story());
        let text = self.system.store.contents(history.len() as u64) + &self.system.archived_text();
        for twin in twins.difference(&(&twins_of(&history, false) | &needed)) {
            let line = text.lines().find(|line| line.contains(twin));
            assert_eq!(line, None, "the twin {twin} is left{}", self.story());
            self.reach("searched for a twin that has lapsed".into());
        }
        self.check_record();
    }
}

/// The digests that lie beside the entries which are erased, or beside those which are not.
fn twins_of(entries: &[Entry], are_erased: bool) -> BTreeSet<String> {
    let values = entries.iter().map(Entry::opened);
    let keyed = values.filter(|it| it.lacks_said() == are_erased);
    let words = keyed.filter_map(|it| it.json.keyed);
    let words = words.flat_map(|it| it.split(|it: char| !it.is_ascii_hexdigit()));
    words
        .filter(|it| it.len() >= 16)
        .map(str::to_owned)
        .collect()
}
