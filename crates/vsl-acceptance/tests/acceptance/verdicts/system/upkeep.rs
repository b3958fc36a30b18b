//! The orders about values, and what is left of those afterwards.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use vsl_governor::orders::{
    ArchiveOrder, ConfirmTimeOrder, EraseOrder, LegalHoldOrder, LiftHoldOrder,
};
use vsl_governor::{Error, Governor, Operator as _, Order, Reader, Timestamp};
use vsl_ledger::Entry;
use vsl_ledger::archive::Archived;

use super::{FIRST_OF_MAY, System};
use crate::verdicts::command::{Answer, Id, Minute, Selection, Upkeep};

impl System {
    pub(super) fn upkeep(&self, governor: &Governor, upkeep: Upkeep) -> Result<Answer, Error> {
        let archives = |is_given| {
            self.folders()
                .into_iter()
                .filter(|_| is_given)
                .collect::<Vec<_>>()
        };
        let answer = match upkeep {
            Upkeep::Erase { what, in_archives } => {
                let order = self.erasure(what).with_archives(archives(in_archives));
                vote(governor, &order.into())
            }
            Upkeep::Expire { in_archives } => {
                (governor.expire(&archives(in_archives))).map(|done| match done.suspended {
                    _ if !done.has_keep => Answer::NothingToDo,
                    Some(_) => Answer::Refused,
                    None => Answer::Done,
                })
            }
            Upkeep::Archive(age) => {
                let order = ArchiveOrder::new(self.ago(age), self.archive.path());
                vote(governor, &order.into()).map(|_| Answer::Done)
            }
            Upkeep::Hold => {
                let reason = "a lawsuit".to_owned();
                vote(governor, &LegalHoldOrder { reason }.into())
            }
            Upkeep::LiftHold => vote(governor, &LiftHoldOrder {}.into()),
            Upkeep::ConfirmTime => vote(governor, &ConfirmTimeOrder {}.into()),
        };
        match answer {
            Err(error) if error.to_string().contains("it is jammed") => {
                // An expiry destroys again all that was ever erased, whatever else it does.
                let values = governor.status()?.values;
                Ok(match (upkeep, values.keep_seconds) {
                    (Upkeep::Expire { .. }, None) => Answer::NothingToDo,
                    (Upkeep::Expire { .. }, _) if values.unconfirmed_time.is_some() => {
                        Answer::Refused
                    }
                    _ => Answer::Done,
                })
            }
            answer => answer,
        }
    }

    /// How many entries there have been, archived or not.
    pub(crate) fn entries(&self, which: usize) -> u64 {
        self.governors[which].tip().unwrap().unwrap().sequence() + 1
    }

    pub(crate) fn can_find(&self, which: usize, decision: Id) -> bool {
        let found = self.governors[which].decision(&self.decisions[&decision]);
        found.unwrap().is_some()
    }

    /// One for the live ledger, and one for the whole history.
    pub(crate) fn readers(&self) -> [Reader; 2] {
        let whole = self.whole();
        let seal = whole.seal().cloned();
        [
            self.builder(self.store.clone()).read_only(),
            self.builder(whole).read_only().checking(seal),
        ]
    }

    pub(crate) fn history(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        let chain = vsl_ledger::read(&self.whole(), |entry| entries.push(entry.clone()));
        assert!(chain.unwrap().is_intact());
        entries
    }

    /// The first entry of each decision.
    pub(crate) fn decision_entries(&self) -> BTreeMap<Id, Entry> {
        let with_id = |it: Entry| Some((it.decision_id()?.into_owned(), it));
        let latest_first = self.history().into_iter().rev();
        let mut first = BTreeMap::new();
        first.extend(latest_first.filter_map(with_id));
        let entry = |(id, on_record): (&Id, &String)| (*id, first[on_record].clone());
        self.decisions.iter().map(entry).collect()
    }

    /// Every byte in the archive's folder.
    pub(crate) fn archived_text(&self) -> String {
        let files = fs::read_dir(&self.archive).unwrap();
        files
            .map(|file| fs::read_to_string(file.unwrap().path()).unwrap())
            .collect()
    }

    fn whole(&self) -> Archived {
        Archived::new(Arc::new(self.store.clone()), &self.folders()).unwrap()
    }

    fn folders(&self) -> [PathBuf; 1] {
        [self.archive.path().to_owned()]
    }

    fn erasure(&self, what: Selection) -> EraseOrder {
        let why = "it was asked for";
        match what {
            Selection::Containing(name) => {
                EraseOrder::containing(name.to_lowercase(), format!("{name} asked for it"))
            }
            Selection::Tool(tool) => EraseOrder::matching(format!("tool == '{tool}'"), why),
            Selection::Run(run) => EraseOrder::of_run(run, why),
            Selection::Older(age) => EraseOrder::before(self.ago(age), why),
        }
    }

    fn ago(&self, age: Minute) -> Timestamp {
        let minutes = FIRST_OF_MAY + self.clock.load(Ordering::SeqCst) - age;
        Timestamp::from_micros(minutes * 60_000_000)
    }
}

/// One person gives the order, and another if that is not enough.
fn vote(governor: &Governor, order: &Order) -> Result<Answer, Error> {
    for by in ["dana", "eli"] {
        let done = governor.carry_out(order.clone(), by.into())?;
        if done.was_needless() {
            return Ok(Answer::NothingToDo);
        }
        if done.tally().is_done() {
            return Ok(Answer::Done);
        }
    }
    Ok(Answer::ShortOfQuorum)
}
