//! `vsl import`
//!
//! A governor would decide on part of a ledger as if the rest had never happened, so the target
//! gains all of the source in one step, or nothing.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde_json::json;
use vsl_ledger::store::{Line, Sidecar, Source, Store as _, StoreError, Transaction, Visit};
use vsl_ledger::{Checkpoint, Verification};

use super::Exit;
use super::copy::{self, Staged};
use crate::context::Context;
use crate::failure::Failure;
use crate::output::counted;
use crate::target::{Paths, Target};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The ledger to copy: a file, or another ledger's URL
    #[arg(value_name = "FILE")]
    source: PathBuf,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let paths = Paths {
        ledger: Some(args.source.clone()),
        policy: None,
    };
    let source = Target::find(&cx.program, paths)?.existing()?;
    let import = Import::between(source, cx.target()?)?;
    let target = import.target.ledger();
    let chain = match target.file() {
        Some(path) => import.by_replacing(path)?,
        None => import.in_one_transaction()?,
    };
    import.carry_sidecars(&chain)?;

    let (entries, added) = (chain.entries(), chain.entries() - import.entries_held());
    let summary = json!({ "ok": true, "entries": entries, "added": added, "tip": chain.tip() });
    cx.out.either(&summary, |out| {
        let added = counted(added, "entry", "entries");
        out.say(format_args!(
            "Added {added} to {target}, which now holds {entries}."
        ));
    });
    Ok(Exit::Yes)
}

struct Import {
    source: Target,
    target: Target,
    /// The target's last entry, when it was verified.
    tip: Option<Checkpoint>,
    tip_position: u64,
    tip_line: Vec<u8>,
    /// The last entry that the target is known to have held, which may be lost.
    kept: Option<Checkpoint>,
}

impl Import {
    fn between(source: Target, target: Target) -> Result<Self, Failure> {
        let (mut tip, mut tip_position, mut tip_line) = (None, 0, Vec::new());
        let kept = match Checkpoint::kept_by(&target.store()) {
            Err(error) if error.is_absent() => None,
            kept => kept?,
        };
        if !target.ledger().is_vacant()? {
            let chain = read_whole(&LinesOf(&target), &target, |_, line| {
                tip_position = line.position();
                line.bytes().clone_into(&mut tip_line);
                Ok(())
            })?;
            tip = chain.tip();
        }
        Ok(Self {
            source,
            target,
            tip,
            tip_position,
            tip_line,
            kept,
        })
    }

    /// The lock is taken at the first new entry, since a database ends a transaction that idles.
    fn in_one_transaction(&self) -> Result<Verification, Failure> {
        let mut open = None;
        let chain = self.read_source(|entry, line| {
            if entry.sequence() == self.entries_held() {
                open = Some(self.lock()?);
            }
            if let Some(transaction) = &mut open {
                transaction.append(line.bytes())?;
            }
            Ok(())
        })?;
        open.map(Transaction::commit).transpose()?;
        Ok(chain)
    }

    /// A file's own transactions are held in memory, and a crash can leave part of one.
    fn by_replacing(&self, path: &Path) -> Result<Verification, Failure> {
        let path = if path.is_symlink() {
            let followed = path.canonicalize();
            followed.map_err(|error| Failure::unwritable(path, &error))?
        } else {
            path.to_owned()
        };
        let mut file = Staged::for_path(&path)?;
        let chain = self.read_source(|_, line| file.write(line))?;
        if chain.entries() > self.entries_held() {
            file.flush()?;
            // This commit stores the key, which must be in place before the new lines are.
            self.lock()?.commit()?;
            let _locked = self.lock()?;
            file.replace()?;
        }
        Ok(chain)
    }

    /// An entry's hash covers all before it, so a source that holds the target's tip holds all of it.
    fn read_source(
        &self,
        mut take: impl FnMut(Checkpoint, Line<'_>) -> Result<(), Failure>,
    ) -> Result<Verification, Failure> {
        let (source, target) = (self.source.ledger(), self.target.ledger());
        let unrelated = || {
            Failure::new(format_args!("{target} holds entries that {source} lacks"))
                .help("import into a new ledger, or into one that the source only extends")
        };
        let mut lost = self.kept;
        let chain = read_whole(&self.source.store(), &self.source, |entry, line| {
            lost.take_if(|kept| *kept == entry);
            match self.tip {
                Some(tip) if tip.sequence() == entry.sequence() && tip != entry => Err(unrelated()),
                _ => take(entry, line),
            }
        })?;
        match (chain.entries(), lost) {
            (0, _) => Err(Failure::new(format_args!("{source} has no entries"))),
            (entries, _) if entries < self.entries_held() => Err(unrelated()),
            (_, Some(lost)) => Err(Failure::new(format_args!(
                "{target} once held entries that {source} lacks"
            ))
            .details([vsl_ledger::Error::Cut(lost)])),
            (_, None) => Ok(chain),
        }
    }

    /// Locks the target, if it still ends as it did. A commit gives it the source's key.
    fn lock(&self) -> Result<Box<dyn Transaction>, Failure> {
        let key = self.source.store().load(Sidecar::Key)?;
        let mut transaction = self.target.store().begin()?;
        let mut expected = self.tip.map(|_| self.tip_line.as_slice());
        let mut has_more = false;
        transaction.read(self.tip_position, &mut |line| {
            let found = copy::bare(line.bytes());
            has_more = !found.is_empty() && expected.take() != Some(found);
            if has_more {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        })?;
        if has_more || expected.is_some() {
            let changed = format!("{} changed during the import", self.target.ledger());
            return Err(Failure::new(changed).help("stop whatever writes to it"));
        }
        if let Some(key) = key {
            transaction.keep(Sidecar::Key, &key);
        }
        Ok(transaction)
    }

    /// Gives the target a tip and, if it came without one, the key of its digests.
    fn carry_sidecars(&self, chain: &Verification) -> Result<(), Failure> {
        let key = self.source.store().load(Sidecar::Key)?;
        let mut target = self.target.store().begin()?;
        let kept = Checkpoint::kept_by(&*target)?;
        let is_further = |tip: &Checkpoint| kept.is_none_or(|it| it.sequence() < tip.sequence());
        if let Some(tip) = chain.tip().filter(is_further) {
            tip.keep_in(&mut *target);
        }

        if let Some(key) = key
            && target.load(Sidecar::Key)?.is_none()
        {
            target.keep(Sidecar::Key, &key);
        }
        Ok(target.commit()?)
    }

    fn entries_held(&self) -> u64 {
        self.tip.map_or(0, |tip| tip.sequence() + 1)
    }
}

/// A ledger without its tip, since an import may be what mends a cut.
struct LinesOf<'a>(&'a Target);

impl Source for LinesOf<'_> {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.0.store().read(from, visit)
    }
}

/// Refuses a torn last line: the file may be a truncated copy that has lost many entries.
fn read_whole(
    lines: &dyn Source,
    target: &Target,
    take: impl FnMut(Checkpoint, Line<'_>) -> Result<(), Failure>,
) -> Result<Verification, Failure> {
    let chain = copy::verified(lines, target.ledger(), take)?;
    let Some(torn) = chain.torn() else {
        return Ok(chain);
    };
    let cut = format!("{} stops short in line {}", target.ledger(), torn.line());
    Err(Failure::new(cut)
        .help("if a crash did that, `vsl export` gives the whole lines; if not, copy it again"))
}
