//! Follows a chain of entries, line by line.

use std::ops::ControlFlow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::entry::EntryKey;
use crate::error::Flaw;
use crate::json::Raw;
use crate::line::LineReader;
use crate::sealed::Seal;
use crate::store::{Line, Source, StoreError};
use crate::{BOM, Break, Checkpoint, Digest, Entry, Error, MAX_LINE_BYTES, Spelling};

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
    /// How many entries were archived when reading began.
    #[serde(default)]
    pub(crate) archived: u64,
    /// The hash of entry 0.
    pub(crate) origin: Option<Digest>,
    /// The digest of the seal that reading began from, until a record has named it.
    unnamed_seal: Option<Digest>,
    /// The first record for those entries named another seal, which no later one can undo.
    #[serde(default)]
    is_seal_wrong: bool,
}

impl Cursor {
    /// One at the end of `source`, and the entry there; `None` if it has none. It is found by
    /// bisection, and takes the entries before that on trust.
    pub fn at_end(source: &(impl Source + ?Sized)) -> Result<Option<(Self, Entry)>, Error> {
        let Some(first) = first_entry(source)? else {
            return Ok(None);
        };
        let mut reader = LineReader::new();
        let (mut last, mut beyond) = (0_u64, 1_u64);
        while let Some((_, position)) = first_from(source, &mut reader, beyond)? {
            (last, beyond) = (position, position.saturating_mul(2));
        }
        while beyond.saturating_sub(last) > 1 {
            let middle = last.midpoint(beyond);
            match first_from(source, &mut reader, middle)? {
                Some((_, position)) => last = position,
                None => beyond = middle,
            }
        }
        let mut found = None;
        source.read(last, &mut |line| {
            let entry = entry_on(&mut reader, line).ok().flatten();
            found = entry.map(|it| (it.clone(), line.position()));
            ControlFlow::Break(())
        })?;
        let (entry, position) = found.ok_or_else(StoreError::overtaken)?;
        let cursor = Self {
            tip: Some(entry.checkpoint()),
            position,
            lines_before: entry.sequence.saturating_sub(first.sequence),
            spelling: entry.spelling,
            archived: first.sequence,
            origin: Some(first.seal().map_or(first.hash, Seal::origin)),
            ..Self::default()
        };
        Ok(Some((cursor, entry)))
    }

    /// The last entry verified.
    pub fn tip(&self) -> Option<Checkpoint> {
        self.tip
    }

    /// The hash of the ledger's entry 0, once any entry has been verified.
    pub fn origin(&self) -> Option<Digest> {
        self.origin
    }

    /// How many entries the ledger's seal stood for when reading began.
    pub fn archived(&self) -> u64 {
        self.archived
    }

    /// How many entries have been verified, or lie before the seal.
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
        if let Some(seal) = entry.seal() {
            (self.archived, self.origin) = (seal.entries(), Some(seal.origin()));
            self.unnamed_seal = Some(seal.digest());
        }
        self.origin.get_or_insert(entry.hash);
        if let Some(seal) = self.unnamed_seal
            && let Some(order) = entry.record().and_then(|it| it.body_of("archive"))
            && (order.get("entries")).is_some_and(|it| it.json().parse() == Ok(self.archived))
        {
            let named = order.get("seal").and_then(Raw::as_str);
            self.is_seal_wrong |= named.is_none_or(|it| it.parse() != Ok(seal));
            self.unnamed_seal.take_if(|_| !self.is_seal_wrong);
        }
        if entry.spelling != Spelling::Python {
            self.spelling = entry.spelling;
        }
    }

    fn check_link(&self, entry: &Entry) -> Result<(), Flaw> {
        let sealed = entry
            .seal()
            .map(|it| (it.entries(), it.last().entry_hash()));
        let (expected, previous) = sealed.unwrap_or_else(|| self.next());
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
/// Entries come with their values only if those are `wanted`.
pub(crate) fn follow(
    source: &(impl Source + ?Sized),
    reader: &mut LineReader,
    cursor: &mut Cursor,
    tip_line: Option<&[u8]>,
    wanted: Wanted,
    mut visit: impl FnMut(&Entry, u64),
) -> Result<End, StoreError> {
    let mut lines = cursor.lines_before;
    let mut unconfirmed = cursor.tip;
    let (mut stop, mut failure) = (None, None);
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
        let entry = next_entry(reader, line, cursor, wanted);
        match entry {
            Ok(None) => return ControlFlow::Continue(()),
            Ok(Some(entry)) => {
                cursor.advance(entry, line.position(), lines);
                visit(entry, line.position());
                return ControlFlow::Continue(());
            }
            Err(Unread::Flaw(flaw)) => stop = Some(end_at(line, lines, flaw)),
            Err(Unread::Store(error)) => failure = Some(error),
        }
        ControlFlow::Break(())
    })?;
    failure.map_or(Ok(()), Err)?;
    Ok(match stop.unwrap_or(End::Reached { lines, torn: None }) {
        _ if unconfirmed.is_some() => End::Moved,
        End::Reached { .. } if cursor.unnamed_seal.is_some() => End::Broken(Break {
            line: 1,
            flaw: Flaw::WrongSeal,
        }),
        end => end,
    })
}

