//! Extends a ledger that other writers extend too.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::Serialize;

use crate::json::spell::{Speller, write_spaced};
use crate::line::LineReader;
use crate::progress::Progress;
use crate::store::{Sidecar, Store, Transaction};
use crate::values::Values;
use crate::{
    Cursor, Digest, Draft, Entry, Error, GOVERNOR_IDENTITY, MAX_LINE_BYTES, Spelling, Torn,
};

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
        Self {
            store,
            progress: Progress::new(),
            speller: Speller::default(),
            written: Entry::blank(),
        }
    }

    /// Appends one entry at the present time, and returns it once it is committed. What others
    /// wrote meanwhile is verified and passed: to see it, use [`begin`](Self::begin).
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
    /// at [the first](Entry::is_first): a fold must start afresh when it meets that entry.
    ///
    /// If entries that it has seen were [archived](Cursor::archived), it only checks that a seal is
    /// there. Whether an order allowed that is for the caller to check.
    pub fn catch_up(&mut self, visit: impl FnMut(&Entry)) -> Result<(), Error> {
        let store = &*self.store;
        self.progress.catch_up(store, store, visit).map(drop)
    }

    /// As [`catch_up`](Self::catch_up), but it stops after so many `entries`. Returns whether it
    /// reached the end; until it has, the ledger may still turn out to be cut.
    pub fn catch_up_by(&mut self, entries: u64, visit: impl FnMut(&Entry)) -> Result<bool, Error> {
        self.progress.catch_up_by(&*self.store, entries, visit)
    }

    /// Locks the ledger, then visits what is new as [`catch_up`](Self::catch_up) does.
    pub fn begin(&mut self, visit: impl FnMut(&Entry)) -> Result<Writer<'_>, Error> {
        self.resume(self.store.begin()?, visit)
    }

    /// As [`begin`](Self::begin), but it [creates no ledger](Store::begin_existing).
    pub fn begin_existing(&mut self, visit: impl FnMut(&Entry)) -> Result<Writer<'_>, Error> {
        self.resume(self.store.begin_existing()?, visit)
    }

    fn resume(
        &mut self,
        transaction: Box<dyn Transaction>,
        visit: impl FnMut(&Entry),
    ) -> Result<Writer<'_>, Error> {
        let (lines, torn) = self.progress.catch_up(&*self.store, &*transaction, visit)?;
        let cursor = self.progress.cursor();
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
            own_lines: Vec::new(),
        })
    }

    /// How far this view has read.
    pub fn cursor(&self) -> Cursor {
        self.progress.cursor()
    }

    /// Reads on from `cursor`, taking what lies before it on trust. The ledger must still hold
    /// its tip, and the furthest entry that this view has seen: to check that, reading may start
    /// again at sequence 0.
    pub fn seek(&mut self, cursor: Cursor) {
        self.progress.seek(cursor);
    }

    /// As [`seek`](Self::seek), but if `cursor` is ahead of this view, the entry that it has seen is
    /// only looked up.
    pub fn leap(&mut self, cursor: Cursor) {
        self.progress.leap(&*self.store, cursor);
    }

    /// Has reading from the start fail unless it meets the entry that the store's snapshot names.
    /// Otherwise only the tip counts, where there is one.
    pub fn heed_snapshot(&mut self) -> Result<(), Error> {
        let furthest = crate::Checkpoint::furthest_kept_by(&*self.store)?;
        self.progress.require(furthest);
        Ok(())
    }

    /// Whether the store has the entry that this view's cursor is at.
    pub fn holds_tip(&self) -> bool {
        (self.cursor().tip).is_some_and(|tip| self.progress.holds(&*self.store, tip))
    }

    /// Removes the first `entries` from the store. It leaves them if the store lacks the `seal` with
    /// this digest, which must stand for them.
    pub fn drop_before(&self, entries: u64, seal: Digest) -> Result<(), Error> {
        self.progress.drop_before(&*self.store, entries, seal)
    }

    /// Visits entries that this view has passed, from `sequence` on, until `visit` breaks. Of those
    /// that are archived, it visits the ones that the seal carries.
    ///
    /// Each one's own hash and sequence are checked again, but not the links between them.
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
    /// The line at each of `positions`. The store shows none of them before the commit.
    own_lines: Vec<(Vec<u8>, Values)>,
}

