//! Looks after a ledger's values: erases, expires and archives.
//!
//! Each of these is first an entry on the chain. The store then does the work while writers go on,
//! and a last entry says that it is done. Until that one, any writer takes the work up.

mod archive;
mod erase;
mod keeper;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use vsl_judge::model::Error;
use vsl_judge::process::Plugins;
use vsl_judge::record::LookBack;
use vsl_judge::retention::{Chores, OldEntries, expire};
use vsl_ledger::Entry;
use vsl_ledger::archive::{Folder, Pieces};
use vsl_ledger::seal::Seal;
use vsl_ledger::store::Store;
use vsl_ledger::values::Doomed;

pub(crate) use self::keeper::Keeper;
use crate::engine::{Entries, Queue, Session};
use crate::sync::Unpoisoned as _;

/// The most entries that one record expires. Writers wait while it is written, and must each fold it.
const ENTRIES_IN_A_STEP: u64 = 16_384;

/// A part of the kept twins that lies past them all.
const NO_PART: u64 = u64::MAX;

/// A round takes one more part for every eight that its pass has done. So a pass comes to an end,
/// however fast twins are added.
const PARTS_FOR_ONE_MORE: u64 = 8;

/// What a round of upkeep did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Expired {
    /// How many more entries are past `keep`, and have lost their values.
    pub expired: u64,
    /// Whether the active policy has a `keep`.
    pub has_keep: bool,
    /// Why nothing more could expire: a legal hold, a time that no person has confirmed, or a new `keep`.
    pub suspended: Option<String>,
}

pub(crate) struct Upkeep {
    pub(crate) queue: Arc<Queue>,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) plugins: Plugins,
    /// Held while the store works, so that one process does the work once.
    working: Mutex<Pass>,
}

/// How far the rounds have come through the kept twins.
#[derive(Default)]
struct Pass {
    next_part: u64,
    /// How many it has done.
    parts: u64,
}

impl Upkeep {
    pub(crate) fn new(queue: Arc<Queue>, store: Arc<dyn Store>, plugins: Plugins) -> Self {
        Self {
            queue,
            store,
            plugins,
            working: Mutex::default(),
        }
    }

    /// Expires what is due, and has the store and these `archives` catch up with every order.
    pub(crate) fn round(&self, archives: &[PathBuf]) -> Result<Expired, Error> {
        let folders = lock_all(archives)?;
        let expired = self.expire(archives);
        let parts = self.working.lock().unpoisoned().parts;
        (0..=parts / PARTS_FOR_ONE_MORE).try_for_each(|_| self.finish())?;
        self.destroy_in(&folders, archives)?;
        expired
    }

    /// A [round](Self::round) that looks at every twin that was kept, and also destroys what a
    /// restored backup has brought back.
    pub(crate) fn full_round(&self, archives: &[PathBuf]) -> Result<Expired, Error> {
        self.queue.look_for_missing_values()?;
        let mut part = self
            .queue
            .transact(|it| Ok(it.judge(|it| Chores::of(it, 0).1)))?;
        while let Some(own) = part {
            let _working = self.working.lock().unpoisoned();
            part = self.do_chores(own)?;
        }
        *self.working.lock().unpoisoned() = Pass::default();
        let expired = self.round(archives)?;
        let doomed = self
            .queue
            .transact(|it| Ok(it.state().destroyed_in_store()))?;
        if let Some(doomed) = doomed.filter(|it| !it.said.is_empty()) {
            self.destroy(&doomed)?;
            self.queue.save_anew()?;
        }
        Ok(expired)
    }

    /// Has the store do what orders have asked of it.
    pub(crate) fn finish(&self) -> Result<(), Error> {
        let mut pass = self.working.lock().unpoisoned();
        let (next, parts) = (self.do_chores(pass.next_part)?, pass.parts + 1);
        *pass = next.map_or_else(Pass::default, |next_part| Pass { next_part, parts });
        Ok(())
    }

    /// Gives the next `part`, if there is one.
    fn do_chores(&self, part: u64) -> Result<Option<u64>, Error> {
        let (chores, next) = self.queue.transact(move |session| {
            let (chores, next) = session.judge(|it| Chores::of(it, part));
            Ok((chores.map(|it| (it, session.view())), next))
        })?;
        let Some((chores, ledger)) = chores else {
            return Ok(next);
        };
        if let Some(doomed) = &chores.doomed {
            self.destroy(doomed)?;
            self.queue.scrub_pages()?;
        }
        if let Some((entries, seal)) = chores.archived
            && ledger.drop_before(entries, seal).is_err()
        {
            // Another writer may have done the same meanwhile, and so moved every line.
            let ledger = self.queue.transact(|it| Ok(it.view()))?;
            ledger.drop_before(entries, seal)?;
        }
        self.queue.transact(move |session| {
            let entry = session.judge(|it| chores.done(it));
            entry.map_or(Ok(()), |entry| session.write(entry))
        })?;
        self.queue.save_anew().map(|()| next)
    }