/// What a reader needs of each entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    Chain,
    Values,
}

/// Why a line gave no entry.
enum Unread {
    Flaw(Flaw),
    Store(StoreError),
}

/// The entry on `line` if it follows `cursor`, or `None` if the line is blank.
fn next_entry<'r>(
    reader: &'r mut LineReader,
    line: Line<'_>,
    cursor: &Cursor,
    wanted: Wanted,
) -> Result<Option<&'r Entry>, Unread> {
    let Some(entry) = entry_on(reader, line).map_err(Unread::Flaw)? else {
        return Ok(None);
    };
    if cursor.tip.is_none() && entry.sequence > 0 {
        let seal = line.seal(entry.sequence).map_err(Unread::Store)?;
        let seal = seal
            .ok_or(Flaw::NoSeal(entry.sequence))
            .and_then(|it| Seal::read(&it));
        entry.seal = Some(Arc::new(seal.map_err(Unread::Flaw)?));
    }
    cursor.check_link(entry).map_err(Unread::Flaw)?;
    if wanted == Wanted::Values {
        entry.set_values(line.values(entry.sequence).map_err(Unread::Store)?);
    }
    Ok(Some(entry))
}

/// A ledger's first entry, with its seal if it has one.
pub(crate) fn first_entry(source: &(impl Source + ?Sized)) -> Result<Option<Entry>, Error> {
    let (mut reader, mut lines, mut first) = (LineReader::new(), 0, Ok(None));
    source.read(0, &mut |line| {
        lines += 1;
        first = match next_entry(&mut reader, line, &Cursor::default(), Wanted::Chain) {
            Ok(None) => return ControlFlow::Continue(()),
            Ok(Some(entry)) => Ok(Some(entry.clone())),
            Err(Unread::Store(error)) => Err(error.into()),
            Err(Unread::Flaw(flaw)) => match end_at(line, lines, flaw) {
                End::Broken(at) => Err(Error::Broken(at)),
                End::Reached { .. } | End::Moved => Ok(None),
            },
        };
        ControlFlow::Break(())
    })?;
    first
}

/// The sequence and the position of the first entry at the position `from` or after it.
pub(crate) fn first_from(
    source: &(impl Source + ?Sized),
    reader: &mut LineReader,
    from: u64,
) -> Result<Option<(u64, u64)>, StoreError> {
    let mut first = None;
    source.read(from, &mut |line| match entry_on(reader, line) {
        Ok(Some(entry)) => {
            first = Some((entry.sequence, line.position()));
            ControlFlow::Break(())
        }
        Ok(None) | Err(_) => ControlFlow::Continue(()),
    })?;
    Ok(first)
}

/// The entry on `line`, or `None` if it is blank.
pub(crate) fn entry_on<'r>(
    reader: &'r mut LineReader,
    line: Line<'_>,
) -> Result<Option<&'r mut Entry>, Flaw> {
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
