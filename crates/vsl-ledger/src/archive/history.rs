//! A ledger and its archives, as one history.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::names::span;
use super::pieces::Pieces;
use crate::Error;
use crate::chain::entry_on;
use crate::line::LineReader;
use crate::seal::Seal;
use crate::store::{JsonlStore, Line, Sidecar, Source, Store, StoreError, Transaction, Visit};

/// A position in the whole history is a piece's number, then this many bits of its own position.
const POSITION_BITS: u32 = 46;

/// A ledger with its archives, read as one history. It cannot be written.
#[derive(Clone, Debug)]
pub struct Archived {
    pieces: Vec<JsonlStore>,
    live: Arc<dyn Store>,
    seal: Option<Arc<Seal>>,
}

impl Archived {
    /// Finds every piece in `folders`, or names the first that is missing or wrong.
    pub fn new(live: Arc<dyn Store>, folders: &[PathBuf]) -> Result<Self, Error> {
        let seal = Seal::of(&*live)?;
        let pieces = Pieces::behind(seal.as_deref(), folders)?.whole()?;
        Ok(Self { pieces, live, seal })
    }

    /// The seal that the live ledger starts from.
    pub fn seal(&self) -> Option<&Arc<Seal>> {
        self.seal.as_ref()
    }

    /// The file that holds line `number` of the whole history and its number there, unless that is
    /// in the live ledger: then only its number there.
    pub fn locate(&self, mut number: u64) -> (Option<&Path>, u64) {
        for piece in &self.pieces {
            let mut lines = 0;
            drop(piece.read(0, &mut |_| {
                lines += 1;
                ControlFlow::Continue(())
            }));
            // A piece that was cut short is at fault, and not the line that follows it.
            let name = piece
                .path()
                .file_name()
                .unwrap_or_default()
                .to_string_lossy();
            let is_short = span(&name).is_some_and(|it| lines < it.end.saturating_sub(it.start));
            if number <= lines || is_short {
                return (Some(piece.path()), number);
            }
            number -= lines;
        }
        (None, number)
    }

    /// Whether more was archived since the pieces were found, so that they do not reach `first`.
    fn follows_later_seal(&self, first: Line<'_>) -> bool {
        let archived = self.seal.as_ref().map_or(0, |it| it.entries());
        matches!(entry_on(&mut LineReader::new(), first), Ok(Some(entry))
            if entry.sequence > archived && matches!(first.seal(entry.sequence), Ok(Some(_))))
    }
}

impl Source for Archived {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        let pieces = self.pieces.iter().map(|it| it as &dyn Source);
        let all = (0_u64..).zip(pieces.chain([&*self.live as &dyn Source]));
        for (number, piece) in all.filter(|(number, _)| *number >= from >> POSITION_BITS) {
            let (base, mut flow) = (number << POSITION_BITS, ControlFlow::Continue(()));
            let is_live = number == self.pieces.len() as u64;
            let (mut is_first, mut is_overtaken) = (is_live && from <= base, false);
            piece.read(from.saturating_sub(base), &mut |line| {
                is_overtaken = std::mem::take(&mut is_first) && self.follows_later_seal(line);
                flow = if is_overtaken {
                    ControlFlow::Break(())
                } else {
                    visit(line.moved(base + line.position(), is_live))
                };
                flow
            })?;
            if is_overtaken {
                return Err(StoreError::overtaken());
            }
            if flow.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        self.live.load(sidecar)
    }
}

impl Store for Archived {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        Err(StoreError::new(
            "cannot write the ledger",
            "with its archives it is only read",
        ))
    }

    fn flush(&self) -> Result<(), StoreError> {
        self.live.flush()
    }
}