impl Writer<'_> {
    /// How far the ledger goes, with what has been pushed.
    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    /// The sequence that the next entry will have, once any [`repair`](Self::repair) is done.
    pub fn next_sequence(&self) -> u64 {
        self.cursor.entries()
    }

    /// The hash that the next entry will follow, once any [`repair`](Self::repair) is done.
    pub fn tip_hash(&self) -> Digest {
        self.cursor.next().1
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
        let draft = Draft::monitor(GOVERNOR_IDENTITY, false)
            .with_record("repair", &Repair { kept_in, torn });
        self.write(draft, timestamp)?;
        self.torn = None;
        Ok(Some(&self.ledger.written))
    }

    /// Adds an entry at `timestamp`, in seconds since the Unix epoch. It is not on record until
    /// the commit returns. If the draft is invalid or too long, the writer is as it was.
    pub fn push(&mut self, draft: Draft, timestamp: f64) -> Result<&Entry, Error> {
        self.repair(timestamp)?;
        self.write(draft, timestamp)?;
        Ok(&self.ledger.written)
    }

    /// As [`Ledger::look_back`], with this writer's own entries.
    pub fn look_back<T>(
        &self,
        sequence: u64,
        mut visit: impl FnMut(&Entry) -> ControlFlow<T>,
    ) -> Result<Option<T>, Error> {
        let progress = &self.ledger.progress;
        if let Some(found) = progress.look_back(&*self.transaction, sequence, &mut visit)? {
            return Ok(Some(found));
        }
        let passed = sequence.saturating_sub(progress.cursor().entries());
        let mut reader = LineReader::new();
        for (line, values) in self
            .own_lines
            .iter()
            .skip(passed.try_into().unwrap_or(usize::MAX))
        {
            let entry = reader
                .read(line)
                .map_err(|flaw| Error::InvalidEntry(flaw.to_string()))?;
            entry.set_values(values.clone());
            if let ControlFlow::Break(found) = visit(entry) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The store's [key](Sidecar::Key), as it was when the ledger was locked.
    pub fn key(&self) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.transaction.load(Sidecar::Key)?)
    }

    /// Replaces the store's key with the commit. Returns false if the store keeps none.
    pub fn keep_key(&mut self, key: &[u8]) -> bool {
        self.transaction.keep(Sidecar::Key, key)
    }

    /// Keeps the seal for this many `entries` with the commit. Returns false if the store keeps none.
    pub fn keep_seal(&mut self, entries: u64, seal: &[u8]) -> bool {
        self.transaction.keep_seal(entries, seal)
    }

    /// The store's [tip](Sidecar::Tip), as it was when the ledger was locked. No entry after it was
    /// ever acknowledged, unless the tip lags.
    pub fn kept_tip(&self) -> Option<crate::Checkpoint> {
        self.ledger.progress.kept_tip()
    }

    /// Has the commit move the store's [tip](Sidecar::Tip) to the last entry added so far.
    pub fn keep_tip(&mut self) {
        if let Some(tip) = self.cursor.tip.filter(|_| !self.positions.is_empty()) {
            tip.keep_in(&mut *self.transaction);
        }
    }

    /// A view that has passed every entry so far, this writer's included. Once the commit has
    /// returned, it can [look back](Ledger::look_back) without holding up any writer.
    pub fn view(&self) -> Ledger {
        let mut progress = self.ledger.progress.fork();
        progress.wrote(self.cursor, &self.positions);
        Ledger {
            progress,
            ..Ledger::new(Arc::clone(&self.ledger.store))
        }
    }

    /// Makes the entries durable, and unlocks. After an error, any leading part of them may be on
    /// record, and the next read visits that part.
    pub fn commit(mut self) -> Result<(), Error> {
        self.transaction.commit()?;
        self.ledger.progress.wrote(self.cursor, &self.positions);
        if let Some((line, _)) = self.own_lines.pop() {
            self.ledger.progress.wrote_tip(line);
        }
        Ok(())
    }

    fn write(&mut self, mut draft: Draft, timestamp: f64) -> Result<(), Error> {
        let mut line = self.spell(&draft, timestamp)?;
        if !self
            .transaction
            .keep_values(self.cursor.entries(), &draft.values)?
            && !draft.values.is_empty()
        {
            draft = draft.with_values_on_chain();
            line = self.spell(&draft, timestamp)?;
        }
        let written = &mut self.ledger.written;
        written.set_values(draft.values.clone());
        let position = self.transaction.append(&line)?;
        self.lines = self.lines.saturating_add(1);
        self.cursor.advance(written, position, self.lines);
        self.positions.push(position);
        self.own_lines.push((line, draft.values));
        Ok(())
    }

    /// Makes `draft` the entry that was written last, and gives its line.
    fn spell(&mut self, draft: &Draft, timestamp: f64) -> Result<Vec<u8>, Error> {
        let Ledger {
            speller, written, ..
        } = self.ledger;
        draft.write_entry(self.cursor.next(), timestamp, speller, written)?;
        let mut line = Vec::with_capacity(written.json().len() / 8 * 9);
        write_spaced(&mut line, written.json().as_bytes());
        let values: usize = draft.values.named().map(|(_, text)| text.len()).sum();
        // Leaves room for a byte order mark and a carriage return, should an editor add them.
        if line.len() + values + 4 > MAX_LINE_BYTES {
            return Err(Error::TooLong);
        }
        Ok(line)
    }
}

impl fmt::Debug for Writer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer")
            .field("cursor", &self.cursor)
            .finish_non_exhaustive()
    }
}