    fn expire(&self, archives: &[PathBuf]) -> Result<Expired, Error> {
        let (old, has_keep, first_live, ledger) = self.queue.transact(|it| {
            let (has_keep, first) = (it.state().keep().is_some(), it.state().archived().0);
            Ok((it.judge(OldEntries::expired), has_keep, first, it.view()))
        })?;
        let mut done = Expired {
            has_keep,
            ..Expired::default()
        };
        let old = old.unwrap_or_else(|why| {
            done.suspended = Some(why.to_string());
            None
        });
        let Some(old) = old else { return Ok(done) };
        let mut entries = old.count(&Entries(&ledger))?;
        // Of archived entries the state knows only the day. If an archive is missing, that must do.
        if entries < first_live
            && !archives.is_empty()
            && let Ok(pieces) = pieces_in(archives, self.seal()?.as_deref())
        {
            entries = entries.max(old.count(&InArchives(&pieces)).unwrap_or(0));
        }
        loop {
            let old = old.clone();
            let stepped = self.queue.transact(move |session| {
                let before = session.state().expired();
                let step = entries.min(before.saturating_add(ENTRIES_IN_A_STEP));
                let entry = match session.judge(|it| expire(it, &old, step)) {
                    Ok(entry) => entry,
                    Err(why) => return Ok(Err(why)),
                };
                entry.map_or(Ok(()), |entry| session.write(entry))?;
                let after = session.state().expired();
                Ok(Ok((after - before, before < after && after < entries)))
            })?;
            let (expired, is_more) = match stepped {
                // A legal hold or a longer `keep` has come meanwhile.
                Err(why) if done.expired > 0 => {
                    done.suspended = Some(why.to_string());
                    return Ok(done);
                }
                stepped => stepped?,
            };
            done.expired += expired;
            if !is_more {
                return Ok(done);
            }
            let _working = self.working.lock().unpoisoned();
            self.do_chores(NO_PART)?;
        }
    }

    fn destroy(&self, doomed: &Doomed) -> Result<(), Error> {
        self.flush_orders()?;
        Ok(self
            .store
            .destroy(doomed)
            .map_err(vsl_ledger::Error::from)?)
    }

    /// Destroys all that any order has erased in these `archives`, whose `folders` are locked.
    fn destroy_in(&self, folders: &[Folder], archives: &[PathBuf]) -> Result<(), Error> {
        if folders.is_empty() {
            return Ok(());
        }
        let terms = |it: &mut Session<'_>| {
            Ok((
                it.state().destroyed(),
                it.state().archived().0,
                it.view().cursor().origin(),
            ))
        };
        let (Some(doomed), first_live, Some(origin)) = self.queue.transact(terms)? else {
            return Ok(());
        };
        self.flush_orders()?;
        let tidied = folders
            .iter()
            .try_for_each(|it| it.tidy(origin, first_live));
        tidied.map_err(vsl_ledger::Error::from)?;
        let destroyed = pieces_in(archives, self.seal()?.as_deref())?.destroy(&doomed);
        Ok(destroyed.map_err(vsl_ledger::Error::from)?)
    }

    /// An order's writer may have died before its flush. A power cut could then take the order, and
    /// leave its values missing with nothing on record.
    fn flush_orders(&self) -> Result<(), Error> {
        Ok(self.store.flush().map_err(vsl_ledger::Error::from)?)
    }

    fn seal(&self) -> Result<Option<Arc<Seal>>, Error> {
        Ok(Seal::of(&*self.store)?)
    }
}

fn pieces_in(archives: &[PathBuf], seal: Option<&Seal>) -> Result<Pieces, Error> {
    let pieces = Pieces::behind(seal.filter(|_| !archives.is_empty()), archives);
    Ok(pieces.map_err(vsl_ledger::Error::from)?)
}

struct InArchives<'a>(&'a Pieces);

impl LookBack for InArchives<'_> {
    fn look_back(
        &self,
        from: u64,
        visit: &mut dyn FnMut(&Entry) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let read = self.0.read(&mut |entry| {
            if entry.sequence() < from {
                return ControlFlow::Continue(());
            }
            visit(entry)
        });
        Ok(read.map_err(vsl_ledger::Error::from)?)
    }
}

fn lock_all(archives: &[PathBuf]) -> Result<Vec<Folder>, Error> {
    let locked: Result<_, _> = archives.iter().map(|it| Folder::lock(it, false)).collect();
    Ok(locked.map_err(vsl_ledger::Error::from)?)
}

/// The error of a store whose work failed after its order went on record.
fn unfinished(what: &str, error: &Error) -> Error {
    Error::Unfinished(format!(
        "{what} is on record, but not finished: {error}. The next writer goes on with it, as `vsl expire` does"
    ))
}
