//! Carries out an erasure.

use std::ops::ControlFlow;

use vsl_judge::model::Error;
use vsl_judge::orders::terms::EraseOrder;
use vsl_judge::orders::{Done, Person, check_order};
use vsl_judge::record::LookBack as _;
use vsl_judge::retention::{Known, OldEntries, Selector};

use super::{InArchives, Upkeep, lock_all, pieces_in, unfinished};
use crate::cache::{compact_and_check, is_busy};
use crate::engine::Entries;

impl Upkeep {
    pub(crate) fn erase(&self, order: EraseOrder, by: Person) -> Result<Done, Error> {
        check_order(order.clone().into(), &self.plugins)?;
        if order.is_dry_run() {
            let order = self.select(order)?;
            return self
                .queue
                .transact(move |session| session.judge(|it| order.preview(it)));
        }
        let archives = order.archives().to_vec();
        let folders = lock_all(&archives)?;
        // An archiving that is half done has entries in two places.
        self.finish()?;
        self.clear_damaged_pages()?;
        let order = check_order(self.select(order)?.into(), &self.plugins)?;
        let (executed, ledger) = self
            .queue
            .transact(move |it| Ok((it.execute(&order, by.clone())?, it.view())))?;
        let done = executed.finish(&Entries(&ledger), 0);
        if done.tally().is_done() {
            // Only then is it known which twins may go.
            let finished = self.finish();
            let in_archives = self.destroy_in(&folders, &archives);
            finished.map_err(|error| unfinished("the erasure", &error))?;
            in_archives.map_err(|error| {
                Error::Unfinished(format!("the erasure is on record, but an archive still holds values: {error}. Run `vsl expire` with `--archive`"))
            })?;
        }
        Ok(done)
    }

    /// A page that is stale or unreadable may hold any value, and no save would reach it.
    fn clear_damaged_pages(&self) -> Result<(), Error> {
        let Some(pages) = self.store.pages() else {
            return Ok(());
        };
        match compact_and_check(&pages) {
            Ok(true) => return Ok(()),
            Err(error) if is_busy(&error) => return Err(vsl_ledger::Error::from(error).into()),
            Ok(false) | Err(_) => {}
        }
        // A transaction fails on a ledger that was cut, of which the pages may be the only evidence.
        self.queue
            .transact(move |_| Ok(pages.clear().map_err(vsl_ledger::Error::from)?))
    }

    /// Searches the whole ledger, while writers go on.
    fn select(&self, order: EraseOrder) -> Result<EraseOrder, Error> {
        let known = self.queue.transact(|it| Ok(Known::of(it.state())))?;
        let seal = self.seal()?;
        let pieces = pieces_in(order.archives(), seal.as_deref())?;
        let (archives, has_archives) = (InArchives(&pieces), !order.archives().is_empty());
        let old = |time| {
            let (old, ledger) = self.queue.transact(move |session| {
                Ok((
                    session.judge(|it| OldEntries::before(time, it)),
                    session.view(),
                ))
            })?;
            Ok(old.count(&Entries(&ledger))?.max(old.count(&archives)?))
        };
        let mut selector = Selector::new(order, &self.plugins, known, old)?;
        if let Some(seal) = &seal {
            let unread = if has_archives {
                pieces.lacking()
            } else {
                seal.entries()
            };
            selector.start_at(unread, seal);
        }
        archives.look_back(0, &mut |entry| {
            selector.take(entry);
            ControlFlow::Continue(())
        })?;
        let chain = vsl_ledger::read(&*self.store, |entry| selector.take(entry));
        if let Some(at) = chain.map_err(vsl_ledger::Error::from)?.broken() {
            return Err(vsl_ledger::Error::Broken(at.clone()).into());
        }
        selector.finish(seal.as_deref())
    }
}
