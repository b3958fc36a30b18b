//! Looks after a ledger's values: erases, expires and archives.
//!
//! Each of these is first an entry on the chain. The store then does the work while writers go on,
//! and a last entry says that it is done. Until that one, any writer takes the work up.

mod archive;
mod erase;
mod keeper;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use vsl_judge::model::Error;
use vsl_judge::process::Plugins;
use vsl_judge::retention::{Chores, OldEntries, expire};
use vsl_ledger::archive::{Archived, Folder};
use vsl_ledger::seal::Seal;
use vsl_ledger::store::Store;

pub(crate) use self::keeper::Keeper;
use crate::engine::{Entries, Queue, Session};
use crate::sync::Unpoisoned as _;

/// What a round of upkeep did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Expired {
    /// How many more entries are past `keep`, and have lost their values.
    pub expired: u64,
    /// Whether the active policy has a `keep`.
    pub has_keep: bool,
    /// Why nothing could expire: a legal hold, or a time that no person has confirmed.
    pub suspended: Option<String>,
}

pub(crate) struct Upkeep {
    pub(crate) queue: Arc<Queue>,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) plugins: Plugins,
    /// Held while the store works, so that one process does the work once.
    working: Mutex<()>,
}

impl Upkeep {
    pub(crate) fn new(queue: Arc<Queue>, store: Arc<dyn Store>, plugins: Plugins) -> Self {
        Self {
            queue,
            store,
            plugins,
            working: Mutex::new(()),
        }
    }

    /// Expires what is due, and has the store and these `archives` catch up with every order.
    pub(crate) fn round(&self, archives: &[PathBuf]) -> Result<Expired, Error> {
        let folders = lock_all(archives)?;
        let expired = self.expire(archives);
        self.finish()?;
        self.destroy_in(&folders)?;
        expired
    }

    /// Has the store do what orders have asked of it.
    pub(crate) fn finish(&self) -> Result<(), Error> {
        let _working = self.working.lock().unpoisoned();
        let chores =
            |it: &mut Session<'_>| Ok(it.judge(Chores::of).map(|chores| (chores, it.view())));
        let Some((chores, ledger)) = self.queue.transact(chores)? else {
            return Ok(());
        };
        if let Some(doomed) = &chores.doomed {
            self.flush_orders()?;
            self.store
                .destroy(doomed)
                .map_err(vsl_ledger::Error::from)?;
        }
        if let Some((entries, seal)) = chores.archived
            && ledger.drop_before(entries, seal).is_err()
        {
            // Another writer may have done the same meanwhile, and so moved every line.
            let ledger = self.queue.transact(|it| Ok(it.view()))?;
            ledger.drop_before(entries, seal)?;
        }
        self.queue.transact(|session| {
            let entry = session.judge(|it| chores.done(it));
            entry.map_or(Ok(()), |entry| session.write(entry))
        })?;
        self.queue.renew_snapshot();
        Ok(())
    }

    fn expire(&self, archives: &[PathBuf]) -> Result<Expired, Error> {
        let (old, archived, ledger) = self
            .queue
            .transact(|it| Ok((it.judge(OldEntries::expired), it.state().archived().0, it.view())))?;
        let mut done = Expired {
            has_keep: !matches!(old, Ok(None)),
            ..Expired::default()
        };
        let old = old.unwrap_or_else(|why| {
            done.suspended = Some(why.to_string());
            None
        });
        let Some(old) = old else { return Ok(done) };
        let mut entries = old.count(&Entries(&ledger))?;
        // Of archived entries the state knows only the day. If an archive is missing, that must do.
        if entries < archived
            && let Ok(history) = Archived::new(Arc::clone(&self.store), archives)
        {
            entries = count_in(history, &old).unwrap_or(entries);
        }
        done.expired = self.queue.transact(move |session| {
            let before = session.state().expired();
            let entry = session.judge(|it| expire(it, &old, entries))?;
            entry.map_or(Ok(()), |entry| session.write(entry))?;
            Ok(session.state().expired() - before)
        })?;
        Ok(done)
    }

    /// Destroys in archives all that any order has erased.
    fn destroy_in(&self, folders: &[Folder]) -> Result<(), Error> {
        if folders.is_empty() {
            return Ok(());
        }
        let terms = |it: &mut Session<'_>| {
            Ok((
                it.state().doomed_in_archives(),
                it.state().archived().0,
                it.view().cursor().origin(),
            ))
        };
        let (doomed, archived, Some(origin)) = self.queue.transact(terms)? else {
            return Ok(());
        };
        self.flush_orders()?;
        for folder in folders {
            (folder
                .tidy(origin, archived)
                .and_then(|()| folder.destroy(origin, &doomed)))
            .map_err(vsl_ledger::Error::from)?;
        }
        Ok(())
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

fn count_in(history: Archived, old: &OldEntries) -> Result<u64, Error> {
    let mut whole = vsl_ledger::Ledger::new(Arc::new(history));
    whole.catch_up(|_| {})?;
    old.count(&Entries(&whole))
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
