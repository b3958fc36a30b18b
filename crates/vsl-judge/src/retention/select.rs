//! Finds the records that an erasure is about.

use std::sync::Arc;

use vsl_ledger::Entry;
use vsl_ledger::seal::Seal;
use vsl_ledger::values::{Ranges, Values};

use crate::history::{Event, Happening};
use crate::model::Error;
use crate::orders::Selected;
use crate::orders::terms::EraseOrder;
use crate::process::Plugins;
use crate::record::{OrderRecord, Record, locate_decision};
use crate::said::Origin;
use crate::search::{Condition, Phrase};
use crate::state::State;
use crate::table::{Among, Row as _};

/// Give it every entry in order, with any seal before and after them.
#[derive(Debug)]
pub struct Selector {
    order: EraseOrder,
    test: Test,
    known: Known,
    selected: Selected,
    /// The decisions that match, by the sequence in their id. Their later entries go with them.
    decisions: Ranges,
    /// The entries that match in values which are on the chain.
    whole: Ranges,
    /// The sequence that must come next, unless entries were archived meanwhile.
    next: u64,
}

#[derive(Debug)]
enum Test {
    Containing(Phrase),
    Where(Condition),
    Run(String),
    /// So many of the first entries.
    First(u64),
}

impl Selector {
    /// For `order`. `old` counts the entries from before a time.
    pub fn new(
        order: EraseOrder,
        plugins: &Plugins,
        known: Known,
        old: impl FnOnce(vsl_limits::Timestamp) -> Result<u64, Error>,
    ) -> Result<Self, Error> {
        let test = match (
            &order.containing,
            &order.condition,
            &order.run,
            order.before,
        ) {
            (Some(text), ..) => Test::Containing(Phrase::new(text)?),
            (_, Some(text), ..) => {
                let lacking = || Error::Refused("a condition needs a compiler".to_owned());
                Test::Where(Condition::new(
                    text,
                    plugins.compiler.as_deref().ok_or_else(lacking)?,
                )?)
            }
            (_, _, Some(run), _) => Test::Run(run.clone()),
            (.., time) => Test::First(time.map_or(Ok(0), |it| old(it.0))?),
        };
        Ok(Self {
            order,
            test,
            selected: Selected {
                archived: known.archived,
                ..Selected::default()
            },
            known,
            decisions: Ranges::default(),
            whole: Ranges::default(),
            next: 0,
        })
    }

    /// For a ledger whose `seal` is all that it will see of the first `unread` entries.
    pub fn start_at(&mut self, unread: u64, seal: &Seal) {
        (self.selected.unread, self.next) = (unread, unread);
        // A decision that the seal carries must be met before its later entries.
        self.search_carried(seal, unread);
    }

    /// Takes the next entry.
    pub fn take(&mut self, entry: &Entry) {
        self.selected.is_overtaken |= entry.sequence() != self.next;
        self.next = entry.sequence() + 1;
        // To name a record whose values are lost puts that loss on record.
        if (entry.values().said.is_some() && !entry.has_values_on_chain())
            || self.known.lost.contains(entry.sequence())
        {
            self.choose(entry);
        } else if self.is_whole_match(entry) {
            self.whole.insert(entry.sequence());
            self.decisions
                .add(&decision_of(entry).into_iter().collect());
            return;
        }
        if let Test::Containing(phrase) = &self.test
            && phrase.is_in(entry.json())
        {
            let bare = entry.clone().with_values(Values::default());
            let is_named = phrase.is_in_entry(&bare)
                || Event::of(&bare)
                    .is_some_and(|it| phrase.is_in_event(&it) || is_charged(phrase, &it))
                || matches!(Record::of(&bare), Ok(Some(Record::Order(OrderRecord::Activation(it)))) if it.policy.source.iter().any(|it| phrase.is_in(it.text())));
            self.selected.named += u64::from(is_named);
        }
    }

    /// The order, with what was found. `seal` is the live ledger's.
    pub fn finish(mut self, seal: Option<&Seal>) -> Result<EraseOrder, Error> {
        let awaited = &std::mem::take(&mut self.known.awaited);
        if let Some(seal) = seal {
            self.search(seal, awaited)?;
        }
        if let Test::First(entries) = self.test {
            let awaited = self.whole.within(awaited);
            self.selected.records = Ranges::from(0..entries).without(&awaited);
        }
        self.selected.whole = self.whole.count();
        self.selected.whole_in_seal = self.selected.counted.within(&self.whole).count();
        self.selected.counted.remove(&self.whole);
        self.order.selected = Some(Box::new(self.selected));
        Ok(self.order)
    }

