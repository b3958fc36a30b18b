//! Extends a ledger that other writers extend too.

use std::collections::VecDeque;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::Serialize;

use crate::chain::{End, entry_on, follow};
use crate::json::spell::{Speller, write_spaced};
use crate::line::LineReader;
use crate::store::{Source, Store, Transaction};
use crate::{
    Checkpoint, Cursor, Draft, Entry, Error, GOVERNOR_IDENTITY, MAX_LINE_BYTES, Spelling, Torn,
};

/// How many of the latest entries can be found again without a search.
const RECENT_ENTRIES: usize = 1 << 16;

/// A writer's view of a ledger: it verifies what it has not yet seen, and appends only to a
/// sound chain that still holds all that it has.
#[derive(Debug)]
pub struct Ledger {
    store: Arc<dyn Store>,
    progress: Progress,
    speller: Speller,
    written: Entry,
}

impl Ledger {
    /// A view that has seen nothing yet.
    pub fn new(store: Arc<dyn Store>) -> Self {
        let progress = Progress {
            cursor: Cursor::default(),
            furthest: None,
            recent: VecDeque::new(),
            reader: LineReader::new(),
        };
        Self {
            store,
            progress,
            speller: Speller::default(),
            written: Entry::blank(),
        }
    }

    /// Appends one entry at the present time, and returns it once it is committed.
    pub fn append(&mut self, draft: Draft) -> Result<Entry, Error> {
        let mut writer = self.begin(|_| {})?;
        let now = writer.store_time().unwrap_or_else(SystemTime::now);
        let now = now
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs_f64();
        writer.repair(now)?;
        let entry = writer.push(draft, now)?.clone();
        writer.commit()?;
        Ok(entry)
    }

    /// Visits the entries that this view has not seen, without holding up writers.
    ///
    /// If the store was rewritten in place, say with other line endings, the visits start again
    /// at sequence 0: a fold must start afresh when it meets that entry.
    pub fn catch_up(&mut self, visit: impl FnMut(&Entry)) -> Result<(), Error> {
        self.progress.catch_up(&*self.store, visit).map(drop)
    }

    /// Locks the ledger, then visits what is new as [`catch_up`](Self::catch_up) does.
    pub fn begin(&mut self, visit: impl FnMut(&Entry)) -> Result<Writer<'_>, Error> {
        let transaction = self.store.begin()?;
        let (lines, torn) = self.progress.catch_up(&*transaction, visit)?;
        let cursor = self.progress.cursor;
        if cursor.spelling != Spelling::Python {
            return Err(Error::ReadOnly(cursor.spelling));
        }
        Ok(Writer {
            ledger: self,
            transaction,
            cursor,
            lines,
            torn,
            positions: Vec::new(),
            line: Vec::new(),
        })
    }

    /// How far this view has read.
    pub fn cursor(&self) -> Cursor {
        self.progress.cursor
    }

    /// Reads on from `cursor`, taking what lies before it on trust. The ledger must still hold
    /// its tip, and the furthest entry that this view has seen: to check that, reading may start
    /// again at sequence 0.
    pub fn seek(&mut self, cursor: Cursor) {
        self.progress.seek(cursor);
    }

    /// Visits entries that this view has passed, from `sequence` on, until `visit` breaks.
    pub fn look_back<T>(
        &self,
        sequence: u64,
        visit: impl FnMut(&Entry) -> ControlFlow<T>,
    ) -> Result<Option<T>, Error> {
        self.progress.look_back(&*self.store, sequence, visit)
    }
}

/// The ledger, locked. Dropping it without [`commit`](Self::commit) writes nothing.
#[must_use]
pub struct Writer<'a> {
    ledger: &'a mut Ledger,
    transaction: Box<dyn Transaction>,
    cursor: Cursor,
    lines: u64,
    torn: Option<Torn>,
    positions: Vec<u64>,
    line: Vec<u8>,
}

impl Writer<'_> {
    /// The sequence that the next entry will have, once any [`repair`](Self::repair) is done.
    pub fn next_sequence(&self) -> u64 {
        self.cursor.entries()
    }

    /// The store's own clock, if it has one that all its writers share.
    pub fn store_time(&self) -> Option<SystemTime> {
        self.transaction.now()
    }

    /// If the last line is torn, keeps its bytes aside and records that. [`push`](Self::push) does
    /// this by itself; call it first to see the entry.
    pub fn repair(&mut self, timestamp: f64) -> Result<Option<&Entry>, Error> {
        #[derive(Serialize)]
        struct Repair {
            kept_in: String,
            torn: Torn,
        }
        let Some(torn) = self.torn else {
            return Ok(None);
        };
        let kept_in = self.transaction.set_aside(torn.position)?;
        self.torn = None;
        let draft = Draft::monitor(GOVERNOR_IDENTITY, false)
            .with_record("repair", &Repair { kept_in, torn });
        self.push(draft, timestamp).map(Some)
    }

    /// Adds an entry at `timestamp`, in seconds since the Unix epoch. It is not on record until
    /// the commit returns. If the draft is invalid or too long, the writer is as it was.
    #[expect(
        clippy::needless_pass_by_value,
        reason = "a draft has one entry id, so it is written once"
    )]
    pub fn push(&mut self, draft: Draft, timestamp: f64) -> Result<&Entry, Error> {
        self.repair(timestamp)?;
        let Ledger {
            speller, written, ..
        } = self.ledger;
        draft.seal(self.cursor.next(), timestamp, speller, written)?;
        self.line.clear();
        write_spaced(&mut self.line, written.json().as_bytes());
        // Leaves room for a byte order mark and a carriage return, should an editor add them.
        if self.line.len() + 4 > MAX_LINE_BYTES {
            return Err(Error::TooLong);
        }
        let position = self.transaction.append(&self.line)?;
        self.lines += 1;
        self.cursor.advance(written, position, self.lines);
        self.positions.push(position);
        Ok(written)
    }

    /// As [`Ledger::look_back`]; it does not see this writer's own entries.
    pub fn look_back<T>(
        &self,
        sequence: u64,
        visit: impl FnMut(&Entry) -> ControlFlow<T>,
    ) -> Result<Option<T>, Error> {
        self.ledger
            .progress
            .look_back(&*self.transaction, sequence, visit)
    }

    /// Makes the entries durable, and unlocks. After an error, any leading part of them may be on
    /// record, and the next read visits that part.
    pub fn commit(self) -> Result<(), Error> {
        self.transaction.commit()?;
        let progress = &mut self.ledger.progress;
        progress.cursor = self.cursor;
        for position in self.positions {
            remember(&mut progress.recent, position);
        }
        Ok(())
    }
}

