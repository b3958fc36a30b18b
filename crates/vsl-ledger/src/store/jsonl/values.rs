//! The file of a ledger's values: lines of `SEQUENCE PART TEXT`, in the order of their entries.
//!
//! A line that is destroyed is overwritten with spaces, so no other line moves and no writer waits.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufRead as _, BufReader, Read as _, Seek as _, SeekFrom, Take, Write as _};
use std::ops::Range;
use std::sync::Arc;

use super::lines::At;
use crate::parts::{Doomed, ValueLine, Values};

/// A search ends once it is this near, and reads on from there.
const NEAR_BYTES: u64 = 2 << 10;
/// An entry at most this far ahead is reached by reading on.
const NEAR_ENTRIES: u64 = 256;
const SCAN_BUFFER_BYTES: usize = 32 << 10;

/// The most that one write overwrites.
const MAX_BLANK_BYTES: usize = 1 << 20;

/// The first `length` bytes of a values file.
pub(super) struct ValuesFile {
    file: Arc<File>,
    length: u64,
    /// The last sequence asked for, and the lines after its own.
    place: RefCell<Option<(u64, Lines)>>,
}

struct Lines {
    reader: BufReader<Take<At<Arc<File>>>>,
    /// The line in hand, which is empty at the end, and where it starts.
    line: Vec<u8>,
    start: u64,
}

impl ValuesFile {
    pub(super) fn new(file: File) -> io::Result<Self> {
        Ok(Self {
            length: file.metadata()?.len(),
            file: Arc::new(file),
            place: RefCell::default(),
        })
    }

    pub(super) fn file(&self) -> &File {
        &self.file
    }

    pub(super) fn length(&self) -> u64 {
        self.length
    }

    pub(super) fn get(&self, sequence: u64) -> io::Result<Values> {
        let (mut lines, mut values) = (self.lines_from(sequence)?, Values::default());
        while lines.is_before(sequence.saturating_add(1)) {
            if let Some(line) = ValueLine::read(&lines.line) {
                values.set(line.part, line.text);
            }
            lines.advance()?;
        }
        self.place.replace(Some((sequence, lines)));
        Ok(values)
    }

    /// Where the lines of the entries from `sequence` on start.
    pub(super) fn start_of(&self, sequence: u64) -> io::Result<u64> {
        Ok(self.lines_from(sequence)?.start)
    }

    /// Where the values of a chain with this many `entries` end. What follows is from a write that
    /// was interrupted.
    pub(super) fn end_of(&self, entries: u64) -> io::Result<u64> {
        let mut lines = self.lines_near(entries)?;
        let mut end = lines.start;
        while !lines.line.is_empty() {
            let is_own = ValueLine::read(&lines.line).is_some_and(|it| it.sequence < entries);
            let is_whole =
                lines.line.trim_ascii_end().ends_with(b"]") || lines.line.ends_with(b"\n");
            lines.advance()?;
            if is_own && is_whole {
                end = lines.start;
            }
        }
        Ok(end)
    }

    pub(super) fn ends_a_line(&self, end: u64) -> io::Result<bool> {
        let (mut last, file) = ([b'\n'], self.file());
        if let Some(offset) = end.checked_sub(1) {
            At { file, offset }.read_exact(&mut last)?;
        }
        Ok(last == *b"\n")
    }