    /// An allow that is `awaited` must stay readable, even if its values are in it.
    fn search(&mut self, seal: &Seal, awaited: &Ranges) -> Result<(), Error> {
        // A match takes its decision's later entries, and not those before it.
        self.decisions = Ranges::default();
        self.search_carried(seal, seal.entries());
        for entry in seal.entries_from(0) {
            let sequence = entry.sequence();
            if Origin::of(&entry).is_on_chain && self.is_whole_match(&entry) {
                if awaited.contains(sequence) {
                    self.whole.insert(sequence);
                } else {
                    self.selected.records.insert(sequence);
                    self.selected.counted.insert(sequence);
                }
            }
        }
        let (mut state, mut found) = (State::of_seal(seal)?, Ranges::default());
        if let Test::Run(run) = &self.test
            && let Some(run) = state.runs.get(run, state.now())
        {
            Arc::unwrap_or_clone(run).cells(&mut |cell| {
                if cell.take().said.is_some() {
                    found.insert(cell.origin().sequence);
                }
            });
        }
        state.cells(Among::All, &mut |cell| {
            let sequence = cell.origin().sequence;
            let is_match = match &self.test {
                Test::Containing(phrase) => cell.text().is_some_and(|it| phrase.is_in_data(&it)),
                Test::First(entries) => sequence < *entries && cell.text().is_some(),
                Test::Where(_) | Test::Run(_) => false,
            };
            if is_match {
                found.insert(sequence);
            }
        });
        let found = found
            .without(&self.selected.records)
            .without(&self.whole.within(awaited));
        self.selected.records.add(&found);
        self.selected.counted.add(&found);
        Ok(())
    }

    fn search_carried(&mut self, seal: &Seal, end: u64) {
        for entry in seal.entries_from(0).take_while(|it| it.sequence() < end) {
            if !Origin::of(&entry).is_on_chain
                && entry.values().said.is_some()
                && !self.selected.records.contains(entry.sequence())
            {
                self.choose(&entry);
            }
        }
    }

    /// For an entry that has values beside it.
    fn choose(&mut self, entry: &Entry) {
        let decision = (!self.decisions.is_empty())
            .then(|| decision_of(entry))
            .flatten();
        let follows = decision.is_some_and(|it| self.decisions.contains(it));
        if !follows && !self.matches(entry) {
            return;
        }
        let sequence = entry.sequence();
        self.selected.records.insert(sequence);
        if !follows {
            self.selected.counted.insert(sequence);
            self.decisions
                .add(&decision_of(entry).into_iter().collect());
        }
        if entry.values().keyed.is_some() {
            self.selected.twinned.insert(sequence);
        }
    }

    fn is_whole_match(&self, entry: &Entry) -> bool {
        match &self.test {
            // A re-enablement's evidence is on the chain in every format.
            Test::Containing(phrase) => {
                phrase.is_in_entry(entry)
                    && Origin::of(entry).is_on_chain
                    && entry.record().is_none_or(|it| {
                        ["lift", "ballot"]
                            .iter()
                            .all(|kind| it.body_of(kind).is_none())
                    })
            }
            Test::Where(_) | Test::Run(_) | Test::First(_) => {
                let is_decision = entry
                    .record()
                    .is_some_and(|it| it.body_of("decision").is_some());
                is_decision && Origin::of(entry).is_on_chain && self.matches(entry)
            }
        }
    }

    fn matches(&self, entry: &Entry) -> bool {
        match &self.test {
            Test::Containing(phrase) => phrase.is_in_values(entry),
            Test::Where(condition) => Event::of(entry)
                .is_some_and(|it| condition.holds(&it) || condition.holds_instead(&it)),
            Test::Run(run) => {
                let may_be = !run
                    .bytes()
                    .all(|it| it.is_ascii_alphanumeric() || b"-_:.".contains(&it))
                    || entry.json().contains(run);
                may_be && Event::of(entry).is_some_and(|it| it.run.as_ref() == Some(run))
            }
            Test::First(entries) => entry.sequence() < *entries,
        }
    }
}

fn is_charged(phrase: &Phrase, event: &Event) -> bool {
    let charges = match &event.what {
        Happening::Decision(decided) => &decided.charges,
        Happening::Outcome { settled, .. } => settled,
        Happening::Note { .. } | Happening::Unauthorised { .. } => return false,
    };
    charges
        .iter()
        .any(|it| phrase.is_in(&it.amount.to_string()))
}

/// The sequence in the id of the decision that `entry` is part of.
fn decision_of(entry: &Entry) -> Option<u64> {
    // A ballot has no such id, and a call that ran in place of another has one of its own.
    let said = entry.values().said.as_ref();
    let is_apart =
        said.is_some_and(|it| it.contains("\"instead\":") || entry.decision_id().is_none());
    let id = match is_apart.then(|| Record::of(entry).ok()?).flatten() {
        Some(Record::Outcome(outcome)) => outcome.allow_id(entry).into(),
        Some(Record::Ballot(ballot)) => ballot.motion.request()?.clone().into(),
        _ => entry.decision_id()?,
    };
    locate_decision(&id).map(|(_, sequence)| sequence)
}

/// What a search needs of the state.
#[derive(Debug)]
pub struct Known {
    archived: u64,
    /// The archived allows that may still report.
    awaited: Ranges,
    lost: Ranges,
}

impl Known {
    /// As it stands in `state`.
    pub fn of(state: &State) -> Self {
        let (archived, lost) = (state.retention.archived, state.retention.lost.clone());
        Self {
            archived,
            awaited: state.awaiting(&(0..archived).into(), state.now()),
            lost,
        }
    }
}
