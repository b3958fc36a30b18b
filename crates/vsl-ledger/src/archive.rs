//! Entries that have left the live ledger, and the whole history that they make with it.
//!
//! An archive is a folder of pieces. Each is a stretch of the chain with its values beside it, and
//! is named `ORIGIN-FIRST-END-HASH.jsonl`: for the ledger, the sequences, and its last entry's hash.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write as _};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::chain::entry_on;
use crate::entry::EntryKey;
use crate::json::spell::write_spaced;
use crate::line::LineReader;
use crate::seal::Seal;
use crate::store::files::{flush_folder, private};
use crate::store::{JsonlStore, Line, Sidecar, Source, Store, StoreError, Transaction, Visit};
use crate::values::{Doomed, value_lines};
use crate::{Checkpoint, Digest, Entry, Error};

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
        let names = list(folders)?;
        let (seal, mut pieces) = (Seal::of(&*live)?, Vec::new());
        let mut wanted = seal.as_ref().map(|it| (it.origin(), it.last()));
        while let Some((origin, last)) = wanted.take() {
            let end = last.sequence().saturating_add(1);
            let (start, ending) = (prefix(origin), suffix(last));
            let is_piece = |(_, name): &&(PathBuf, String)| {
                name.starts_with(&start) && name.ends_with(&ending)
            };
            let Some((path, _)) = names.iter().find(is_piece) else {
                let folders: Vec<_> = folders.iter().map(|it| it.display().to_string()).collect();
                let why = format!(
                    "{} has no file {start}*{ending}, which holds this ledger's entries before {end}",
                    folders.join(" or ")
                );
                return Err(StoreError::new("an archive is missing", why).into());
            };
            let piece = JsonlStore::new(path);
            let before = before_first(&piece)?
                .filter(|it| it.0 < end)
                .ok_or_else(|| {
                    StoreError::new(
                        format!("the archive {} is damaged", path.display()),
                        "it does not start with an earlier entry",
                    )
                })?;
            wanted = before
                .0
                .checked_sub(1)
                .map(|it| (origin, Checkpoint::new(it, before.1)));
            pieces.insert(0, piece);
        }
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

/// An archive's folder, which no other process changes until this is dropped.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    lock: File,
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Closing is not enough: a child forked meanwhile shares the descriptor.
        let _ = self.lock.unlock();
    }
}

impl Folder {
    /// Locks the folder at `path`. If it `creates` one, that is for its owner alone.
    pub fn lock(path: &Path, creates: bool) -> Result<Self, StoreError> {
        let open = || {
            let mut folder = fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
            if creates {
                folder.recursive(true).create(path)?;
                fs::canonicalize(path)?
                    .ancestors()
                    .skip(1)
                    .for_each(|it| drop(flush_folder(it)));
            }
            let lock = private()
                .append(true)
                .create(true)
                .open(path.join("lock"))?;
            lock.try_lock()
                .map_err(|_| io::Error::other("another process is changing it"))?;
            Ok(Self {
                path: path.to_owned(),
                lock,
            })
        };
        open().map_err(failed(path))
    }

    /// Removes what an interrupted archiving left of the ledger with this `origin`, whose orders
    /// have archived this many `entries`. A piece that it has once left stays for good: an older
    /// copy of the ledger has the same origin, and knows nothing of later orders.
    pub fn tidy(&self, origin: Digest, entries: u64) -> Result<(), StoreError> {
        let remove = |path: &Path| match fs::remove_file(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(failed(&self.path)),
        };
        for (path, name) in self.files_of(origin)? {
            let is_mark = path.extension().is_some_and(|it| it == UNCONFIRMED);
            if is_mark && span(&name).is_some_and(|it| it.end > entries) {
                let chain = path.with_extension("");
                remove(&chain)?;
                remove(&chain.with_added_extension("values"))?;
            }
            if is_mark || name.starts_with(&format!("{}partial", prefix(origin))) {
                remove(&path)?;
            }
        }
        flush_folder(&self.path).map_err(failed(&self.path))
    }

    /// Destroys values in every piece of the ledger with this `origin`.
    pub fn destroy(&self, origin: Digest, doomed: &Doomed) -> Result<(), StoreError> {
        let files = self.files_of(origin)?.into_iter();
        for (path, _) in files.filter(|(_, name)| name.ends_with(VALUES)) {
            JsonlStore::destroy_in(&path, doomed).map_err(failed(&path))?;
        }
        Ok(())
    }

