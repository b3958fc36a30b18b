//! Takes things out of a ledger's files: erased values, and archived entries.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read as _};
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use super::appending::Appending;
use super::beside::{self, Audience, flush_name};
use super::lines::{self, At};
use super::lock::{Locked, Patience};
use super::{JsonlStore, SEAL, if_found, naming};
use crate::Checkpoint;
use crate::parts::{Doomed, seal_lines};
use crate::store::Line;

/// The extension of a file that is being rewritten.
const PARTIAL: &str = "partial";

impl JsonlStore {
    /// The files of the seals that lie beside the ledger.
    pub fn seal_files(&self) -> io::Result<Vec<PathBuf>> {
        let files = self.files_beside()?.into_iter();
        let seals = files.filter(|(_, extension)| seal_number(extension).is_some());
        Ok(seals.map(|(path, _)| path).collect())
    }

    /// Destroys values in the file at `path`, which nothing else writes.
    pub(crate) fn destroy_in(path: &Path, doomed: &Doomed) -> io::Result<()> {
        super::ValuesFile::new(File::options().read(true).write(true).open(path)?)?.destroy(doomed)
    }

    pub(super) fn destroy_values(&self, doomed: &Doomed) -> io::Result<()> {
        let _alone = self.lock_removal()?;
        if let Some(values) = self.open_values(File::options().read(true).write(true))? {
            values.destroy(doomed)?;
        }
        let (locked, mut seals) = (self.lock(false)?, Vec::new());
        for (path, extension) in self.files_beside()? {
            let is_copy =
                ["snapshot", "torn", "values.partial", SEAL].map(|it| extension.strip_prefix(it));
            // What is left of an interrupted save has a random extension too.
            let is_copy = is_copy.into_iter().flatten().any(|rest| {
                rest.is_empty()
                    || rest
                        .rsplit_once('.')
                        .is_some_and(|(_, it)| uuid::Uuid::try_parse(it).is_ok())
            });
            if seal_number(&extension).is_some_and(|it| doomed.has_any_of_first(it)) {
                seals.push(path);
            } else if is_copy || self.is_foreign_state(&extension) {
                if_found(fs::remove_file(&path)).map_err(naming(&path))?;
            }
        }
        drop(locked);
        for path in seals {
            self.destroy_in_seal(&path, doomed).map_err(naming(&path))?;
        }
        // The ledger's name may be a link in another folder.
        self.path.parent().map_or(Ok(()), beside::flush_folder)?;
        flush_name(&self.path)
    }

    /// A seal grows with the state, so it is copied a part at a time, while writers go on.
    fn destroy_in_seal(&self, path: &Path, doomed: &Doomed) -> io::Result<()> {
        let file = File::open(path)?;
        let Some(spared) = seal_lines::spared(BufReader::new(&file), doomed)? else {
            return Ok(());
        };
        beside::replace(path, &[], &self.path, Audience::ReadersOfValues, |new| {
            let mut copy = BufWriter::with_capacity(1 << 20, new);
            for Range { start, end } in spared {
                let old = At {
                    file: &file,
                    offset: start,
                };
                if io::copy(&mut old.take(end - start), &mut copy)? < end - start {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
            }
            copy.into_inner()?.sync_all()?;
            self.lock_to_replace(&file, path)
        })
    }

    /// The chain is replaced first: from then on, readers start from the new seal and need nothing
    /// that is removed afterwards.
    pub(super) fn drop_lines(&self, entries: u64, first: Line<'_>) -> io::Result<()> {
        let _alone = self.lock_removal()?;
        let (path, mut is_there) = (fs::canonicalize(&self.path)?, false);
        let (chain, whole, _) = self.open_committed(File::open(&path)?)?;
        lines::of_file(&chain, whole, &[], first.position(), &mut |line| {
            is_there = (line.position(), line.bytes()) == (first.position(), first.bytes());
            ControlFlow::Break(())
        })?;
        if !is_there {
            return Err(io::Error::other("it changed meanwhile"));
        }
        self.keep_only(&path, &chain, first.position()..whole)?;
        let tip = Checkpoint::kept_by(self).map_err(io::Error::other)?;
        if let Some(values) = self.open_values(File::options().read(true))? {
            // The values of committed entries never move.
            let settled = tip.map_or(entries, |it| it.sequence().max(entries));
            let settled = values.start_of(entries)?..values.start_of(settled)?;
            self.keep_only(&self.existing_beside("values")?, values.file(), settled)?;
        }
        for (path, extension) in self.files_beside()? {
            if seal_number(&extension).is_some_and(|it| it < entries) {
                if_found(fs::remove_file(&path)).map_err(naming(&path))?;
            }
        }
        flush_name(&path)
    }

    /// Replaces the `file` at `path` with its bytes from the start of `settled` on. Writers wait only
    /// while what follows `settled` is copied.
    fn keep_only(&self, path: &Path, file: &File, settled: Range<u64>) -> io::Result<()> {
        let partial = path.with_added_extension(PARTIAL);
        if_found(fs::remove_file(&partial))?;
        if settled.start == 0 {
            return Ok(());
        }
        let rewrite = || {
            let mut new = self.open_beside(&partial, beside::private().write(true))?;
            beside::give_access_of(file, &new)?;
            let from = |offset| At { file, offset };
            io::copy(
                &mut from(settled.start).take(settled.end - settled.start),
                &mut new,
            )?;
            new.sync_data()?;
            let _locked = self.lock_to_replace(file, path)?;
            io::copy(&mut from(settled.end), &mut new)?;
            new.sync_all()?;
            // A writer by another name must not reach the new file before its name is durable.
            let _new = Locked::exclusive(new, &self.patience)?;
            fs::rename(&partial, path)?;
            flush_name(path)
        };
        rewrite().inspect_err(|_| drop(fs::remove_file(&partial)))
    }

    /// Shuts out writers, unless one of them has replaced the `file` at `path`.
    fn lock_to_replace(&self, file: &File, path: &Path) -> io::Result<Appending> {
        let locked = self.lock(false)?.ok_or(io::ErrorKind::NotFound)?;
        let is_there = beside::is_at(file, path)?;
        (is_there.then_some(locked)).ok_or_else(|| io::Error::other("it was replaced meanwhile"))
    }

    /// A file that is being copied must not be overwritten meanwhile, or the copy would keep the values.
    fn lock_removal(&self) -> io::Result<Locked> {
        let path = self.beside_target("values.lock")?;
        let file = self.open_beside(&path, beside::private().read(true).append(true))?;
        // A long removal is no reason to cut the waits of decisions short.
        Locked::exclusive(file, &Patience::new(self.patience.timeout))
    }

    /// Each file named `LEDGER.*`, beside the ledger's name or its real file, with that extension.
    pub(super) fn files_beside(&self) -> io::Result<Vec<(PathBuf, String)>> {
        let (mut found, mut names) = (
            Vec::new(),
            vec![self.path.to_path_buf(), fs::canonicalize(&self.path)?],
        );
        names.dedup();
        for ledger in names {
            let name = format!(
                "{}.",
                ledger.file_name().unwrap_or_default().to_string_lossy()
            );
            for file in fs::read_dir(ledger.parent().unwrap_or(&ledger))? {
                let file = file?;
                if let Some(extension) = file.file_name().to_string_lossy().strip_prefix(&name) {
                    found.push((file.path(), extension.to_owned()));
                }
            }
        }
        Ok(found)
    }
}

fn seal_number(extension: &str) -> Option<u64> {
    extension.strip_prefix(SEAL)?.parse().ok()
}