impl fmt::Debug for Writer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer")
            .field("cursor", &self.cursor)
            .finish_non_exhaustive()
    }
}

#[derive(Debug)]
struct Progress {
    cursor: Cursor,
    /// An entry that was seen before the cursor went back, and must be met again.
    furthest: Option<Checkpoint>,
    /// The positions of the entries up to the cursor's tip.
    recent: VecDeque<u64>,
    reader: LineReader,
}

impl Progress {
    fn seek(&mut self, cursor: Cursor) {
        let seen = [self.furthest, self.cursor.tip].into_iter().flatten();
        self.furthest = seen
            .max_by_key(Checkpoint::sequence)
            .filter(|seen| Some(*seen) != cursor.tip);
        // From a cursor beyond that entry, it would never be met.
        let passes_it = self
            .furthest
            .is_some_and(|seen| seen.sequence() < cursor.entries());
        self.cursor = if passes_it { Cursor::default() } else { cursor };
        self.recent.clear();
    }

    /// Returns how many whole lines the store has, and the torn one after them.
    fn catch_up(
        &mut self,
        source: &(impl Source + ?Sized),
        mut visit: impl FnMut(&Entry),
    ) -> Result<(u64, Option<Torn>), Error> {
        loop {
            let Self {
                cursor,
                furthest,
                recent,
                reader,
            } = self;
            let end = follow(source, reader, cursor, |entry, position| {
                furthest.take_if(|seen| *seen == entry.checkpoint());
                remember(recent, position);
                visit(entry);
            })?;
            match (end, self.furthest) {
                (End::Moved, _) => self.seek(Cursor::default()),
                (End::Broken(at), _) => return Err(Error::Broken(at)),
                (End::Reached { .. }, Some(lost)) => return Err(Error::Cut(lost)),
                (End::Reached { lines, torn }, None) => return Ok((lines, torn)),
            }
        }
    }

    fn look_back<T>(
        &self,
        source: &(impl Source + ?Sized),
        sequence: u64,
        mut visit: impl FnMut(&Entry) -> ControlFlow<T>,
    ) -> Result<Option<T>, Error> {
        let Some(later) = self
            .cursor
            .entries()
            .checked_sub(sequence)
            .filter(|later| *later > 0)
        else {
            return Ok(None);
        };
        let mut reader = LineReader::new();
        let index = usize::try_from(later)
            .ok()
            .and_then(|later| self.recent.len().checked_sub(later));
        let from = match index.and_then(|index| self.recent.get(index)) {
            Some(position) => *position,
            None => self.search(source, &mut reader, sequence)?,
        };
        let mut found = None;
        source.read(from, &mut |line| match entry_on(&mut reader, line) {
            _ if line.position() > self.cursor.position => ControlFlow::Break(()),
            Ok(Some(entry)) if entry.sequence >= sequence => {
                visit(entry).map_break(|it| found = Some(it))
            }
            Ok(_) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        })?;
        Ok(found)
    }

    /// Bisects the store for a position at or shortly before the entry with `sequence`.
    fn search(
        &self,
        source: &(impl Source + ?Sized),
        reader: &mut LineReader,
        sequence: u64,
    ) -> Result<u64, Error> {
        let (mut low, mut high) = (0, self.cursor.position);
        while low < high {
            let middle = low + (high - low).div_ceil(2);
            let mut at_or_before = None;
            source.read(middle, &mut |line| match entry_on(reader, line) {
                Ok(Some(entry)) => {
                    at_or_before =
                        (entry.sequence <= sequence).then(|| (line.position(), entry.sequence));
                    ControlFlow::Break(())
                }
                _ => ControlFlow::Continue(()),
            })?;
            match at_or_before {
                Some((position, found)) if found == sequence => return Ok(position),
                Some((position, _)) => low = position.max(middle),
                None => high = middle - 1,
            }
        }
        Ok(low)
    }
}

fn remember(recent: &mut VecDeque<u64>, position: u64) {
    if recent.len() == RECENT_ENTRIES {
        recent.pop_front();
    }
    recent.push_back(position);
}
