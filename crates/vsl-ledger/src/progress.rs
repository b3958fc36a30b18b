//! How far a writer has verified its ledger, and the way back to entries that it has passed.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

use crate::chain::{End, Wanted, entry_on, first_from, follow};
use crate::line::LineReader;
use crate::seal::Seal;
use crate::store::{Line, Sidecar, Source, Store, StoreError, Visit};
use crate::{Checkpoint, Cursor, Entry, Error, Torn};

/// How many of the latest entries can be found again without a search.
const RECENT_ENTRIES: usize = 1 << 16;

#[derive(Debug)]
pub(crate) struct Progress {
    cursor: Cursor,
    /// Entries that the ledger once held, and that have not been met since the cursor was moved.
    required: Vec<Checkpoint>,
    /// The positions of the entries up to the cursor's tip. A fork shares them until either moves on.
    recent: Arc<VecDeque<u64>>,
    reader: LineReader,
    /// The entry that this writer committed last, and its line.
    written: Option<(Checkpoint, Vec<u8>)>,
    /// The seal, once it has been looked into. It holds values, so it goes at each catching up.
    seal: OnceLock<Arc<Seal>>,
    /// The store's tip, at the last catching up.
    kept_tip: Option<Checkpoint>,
    /// The hash of entry 0 of the ledger that `required` is about.
    origin: Option<crate::Digest>,
}

impl Progress {
    pub(crate) fn new() -> Self {
        Self {
            cursor: Cursor::default(),
            required: Vec::new(),
            recent: Arc::default(),
            reader: LineReader::new(),
            written: None,
            seal: OnceLock::new(),
            origin: None,
            kept_tip: None,
        }
    }

    pub(crate) fn cursor(&self) -> Cursor {
        self.cursor
    }

    pub(crate) fn kept_tip(&self) -> Option<Checkpoint> {
        self.kept_tip
    }

    /// A copy of the cursor and the recent positions, without the `required` entries.
    pub(crate) fn fork(&self) -> Self {
        Self {
            cursor: self.cursor,
            recent: Arc::clone(&self.recent),
            ..Self::new()
        }
    }

    pub(crate) fn require(&mut self, entry: Option<Checkpoint>) {
        self.required.extend(entry);
    }

    pub(crate) fn seek(&mut self, cursor: Cursor) {
        // Require the old tip, unless an entry is already required: then the tip either comes
        // before that entry or is on another chain.
        if self.required.is_empty() {
            self.required.extend(self.cursor.tip);
        }
        self.required.retain(|entry| Some(*entry) != cursor.tip);
        let would_pass = |entry: &Checkpoint| entry.sequence() < cursor.entries();
        let restarts = cursor.tip.is_none() || self.required.iter().any(would_pass);
        self.required.extend(cursor.tip);
        self.origin = self.origin.or(self.cursor.origin).or(cursor.origin);
        self.cursor = if restarts { Cursor::default() } else { cursor };
        self.recent = Arc::default();
    }

    /// As [`seek`](Self::seek), but an entry that it passes is looked up, and not read up to.
    pub(crate) fn leap(&mut self, source: &(impl Source + ?Sized), cursor: Cursor) {
        let own = self.cursor.tip.take().filter(|_| self.required.is_empty());
        self.required.extend(own);
        let there = Self {
            cursor,
            ..Self::new()
        };
        self.required.retain(|it| !there.holds(source, *it));
        self.seek(cursor);
    }

    /// Whether the cursor has passed this entry, and the store has it.
    pub(crate) fn holds(&self, source: &(impl Source + ?Sized), entry: Checkpoint) -> bool {
        let found = self.look_back(source, entry.sequence(), |it| {
            ControlFlow::Break(it.checkpoint())
        });
        found.is_ok_and(|it| it == Some(entry))
    }

    /// As [`catch_up`](Self::catch_up), but it stops after about so many `entries`. Returns whether
    /// it reached the end.
    pub(crate) fn catch_up_by(
        &mut self,
        store: &dyn Store,
        entries: u64,
        mut visit: impl FnMut(&Entry),
    ) -> Result<bool, Error> {
        struct Until<'a>(&'a dyn Store, &'a Cell<u64>);
        impl Source for Until<'_> {
            fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
                self.0.read(from, &mut |line| {
                    visit(line)?;
                    match self.1.get() {
                        0 => ControlFlow::Break(()),
                        _ => ControlFlow::Continue(()),
                    }
                })
            }

            fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
                self.0.load(sidecar)
            }
        }
        let left = Cell::new(entries);
        let read = self.catch_up(store, &Until(store, &left), |entry| {
            left.set(left.get().saturating_sub(1));
            visit(entry);
        });
        // What is still to be met looks lost until then, and the next call checks it again.
        if left.get() == 0 {
            return Ok(false);
        }
        read.map(|_| true)
    }

    /// Returns how many whole lines the `store` has, and the torn one after them. They are read
    /// through `source`.
    pub(crate) fn catch_up(
        &mut self,
        store: &dyn Store,
        source: &(impl Source + ?Sized),
        mut visit: impl FnMut(&Entry),
    ) -> Result<(u64, Option<Torn>), Error> {
        self.seal.take();
        let is_ahead = |tip: &Checkpoint| {
            tip.sequence() >= self.cursor.entries() && !self.required.contains(tip)
        };
        let kept = Checkpoint::kept_by(source)?;
        let ahead = kept.filter(is_ahead);
        self.kept_tip = kept;
        self.required.extend(ahead);
        loop {
            let start = self.cursor.tip;
            let written = self.written.as_ref().filter(|(it, _)| Some(*it) == start);
            let tip_line = written.map(|(_, line)| line.as_slice());
            let end = follow(
                source,
                &mut self.reader,
                &mut self.cursor,
                tip_line,
                Wanted::Values,
                |entry, at| {
                    if let Some(seal) = entry
                        .seal()
                        .filter(|it| self.origin.is_none_or(|own| own == it.origin()))
                    {
                        // Only the archive could show that it holds these.
                        self.required.retain(|it| {
                            it.sequence() >= seal.last().sequence() && *it != seal.last()
                        });
                    }
                    self.required.retain(|wanted| *wanted != entry.checkpoint());
                    remember(&mut self.recent, at);
                    visit(entry);
                },
            );
            let met_start = self.cursor.tip != start || matches!(end, Ok(End::Reached { .. }));
            if met_start {
                self.required.retain(|wanted| Some(*wanted) != start);
            }
            match (end?, self.required.first().copied()) {
                (End::Moved, _) => {
                    if !self.follow_archiving(store, source)? {
                        self.seek(Cursor::default());
                    }
                }
                (End::Broken(at), _) => return Err(Error::Broken(at)),
                (End::Reached { .. }, Some(lost)) => return Err(Error::Cut(lost)),
                (End::Reached { lines, torn }, None) => return Ok((lines, torn)),
            }
        }
    }

    /// If the tip has moved because entries before it were archived, finds it again.
    fn follow_archiving(
        &mut self,
        store: &dyn Store,
        source: &(impl Source + ?Sized),
    ) -> Result<bool, Error> {
        let (Some(tip), first) = (self.cursor.tip, Seal::entries_before(source)?) else {
            return Ok(false);
        };
        // The seal is as large as the state, and this view needs nothing in it.
        let has_seal = || store.seal_stamp(first).is_some() || Seal::of(source).is_ok();
        if !((self.cursor.archived + 1..=tip.sequence()).contains(&first) && has_seal()) {
            return Ok(false);
        }
        let Some(position) = self.search(source, &mut LineReader::new(), tip.sequence())? else {
            return Ok(false);
        };
        (self.cursor.archived, self.cursor.position) = (first, position);
        self.cursor.lines_before = tip.sequence() - first;
        self.recent = Arc::default();
        Ok(true)
    }

    /// Moves past entries that this writer has committed.
    pub(crate) fn wrote(&mut self, cursor: Cursor, positions: &[u64]) {
        self.cursor = cursor;
        for position in positions {
            remember(&mut self.recent, *position);
        }
    }

    /// Remembers that this writer wrote the tip as `line`.
    pub(crate) fn wrote_tip(&mut self, line: Vec<u8>) {
        self.written = self.cursor.tip.map(|tip| (tip, line));
    }

    pub(crate) fn look_back<T>(
        &self,
        source: &(impl Source + ?Sized),
        sequence: u64,
        mut visit: impl FnMut(&Entry) -> ControlFlow<T>,
    ) -> Result<Option<T>, Error> {
        let end = self.cursor.entries();
        if sequence >= end {
            return Ok(None);
        }
        let mut next = sequence;
        if let Some(from) = self.recent_position(end - sequence)
            && let Some(found) = visit_from(source, from, &mut next, end, &mut visit)?
        {
            return Ok(Some(found));
        }
        // Entries may have been archived since this view passed them, and then the rest have moved.
        while next < end {
            let (before, is_sealed) = (next, self.seal.get().is_some_and(|it| next < it.entries()));
            let from = if is_sealed {
                None
            } else {
                self.search(source, &mut LineReader::new(), next)?
            };
            let found = match from {
                Some(from) => visit_from(source, from, &mut next, end, &mut visit)?,
                None => self.visit_sealed(source, &mut next, &mut visit)?,
            };
            if found.is_some() {
                return Ok(found);
            }
            if next == before {
                return Err(Error::Changed(next));
            }
        }
        Ok(None)
    }

    /// Visits the archived entries from `next` on that the seal carries.
    fn visit_sealed<T>(
        &self,
        source: &(impl Source + ?Sized),
        next: &mut u64,
        visit: &mut impl FnMut(&Entry) -> ControlFlow<T>,
    ) -> Result<Option<T>, Error> {
        let held = self.seal.get().filter(|it| *next < it.entries()).cloned();
        let Some(seal) = held.map_or_else(|| Seal::of(source), |it| Ok(Some(it)))? else {
            return Ok(None);
        };
        drop(self.seal.set(Arc::clone(&seal)));
        let from = std::mem::replace(next, seal.entries().max(*next));
        Ok(seal
            .entries_from(from)
            .find_map(|entry| visit(&entry).break_value()))
    }

    /// Removes the archived `entries` from `store`.
    pub(crate) fn drop_before(
        &self,
        store: &dyn Store,
        entries: u64,
        seal: crate::Digest,
    ) -> Result<(), Error> {
        let position = self.search(store, &mut LineReader::new(), entries)?;
        let (position, mut first) = (position.ok_or(Error::Changed(entries))?, Vec::new());
        let is_known = store.seal_digest(entries) == Some(seal);
        let is_wanted = |it: Seal| (it.digest(), it.entries()) == (seal, entries);
        let mut found = Ok(None);
        store.read(position, &mut |line| {
            first = line.bytes().to_vec();
            if !is_known {
                found = line.seal(entries);
            }
            ControlFlow::Break(())
        })?;
        let has_seal = is_known || found?.is_some_and(|it| Seal::read(&it).is_ok_and(is_wanted));
        let line = Line::new(position, &first);
        let is_meant = matches!(entry_on(&mut LineReader::new(), line), Ok(Some(it)) if it.sequence == entries);
        if !has_seal {
            return Ok(());
        }
        if !is_meant {
            return Err(Error::Changed(entries));
        }
        Ok(store.drop_before(entries, line)?)
    }

    /// The position of the entry that is `from_last` from the end; 1 is the tip.
    fn recent_position(&self, from_last: u64) -> Option<u64> {
        let index = self.recent.len().checked_sub(from_last.try_into().ok()?)?;
        self.recent.get(index).copied()
    }

    /// Bisects the store for the position of the entry with `sequence`.
    fn search(
        &self,
        source: &(impl Source + ?Sized),
        reader: &mut LineReader,
        sequence: u64,
    ) -> Result<Option<u64>, Error> {
        let mut candidates = 0..self.cursor.position.saturating_add(1);
        while !candidates.is_empty() {
            let middle = candidates.start.midpoint(candidates.end);
            match first_from(source, reader, middle)? {
                Some((found, position)) if found == sequence => return Ok(Some(position)),
                Some((found, position)) if found < sequence => {
                    candidates.start = position.max(middle).saturating_add(1);
                }
                _ => candidates.end = middle,
            }
        }
        Ok(None)
    }
}

/// Visits the entries from `next` up to `end`, for as long as they are the lines from `position` on.
fn visit_from<T>(
    source: &(impl Source + ?Sized),
    position: u64,
    next: &mut u64,
    end: u64,
    visit: &mut impl FnMut(&Entry) -> ControlFlow<T>,
) -> Result<Option<T>, Error> {
    let (mut reader, mut found) = (LineReader::new(), Ok(None));
    source.read(position, &mut |line| match entry_on(&mut reader, line) {
        Ok(None) => ControlFlow::Continue(()),
        Ok(Some(entry)) if entry.sequence == *next => {
            *next += 1;
            found = line.values(entry.sequence).map(|values| {
                entry.set_values(values);
                visit(entry).break_value()
            });
            if matches!(found, Ok(None)) && *next < end {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        }
        Ok(Some(_)) | Err(_) => ControlFlow::Break(()),
    })?;
    Ok(found?)
}

fn remember(recent: &mut Arc<VecDeque<u64>>, position: u64) {
    let recent = Arc::make_mut(recent);
    if recent.len() == RECENT_ENTRIES {
        recent.pop_front();
    }
    recent.push_back(position);
}
