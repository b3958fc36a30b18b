//! Finds a ledger's own pieces. A copy of it that went another way has the same origin, so only
//! their hashes tell them apart.

use std::ops::ControlFlow;
use std::path::PathBuf;

use super::names::{failed, list, prefix, suffix};
use crate::chain::entry_on;
use crate::entry::EntryKey;
use crate::line::LineReader;
use crate::seal::Seal;
use crate::store::{JsonlStore, Source as _, StoreError};
use crate::values::Doomed;
use crate::{Checkpoint, Digest, Entry};

/// The pieces that lead up to a seal, as far back as some folders have them.
#[derive(Debug, Default)]
pub struct Pieces {
    /// The oldest first.
    found: Vec<Found>,
    /// How many entries lie before them, and the piece that is missing, unless they reach entry 0.
    missing: Option<(u64, String)>,
}

#[derive(Debug)]
struct Found {
    piece: JsonlStore,
    /// The same piece in other folders.
    copies: Vec<PathBuf>,
    follows: Digest,
    last: Checkpoint,
}

impl Pieces {
    /// Looks for them in `folders`. Older archives may have been destroyed, but not the latest.
    pub fn behind(seal: Option<&Seal>, folders: &[PathBuf]) -> Result<Self, StoreError> {
        let (names, mut pieces) = (list(folders)?, Self::default());
        let mut wanted = seal.map(|it| (it.origin(), it.last()));
        while let Some((origin, last)) = wanted.take() {
            let end = last.sequence().saturating_add(1);
            let (start, ending) = (prefix(origin), suffix(last));
            let mut paths = (names.iter())
                .filter(|(_, name)| name.starts_with(&start) && name.ends_with(&ending))
                .map(|(path, _)| path.clone());
            let Some(piece) = paths.next().map(JsonlStore::new) else {
                let folders: Vec<_> = folders.iter().map(|it| it.display().to_string()).collect();
                let why = format!(
                    "{} has no file {start}*{ending}, which holds this ledger's entries before {end}",
                    folders.join(" or ")
                );
                if pieces.found.is_empty() {
                    return Err(missing(why));
                }
                pieces.missing = Some((end, why));
                break;
            };
            let (first, follows) = (before_first(&piece)?.filter(|it| it.0 < end))
                .ok_or_else(|| damaged(&piece, "it does not start with an earlier entry"))?;
            wanted = (first.checked_sub(1)).map(|it| (origin, Checkpoint::new(it, follows)));
            pieces.found.push(Found {
                piece,
                copies: paths.collect(),
                follows,
                last,
            });
        }
        pieces.found.reverse();
        Ok(pieces)
    }

    /// How many of the first entries they lack.
    pub fn lacking(&self) -> u64 {
        self.missing.as_ref().map_or(0, |it| it.0)
    }

    /// Verifies their entries, and visits each with its values until `visit` breaks.
    pub fn read(&self, visit: &mut dyn FnMut(&Entry) -> ControlFlow<()>) -> Result<(), StoreError> {
        for found in &self.found {
            let (mut reader, mut previous) = (LineReader::new(), found.follows);
            let mut ended = None;
            found.piece.read(0, &mut |line| {
                let entry = match entry_on(&mut reader, line) {
                    Ok(None) => return ControlFlow::Continue(()),
                    Ok(Some(entry)) if entry.follows(previous) => entry,
                    Ok(Some(_)) | Err(_) => return ControlFlow::Break(()),
                };
                previous = entry.entry_hash();
                ended = match line.values(entry.sequence()) {
                    Ok(values) => {
                        entry.set_values(values);
                        visit(entry).is_break().then_some(Ok(()))
                    }
                    Err(error) => Some(Err(error)),
                };
                ended
                    .as_ref()
                    .map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
            })?;
            if let Some(ended) = ended {
                return ended;
            }
            if previous != found.last.entry_hash() {
                return Err(damaged(&found.piece, "it was changed or cut short"));
            }
        }
        Ok(())
    }

    /// Destroys values in every copy of them. Hold the lock of each [folder](super::Folder).
    pub fn destroy(&self, doomed: &Doomed) -> Result<(), StoreError> {
        for Found { piece, copies, .. } in &self.found {
            for chain in copies.iter().map(PathBuf::as_path).chain([piece.path()]) {
                let values = chain.with_added_extension("values");
                if values.try_exists().map_err(failed(&values))? {
                    JsonlStore::destroy_in(&values, doomed).map_err(failed(&values))?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn whole(self) -> Result<Vec<JsonlStore>, StoreError> {
        let pieces = self.found.into_iter().map(|it| it.piece);
        (self.missing).map_or_else(|| Ok(pieces.collect()), |(_, why)| Err(missing(why)))
    }
}

fn missing(why: String) -> StoreError {
    StoreError::new("an archive is missing", why)
}

fn damaged(piece: &JsonlStore, why: &'static str) -> StoreError {
    let path = piece.path().display();
    StoreError::new(format!("the archive {path} is damaged"), why)
}

/// The sequence of a piece's first entry, and the hash that it follows.
fn before_first(piece: &JsonlStore) -> Result<Option<(u64, Digest)>, StoreError> {
    let (mut reader, mut found) = (LineReader::new(), None);
    piece.read(0, &mut |line| {
        let Some(entry) = entry_on(&mut reader, line).transpose() else {
            return ControlFlow::Continue(());
        };
        found = entry.ok().and_then(|it| {
            Some((
                it.sequence,
                it.fields.get(EntryKey::PrevHash).text().parse().ok()?,
            ))
        });
        ControlFlow::Break(())
    })?;
    Ok(found)
}
