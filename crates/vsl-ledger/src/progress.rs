//! How far a writer has verified its ledger, and the way back to entries that it has passed.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use crate::chain::{End, entry_on, follow};
use crate::line::LineReader;
use crate::store::Source;
use crate::{Checkpoint, Cursor, Entry, Error, Torn};

/// How many of the latest entries can be found again without a search.
const RECENT_ENTRIES: usize = 1 << 16;

#[derive(Debug)]
pub(crate) struct Progress {
    cursor: Cursor,
    /// Entries that the ledger once held, and that have not been met since the cursor was moved.
    required: Vec<Checkpoint>,
    /// The positions of the entries up to the cursor's tip.
    recent: VecDeque<u64>,
    reader: LineReader,
    /// The entry that this writer committed last, and its line.
    written: Option<(Checkpoint, Vec<u8>)>,
}

impl Progress {
    pub(crate) fn new() -> Self {
        Self {
            cursor: Cursor::default(),
            required: Vec::new(),
            recent: VecDeque::new(),
            reader: LineReader::new(),
            written: None,
        }
    }

    pub(crate) fn cursor(&self) -> Cursor {
        self.cursor
    }

    /// A copy of the cursor and the recent positions, without the `required` entries.
    pub(crate) fn fork(&self) -> Self {
        Self {
            cursor: self.cursor,
            recent: self.recent.clone(),
            ..Self::new()
        }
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
        self.cursor = if restarts { Cursor::default() } else { cursor };
        self.recent.clear();
    }

    /// Returns how many whole lines the store has, and the torn one after them.
    pub(crate) fn catch_up(
        &mut self,
        source: &(impl Source + ?Sized),
        mut visit: impl FnMut(&Entry),
    ) -> Result<(u64, Option<Torn>), Error> {
        let is_ahead = |tip: &Checkpoint| {
            tip.sequence() >= self.cursor.entries() && !self.required.contains(tip)
        };
        let ahead = Checkpoint::kept_by(source)?.filter(is_ahead);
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
                |entry, at| {
                    self.required.retain(|wanted| *wanted != entry.checkpoint());
                    remember(&mut self.recent, at);
                    visit(entry);
                },
            );
            let met_start = self.cursor.tip != start || matches!(end, Ok(End::Reached { .. }));
            if met_start {
                self.required.retain(|wanted| Some(*wanted) != start);
            }
            match (end?, self.required.first()) {
                (End::Moved, _) => self.seek(Cursor::default()),
                (End::Broken(at), _) => return Err(Error::Broken(at)),
                (End::Reached { .. }, Some(lost)) => return Err(Error::Cut(*lost)),
                (End::Reached { lines, torn }, None) => return Ok((lines, torn)),
            }
        }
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
        let mut reader = LineReader::new();
        let from = match self.recent_position(end - sequence) {
            Some(position) => position,
            None => self.search(source, &mut reader, sequence)?,
        };
        let (mut next, mut found) = (sequence, None);
        source.read(from, &mut |line| match entry_on(&mut reader, line) {
            Ok(None) => ControlFlow::Continue(()),
            Ok(Some(entry)) if entry.sequence == next => {
                next += 1;
                found = visit(entry).break_value();
                if found.is_some() || next == end {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            }
            Ok(Some(_)) | Err(_) => ControlFlow::Break(()),
        })?;
        if found.is_none() && next < end {
            return Err(Error::Changed(next));
        }
        Ok(found)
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
    ) -> Result<u64, Error> {
        let mut candidates = 0..self.cursor.position.saturating_add(1);
        while !candidates.is_empty() {
            let middle = candidates.start.midpoint(candidates.end);
            let mut first = None;
            source.read(middle, &mut |line| match entry_on(reader, line) {
                Ok(Some(entry)) => {
                    first = Some((entry.sequence, line.position()));
                    ControlFlow::Break(())
                }
                Ok(None) | Err(_) => ControlFlow::Continue(()),
            })?;
            match first {
                Some((found, position)) if found == sequence => return Ok(position),
                Some((found, position)) if found < sequence => {
                    candidates.start = position.max(middle).saturating_add(1);
                }
                _ => candidates.end = middle,
            }
        }
        Err(Error::Changed(sequence))
    }
}

fn remember(recent: &mut VecDeque<u64>, position: u64) {
    if recent.len() == RECENT_ENTRIES {
        recent.pop_front();
    }
    recent.push_back(position);
}
