//! `vsl import`
//!
//! A governor would decide on part of a ledger as if the rest had never happened, so the target
//! gains all of the source in one step, or nothing.

mod files;
mod plan;
mod survey;

use std::ops::ControlFlow;
use std::path::PathBuf;

use serde_json::json;
use vsl_ledger::seal::Seal;
use vsl_ledger::store::{Line, Sidecar, Store as _, Transaction};
use vsl_ledger::values::Values;
use vsl_ledger::{Checkpoint, Entry};

use self::plan::Plan;
use self::survey::Survey;
use super::Exit;
use super::copy;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{self, counted};
use crate::target::{Paths, Target};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The ledger to copy: a file with its values beside it, or another ledger's URL
    #[arg(value_name = "FILE")]
    source: PathBuf,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let paths = Paths {
        ledger: Some(args.source.clone()),
        policy: None,
    };
    let source = Target::find(&cx.program, paths)?.existing()?;
    let target = cx.target()?;
    let import = Import::between(Survey::of_target(target)?, Survey::of_source(source)?)?;
    let (target, plan) = (import.target.ledger.ledger(), &import.plan);
    if plan.added > 0 || plan.restored > 0 {
        match target.file() {
            Some(path) => import.by_replacing(path)?,
            None => import.in_one_transaction()?,
        }
    }
    import.carry_sidecars()?;
    import.finish_erasures()?;

    let (entries, added, restored) = (import.longer().end(), plan.added, plan.restored);
    let tip = import.longer().tip;
    let summary =
        json!({ "ok": true, "entries": entries, "added": added, "restored": restored, "tip": tip });
    cx.out.either(&summary, |out| {
        let added = counted(added, "entry", "entries");
        out.say(format_args!(
            "Added {added} to {target}, which now holds {entries}."
        ));
        if restored > 0 {
            let restored = counted(restored, "entry", "entries");
            out.say(format_args!(
                "Restored the values of {restored}. Restart any writer that has missed them."
            ));
        }
    });
    if plan.still_lacking > 0 {
        let lacking = counted(plan.still_lacking, "entry", "entries");
        output::note(format_args!(
            "{target} still lacks the values of {lacking}, which the source does not hold"
        ));
    }
    Ok(Exit::Yes)
}

struct Import {
    source: Survey,
    target: Survey,
    plan: Plan,
}

impl Import {
    fn between(target: Survey, source: Survey) -> Result<Self, Failure> {
        let plan = Plan::new(&source, &target)?;
        Ok(Self {
            source,
            target,
            plan,
        })
    }

    /// The lock is taken at the first new entry, since a database ends a transaction that idles.
    fn in_one_transaction(&self) -> Result<(), Failure> {
        let mut open = None;
        self.read_source(|entry, line, values| {
            if self.is_new(entry) {
                let transaction = match &mut open {
                    Some(transaction) => transaction,
                    None => open.insert(self.lock(self.seal_for(entry, line)?)?),
                };
                if !transaction.keep_values(entry.sequence(), &values)? && !values.is_empty() {
                    return Err(Failure::new(
                        "the target cannot keep values beside its chain",
                    ));
                }
                transaction.append(line.bytes())?;
            }
            Ok(())
        })?;
        Ok(open.map_or(Ok(()), Transaction::commit)?)
    }

    /// Gives `take` the entries that were surveyed, each with the values that may be copied.
    fn read_source(
        &self,
        mut take: impl FnMut(&Entry, Line<'_>, Values) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let (source, mut is_whole) = (&self.source, false);
        let _ = copy::verified(&*source.lines, source.ledger.ledger(), |entry, line| {
            if entry.sequence() >= source.end() {
                return Ok(());
            }
            source.require_as_surveyed(entry)?;
            is_whole = Some(entry.checkpoint()) == source.tip;
            let mut values = Values::default();
            if !entry.has_values_on_chain() {
                values = entry.values().matching(entry.commitments());
                values.destroy(entry.sequence(), &self.plan.doomed);
            }
            take(entry, line, values)
        })?;
        is_whole.then_some(()).ok_or_else(|| source.changed())
    }

    fn is_new(&self, entry: &Entry) -> bool {
        entry.sequence() >= self.target.end()
    }

    /// The seal that an empty target is to start from. One that has entries keeps its own start.
    fn seal_for(&self, entry: &Entry, line: Line<'_>) -> Result<Option<Vec<u8>>, Failure> {
        let seal = copy::seal_before(entry, line)?.filter(|_| self.target.tip.is_none());
        Ok(seal.map(|it| Seal::without(&it, &self.plan.doomed).unwrap_or(it)))
    }

    /// Locks the target, if it still ends as it did. A commit gives it `seal` and, with any new
    /// entries, the source's key.
    fn lock(&self, seal: Option<Vec<u8>>) -> Result<Box<dyn Transaction>, Failure> {
        let key = self.source.lines.load(Sidecar::Key)?;
        let mut transaction = self.target.ledger.store().begin()?;
        let mut expected = self.target.tip.map(|_| self.target.tip_line.as_slice());
        let mut has_more = false;
        transaction.read(self.target.tip_position, &mut |line| {
            let found = copy::bare(line.bytes());
            has_more = !found.is_empty() && expected.take() != Some(found);
            if has_more {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        })?;
        if has_more || expected.is_some() {
            return Err(self.target.changed());
        }
        if let Some(key) = key.filter(|_| self.plan.added > 0) {
            transaction.keep(Sidecar::Key, &key);
        }
        if seal.is_some_and(|seal| !transaction.keep_seal(self.source.first, &seal)) {
            return Err(Failure::new("the target cannot keep a seal"));
        }
        Ok(transaction)
    }

    /// Gives the target a tip and, if it came without one, the key of its digests.
    fn carry_sidecars(&self) -> Result<(), Failure> {
        let key = self.source.lines.load(Sidecar::Key)?;
        let mut target = self.target.ledger.store().begin()?;
        let kept = Checkpoint::kept_by(&*target)?;
        let is_further = |tip: &Checkpoint| kept.is_none_or(|it| it.sequence() < tip.sequence());
        if let Some(tip) = self.longer().tip.filter(is_further) {
            tip.keep_in(&mut *target);
        }

        if let Some(key) = key
            && target.load(Sidecar::Key)?.is_none()
        {
            target.keep(Sidecar::Key, &key);
        }
        Ok(target.commit()?)
    }

    /// The new entries say that these values are destroyed, so no writer would do it. It comes last,
    /// so that nothing goes without its order on record. The saved state goes too, which may hold
    /// them, or that restored values are missing.
    fn finish_erasures(&self) -> Result<(), Failure> {
        let Plan {
            doomed, restored, ..
        } = &self.plan;
        let has_erasures = !doomed.said.is_empty() || !doomed.keyed.is_empty();
        if self.target.tip.is_none() || !(has_erasures || *restored > 0) {
            return Ok(());
        }
        let store = self.target.ledger.store();
        let clear = |()| store.pages().map_or(Ok(()), |it| it.clear());
        store.destroy(doomed).and_then(clear).map_err(|error| {
            Failure::new(error).help("the entries are imported, but values that they erase are still there: run this again")
        })
    }

    fn longer(&self) -> &Survey {
        if self.plan.added > 0 {
            &self.source
        } else {
            &self.target
        }
    }
}
