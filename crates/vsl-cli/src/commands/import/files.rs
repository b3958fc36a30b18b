//! An import into a file. Its own transactions are held in memory, and a crash can leave part of
//! one, so its chain and its values are written anew and then replace the old ones.

use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use vsl_ledger::store::Line;
use vsl_ledger::values::Values;

use super::Import;
use crate::commands::copy::{self, ChainOf, Staged};
use crate::failure::Failure;

/// What will replace the target's files.
struct Files<'a> {
    chain: Staged<'a>,
    values: Staged<'a>,
    seal: Option<Vec<u8>>,
}

impl Import {
    pub(super) fn by_replacing(&self, name: &Path) -> Result<(), Failure> {
        let path = followed(name.to_owned())?;
        // The store looks beside the ledger's name first, and then beside its real file.
        let values_path = Some(name.with_added_extension("values")).filter(|it| it.exists());
        let values_path =
            followed(values_path.unwrap_or_else(|| path.with_added_extension("values")))?;
        let mut files = Files {
            chain: Staged::for_path(&path)?,
            values: Staged::for_values(&values_path)?,
            seal: None,
        };
        if self.target.tip.is_some() {
            self.extend(&mut files)?;
        } else {
            self.merge(&mut files, Line::new(0, &[]))?;
        }
        let Files {
            mut chain,
            mut values,
            seal,
        } = files;
        chain.flush()?;
        values.flush()?;
        // This commit stores the key and the seal, which must be in place before the new lines are.
        self.lock(seal)?.commit()?;
        let _locked = self.lock(None)?;
        // Until the lines follow, the new values are those of an interrupted write.
        if !values.is_empty() || values_path.exists() {
            values.replace(&path)?;
        }
        if self.plan.added > 0 {
            chain.replace(&path)?;
        }
        Ok(())
    }

    fn extend(&self, files: &mut Files<'_>) -> Result<(), Failure> {
        let target = &self.target;
        if self.plan.added > 0 {
            let own = copy::verified(
                &ChainOf(&*target.lines),
                target.ledger.ledger(),
                |_, line| files.chain.write(line),
            )?;
            if (own.archived(), own.tip()) != (target.first, target.tip) {
                return Err(target.changed());
            }
        }
        // Beside any line of a file lie the values of them all.
        let mut merged = Err(target.changed());
        target.lines.read(0, &mut |line| {
            merged = self.merge(files, line);
            ControlFlow::Break(())
        })?;
        merged
    }

    /// Writes the new lines, and all values: the source's, or else those beside the target's `own` line.
    fn merge(&self, files: &mut Files<'_>, own: Line<'_>) -> Result<(), Failure> {
        let (source, target) = (&self.source, &self.target);
        let keep = |files: &mut Files<'_>, mut sequences: Range<u64>| {
            sequences.try_for_each(|it| files.values.write_values(it, &own.values(it)?))
        };
        keep(files, target.first..source.first.min(target.end()))?;
        self.read_source(|entry, line, mut values| {
            let sequence = entry.sequence();
            if self.is_new(entry) {
                files.seal = files.seal.take().or(self.seal_for(entry, line)?);
                files.chain.write(line)?;
            } else if sequence >= target.first {
                let Values { said, keyed } = own.values(sequence)?;
                values = Values {
                    said: values.said.or(said),
                    keyed: values.keyed.or(keyed),
                };
            } else {
                return Ok(());
            }
            files.values.write_values(sequence, &values)
        })?;
        keep(files, source.end()..target.end())
    }
}

/// Renaming onto a link would replace the link.
fn followed(path: PathBuf) -> Result<PathBuf, Failure> {
    if !path.is_symlink() {
        return Ok(path);
    }
    path.canonicalize()
        .map_err(|error| Failure::unwritable(&path, &error))
}
