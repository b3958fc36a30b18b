//! The latest events, found without reading the ledger from its start.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};
use std::sync::{Arc, Mutex, PoisonError};

use vsl_governor::history::{Detail, Event, Happening, History, Identified};
use vsl_governor::status::Page;
use vsl_governor::{Error, Governor, Reader};
use vsl_ledger::store::{Line, Store, StoreError};
use vsl_ledger::values::Removal;
use vsl_ledger::{Entry, Ledger};

use crate::http_error::HttpError;

pub(crate) const MAX_EVENTS: usize = 200;

/// Older events are left out once their entries add up to this.
const MAX_BYTES: usize = 4 << 20;

/// How far before the end the first read starts. A position may be a line or a byte.
const FIRST_SPAN: u64 = 64;

pub(crate) struct Events(Mutex<Reading>);

struct Reading {
    store: Arc<dyn Store>,
    /// The position of the last line, as of the previous read.
    last: u64,
    /// The sequence of the latest act when the governor last reported no unauthorised entry.
    last_authorised: Option<u64>,
    /// Whether the policy had members then.
    has_members: bool,
    /// These follow the whole ledger, and are not used until it holds a forged act.
    ledger: Ledger,
    history: History,
    refolded: Latest,
}

impl Events {
    pub(crate) fn new(store: Arc<dyn Store>, reader: &Reader) -> Self {
        Self(Mutex::new(Reading {
            ledger: Ledger::new(Arc::clone(&store)),
            store,
            last: 0,
            last_authorised: None,
            has_members: false,
            history: reader.history(),
            refolded: Latest::default(),
        }))
    }

    /// The latest `count`, newest first. This call blocks.
    pub(crate) fn latest(
        &self,
        count: usize,
        governor: &Governor,
    ) -> Result<Vec<Event>, HttpError> {
        let mut reading = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut events = reading.tail(count)?;
        // An entry alone cannot show that it had authority. The governor knows whether all did.
        let last_act = events
            .iter()
            .find(|event| matches!(event.what, Happening::Note { .. }))
            .map(|event| event.sequence);
        if last_act.is_some() && last_act != reading.last_authorised {
            let status = governor.status_page(&Page::first(1))?;
            if status.unauthorised > 0 {
                return Ok(without_signatures(reading.refold(count)?));
            }
            reading.last_authorised = last_act;
            reading.has_members = status.policy.is_some_and(|it| !it.members.is_empty());
        }
        drop_unchecked_signers(&mut events, reading.has_members);
        Ok(without_signatures(events))
    }
}

/// An entry alone cannot show that its signature was ever checked.
fn without_signatures(mut events: Vec<Event>) -> Vec<Event> {
    for event in &mut events {
        if let Happening::Note { signed, .. } = &mut event.what {
            *signed = None;
        }
    }
    events
}

/// Where nothing is unauthorised, a signature was checked if the policy then in force had members.
/// Before the oldest activation among `events` that is not known, so nothing is said of who signed.
fn drop_unchecked_signers(events: &mut [Event], has_members_now: bool) {
    let brings_members = |event: &Event| match &event.what {
        Happening::Note { detail, .. } => match detail.as_deref() {
            Some(Detail::Activation { members, .. }) => Some(!members.is_empty()),
            _ => None,
        },
        _ => None,
    };
    let mut had_members = has_members_now && events.iter().all(|it| brings_members(it).is_none());
    for event in events.iter_mut().rev() {
        if let Happening::Note { people, .. } = &mut event.what {
            people.retain(|it| had_members || it.identified != Identified::Signature);
        }
        had_members = brings_members(event).unwrap_or(had_members);
    }
}

impl Reading {
    /// Reads backward from the end, in stretches that grow.
    fn tail(&mut self, count: usize) -> Result<Vec<Event>, HttpError> {
        self.last = self.find_last()?;
        let (mut end, mut span) = (self.last.saturating_add(1), FIRST_SPAN);
        let mut latest = Latest::default();
        while end > 0 && latest.events.len() < count && !latest.is_full {
            let start = end.saturating_sub(span);
            latest = self.stretch(start..end)?.followed_by(latest);
            (end, span) = (start, span.saturating_mul(3));
        }
        Ok(latest.newest(count))
    }

