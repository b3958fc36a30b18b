//! Reads a ledger's lines as they are stored, verifying them on the way, and writes them to a file.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::fs::File;
use std::hash::{BuildHasher as _, RandomState};
use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::process;

use tempfile::NamedTempFile;
use vsl_ledger::store::{Beside, JsonlStore, Line, Sidecar, Source, Store as _, StoreError, Visit};
use vsl_ledger::values::{Values, value_lines};
use vsl_ledger::{Digest, Entry, Verification};

use crate::failure::Failure;

/// Gives `take` each entry and its line once they have verified, without the byte order mark, carriage
/// return or blank lines that an editor may have added. A break is a failure about `name`.
pub(crate) fn verified(
    source: &dyn Source,
    name: impl Display,
    take: impl FnMut(&Entry, Line<'_>) -> Result<(), Failure>,
) -> Result<Verification, Failure> {
    let tap = LineTap {
        source,
        passed: Cell::new(None),
        take: RefCell::new(take),
        failure: Cell::new(None),
    };
    let chain = vsl_ledger::read(&tap, |entry| tap.passed.set(Some(entry.clone())));
    if let Some(failure) = tap.failure.take() {
        return Err(failure);
    }
    let chain = chain?;
    match chain.broken() {
        Some(at) => Err(Failure::new(format_args!("{name} is broken at {at}"))),
        None => Ok(chain),
    }
}

/// Passes each line to `take` once it has verified, since the verifier gives only parsed entries.
struct LineTap<'a, F> {
    source: &'a dyn Source,
    /// The entry that the verifier found on the line in hand.
    passed: Cell<Option<Entry>>,
    take: RefCell<F>,
    failure: Cell<Option<Failure>>,
}

impl<F: FnMut(&Entry, Line<'_>) -> Result<(), Failure>> Source for LineTap<'_, F> {
    fn read(&self, from: u64, verify: &mut Visit<'_>) -> Result<(), StoreError> {
        self.source.read(from, &mut |line| {
            verify(line)?;
            let Some(entry) = self.passed.take() else {
                return ControlFlow::Continue(());
            };
            let bare = Line::new(line.position(), bare(line.bytes())).with(&line);
            if let Err(failure) = self.take.borrow_mut()(&entry, bare) {
                self.failure.set(Some(failure));
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        })
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        self.source.load(sidecar)
    }
}

/// A ledger whose values are never fetched.
pub(crate) struct ChainOf<'a>(pub(crate) &'a dyn Source);

struct SealOf<'a>(Line<'a>);

impl Source for ChainOf<'_> {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.0
            .read(from, &mut |line| visit(line.with(&SealOf(line))))
    }

    fn load(&self, sidecar: Sidecar) -> Result<Option<Vec<u8>>, StoreError> {
        self.0.load(sidecar)
    }
}

impl Beside for SealOf<'_> {
    fn values(&self, _sequence: u64) -> Result<Values, StoreError> {
        Ok(Values::default())
    }

    fn seal(&self, entries: u64) -> Result<Option<Vec<u8>>, StoreError> {
        self.0.seal(entries)
    }
}

/// The bytes of the seal that `entry` follows, if it is the first on `line` of an archived ledger.
pub(crate) fn seal_before(entry: &Entry, line: Line<'_>) -> Result<Option<Vec<u8>>, Failure> {
    let gone = || Failure::new("the ledger's seal went while it was being read").help("try again");
    let seal = entry
        .seal()
        .map(|it| line.seal(it.entries())?.ok_or_else(gone));
    seal.transpose()
}

pub(crate) fn bare(line: &[u8]) -> &[u8] {
    let without_mark = line.strip_prefix("\u{feff}".as_bytes());
    without_mark.unwrap_or(line).trim_ascii()
}

pub(crate) fn write_line(out: &mut impl Write, line: Line<'_>) -> io::Result<()> {
    out.write_all(line.bytes())?;
    out.write_all(b"\n")
}

/// A file that gets its name only once it is whole and on disk.
pub(crate) struct Staged<'a> {
    path: &'a Path,
    file: BufWriter<NamedTempFile>,
    is_empty: bool,
}

