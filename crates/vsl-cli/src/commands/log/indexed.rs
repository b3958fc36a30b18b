//! Reads one run, or the last events, by the ledger's index.

use std::collections::{BTreeSet, VecDeque};

use vsl_governor::history::{Event, Happening, Index};
use vsl_ledger::values::Ranges;

use super::filter::Matcher;
use super::printer::Printer;
use super::sequel::{Sequels, request_of};
use crate::failure::Failure;

/// How many entries are read at first for each event that is wanted. A denial takes three.
const ENTRIES_PER_EVENT: u64 = 4;

pub(super) struct Indexed<'a> {
    index: Index,
    matcher: &'a Matcher<'a>,
    /// The entries that may match.
    entries: Ranges,
}

impl<'a> Indexed<'a> {
    pub(super) fn new(
        mut index: Index,
        matcher: &'a Matcher<'a>,
        run: Option<&str>,
    ) -> Result<Self, Failure> {
        let entries = run.map(|it| index.run(it)).transpose()?;
        Ok(Self {
            entries: entries.unwrap_or_else(|| index.live().into()),
            index,
            matcher,
        })
    }

    pub(super) fn for_each(&mut self, mut visit: impl FnMut(Event)) -> Result<(), Failure> {
        Ok(self.index.events(&self.entries, |event, entry| {
            if self.matcher.matches(&event, entry) {
                visit(event);
            }
        })?)
    }

    /// Reads backward from the end, in stretches that grow.
    pub(super) fn print_last(
        &mut self,
        count: usize,
        printer: &mut Printer<'_>,
    ) -> Result<(), Failure> {
        let (mut last, mut sequels) = (VecDeque::new(), Sequels::default());
        let mut unread = self.entries.clone();
        let mut span = (count as u64).saturating_mul(ENTRIES_PER_EVENT);
        while last.len() < count && !unread.is_empty() {
            let stretch = unread.within(&(unread.end().saturating_sub(span)..u64::MAX).into());
            let (mut found, room) = (VecDeque::new(), count - last.len());
            self.index.events(&stretch, |event, entry| {
                sequels.learn(&event);
                if self.matcher.matches(&event, entry) && printer.takes(&event) {
                    found.push_back(event);
                    found.drain(..found.len().saturating_sub(room));
                }
            })?;
            found.append(&mut last);
            (last, unread, span) = (found, unread.without(&stretch), span.saturating_mul(4));
        }
        if !unread.is_empty() {
            self.learn_earlier(last.iter().flat_map(rests_on).collect(), &mut sequels)?;
        }
        for line in &last {
            printer.print(line, &sequels);
        }
        Ok(())
    }

    /// Learns how these requests were answered and these allows ended, and what those rest on.
    fn learn_earlier(
        &mut self,
        mut ids: BTreeSet<String>,
        sequels: &mut Sequels,
    ) -> Result<(), Failure> {
        let mut known = ids.clone();
        while let Some(id) = ids.pop_first() {
            let entries = self.index.decision(&id)?;
            self.index.events(&entries, |event, _| {
                if event.decision_id.as_ref() == Some(&id) {
                    sequels.learn(&event);
                    ids.extend(rests_on(&event).filter(|it| known.insert(it.clone())));
                }
            })?;
        }
        Ok(())
    }
}

/// The ids of the request and of the earlier allow that a decision names.
fn rests_on(event: &Event) -> impl Iterator<Item = String> {
    let ids = match &event.what {
        Happening::Decision(it) => vec![request_of(it), it.redeems.as_ref(), it.repeats.as_ref()],
        _ => Vec::new(),
    };
    ids.into_iter().flatten().cloned()
}
