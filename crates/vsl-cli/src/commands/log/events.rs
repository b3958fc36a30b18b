//! Reads a ledger's events.

use std::collections::VecDeque;
use std::sync::Arc;

use vsl_governor::history::{Event, History};
use vsl_ledger::{Entry, Ledger};

use super::filter::Matcher;
use super::printer::Printer;
use super::sequel::Sequels;
use crate::failure::Failure;
use crate::progress::ProgressStore;
use crate::target::Target;

/// Matches wait in memory for their outcomes until their entries add up to this.
const MAX_HELD_BYTES: usize = 4 << 20;

/// The events that match, each once, verified as they are read.
pub(super) struct Events<'a> {
    store: Arc<ProgressStore>,
    ledger: Ledger,
    history: History,
    matcher: &'a Matcher<'a>,
    sequels: Sequels,
}

impl<'a> Events<'a> {
    /// A progress bar would break into what is printed meanwhile.
    pub(super) fn new(
        target: &Target,
        matcher: &'a Matcher<'a>,
        shows_bar: bool,
    ) -> Result<Self, Failure> {
        let store = target.store();
        let store = Arc::new(if shows_bar {
            store
        } else {
            store.without_bar()
        });
        let mut ledger = Ledger::new(store.clone());
        ledger.heed_snapshot().map_err(Failure::new)?;
        Ok(Self {
            ledger,
            store,
            history: target.reader().history(),
            matcher,
            sequels: Sequels::default(),
        })
    }

    pub(super) fn for_each(&mut self, mut visit: impl FnMut(Event)) -> Result<(), Failure> {
        let matcher = self.matcher;
        self.read(|event, entry, _| {
            if matcher.matches(&event, entry) {
                visit(event);
            }
        })
    }

    /// Prints each new match at once, and so before its outcome is known.
    pub(super) fn print_new(&mut self, printer: &mut Printer<'_>) -> Result<(), Failure> {
        let read = self.print_before(u64::MAX, printer);
        self.sequels.forget_outcomes();
        read
    }

    pub(super) fn print_last(
        &mut self,
        count: usize,
        printer: &mut Printer<'_>,
    ) -> Result<(), Failure> {
        let mut last = VecDeque::new();
        let read = self.for_each(|event| {
            if printer.takes(&event) {
                last.push_back(event);
            }
            if last.len() > count {
                last.pop_front();
            }
        });
        for event in &last {
            printer.print(event, &self.sequels);
        }
        read
    }

    /// Prints every match with all that became of it. If they are too many to hold until the end,
    /// the ledger is read a second time.
    pub(super) fn print_with_sequels(
        &mut self,
        target: &Target,
        printer: &mut Printer<'_>,
    ) -> Result<(), Failure> {
        let (matcher, mut held, mut bytes, mut end) = (self.matcher, Vec::new(), 0, 0);
        let read = self.read(|event, entry, _| {
            end = event.sequence.saturating_add(1);
            if bytes <= MAX_HELD_BYTES && matcher.matches(&event, entry) {
                bytes += entry.json().len();
                held.push(event);
            }
        });
        if bytes <= MAX_HELD_BYTES {
            for event in &held {
                if printer.takes(event) {
                    printer.print(event, &self.sequels);
                }
            }
            return read;
        }
        drop(held);
        let mut again = Self::new(target, matcher, false)?;
        again.sequels = std::mem::take(&mut self.sequels);
        // What was written in between would lack its outcome.
        again.print_before(end, printer).and(read)
    }

    fn print_before(&mut self, end: u64, printer: &mut Printer<'_>) -> Result<(), Failure> {
        let (store, matcher) = (Arc::clone(&self.store), self.matcher);
        let read = self.read(|event, entry, sequels| {
            if event.sequence < end && matcher.matches(&event, entry) && printer.takes(&event) {
                printer.print(&event, sequels);
            }
            if !printer.is_open() {
                store.abandon();
            }
        });
        // An abandoned read reports the ledger as cut, so its error is ignored.
        if printer.is_open() { read } else { Ok(()) }
    }

    /// Visits every new event, whether or not it matches.
    fn read(&mut self, mut visit: impl FnMut(Event, &Entry, &Sequels)) -> Result<(), Failure> {
        // A file that was saved again, say with other line endings, is visited from its start.
        let seen = self.ledger.cursor().entries();
        let mut told = Ok(());
        let read = self.ledger.catch_up(|entry| {
            if told.is_ok() {
                told = self.history.event(entry).map(|event| {
                    if let Some(event) = event.filter(|it| it.sequence >= seen) {
                        self.sequels.learn(&event);
                        visit(event, entry, &self.sequels);
                    }
                });
            }
        });
        told?;
        read.map_err(Failure::new)
    }
}