    fn stretch(&self, positions: Range<u64>) -> Result<Latest, HttpError> {
        let (mut latest, mut unreadable, mut failure) = (Latest::default(), None, Ok(()));
        self.store.read(positions.start, &mut |line| {
            if !positions.contains(&line.position()) {
                return ControlFlow::Break(());
            }
            match entry_on(line) {
                Some(entry) => match line.values(entry.sequence()) {
                    Ok(values) => {
                        let entry = entry.with_values(values);
                        latest.push(Event::of(&entry), size(&entry));
                    }
                    Err(error) => {
                        failure = Err(error);
                        return ControlFlow::Break(());
                    }
                },
                None if !line.is_terminated() || content(line).is_empty() => {}
                None => unreadable = Some(line.position()),
            }
            ControlFlow::Continue(())
        })?;
        failure?;
        unreadable.map_or(Ok(latest), |position| {
            Err(HttpError::unavailable(format_args!(
                "the line at position {position} is no sound entry; run `vsl verify`"
            )))
        })
    }

    /// Probes in growing steps from where the last line was, and then bisects.
    fn find_last(&self) -> Result<u64, StoreError> {
        let first_from = |from| {
            let mut found = None;
            let read = self.store.read(from, &mut |line| {
                found = Some(line.position());
                ControlFlow::Break(())
            });
            read.map(|()| found)
        };
        let mut last = first_from(self.last)?.unwrap_or(0);
        let (mut step, mut beyond) = (1_u64, u64::MAX);
        while beyond.saturating_sub(last) > 1 {
            let probe = last.saturating_add(step).min(last.midpoint(beyond));
            match first_from(probe)? {
                Some(position) => (last, step) = (position, step.saturating_mul(16)),
                None => beyond = probe,
            }
        }
        Ok(last)
    }

    fn refold(&mut self, count: usize) -> Result<Vec<Event>, Error> {
        let mut followed = self.follow();
        if matches!(followed, Ok(true)) {
            self.forget();
            followed = self.follow();
        }
        followed.inspect_err(|_| self.forget())?;
        Ok(self.refolded.newest(count))
    }

    /// Reads on, and says whether a record has taken away values that were read on an earlier call.
    fn follow(&mut self) -> Result<bool, Error> {
        let (has_read, mut is_stale, mut failure) =
            (self.ledger.cursor().tip().is_some(), false, Ok(()));
        self.ledger.catch_up(|entry| {
            if entry.is_first() {
                self.refolded = Latest::default();
            }
            is_stale |= has_read && Removal::of(entry).is_some();
            match self.history.event(entry) {
                Ok(event) => self.refolded.push(event, size(entry)),
                Err(error) => failure = Err(error),
            }
        })?;
        failure.map(|()| is_stale)
    }

    fn forget(&mut self) {
        (self.ledger, self.refolded) = (Ledger::new(Arc::clone(&self.store)), Latest::default());
    }
}

/// The last of some events, oldest first, each with the size of its entry.
#[derive(Default)]
struct Latest {
    events: VecDeque<(Event, usize)>,
    bytes: usize,
    is_full: bool,
}

impl Latest {
    fn push(&mut self, event: Option<Event>, bytes: usize) {
        let Some(event) = event else { return };
        self.events.push_back((event, bytes));
        self.bytes += bytes;
        while self.events.len() > MAX_EVENTS || (self.bytes > MAX_BYTES && self.events.len() > 1) {
            self.bytes -= self.events.pop_front().map_or(0, |(_, bytes)| bytes);
            self.is_full = true;
        }
    }

    fn followed_by(mut self, later: Self) -> Self {
        for (event, bytes) in later.events {
            self.push(Some(event), bytes);
        }
        self
    }

    fn newest(&self, count: usize) -> Vec<Event> {
        let events = self.events.iter().rev().take(count);
        events.map(|(event, _)| event.clone()).collect()
    }
}

fn size(entry: &Entry) -> usize {
    let values = entry.values().named().map(|(_, text)| text.len());
    entry.line().len() + values.sum::<usize>()
}

/// The entry on a line, if it matches its own hash.
pub(crate) fn entry_on(line: Line<'_>) -> Option<Entry> {
    str::from_utf8(content(line)).ok()?.parse().ok()
}

pub(crate) fn content(line: Line<'_>) -> &[u8] {
    let bytes = line.bytes();
    (bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)).trim_ascii()
}