impl<'a> Staged<'a> {
    pub(crate) fn for_path(path: &'a Path) -> Result<Self, Failure> {
        // A kill leaves it behind, so its name is in plain sight and says what it holds.
        let name = path.with_added_extension("partial-");
        let name = name.file_name().unwrap_or_default();
        Self::made_by(tempfile::Builder::new().prefix(name), path)
    }

    /// For a live ledger's values. An erasure removes a file of this name, which a crash may leave.
    pub(crate) fn for_values(path: &'a Path) -> Result<Self, Failure> {
        let unique = Digest::of(RandomState::new().hash_one(process::id()).to_le_bytes());
        let name = path.with_added_extension(format!("partial.{unique:.32}"));
        let name = name.file_name().unwrap_or_default();
        Self::made_by(tempfile::Builder::new().prefix(name).rand_bytes(0), path)
    }

    fn made_by(builder: &tempfile::Builder<'_, '_>, path: &'a Path) -> Result<Self, Failure> {
        let file = (builder.tempfile_in(folder_of(path)))
            .map_err(|error| Failure::unwritable(path, &error))?;
        let file = BufWriter::new(file);
        Ok(Self {
            path,
            file,
            is_empty: true,
        })
    }

    pub(crate) fn write(&mut self, line: Line<'_>) -> Result<(), Failure> {
        write_line(&mut self.file, line).map_err(|error| Failure::unwritable(self.path, &error))
    }

    /// Adds an entry's lines to a values file.
    pub(crate) fn write_values(&mut self, sequence: u64, values: &Values) -> Result<(), Failure> {
        let mut lines = Vec::new();
        value_lines(sequence, values, &mut lines);
        self.is_empty &= lines.is_empty();
        let written = self.file.write_all(&lines);
        written.map_err(|error| Failure::unwritable(self.path, &error))
    }

    /// Whether it has been given no values.
    pub(crate) fn is_empty(&self) -> bool {
        self.is_empty
    }

    pub(crate) fn holding(mut self, bytes: &[u8]) -> Result<Self, Failure> {
        let written = self.file.write_all(bytes);
        written.map_err(|error| Failure::unwritable(self.path, &error))?;
        Ok(self)
    }

    /// Fails if the name is taken. Only its owner may read the file.
    pub(crate) fn create(self) -> Result<(), Failure> {
        self.finish(|file, path| Ok(file.persist_noclobber(path)?))
    }

    /// Takes the place, the owner and the permissions of the file that has the name. If there is
    /// none, it is shared as `ledger` is, but never with everyone.
    pub(crate) fn replace(self, ledger: &Path) -> Result<(), Failure> {
        self.finish(|file, path| {
            let is_new = !path.try_exists()?;
            let replaced = if is_new { ledger } else { path }.metadata()?;
            let permissions = replaced.permissions();
            #[cfg(unix)]
            let permissions = {
                use std::os::unix::fs::PermissionsExt as _;
                give_to_owner_of(&replaced, file.as_file())?;
                let is_open = !is_new || permissions.mode() & 0o002 != 0;
                std::fs::Permissions::from_mode(
                    permissions.mode() & if is_open { 0o7777 } else { 0o660 },
                )
            };
            file.as_file().set_permissions(permissions)?;
            Ok(file.persist(path)?)
        })
    }

    /// Call it before taking a lock, so that the slow write does not hold up other writers.
    pub(crate) fn flush(&mut self) -> Result<(), Failure> {
        let flushed = self.file.flush();
        flushed
            .and_then(|()| self.file.get_ref().as_file().sync_all())
            .map_err(|error| Failure::unwritable(self.path, &error))
    }

    fn finish(
        mut self,
        name: impl FnOnce(NamedTempFile, &Path) -> io::Result<File>,
    ) -> Result<(), Failure> {
        self.flush()?;
        let (file, _) = self.file.into_parts();
        name(file, self.path).map_err(|error| Failure::unwritable(self.path, &error))?;
        // Makes the name as durable as the contents.
        Ok(JsonlStore::new(self.path).flush()?)
    }
}

/// Under another owner, the file could be closed to the service that writes it.
#[cfg(unix)]
fn give_to_owner_of(replaced: &std::fs::Metadata, file: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt as _, fchown};
    fchown(file, Some(replaced.uid()), Some(replaced.gid())).map_err(|error| {
        let why = format!("its owner and group cannot be kept, so run this as its owner: {error}");
        io::Error::new(error.kind(), why)
    })
}

fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|it| !it.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}