    /// Starts a piece of the ledger with this `origin`.
    pub fn start(&self, origin: Digest) -> Result<Piece<'_>, StoreError> {
        let create = |extension| {
            let path = self
                .path
                .join(format!("{}partial{extension}", prefix(origin)));
            let file = private()
                .write(true)
                .create(true)
                .truncate(true)
                .open(&path);
            Ok((BufWriter::new(file.map_err(failed(&self.path))?), path))
        };
        Ok(Piece {
            folder: self,
            origin,
            files: [create(CHAIN)?, create(VALUES)?],
            span: None,
        })
    }

    fn files_of(&self, origin: Digest) -> Result<Vec<(PathBuf, String)>, StoreError> {
        let mut files = list(std::slice::from_ref(&self.path))?;
        files.retain(|(_, name)| name.starts_with(&prefix(origin)));
        Ok(files)
    }
}

const CHAIN: &str = ".jsonl";
const VALUES: &str = ".jsonl.values";
/// The extension of an empty file beside a piece whose order may not be on record.
const UNCONFIRMED: &str = "unconfirmed";

/// A piece that is being written. Its files get their names only once they are whole and durable.
#[derive(Debug)]
pub struct Piece<'a> {
    folder: &'a Folder,
    origin: Digest,
    /// The chain's and the values'.
    files: [(BufWriter<File>, PathBuf); 2],
    span: Option<(u64, Checkpoint)>,
}

impl Piece<'_> {
    /// Adds the next entry, with its values.
    pub fn push(&mut self, entry: &Entry) -> Result<(), StoreError> {
        let (mut line, mut values) = (Vec::new(), Vec::new());
        write_spaced(&mut line, entry.json().as_bytes());
        line.push(b'\n');
        value_lines(entry.sequence(), entry.values(), &mut values);
        self.span = Some((
            self.span.map_or(entry.sequence(), |it| it.0),
            entry.checkpoint(),
        ));
        for ((file, _), bytes) in self.files.iter_mut().zip([line, values]) {
            file.write_all(&bytes).map_err(failed(&self.folder.path))?;
        }
        Ok(())
    }

    /// Names the piece, and gives the path of its chain.
    pub fn finish(mut self) -> Result<PathBuf, StoreError> {
        let (first, last) =
            (self.span).ok_or_else(|| StoreError::new("cannot archive", "there is no entry"))?;
        let name = format!("{}{first:012}{}", prefix(self.origin), suffix(last));
        let chain = self.folder.path.join(name);
        if !chain.try_exists().map_err(failed(&self.folder.path))? {
            let mark = chain.with_added_extension(UNCONFIRMED);
            (private().append(true).create(true).open(mark)).map_err(failed(&self.folder.path))?;
        }
        let names = [chain.clone(), chain.with_added_extension("values")];
        let mut both = self.files.iter_mut().zip(names).rev();
        let moved = both.try_for_each(|((file, partial), path)| {
            file.flush()?;
            file.get_ref().sync_all()?;
            fs::rename(partial, path)
        });
        (moved.and_then(|()| flush_folder(&self.folder.path)))
            .map_err(failed(&self.folder.path))?;
        Ok(chain)
    }
}

impl Drop for Piece<'_> {
    fn drop(&mut self) {
        for (_, partial) in &self.files {
            drop(fs::remove_file(partial));
        }
    }
}

fn prefix(origin: Digest) -> String {
    format!("{origin:.16}-")
}

fn suffix(last: Checkpoint) -> String {
    let end = last.sequence().saturating_add(1);
    format!("-{end:012}-{:.16}{CHAIN}", last.entry_hash())
}

/// The sequences in the piece with this name.
fn span(name: &str) -> Option<std::ops::Range<u64>> {
    let mut numbers = name.split('-').skip(1).map(|it| it.parse().ok());
    Some(numbers.next()??..numbers.next()??)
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

fn list(folders: &[PathBuf]) -> Result<Vec<(PathBuf, String)>, StoreError> {
    let mut files = Vec::new();
    for folder in folders {
        for file in fs::read_dir(folder).map_err(failed(folder))? {
            let file = file.map_err(failed(folder))?;
            files.push((file.path(), file.file_name().to_string_lossy().into_owned()));
        }
    }
    Ok(files)
}

fn failed(path: &Path) -> impl Fn(io::Error) -> StoreError {
    move |error| StoreError::new(format!("cannot use the archive {}", path.display()), error)
}
