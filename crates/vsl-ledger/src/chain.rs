//! Follows a chain of entries, line by line.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use crate::entry::EntryKey;
use crate::error::Flaw;
use crate::line::LineReader;
use crate::store::{Line, Source, StoreError};
use crate::{BOM, Break, Checkpoint, Digest, Entry, MAX_LINE_BYTES, Spelling};

/// An incomplete last line. Its write was interrupted, and so was never acknowledged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Torn {
    line: u64,
    bytes: usize,
    sha256: Digest,
    #[serde(skip)]
    pub(crate) position: u64,
}

impl Torn {
    /// The line's number, from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// How much of it was written.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

/// How far a ledger has been verified. The default is its start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    pub(crate) tip: Option<Checkpoint>,
    /// Where the tip's line starts, and how many lines come before it.
    pub(crate) position: u64,
    pub(crate) lines_before: u64,
    /// An older spelling if any entry so far has one, and otherwise the current one.
    pub(crate) spelling: Spelling,
}

impl Cursor {
    /// The last entry verified.
    pub fn tip(&self) -> Option<Checkpoint> {
        self.tip
    }

    /// How many entries have been verified.
    pub fn entries(&self) -> u64 {
        self.next().0
    }

    /// The sequence and the `prev_hash` that the next entry must have.
    pub(crate) fn next(&self) -> (u64, Digest) {
        self.tip.map_or((0, Digest::ZERO), |tip| {
            (tip.sequence().saturating_add(1), tip.entry_hash())
        })
    }

    pub(crate) fn advance(&mut self, entry: &Entry, position: u64, line: u64) {
        (self.tip, self.position, self.lines_before) =
            (Some(entry.checkpoint()), position, line - 1);
        if entry.spelling != Spelling::Python {
            self.spelling = entry.spelling;
        }
    }

    fn check_link(&self, entry: &Entry) -> Result<(), Flaw> {
        let (expected, previous) = self.next();
        if entry.sequence != expected {
            return Err(Flaw::WrongSequence {
                expected,
                found: entry.sequence,
            });
        }
        if !entry.fields.holds(EntryKey::PrevHash, &previous) {
            return Err(Flaw::WrongLink);
        }
        Ok(())
    }
}

/// Why following stopped.
pub(crate) enum End {
    /// The store ended, after this many whole lines and perhaps a torn one.
    Reached {
        lines: u64,
        torn: Option<Torn>,
    },
    Broken(Break),
    /// The cursor's tip is not where the cursor says.
    Moved,
}

/// Verifies and visits the entries after `cursor`, advancing it. The tip itself is read again, to
/// show that this is still the same ledger; if its line is `tip_line`, it need not be hashed.
pub(crate) fn follow(
    source: &(impl Source + ?Sized),
    reader: &mut LineReader,
    cursor: &mut Cursor,
    tip_line: Option<&[u8]>,
    mut visit: impl FnMut(&Entry, u64),
) -> Result<End, StoreError> {
    let mut lines = cursor.lines_before;
    let mut unconfirmed = cursor.tip;
    let mut stop = None;
    source.read(cursor.position, &mut |line| {
        lines = lines.saturating_add(1);
        if let Some(tip) = unconfirmed {
            let is_tip = tip_line == Some(line.bytes())
                || matches!(entry_on(reader, line), Ok(Some(entry)) if entry.checkpoint() == tip);
            if !is_tip || line.position() != cursor.position {
                return ControlFlow::Break(());
            }
            unconfirmed = None;
            return ControlFlow::Continue(());
        }
        match entry_on(reader, line).and_then(|entry| {
            entry
                .map(|entry| cursor.check_link(entry).map(|()| entry))
                .transpose()
        }) {
            Ok(None) => {}
            Ok(Some(entry)) => {
                cursor.advance(entry, line.position(), lines);
                visit(entry, line.position());
            }
            Err(flaw) => {
                stop = Some(end_at(line, lines, flaw));
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    })?;
    Ok(match (unconfirmed, stop) {
        (Some(_), _) => End::Moved,
        (None, stop) => stop.unwrap_or(End::Reached { lines, torn: None }),
    })
}

/// The entry on `line`, or `None` if it is blank.
pub(crate) fn entry_on<'r>(
    reader: &'r mut LineReader,
    line: Line<'_>,
) -> Result<Option<&'r Entry>, Flaw> {
    if line.bytes().len() > MAX_LINE_BYTES {
        return Err(Flaw::TooLong);
    }
    match content(line) {
        [] => Ok(None),
        content => reader.read(content).map(Some),
    }
}

fn content(line: Line<'_>) -> &[u8] {
    let without_bom = line
        .bytes()
        .strip_prefix(BOM.as_bytes())
        .filter(|_| line.position() == 0);
    without_bom.unwrap_or(line.bytes()).trim_ascii()
}

fn end_at(line: Line<'_>, number: u64, flaw: Flaw) -> End {
    if line.is_terminated() || flaw == Flaw::TooLong || !is_cut_short(content(line)) {
        return End::Broken(Break { line: number, flaw });
    }
    let (bytes, position) = (line.bytes(), line.position());
    let torn = Torn {
        line: number,
        bytes: bytes.len(),
        sha256: Digest::of(bytes),
        position,
    };
    End::Reached {
        lines: number - 1,
        torn: Some(torn),
    }
}

/// Whether `content` is the start of an entry. After a power cut, a file system may show zeros
/// for what it had not yet written.
fn is_cut_short(content: &[u8]) -> bool {
    let written = content
        .iter()
        .rposition(|byte| *byte != 0)
        .map_or(0, |last| last + 1);
    let (written, zeros) = content.split_at(written);
    if !written.starts_with(b"{") {
        return written.is_empty();
    }
    let whole_characters = match str::from_utf8(written) {
        Ok(_) => written,
        Err(error) if error.error_len().is_none() => written.split_at(error.valid_up_to()).0,
        Err(_) => return false,
    };
    match LineReader::new().read(whole_characters) {
        Err(Flaw::Json(error)) => error.is_truncation(),
        // Only the line feed is missing.
        Ok(_) => !zeros.is_empty() && whole_characters.len() == written.len(),
        Err(_) => false,
    }
}