    /// The file must be open for writing, and not for appending.
    pub(super) fn destroy(&self, doomed: &Doomed) -> io::Result<()> {
        let (mut all, mut blank) = (doomed.said.clone(), Blank::default());
        all.add(&doomed.keyed);
        for Range { start, end } in all.ranges() {
            let mut lines = self.lines_from(start)?;
            while lines.is_before(end) {
                let is_doomed = |it: &ValueLine<'_>| match it.part {
                    b"keyed" => doomed.keyed.contains(it.sequence),
                    _ => doomed.said.contains(it.sequence),
                };
                let line = ValueLine::read(&lines.line).filter(|it| !it.text.is_empty());
                if let Some(line) = line.filter(is_doomed) {
                    blank.add(self.file(), lines.start, &lines.line, line.text_at)?;
                }
                lines.advance()?;
            }
            self.place.replace(Some((end - 1, lines)));
        }
        blank.write(self.file())?;
        self.file.sync_data()
    }

    fn lines_from(&self, sequence: u64) -> io::Result<Lines> {
        let mut lines = match self.place.take() {
            Some((last, lines)) if (1..=NEAR_ENTRIES).contains(&sequence.saturating_sub(last)) => {
                lines
            }
            _ => self.lines_near(sequence)?,
        };
        while lines.is_before(sequence) {
            lines.advance()?;
        }
        Ok(lines)
    }

    /// The lines from one that comes before those of `sequence`. Most entries that are asked for are
    /// recent, so the search starts at the end.
    fn lines_near(&self, sequence: u64) -> io::Result<Lines> {
        let (mut low, mut high, mut step) = (0, self.length, NEAR_BYTES);
        while high.saturating_sub(low) > NEAR_BYTES {
            let probe = high.saturating_sub(step).max(low.midpoint(high));
            let mut lines =
                self.lines_after(probe, NEAR_BYTES.try_into().unwrap_or(SCAN_BUFFER_BYTES))?;
            while !lines.line.is_empty() && ValueLine::read(&lines.line).is_none() {
                lines.advance()?;
            }
            if lines.is_before(sequence) {
                low = lines.start;
            } else {
                (high, step) = (probe, step.saturating_mul(8));
            }
        }
        let rest = usize::try_from(self.length - low + 1).unwrap_or(usize::MAX);
        self.lines_after(low, rest.min(SCAN_BUFFER_BYTES))
    }

    /// The lines that start at `from` or later.
    fn lines_after(&self, from: u64, capacity: usize) -> io::Result<Lines> {
        // Starting a byte early tells a line's start from its middle.
        let (file, offset) = (Arc::clone(&self.file), from.saturating_sub(1));
        let bytes = At { file, offset }.take(self.length - offset);
        let mut reader = BufReader::with_capacity(capacity, bytes);
        let skipped = if from > 0 {
            reader.skip_until(b'\n')?
        } else {
            0
        };
        let mut lines = Lines {
            reader,
            line: Vec::new(),
            start: offset + skipped as u64,
        };
        lines.advance().map(|()| lines)
    }
}

impl Lines {
    /// Whether the line in hand is of an entry before `sequence`, or of none.
    fn is_before(&self, sequence: u64) -> bool {
        !self.line.is_empty() && ValueLine::read(&self.line).is_none_or(|it| it.sequence < sequence)
    }

    fn advance(&mut self) -> io::Result<()> {
        self.start += self.line.len() as u64;
        self.line.clear();
        // A part is no longer than a chain's line, so a longer line is read as several of no entry.
        let mut bounded = (&mut self.reader).take(crate::MAX_LINE_BYTES as u64 + 64);
        bounded.read_until(b'\n', &mut self.line).map(drop)
    }
}

/// Neighbouring lines with spaces in place of their text, to be written together.
#[derive(Default)]
struct Blank {
    start: u64,
    bytes: Vec<u8>,
}

impl Blank {
    fn add(&mut self, file: &File, start: u64, line: &[u8], text_at: usize) -> io::Result<()> {
        if start != self.start + self.bytes.len() as u64 || self.bytes.len() > MAX_BLANK_BYTES {
            self.write(file)?;
            self.start = start;
        }
        let blanked = |(at, byte): (usize, &u8)| {
            if at < text_at || *byte == b'\n' {
                *byte
            } else {
                b' '
            }
        };
        self.bytes.extend(line.iter().enumerate().map(blanked));
        Ok(())
    }

    fn write(&mut self, mut file: &File) -> io::Result<()> {
        if !self.bytes.is_empty() {
            file.seek(SeekFrom::Start(self.start))?;
            file.write_all(&self.bytes)?;
            self.bytes.clear();
        }
        Ok(())
    }
}
